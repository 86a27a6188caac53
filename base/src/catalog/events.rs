//! The live events, and what is said of them.

use std::hash::BuildHasher;
use std::ops::Bound;
use std::sync::Arc;

use corollary_model::{Close, Effect, Event, Fluent, Name, Record, Requirement, Time, quoted};
use corollary_rules::events::LiveEvent;
use imbl::OrdMap;
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::stored::{In, Out, Stored};
use super::{HashMap, least_name};

const WORTH_A_THREAD: usize = 1 << 12;

/// A digest of the case, which is quicker to compare than its name; the time; its nanoseconds and the order; the id.
type Place = (u64, i64, (u32, u32), Name);
/// A case's digest, and a time.
type Tick = (u64, i64);

fn digest(case: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(case.as_bytes())
}

fn place_of(event: &LiveEvent) -> Place {
    (digest(&event.record.case), event.time.ticks, (event.time.nanos, event.record.order), event.record.id.clone())
}

fn is_fine(event: &LiveEvent) -> bool {
    event.time.nanos > 0 || event.record.order > 0
}

fn both<A: Send, B: Send>(
    in_parallel: bool,
    one: impl FnOnce() -> A + Send,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    if in_parallel { rayon::join(one, other) } else { (one(), other()) }
}

fn count_down<K: Ord + Clone>(counts: &mut OrdMap<K, usize>, key: K) {
    let others = counts.remove(&key).map_or(0, |count| count - 1);
    counts.extend((others > 0).then_some((key, others)));
}

/// Of the events of one case and tick, in order. Equal orders are from different files, and then settle nothing.
fn ranks(events: &[&LiveEvent]) -> Vec<u32> {
    let mut ranks = Vec::<u32>::new();
    for tied in events.chunk_by(|one, other| one.time.nanos == other.time.nanos) {
        let is_settled = tied.windows(2).all(|two| two[0].record.order < two[1].record.order);
        let first = ranks.last().map_or(0, |last| last + 1).max(tied[0].time.nanos);
        ranks.extend((0..tied.len() as u32).map(|at| if is_settled { first + at } else { first }));
    }
    ranks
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
    /// How many events have each name.
    pub names: OrdMap<Name, usize>,
    /// How many have an order or nanoseconds.
    fine: usize,
    /// How many have an order in each tick. There an event's rank depends on the others.
    ordered: OrdMap<Tick, usize>,
    /// Those of these that this transaction has changed.
    unranked: Vec<Tick>,
    pub closed: OrdMap<Name, Close>,
    pub requirements: OrdMap<Name, Arc<Requirement>>,
    pub effects: OrdMap<Name, Arc<Effect>>,
    /// By name and arguments.
    pub fluents: OrdMap<(Name, Vec<Name>), Arc<Fluent>>,
}

/// Without the events themselves, which are [restored](Events::restore).
impl Stored for Events {
    fn write(&self, out: &mut Out) {
        (self.closed.clone(), self.requirements.clone(), self.effects.clone(), self.fluents.clone()).write(out)
    }

    fn read(input: &mut In) -> Option<Events> {
        let (closed, requirements, effects, fluents) = Stored::read(input)?;
        Some(Events { closed, requirements, effects, fluents, ..Events::default() })
    }
}

