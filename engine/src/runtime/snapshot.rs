//! Every relation as of one epoch, readable from any thread.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::changes::Changes;
use super::orders::Orders;
use super::worker::{Report, Runs};
use crate::dataflow::batch::{Run, consolidate};
use crate::dataflow::exchange::owner;
use crate::dataflow::updates::Update;
use crate::plan::Homes;
use crate::program::{Program, Relation};
use crate::value::{self, Dictionary, Value};

/// The traces' own immutable runs, so publishing a snapshot copies no rows.
pub(super) struct State {
    pub program: Arc<Program>,
    pub homes: Homes,
    pub dictionary: Dictionary,
    pub orders: Arc<Orders>,
    pub workers: Vec<Report>,
    /// The first epoch that it does not have.
    pub end: u64,
}

type Traces = fn(&Report) -> &BTreeMap<Relation, Runs>;

/// Every relation as of one commit. It never changes, and reading it never waits for the engine.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) state: Arc<State>,
    pub(super) epoch: u64,
}

impl Snapshot {
    /// The rows whose first columns are `prefix`, in an order that depends only on their values.
    ///
    /// A containment is not stored, and has no rows here.
    pub fn rows(&self, relation: Relation, prefix: &[Value]) -> Vec<Vec<Value>> {
        let mut rows = Vec::new();
        self.visit(relation, prefix, |row| rows.push(row.to_vec()));
        rows
    }

    /// Like [`Snapshot::rows`], without a list for each row.
    pub fn visit(&self, relation: Relation, prefix: &[Value], mut visit: impl FnMut(&[Value])) {
        let (mut key, mut values) = (Vec::new(), Vec::new());
        if self.state.program.encode(relation, prefix, None, &mut key) {
            for row in self.words(relation, &key) {
                self.decode(relation, row, &mut values);
                visit(&values);
            }
        }
    }

    /// Visits each row that this commit added (`true`) or removed (`false`), in no particular order.
    pub fn visit_changes(&self, relation: Relation, mut visit: impl FnMut(&[Value], bool)) {
        let Some(home) = self.state.homes.get(relation) else { return };
        let mut values = Vec::new();
        let runs = self.state.workers.iter().filter_map(|report| report.rows.get(&home));
        for update in runs.flat_map(|runs| &runs.all[runs.old..]).flat_map(|run| run.iter()) {
            if update.time.epoch() == self.epoch {
                self.decode(relation, update.row, &mut values);
                visit(&values, update.diff > 0);
            }
        }
    }

    /// The changes that bring an engine with empty inputs to this state.
    pub fn inputs(&self) -> Changes {
        self.changes(|input, set| self.visit(input, &[], |row| set(row, true)))
    }

    /// The changes that take this commit back.
    pub fn reversal(&self) -> Changes {
        self.changes(|input, set| self.visit_changes(input, |row, was_added| set(row, !was_added)))
    }

    fn changes(&self, of: impl Fn(Relation, &mut dyn FnMut(&[Value], bool))) -> Changes {
        let mut changes = Changes::new(&self.state.program);
        for input in self.state.program.inputs().filter(|&input| input != Relation::UNIT) {
            of(input, &mut |row, present| changes.set(input, row, present).expect("an input's own row fits it"));
        }
        changes
    }

    /// The program that it is of.
    pub fn program(&self) -> &Arc<Program> {
        &self.state.program
    }

    /// How many rows a relation has.
    pub fn count(&self, relation: Relation) -> usize {
        self.updates(|report| &report.rows, relation, &[]).map(|update| i64::from(update.diff)).sum::<i64>() as usize
    }

    /// Visits each row that is here and not in an earlier snapshot of the same engine (`true`), or the reverse.
    pub fn visit_difference(&self, earlier: &Snapshot, relation: Relation, mut visit: impl FnMut(&[Value], bool)) {
        // A run that both have, and both see whole, is the same in both.
        let is_shared = |run: &Run, with: &Snapshot| {
            with.runs(relation, &[]).any(|other| Arc::ptr_eq(run, other))
                && earlier.runs_before(relation).any(|old| Arc::ptr_eq(run, old))
        };
        let mut changes = Vec::new();
        for (side, other, sign) in [(self, earlier, 1), (earlier, self, -1)] {
            let updates = side.runs(relation, &[]).filter(|run| !is_shared(run, other)).flat_map(|run| run.iter());
            let seen = updates.filter(|update| update.time.epoch() <= side.epoch);
            changes.extend(seen.map(|update| (update.row, sign * update.diff)));
        }
        changes.sort();
        consolidate(&mut changes);
        let mut values = Vec::new();
        for (row, diff) in changes {
            if diff > 0 { self } else { earlier }.decode(relation, row, &mut values);
            visit(&values, diff > 0);
        }
    }

