//! The offences that the rules derive, by their deadline, so that a tick of the clock costs only those that it passes.

use std::sync::Arc;

use corollary_engine::{Snapshot, Value};
use imbl::ordmap::DiffItem;
use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};

use super::questions::DeviationState;
use super::theory::{FOREVER, START, long, relation, text};
use crate::catalog::Events;
use crate::name::Name;

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Offence {
    pub requirement: Arc<str>,
    pub time: i64,
    pub case: Arc<str>,
    pub event: Arc<str>,
    /// `None` is of a pattern.
    pub rules: Option<Name>,
    pub reason: Arc<str>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Standing {
    /// In ascending order. Users' rules can derive several.
    pub deadlines: Vec<i64>,
    pub is_date: bool,
    pub state: DeviationState,
}

impl Standing {
    pub fn state_at(&self, now: i64) -> DeviationState {
        if self.deadlines[0] == START || self.deadlines[0] < now {
            DeviationState::Violated
        } else {
            DeviationState::Pending
        }
    }
}

/// An offence has come, gone or changed its state.
pub(crate) struct Shift {
    pub offence: Arc<Offence>,
    pub is_date: bool,
    pub from: Option<DeviationState>,
    pub to: Option<DeviationState>,
}

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    pub(crate) all: OrdMap<Arc<Offence>, Standing>,
    /// By whether their times are dates. Those that have passed stay, because a clock of integers can go back.
    by_deadline: OrdSet<(bool, i64, Arc<Offence>)>,
    /// How many there are: by whether they are a rule set's, by its name or the requirement's, and by time.
    violations: OrdMap<(bool, Arc<str>, i64), usize>,
    /// For integers, and for dates.
    pub clocks: [i64; 2],
}

impl Ledger {
    /// Takes in how an engine's offences differ from those of its last snapshot.
    pub(super) fn follow(&mut self, rules: Option<&Name>, snapshots: [Option<&Snapshot>; 2], events: &Events) {
        let mut take = |row: &[Value], is_added: bool| {
            let scope = text(&row[1]);
            let requirement =
                scope.split_once('\n').filter(|_| rules.is_none()).map_or(scope.clone(), |(name, _)| name.into());
            let (case, event, reason) = (text(&row[0]), text(&row[3]), text(&row[4]));
            let offence =
                Arc::new(Offence { requirement, time: long(&row[2]), case, event, rules: rules.cloned(), reason });
            let (mut deadlines, deadline) =
                (self.remove(&offence).map(|old| old.deadlines).unwrap_or_default(), long(&row[5]));
            let place = deadlines.partition_point(|&other| other < deadline);
            // An event that moves to another scope is added and removed in either order, so equal deadlines count.
            if is_added {
                deadlines.insert(place, deadline)
            } else {
                _ = deadlines.remove(place)
            }
            let is_date = events.has_dates(&offence.case);
            self.insert(offence, deadlines, is_date);
        };
        let offences = |snapshot: &Snapshot| relation(snapshot.program(), "offence");
        match snapshots {
            [Some(old), Some(new)] if Arc::ptr_eq(old.program(), new.program()) => {
                new.visit_difference(old, offences(new), take)
            }
            sides => {
                let sides = sides.into_iter().zip([false, true]).filter_map(|(side, is_added)| Some((side?, is_added)));
                sides.for_each(|(side, is_added)| side.visit(offences(side), &[], |row| take(row, is_added)));
            }
        }
    }

    pub(super) fn set_clock(&mut self, is_date: bool, now: i64) {
        let then = std::mem::replace(&mut self.clocks[usize::from(is_date)], now);
        let passed =
            self.by_deadline.range((is_date, then.min(now), Arc::default())..(is_date, then.max(now), Arc::default()));
        for offence in Vec::from_iter(passed.map(|(.., offence)| offence.clone())) {
            let deadlines = self.remove(&offence).map(|old| old.deadlines).unwrap_or_default();
            self.insert(offence, deadlines, is_date);
        }
    }

    fn remove(&mut self, offence: &Arc<Offence>) -> Option<Standing> {
        let old = self.all.remove(offence)?;
        self.by_deadline.remove(&(old.is_date, old.deadlines[0], offence.clone()));
        if old.state == DeviationState::Violated {
            let others = self.violations.remove(&owner(offence)).map_or(0, |count| count - 1);
            self.violations.extend((others > 0).then(|| (owner(offence), others)));
        }
        Some(old)
    }

    fn insert(&mut self, offence: Arc<Offence>, deadlines: Vec<i64>, is_date: bool) {
        let Some(&deadline) = deadlines.first() else { return };
        let mut standing = Standing { deadlines, is_date, state: DeviationState::Pending };
        standing.state = standing.state_at(self.clocks[usize::from(is_date)]);
        if standing.state == DeviationState::Violated {
            *self.violations.entry(owner(&offence)).or_default() += 1;
        }
        self.by_deadline
            .extend((deadline != START && deadline != FOREVER).then(|| (is_date, deadline, offence.clone())));
        self.all.insert(offence, standing);
    }

    /// The first date, in milliseconds, after which something pending is violated.
    pub fn next_deadline(&self) -> Option<i64> {
        self.by_deadline.get_next(&(true, self.clocks[1], Arc::default())).map(|entry| entry.1)
    }

    /// For each requirement or rule set that has any: whether it is a rule set, its name, and the time of the latest.
    pub fn latest_violations(&self) -> impl Iterator<Item = (bool, &str, i64)> {
        let earlier = |(is_rule_set, name, _): &&(bool, Arc<str>, i64)| {
            self.violations.range(..(*is_rule_set, name.clone(), START)).next_back().map(|(key, _)| key)
        };
        let latest = std::iter::successors(self.violations.get_max().map(|(key, _)| key), earlier);
        latest.map(|(is_rule_set, name, time)| (*is_rule_set, &**name, *time))
    }

    pub fn shifts_since(&self, earlier: &Ledger) -> Vec<Shift> {
        let shifts = earlier.all.diff(&self.all).map(|item| match item {
            DiffItem::Add(offence, new) => (offence, new, None, Some(new.state)),
            DiffItem::Remove(offence, old) => (offence, old, Some(old.state), None),
            DiffItem::Update { old, new } => (new.0, new.1, Some(old.1.state), Some(new.1.state)),
        });
        let shifts = shifts.filter(|(.., from, to)| from != to);
        shifts
            .map(|(offence, own, from, to)| Shift { offence: offence.clone(), is_date: own.is_date, from, to })
            .collect()
    }
}

fn owner(offence: &Offence) -> (bool, Arc<str>, i64) {
    (
        offence.rules.is_some(),
        offence.rules.as_ref().map_or(&offence.requirement, |rules| &rules.0).clone(),
        offence.time,
    )
}
