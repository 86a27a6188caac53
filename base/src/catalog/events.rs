//! The live events, and what is said of them.

use std::hash::BuildHasher;
use std::ops::Bound;
use std::sync::Arc;

use corollary_model::{Effect, Event, Fluent, Name, Requirement, Time, quoted};
use corollary_rules::events::LiveEvent;
use imbl::{OrdMap, OrdSet};
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::{HashMap, least_name};

const WORTH_A_THREAD: usize = 1 << 12;

/// A digest of the case, which is quicker to compare than its name; the time; the id.
type Place = (u64, i64, Name);

fn digest(case: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(case.as_bytes())
}

fn place_of(event: &LiveEvent) -> Place {
    (digest(&event.record.case), event.time.ticks, event.record.id.clone())
}

#[derive(Clone, Default)]
pub(crate) struct Events {
    by_id: HashMap<Name, LiveEvent>,
    pub by_case: OrdMap<Place, LiveEvent>,
    /// New in this transaction, and in neither of those yet. Sorted first, they go in several times as fast.
    unlisted: Vec<(Place, LiveEvent)>,
    /// Their places there, by id.
    unlisted_ids: FxHashMap<Name, usize>,
    /// How many events there are at each integer time.
    integer_times: OrdMap<i64, usize>,
    integers: usize,
    pub closed: OrdSet<Name>,
    pub requirements: OrdMap<Name, Arc<Requirement>>,
    pub effects: OrdMap<Name, Arc<Effect>>,
    /// By name and arguments.
    pub fluents: OrdMap<(Name, Vec<Name>), Arc<Fluent>>,
}

impl Events {
    pub fn get(&self, id: &str) -> Option<&LiveEvent> {
        self.by_id.get(id).or_else(|| Some(&self.unlisted[*self.unlisted_ids.get(id)?].1))
    }

    fn len(&self) -> usize {
        self.by_id.len() + self.unlisted.len()
    }

    /// Case by case, each in order of time.
    pub fn all(&self) -> impl Iterator<Item = &LiveEvent> {
        self.by_case.values()
    }

    pub fn of_case<'a>(&'a self, case: &'a str) -> impl DoubleEndedIterator<Item = &'a LiveEvent> {
        self.between(case, i64::MIN, i64::MAX)
    }

    /// Both bounds are inclusive.
    pub fn between<'a>(&'a self, case: &'a str, from: i64, to: i64) -> impl DoubleEndedIterator<Item = &'a LiveEvent> {
        let [from, beyond] = [from, to.saturating_add(1)].map(|time| (digest(case), time, least_name()));
        let range = self.by_case.range((Bound::Included(from), Bound::Excluded(beyond)));
        range.map(|(_, event)| event).filter(move |event| *event.record.case == *case)
    }

    /// The clock of the cases whose times are integers.
    pub fn latest_integer(&self) -> Option<i64> {
        self.integer_times.get_max().map(|(time, _)| *time)
    }

    pub fn has_any_date(&self) -> bool {
        self.integers < self.len()
    }

    /// Whether a case's times are dates. Of one without events, whether all others' are.
    pub fn has_dates(&self, case: &str) -> bool {
        let is_mixed = self.integers > 0 && self.has_any_date();
        is_mixed.then(|| self.of_case(case).next()).flatten().map_or(self.integers == 0, |first| first.time.is_date)
    }

    pub fn check_time(&mut self, event: &Event) -> Result<(), String> {
        let is_date = event.time.is_none_or(|time| time.is_date);
        if self.integers == if is_date { 0 } else { self.len() } {
            return Ok(());
        }
        self.list();
        match self.of_case(&event.case).find(|other| other.record.id != event.id) {
            Some(other) if other.time.is_date != is_date => Err(format!(
                "the case {} has an event at {}, and one case cannot have both dates and integers for times",
                quoted(&event.case),
                other.time
            )),
            _ => Ok(()),
        }
    }

    pub fn is_repeat(&self, event: &Event) -> bool {
        self.get(&event.id).is_some_and(|live| *live.record == *event)
    }

    pub(super) fn insert(&mut self, record: &Arc<Event>, arrival: Timestamp) {
        let new = LiveEvent { record: record.clone(), time: record.time.unwrap_or_else(|| Time::date(arrival)) };
        match self.get(&record.id) {
            Some(old) if *old == new => return,
            Some(_) => _ = self.remove(&record.id),
            None => {}
        }
        if !new.time.is_date {
            self.integers += 1;
            *self.integer_times.entry(new.time.ticks).or_default() += 1;
        }
        self.unlisted_ids.insert(record.id.clone(), self.unlisted.len());
        self.unlisted.push((place_of(&new), new));
    }

    pub fn list(&mut self) {
        let (mut new, ids) = (std::mem::take(&mut self.unlisted), std::mem::take(&mut self.unlisted_ids));
        // The trie branches on a hash's low bits first.
        let path = |id: &Name| self.by_id.hasher().hash_one(id).reverse_bits();
        let mut by_id =
            Vec::from_iter(new.iter().map(|(place, event)| (path(&place.2), place.2.clone(), event.clone())));
        let fill_by_id = || {
            by_id.sort_unstable_by_key(|entry| entry.0);
            self.by_id.extend(by_id.into_iter().map(|(_, id, event)| (id, event)));
        };
        let fill_by_case = || {
            new.sort_unstable_by(|one, other| one.0.cmp(&other.0));
            self.by_case.extend(new);
        };
        if ids.len() < WORTH_A_THREAD {
            (fill_by_id(), fill_by_case())
        } else {
            rayon::join(fill_by_id, fill_by_case)
        };
    }

    pub(super) fn remove(&mut self, id: &Name) -> bool {
        self.list();
        let Some(old) = self.by_id.remove(id) else { return false };
        self.by_case.remove(&place_of(&old));
        if !old.time.is_date {
            self.integers -= 1;
            let others = self.integer_times.remove(&old.time.ticks).map_or(0, |count| count - 1);
            self.integer_times.extend((others > 0).then_some((old.time.ticks, others)));
        }
        true
    }
}
