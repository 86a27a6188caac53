//! The rows that this process holds of one commit: the traces' own immutable runs, so keeping them copies nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::orders::Orders;
use super::worker::{Report, Runs};
use crate::dataflow::batch::{Run, consolidate};
use crate::dataflow::exchange::owner;
use crate::dataflow::updates::{Update, Updates};
use crate::expr::Fault;
use crate::program::Relation;

#[derive(Default)]
pub(crate) struct Share {
    pub workers: Vec<Report>,
    /// The number of the first of them, and how many the engine has in all its processes.
    pub first: usize,
    pub peers: usize,
    /// The first epoch that it does not have.
    pub end: u64,
    pub orders: Arc<Orders>,
}

/// What is known of a commit without reading its rows.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// In updates, of the relations that have any.
    sizes: BTreeMap<Relation, usize>,
    pub updates: usize,
    /// `((rule, kind, epoch), change)`
    pub faults: Vec<((usize, Fault, u64), i64)>,
}

impl Summary {
    pub fn of(workers: &[Report]) -> Summary {
        let size = |runs: &Runs| runs.all.iter().map(|run| run.len()).sum::<usize>();
        let each = workers.iter().map(|report| Summary {
            sizes: report.rows.iter().map(|(&home, runs)| (home, size(runs))).filter(|(_, size)| *size > 0).collect(),
            updates: report.rows.values().chain(report.rounds.values()).map(size).sum(),
            faults: report.faults.clone(),
        });
        each.reduce(Summary::and).unwrap_or_default()
    }

    pub fn and(mut self, other: Summary) -> Summary {
        other.sizes.into_iter().for_each(|(home, size)| *self.sizes.entry(home).or_default() += size);
        self.updates += other.updates;
        self.faults.extend(other.faults);
        self
    }

    pub fn size(&self, home: Relation) -> usize {
        self.sizes.get(&home).copied().unwrap_or(0)
    }
}

impl Share {
    /// One relation's sorted rows, as of every epoch.
    pub fn of_rows(home: Relation, rows: Updates) -> Share {
        let rows = BTreeMap::from([(home, Runs { all: vec![rows.into()], old: 0 })]);
        Share { workers: vec![Report { rows, ..Report::default() }], peers: 1, ..Share::default() }
    }

    pub fn at(&self, home: Relation, epoch: u64) -> Stored<'_> {
        Stored { share: self, home, epoch }
    }
}

/// A share of one relation, as of one epoch.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub(super) share: &'a Share,
    home: Relation,
    pub(super) epoch: u64,
}

type Traces = fn(&Report) -> &BTreeMap<Relation, Runs>;

impl<'a> Stored<'a> {
    fn traces(self, traces: Traces, key: &[u32]) -> impl Iterator<Item = &'a Runs> + use<'a> {
        let Share { workers, first, peers, .. } = self.share;
        let owners = if key.is_empty() { workers } else { std::slice::from_ref(&workers[owner(key, *peers) - first]) };
        owners.iter().filter_map(move |report| traces(report).get(&self.home))
    }

    /// Those that can have rows that begin with the key.
    pub(super) fn runs(self, key: &[u32]) -> impl Iterator<Item = &'a Run> + use<'a> {
        self.traces(|report| &report.rows, key).flat_map(|runs| &runs.all)
    }

    /// Each worker's runs, oldest first.
    pub(super) fn runs_by_worker(self) -> impl Iterator<Item = &'a [Run]> {
        self.traces(|report| &report.rows, &[]).map(|runs| &runs.all[..])
    }

    /// Those that have nothing later than this epoch.
    fn whole_runs(self) -> impl Iterator<Item = &'a Run> {
        let is_last = self.epoch + 1 == self.share.end;
        let traces = self.traces(|report| &report.rows, &[]);
        traces.flat_map(move |runs| if is_last { &runs.all } else { &runs.all[..runs.old] })
    }

    fn updates(self, traces: Traces, key: &[u32]) -> impl Iterator<Item = Update<'a>> {
        let runs = self.traces(traces, key).flat_map(|runs| &runs.all);
        let updates = runs.flat_map(move |run| run.group(run.seek(0, key), key));
        updates.filter(move |update| update.time.epoch() <= self.epoch)
    }

    /// For each key in turn, the sorted rows that have it at the offsets, or else begin with it.
    pub fn select(self, keys: &[Vec<u32>], offsets: Option<&[usize]>) -> Vec<&'a [u32]> {
        let rows = |key: &Vec<u32>| match offsets {
            Some(offsets) => self.lookup(key, offsets),
            None => present(self.updates(|report| &report.rows, key)),
        };
        match keys {
            [key] => rows(key),
            _ => keys.iter().flat_map(rows).collect(),
        }
    }

    pub fn count(self) -> i64 {
        self.updates(|report| &report.rows, &[]).map(|update| i64::from(update.diff)).sum()
    }

    /// The round in which a row of a recursive relation first appears, and zero for any other.
    pub fn round(self, row: &[u32]) -> i64 {
        self.updates(|report| &report.rounds, row).map(|u| i64::from(u.diff) * i64::from(u.time.round())).sum()
    }

    /// What its epoch changed.
    pub fn changes(self) -> impl Iterator<Item = (&'a [u32], i32)> {
        let runs = self.traces(|report| &report.rows, &[]).flat_map(|runs| &runs.all[runs.old..]);
        let updates = runs.flat_map(|run| run.iter()).filter(move |update| update.time.epoch() == self.epoch);
        updates.map(|update| (update.row, update.diff))
    }
}

/// The rows that the updates leave, sorted.
pub(super) fn present<'a>(updates: impl Iterator<Item = Update<'a>>) -> Vec<&'a [u32]> {
    let mut rows = Vec::from_iter(updates.map(|update| (update.row, update.diff)));
    // The runs are sorted already, which only the stable sort makes use of.
    rows.sort();
    consolidate(&mut rows);
    rows.into_iter().map(|(row, _)| row).collect()
}

/// The rows that only the later side has, with 1, and those that only the earlier has, with -1, sorted.
pub(crate) fn difference<'a>([later, earlier]: [Option<Stored<'a>>; 2]) -> Vec<(&'a [u32], i32)> {
    // A run that both have, and both see whole, is the same in both.
    let is_shared = |run: &Run| {
        let sees_whole = |side: Stored| side.whole_runs().any(|own| Arc::ptr_eq(run, own));
        later.is_some_and(sees_whole) && earlier.is_some_and(sees_whole)
    };
    let mut changes = Vec::new();
    for (side, sign) in [(later, 1), (earlier, -1)].into_iter().filter_map(|(side, sign)| Some((side?, sign))) {
        let updates = side.runs(&[]).filter(|run| !is_shared(run)).flat_map(|run| run.iter());
        let seen = updates.filter(|update| update.time.epoch() <= side.epoch);
        changes.extend(seen.map(|update| (update.row, sign * update.diff)));
    }
    changes.sort();
    consolidate(&mut changes);
    changes
}
