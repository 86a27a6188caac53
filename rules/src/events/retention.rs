//! Drops old events. It tries that first, and keeps whatever a deviation turns out to depend on.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::questions::{behind, events_in_proof};
use super::theory::{START, layers, long, relation, text};
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::catalog::LiveEvent;
use crate::error::Error;
use crate::name::{Name, quoted};
use crate::records::{Key, Period, Record, RequirementPattern as Pattern};

/// In the first few, a case only keeps more events. After those, it is left whole.
const TRIES: usize = 6;

/// Asks to drop the events that are older than a period.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Expire {
    /// Such as `30d`, or an integer of the log's own.
    pub keep: Period,
}

impl From<Period> for Expire {
    fn from(keep: Period) -> Expire {
        Expire { keep }
    }
}

/// What became of the old events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Expired {
    /// The latest revision. It is a new one if anything was dropped.
    pub revision: u64,
    /// How many were retracted.
    pub dropped: usize,
    /// How many stay, for a deviation, a fluent or a case that goes on.
    pub kept: usize,
}

struct Sweep<'a> {
    view: &'a View,
    /// For integers, and for dates.
    cutoffs: [i64; 2],
    /// By case, with whether they are all that it has.
    old: FxHashMap<&'a str, (Vec<&'a LiveEvent>, bool)>,
    kept: FxHashSet<&'a str>,
    spared: FxHashSet<Arc<str>>,
}

