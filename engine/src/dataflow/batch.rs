//! Sorted [`Updates`] as the batches of differential's traces.
//!
//! A *trace* is differential's index of a collection's history. As in an LSM tree, it is a list of immutable sorted
//! runs, to which each commit adds one, and which are merged in the background. This module says how to make and merge
//! runs.

use std::marker::PhantomData;
use std::sync::Arc;

use differential_dataflow::batcher::{Batcher, Extract};
use differential_dataflow::operators::arrange::{TraceAgent, TraceWriter};
use differential_dataflow::trace::implementations::spine_fueled::{Merger, Spine, SpineBatch};
use differential_dataflow::trace::wrappers::enter::BatchEnter;
use differential_dataflow::trace::{Trace as _, TraceReader};
use timely::dataflow::operators::generic::OperatorInfo;
use timely::progress::Antichain;
use timely::progress::frontier::AntichainRef;
use timely::scheduling::Activator;

use super::time::{Clock, Frontier, Time};
use super::updates::{Updates, add, compare};
use super::{merging, thread_state};

/// Updates that are sorted and consolidated. A run never changes, so other threads can read it while the worker goes
/// on.
pub(crate) type SortedRun = Arc<Updates>;

pub(crate) type Trace<T> = TraceAgent<Spine<Batch<T>>>;

pub(crate) type Writer<T> = TraceWriter<Spine<Batch<T>>>;

/// A trace that no operator of differential's writes. It merges as theirs do.
pub(crate) fn new_trace<T: Clock>(operator: OperatorInfo, activator: Option<Activator>) -> (Trace<T>, Writer<T>) {
    let mut spine = Spine::new(operator.clone(), None, activator);
    spine.set_exert_logic(merging::eager());
    TraceAgent::new(spine, operator, None)
}

#[derive(Clone)]
pub(crate) struct Batch<T>(SortedRun, PhantomData<T>);

impl<T> Batch<T> {
    pub fn new(consolidated: Updates) -> Option<Self> {
        sorted_run(consolidated).map(|run| Batch(run, PhantomData))
    }
}

pub(super) fn sorted_run(mut consolidated: Updates) -> Option<SortedRun> {
    consolidated.shrink_to_fit();
    consolidated.charge();
    (!consolidated.is_empty()).then(|| Arc::new(consolidated)).inspect(thread_state::list)
}

/// Merges two runs at once, for an operator that keeps its own.
pub(super) fn merged(runs: [&Updates; 2], compaction: &Frontier) -> Option<SortedRun> {
    let merged = Updates::with_capacity(runs[0].width(), runs[0].len() + runs[1].len());
    let (mut merge, mut fuel) = (Merge { positions: [0, 0], compaction: compaction.clone(), merged }, isize::MAX);
    merge.merge(runs, &mut fuel);
    sorted_run(merge.merged)
}

pub(crate) trait HasRun: Clone + 'static {
    fn run(&self) -> &SortedRun;
}

impl<T: Clock> HasRun for Batch<T> {
    fn run(&self) -> &SortedRun {
        &self.0
    }
}

/// An outer time is stored as round zero already, so entering a loop changes nothing.
impl<T: Clock> HasRun for BatchEnter<Batch<u64>, T> {
    fn run(&self) -> &SortedRun {
        self.inner().run()
    }
}

pub(crate) fn runs(batches: &[impl HasRun]) -> Vec<SortedRun> {
    batches.iter().map(|batch| batch.run().clone()).collect()
}

/// All the runs of a trace, the oldest first.
pub(crate) fn all_runs<T: Clock>(trace: &Trace<T>) -> Vec<SortedRun> {
    let mut runs = Vec::new();
    trace.map_spans(|span| runs.extend(span.inner.as_ref().map(|batch| batch.run().clone())));
    runs
}

impl<T: Clock> SpineBatch for Batch<T> {
    type Time = T;
    type Merger = Merge;

    fn len(&self) -> usize {
        self.0.len()
    }
}

pub(crate) struct Merge {
    positions: [usize; 2],
    compaction: Frontier,
    merged: Updates,
}

impl<T: Clock> Merger<Batch<T>> for Merge {
    fn new(older: &Batch<T>, newer: &Batch<T>, compaction: AntichainRef<T>) -> Self {
        let merged = Updates::with_capacity(older.0.width(), older.len() + newer.len());
        Merge { positions: [0, 0], compaction: Frontier::of(&compaction), merged }
    }

