//! Drops old events. It tries that first, and keeps whatever a deviation turns out to depend on.

use std::sync::Arc;

use corollary_model::{Key, Name, Period, Record, RequirementPattern as Pattern, Transaction, quoted};
use corollary_rules::events::{LiveEvent, START, layers, scope_of};
use corollary_rules::values::{long, relation, text};
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reasons::{events_behind, events_in_proof};
use crate::cancellation::Cancellation;
use crate::error::Error;
use crate::view::{Monitored, View};

/// In the first few, a case only keeps more events. After those, it is left whole.
const TRIES: usize = 6;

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
        // In a case that is not closed, an event to come can still fall within a window.
        let windows = view.catalog.events.requirements.values().filter(|own| own.pattern != Some(Pattern::Response));
        let grace = windows.filter_map(|own| own.within).map(|within| within.ticks - keep.ticks).fold(0, i64::max);
        for event in view.catalog.events.all() {
            let grace = if grace > 0 && !view.catalog.events.closed.contains(&event.record.case) { grace } else { 0 };
            if event.time.ticks + grace < cutoffs[usize::from(event.time.is_date)] {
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
            true => self.spared.insert(event.record.case.shared()),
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
                let scope = is_remembered.then(|| scope_of(requirement, record)).flatten();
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
                    let is_of_a_past_case = |time| {
                        let events = &self.view.catalog.events;
                        let mut named = subject.split(',').chain([&*subject]);
                        named.any(|case| self.is_over(case) && events.between(case, time, time).next().is_some())
                    };
                    if let Some(row) = last.filter(|row| !is_of_a_past_case(long(&row[2]))) {
                        self.keep(events_in_proof(self.view, snapshot, state, row, &Cancellation::default())?.0);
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
            let close = is_closed.then(|| Key::Close(Name::unchecked(case).into()));
            gone.map(|event| Key::Event { id: event.record.id.clone() }).chain(close)
        });
        of_case.map(Record::Retraction).collect()
    }
}

/// What can become of the events that are older than a period.
pub(crate) struct OldEvents {
    pub retractions: Vec<Record>,
    pub dropped: usize,
    pub kept: usize,
}

/// `try_out` tells what would follow from the events after a transaction.
pub(crate) fn old_events(
    view: &View,
    keep: Period,
    try_out: impl FnMut(&Transaction) -> Result<Monitored, Error>,
) -> Result<OldEvents, Error> {
    if let Some((name, _)) = view.monitored.stopped().next() {
        return Err(Error::Stopped(format!("the rule set {} is stopped, so any event may be needed", quoted(name))));
    }
    let mut sweep = Sweep::new(view, keep);
    let retractions = if sweep.old.is_empty() { Vec::new() } else { harmless(&mut sweep, try_out)? };
    let dropped = retractions.iter().filter(|record| matches!(record, Record::Retraction(Key::Event { .. }))).count();
    let kept = sweep.old.values().map(|own| own.0.len()).sum::<usize>() - dropped;
    Ok(OldEvents { retractions, dropped, kept })
}

/// The retractions that change no deviation.
fn harmless(
    sweep: &mut Sweep,
    mut try_out: impl FnMut(&Transaction) -> Result<Monitored, Error>,
) -> Result<Vec<Record>, Error> {
    let view = sweep.view;
    sweep.keep_memories();
    sweep.keep_fluents()?;
    for (offence, standing) in &view.monitored.ledger.all {
        if sweep.is_over(&offence.case) {
            sweep.spared.insert(offence.case.clone());
        }
        if offence.rules.is_some() || !sweep.is_over(&offence.case) {
            sweep.keep(events_behind(view, offence, standing.deadlines[0], &Cancellation::default())?.0);
        }
    }
    for attempt in 1..=TRIES {
        let records = sweep.retractions();
        let after = try_out(&records.clone().into())?;
        let changes = after.ledger.changes_since(&view.monitored.ledger);
        if changes.is_empty() && after.stopped().next().is_none() {
            return Ok(records);
        }
        for offence in changes.into_iter().map(|change| change.offence) {
            let is_settled = attempt <= TRIES / 2
                && offence.rules.is_none()
                && sweep.keep(events_behind(view, &offence, START, &Cancellation::default())?.0);
            sweep.spared.extend((!is_settled).then(|| offence.case.clone()));
        }
    }
    Err(Error::Mismatch(
        "no event was dropped, because a rule set's deviations depend on old events of other cases".into(),
    ))
}