    /// A sentence for each rule in which an expression has no value on the current facts, as in a division by zero.
    /// Those derivations are missing from the results.
    pub fn faults(&self) -> Vec<String> {
        let mut counts = BTreeMap::new();
        let faults = self.state.workers.iter().flat_map(|report| &report.faults);
        for &((rule, fault, _), change) in faults.filter(|((.., epoch), _)| *epoch <= self.epoch) {
            *counts.entry((rule, fault)).or_insert(0) += change;
        }
        let current = counts.into_iter().filter(|(_, count)| *count != 0);
        current.map(|((rule, fault), _)| self.state.program.describe_fault(rule, fault)).collect()
    }

    /// How many updates it holds, for all relations. Merging keeps that in proportion to their rows.
    pub fn update_count(&self) -> usize {
        let traces = self.state.workers.iter().flat_map(|report| report.rows.values().chain(report.rounds.values()));
        traces.flat_map(|runs| &runs.all).map(|run| run.len()).sum()
    }

    /// How many symbols' texts are held in memory.
    pub fn symbol_count(&self) -> usize {
        self.state.dictionary.len()
    }

    fn traces(&self, traces: Traces, relation: Relation, key: &[u32]) -> impl Iterator<Item = &Runs> + use<'_> {
        let (workers, home) = (&self.state.workers, self.state.homes.get(relation));
        let owners = if key.is_empty() { workers } else { std::slice::from_ref(&workers[owner(key, workers.len())]) };
        owners.iter().filter_map(move |report| traces(report).get(&home?))
    }

    /// Those that can have rows that begin with the key.
    pub(super) fn runs(&self, relation: Relation, key: &[u32]) -> impl Iterator<Item = &Run> + use<'_> {
        self.traces(|report| &report.rows, relation, key).flat_map(|runs| &runs.all)
    }

    /// Those that have nothing later than this snapshot.
    fn runs_before(&self, relation: Relation) -> impl Iterator<Item = &Run> {
        let is_last = self.epoch + 1 == self.state.end;
        let traces = self.traces(|report| &report.rows, relation, &[]);
        traces.flat_map(move |runs| if is_last { &runs.all } else { &runs.all[..runs.old] })
    }

    fn updates<'a>(&'a self, traces: Traces, relation: Relation, key: &[u32]) -> impl Iterator<Item = Update<'a>> {
        let runs = self.traces(traces, relation, key).flat_map(|runs| &runs.all);
        runs.flat_map(move |run| run.group(run.seek(0, key), key)).filter(|update| update.time.epoch() <= self.epoch)
    }

    pub(super) fn words(&self, relation: Relation, key: &[u32]) -> impl Iterator<Item = &[u32]> + use<'_> {
        let mut rows: Vec<_> = self.updates(|report| &report.rows, relation, key).map(|u| (u.row, u.diff)).collect();
        // The runs are sorted already, which only the stable sort makes use of.
        rows.sort();
        consolidate(&mut rows);
        rows.into_iter().map(|(row, _)| row)
    }

    /// The round in which a row of a recursive relation first appears, and zero for any other.
    pub(super) fn round(&self, relation: Relation, row: &[u32]) -> i64 {
        self.updates(|report| &report.rounds, relation, row)
            .map(|u| i64::from(u.diff) * i64::from(u.time.round()))
            .sum()
    }

    pub(crate) fn dictionary(&self) -> &Dictionary {
        &self.state.dictionary
    }

    fn decode(&self, relation: Relation, row: &[u32], into: &mut Vec<Value>) {
        let columns = &self.state.program.declared(relation).columns;
        into.clear();
        into.extend(
            value::codes(columns, row)
                .zip(columns)
                .map(|(code, &column)| self.state.program.types.decode(column, code, self.dictionary())),
        );
    }
}