impl Events {
    /// Adds the events of a checkpoint, each with the millisecond at which it was heard.
    pub fn restore(&mut self, records: &[Record], heard: &[i64]) {
        self.reserve(records);
        for (record, &heard) in records.iter().zip(heard) {
            if let Record::Event(event) = record {
                self.insert_at(event, heard);
            }
        }
        self.list();
    }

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
        let [from, beyond] = [from, to.saturating_add(1)].map(|time| (digest(case), time, (0, 0), least_name()));
        let range = self.by_case.range((Bound::Included(from), Bound::Excluded(beyond)));
        range.map(|(_, event)| event).filter(move |event| *event.record.case == *case)
    }

    /// The clock of the cases whose times are integers.
    pub fn latest_integer(&self) -> Option<i64> {
        self.integer_times.get_max().map(|(time, _)| *time)
    }

    /// Whether some events of one tick may have an order.
    pub fn has_fine_times(&self) -> bool {
        self.fine > 0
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
        self.take_in();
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

    /// Makes room for a transaction's new events, as growing would hash all their ids again and again.
    pub fn reserve(&mut self, records: &[Record]) {
        let count = records.iter().filter(|record| matches!(record, Record::Event(_))).count();
        self.unlisted.reserve(count);
        self.unlisted_ids.reserve(count);
    }

    pub(super) fn insert(&mut self, record: &Arc<Event>, arrival: Timestamp) {
        self.insert_at(record, Time::date(arrival).ticks)
    }

    fn insert_at(&mut self, record: &Arc<Event>, arrival: i64) {
        let time = record.time.unwrap_or(Time::of_ticks(arrival, true));
        let heard = if time.is_date { time.ticks.min(arrival) } else { arrival };
        // The rank is mostly right already, and `list` sees to the others.
        let new = LiveEvent { record: record.clone(), time, rank: time.nanos.saturating_add(record.order), heard };
        match self.get(&record.id) {
            Some(old) if (&old.record, old.time) == (record, time) => return,
            Some(_) => _ = self.remove(&record.id),
            None => {}
        }
        if !new.time.is_date {
            self.integers += 1;
            *self.integer_times.entry(new.time.ticks).or_default() += 1;
        }
        let place = place_of(&new);
        let tick = (place.0, place.1);
        self.fine += usize::from(is_fine(&new));
        if record.order > 0 {
            *self.ordered.entry(tick).or_default() += 1;
        }
        self.unranked.extend((!self.ordered.is_empty() && self.ordered.contains_key(&tick)).then_some(tick));
        self.unlisted_ids.insert(record.id.clone(), self.unlisted.len());
        self.unlisted.push((place, new));
    }

    /// Call it at the end of a transaction.
    pub fn list(&mut self) {
        self.take_in();
        for (case, time) in std::mem::take(&mut self.unranked).into_iter().sorted_unstable().dedup() {
            let [from, beyond] = [time, time.saturating_add(1)].map(|time| (case, time, (0, 0), least_name()));
            let events = self.by_case.range(from..beyond).map(|(_, event)| event).collect_vec();
            let wrong = events.iter().zip(ranks(&events)).filter(|(event, rank)| event.rank != *rank);
            for event in wrong.map(|(&event, rank)| LiveEvent { rank, ..event.clone() }).collect_vec() {
                self.by_id.insert(event.record.id.clone(), event.clone());
                self.by_case.insert(place_of(&event), event);
            }
        }
    }

    fn take_in(&mut self) {
        let (mut new, ids) = (std::mem::take(&mut self.unlisted), std::mem::take(&mut self.unlisted_ids));
        let is_large = new.len() >= WORTH_A_THREAD;
        let count_names = || {
            let mut names = FxHashMap::<&Name, usize>::default();
            new.iter().for_each(|(_, event)| *names.entry(&event.record.name).or_default() += 1);
            names.into_iter().for_each(|(name, count)| *self.names.entry(name.clone()).or_default() += count);
            drop(ids);
        };
        // The trie branches on a hash's low bits first.
        let path = |id: &Name| self.by_id.hasher().hash_one(id).reverse_bits();
        let with_paths =
            || Vec::from_iter(new.iter().map(|(place, event)| (path(&place.3), place.3.clone(), event.clone())));
        let (_, mut by_id) = both(is_large, count_names, with_paths);
        let fill_by_id = || {
            by_id.sort_unstable_by_key(|entry| entry.0);
            self.by_id.extend(by_id.into_iter().map(|(_, id, event)| (id, event)));
        };
        let fill_by_case = || {
            new.sort_unstable_by(|one, other| one.0.cmp(&other.0));
            self.by_case.extend(new);
        };
        both(is_large, fill_by_id, fill_by_case);
    }

    pub(super) fn remove(&mut self, id: &Name) -> bool {
        self.take_in();
        let Some(old) = self.by_id.remove(id) else { return false };
        let place = place_of(&old);
        let tick = (place.0, place.1);
        self.by_case.remove(&place);
        self.fine -= usize::from(is_fine(&old));
        self.unranked.extend(self.ordered.contains_key(&tick).then_some(tick));
        if old.record.order > 0 {
            count_down(&mut self.ordered, tick);
        }
        count_down(&mut self.names, old.record.name.clone());
        if !old.time.is_date {
            self.integers -= 1;
            count_down(&mut self.integer_times, old.time.ticks);
        }
        true
    }
}