    fn work(&mut self, older: &Batch<T>, newer: &Batch<T>, fuel: &mut isize) {
        let before: usize = self.positions.iter().sum();
        self.merge([&older.0, &newer.0], fuel);
        merging::note_merged(self.positions.iter().sum::<usize>() - before);
    }

    fn done(self) -> Option<Batch<T>> {
        Batch::new(self.merged)
    }
}

impl Merge {
    /// Most rows have one update in the two runs, and nothing to add up.
    #[inline]
    fn copy_lone_row(&mut self, runs: [&Updates; 2]) -> bool {
        let at = |side: usize, ahead: usize| {
            Some(self.positions[side] + ahead).filter(|&at| at < runs[side].len()).map(|at| runs[side].get(at))
        };
        let (side, first) = match (at(0, 0), at(1, 0)) {
            (Some(older), newer) if newer.is_none_or(|newer| compare(older.row, newer.row).is_lt()) => (0, older),
            (older, Some(newer)) if older.is_none_or(|older| compare(newer.row, older.row).is_lt()) => (1, newer),
            _ => return false,
        };
        let is_lone = at(side, 1).is_none_or(|next| compare(first.row, next.row).is_ne());
        if is_lone {
            self.merged.push(first.row, self.compaction.advance(first.time), first.diff);
            self.positions[side] += 1;
        }
        is_lone
    }

    fn merge(&mut self, runs: [&Updates; 2], fuel: &mut isize) {
        let mut history: Vec<(Time, i32)> = Vec::new();
        while *fuel > 0 {
            if self.copy_lone_row(runs) {
                *fuel -= 1;
                continue;
            }
            let heads = runs.iter().zip(self.positions).filter(|(run, at)| *at < run.len());
            let Some(row) = heads.map(|(run, at)| run.get(at).row).min_by(|a, b| compare(a, b)) else { return };
            for (run, at) in runs.iter().zip(&mut self.positions) {
                for update in run.group(*at, row) {
                    history.push((self.compaction.advance(update.time), update.diff));
                    *at += 1;
                }
            }
            *fuel = (*fuel - history.len() as isize).max(0);
            consolidate(&mut history);
            history.drain(..).for_each(|(time, diff)| self.merged.push(row, time, diff));
        }
    }
}

/// Sorts, sums the diffs of equal things, and drops what cancels.
#[inline]
pub(crate) fn consolidate<D: Ord>(changes: &mut Vec<(D, i32)>) {
    if changes.len() > 1 {
        changes.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        changes.dedup_by(|next, kept| {
            next.0 == kept.0 && {
                add(&mut kept.1, next.1);
                true
            }
        });
        changes.retain(|change| change.1 != 0);
    }
}

/// Holds updates until their time is complete.
pub(crate) struct UpdateBatcher<T> {
    updates: Updates,
    consolidated: usize,
    retained: Antichain<T>,
}

impl<T> Default for UpdateBatcher<T> {
    fn default() -> Self {
        UpdateBatcher { updates: Updates::default(), consolidated: 0, retained: Antichain::new() }
    }
}

impl<T: Clock> Batcher<Updates> for UpdateBatcher<T> {
    fn insert(&mut self, updates: &mut Updates) {
        self.updates.append(updates);
        // Consolidate now and then, so that many derivations of a few rows do not pile up.
        if self.updates.len() > (2 * self.consolidated).max(1 << 19) {
            self.updates.consolidate();
            self.updates.charge();
            self.consolidated = self.updates.len();
        }
    }
}

impl<T: Clock> Extract for UpdateBatcher<T> {
    type Time = T;
    type Output = Batch<T>;

    fn extract<'a>(&'a mut self, upper: AntichainRef<'_, T>) -> (Option<Batch<T>>, AntichainRef<'a, T>) {
        let (complete, retained) = self.take_complete(&Frontier::of(&upper));
        self.retained = retained.antichain();
        (Batch::new(complete), self.retained.borrow())
    }
}

impl<T> UpdateBatcher<T> {
    /// Also gives the earliest times of the updates that stay.
    pub(super) fn take_complete(&mut self, upper: &Frontier) -> (Updates, Frontier) {
        let mut complete = std::mem::take(&mut self.updates);
        let mut retained = Frontier::default();
        complete.retain(|update| {
            if upper.is_open(update.time) {
                retained.insert(update.time);
                self.updates.push(update.row, update.time, update.diff);
                return None;
            }
            Some(update.time)
        });
        complete.consolidate();
        self.updates.charge();
        self.consolidated = self.updates.len();
        (complete, retained)
    }
}