impl<'a> Sweep<'a> {
    fn new(view: &'a View, keep: Period) -> Sweep<'a> {
        // A period in one kind of unit says nothing of times in the other.
        let integers = view.catalog.events.latest_integer().filter(|_| !keep.has_unit);
        let dates = keep.has_unit.then(|| Timestamp::now().as_millisecond());
        let cutoffs = [integers, dates].map(|now| now.map_or(START, |now| now - keep.ticks));
        let mut old = FxHashMap::<_, (Vec<_>, bool)>::default();
        for event in view.catalog.events.all() {
            if event.time.ticks < cutoffs[usize::from(event.time.is_date)] {
                old.entry(&*event.record.case).or_insert((Vec::new(), true)).0.push(event);
            } else if let Some((_, is_all)) = old.get_mut(&*event.record.case) {
                *is_all = false;
            }
        }
        Sweep { view, cutoffs, old, kept: FxHashSet::default(), spared: FxHashSet::default() }
    }

    fn is_over(&self, case: &str) -> bool {
        self.old.get(case).is_some_and(|own| own.1)
    }

    /// Returns whether that is news. A case that is over stays whole or not at all.
    fn keep(&mut self, events: impl IntoIterator<Item = &'a LiveEvent>) -> bool {
        let news = events.into_iter().filter(|event| match self.is_over(&event.record.case) {
            true => self.spared.insert(event.record.case.0.clone()),
            false => self.kept.insert(&event.record.id),
        });
        news.count() > 0
    }

    /// What the events still to come in a case can look back to: the last in each role.
    fn keep_memories(&mut self) {
        let (view, mut last) = (self.view, FxHashMap::default());
        for &event in self.old.values().filter(|own| !own.1).flat_map(|own| &own.0) {
            let (record, name) = (&event.record, Some(&event.record.name));
            for requirement in view.catalog.events.requirements.values() {
                let (is_when, is_target) = (requirement.when.as_ref() == name, requirement.target.as_ref() == name);
                let is_remembered = match requirement.pattern {
                    Some(Pattern::Precedence | Pattern::Existence) => is_target,
                    Some(Pattern::NoResponse) => is_when,
                    Some(Pattern::Between | Pattern::Separation) => is_when || is_target,
                    _ => false,
                };
                let scope = is_remembered.then(|| requirement.scope(record)).flatten();
                last.extend(scope.map(|scope| ((&record.case, name, Some(scope)), event)));
            }
            let closes = || view.catalog.events.effects.values().any(|own| own.closes && own.when == record.name);
            if !view.monitored.monitors.is_empty() || closes() {
                last.insert((&record.case, name, None), event);
            }
        }
        self.keep(last.into_values());
    }

    /// What gives each fluent its value at the cutoff, unless it is the fluent of a case that is over.
    fn keep_fluents(&mut self) -> Result<(), Error> {
        for (_, snapshot) in self.view.monitored.snapshots() {
            for (layer, cutoff) in
                layers(snapshot.program()).flat_map(|layer| self.cutoffs.map(|cutoff| (layer, cutoff))).collect_vec()
            {
                let state = relation(snapshot.program(), &format!("{layer}.state"));
                for history in snapshot.rows(state, &[]).chunk_by(|one, other| one[..2] == other[..2]) {
                    let last = history.iter().filter(|row| long(&row[2]) < cutoff).max_by_key(|row| long(&row[2]));
                    let subject = text(&history[0][0]);
                    let is_of_a_past_case = self.is_over(&subject) || subject.split(',').any(|part| self.is_over(part));
                    if let Some(row) = last.filter(|_| !is_of_a_past_case) {
                        self.keep(events_in_proof(self.view, snapshot, state, row)?.0);
                    }
                }
            }
        }
        Ok(())
    }

    fn retractions(&self) -> Vec<Record> {
        let cases = self
            .old
            .iter()
            .filter(|(case, _)| !self.spared.contains(**case))
            .sorted_unstable_by_key(|(case, _)| **case);
        let of_case = cases.flat_map(|(&case, (events, is_over))| {
            let gone = events.iter().filter(|event| !self.kept.contains(&*event.record.id));
            let is_closed = *is_over && self.view.catalog.events.closed.contains(case);
            let close = is_closed.then(|| Key::Close(Name(case.into()).into()));
            gone.map(|event| Key::Event { id: event.record.id.clone() }).chain(close)
        });
        of_case.map(Record::Retraction).collect()
    }
}

impl KnowledgeBase {
    /// Retracts old events, and changes no deviation by that. Writers wait meanwhile.
    pub fn expire(&self, request: &Expire) -> Result<Expired, Error> {
        let (mut dropped, mut kept) = (0, 0);
        self.commit_one(|| {
            let view = self.view();
            if let Some((name, _)) = view.monitored.stopped().next() {
                return Err(Error::Stopped(format!(
                    "the rule set {} is stopped, so any event may be needed",
                    quoted(name)
                )));
            }
            let mut sweep = Sweep::new(&view, request.keep);
            let records = if sweep.old.is_empty() { Vec::new() } else { self.harmless(&mut sweep)? };
            dropped = records.iter().filter(|record| matches!(record, Record::Retraction(Key::Event { .. }))).count();
            kept = sweep.old.values().map(|own| own.0.len()).sum::<usize>() - dropped;
            Ok((dropped > 0).then(|| records.into()))
        })?;
        Ok(Expired { revision: self.revision(), dropped, kept })
    }

    fn harmless(&self, sweep: &mut Sweep) -> Result<Vec<Record>, Error> {
        let view = sweep.view;
        sweep.keep_memories();
        sweep.keep_fluents()?;
        for (offence, standing) in &view.monitored.ledger.all {
            if sweep.is_over(&offence.case) {
                sweep.spared.insert(offence.case.clone());
            }
            if offence.rules.is_some() || !sweep.is_over(&offence.case) {
                sweep.keep(behind(view, offence, standing.deadlines[0])?.0);
            }
        }
        for attempt in 1..=TRIES {
            let records = sweep.retractions();
            let after = self.monitored_after(records.clone().into())?;
            let shifts = after.ledger.shifts_since(&view.monitored.ledger);
            if shifts.is_empty() && after.stopped().next().is_none() {
                return Ok(records);
            }
            for offence in shifts.into_iter().map(|shift| shift.offence) {
                let is_mended =
                    attempt <= TRIES / 2 && offence.rules.is_none() && sweep.keep(behind(view, &offence, START)?.0);
                sweep.spared.extend((!is_mended).then(|| offence.case.clone()));
            }
        }
        Err(Error::Mismatch(
            "no event was dropped, because a rule set's deviations depend on old events of other cases".into(),
        ))
    }
}
