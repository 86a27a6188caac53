//! Every relation as of one epoch, readable from any thread.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::changes::{Changes, encode};
use super::symbols::Symbols;
use super::worker::{Report, Runs};
use crate::dataflow::batch::consolidate;
use crate::dataflow::exchange::owner;
use crate::dataflow::updates::Update;
use crate::plan::Homes;
use crate::program::{Program, Relation};
use crate::value::{self, Type, Value, Variant};

/// The traces' own immutable runs, so publishing a snapshot copies no rows.
pub(super) struct State {
    pub program: Arc<Program>,
    pub homes: Homes,
    pub symbols: Symbols,
    pub workers: Vec<Report>,
}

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
        if encode(&self.state.program, relation, prefix, &mut key) {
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

    /// The rules that divide by zero on the current facts. Those derivations are missing from the results.
    pub fn faulty_rules(&self) -> Vec<&str> {
        let mut counts = BTreeMap::new();
        let faults = self.state.workers.iter().flat_map(|report| &report.faults);
        for &((rule, _), change) in faults.filter(|((_, epoch), _)| *epoch <= self.epoch) {
            *counts.entry(rule).or_insert(0) += change;
        }
        counts
            .iter()
            .filter(|(_, count)| **count != 0)
            .map(|(&rule, _)| &*self.state.program.rules[rule].name)
            .collect()
    }

    /// How many updates it holds, for all relations. Merging keeps that in proportion to their rows.
    pub fn update_count(&self) -> usize {
        let traces = self.state.workers.iter().flat_map(|report| report.rows.values().chain(report.rounds.values()));
        traces.flat_map(|runs| &runs.all).map(|run| run.len()).sum()
    }

    /// How many symbols' texts are held in memory.
    pub fn symbol_count(&self) -> usize {
        self.state.symbols.len()
    }

    fn updates<'a>(
        &'a self,
        traces: fn(&Report) -> &BTreeMap<Relation, Runs>,
        relation: Relation,
        key: &[u32],
    ) -> impl Iterator<Item = Update<'a>> {
        let (workers, home) = (&self.state.workers, self.state.homes.get(relation));
        let owners = if key.is_empty() { workers } else { std::slice::from_ref(&workers[owner(key, workers.len())]) };
        let runs = owners.iter().filter_map(move |report| traces(report).get(&home?)).flat_map(|runs| &runs.all);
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

    pub(super) fn values(&self, relation: Relation, codes: &[i64]) -> Vec<Value> {
        codes
            .iter()
            .zip(&self.state.program.declared(relation).columns)
            .map(|(&code, &of)| self.value(of, code))
            .collect()
    }

    fn value(&self, column: Type, code: i64) -> Value {
        match column {
            Type::Number | Type::Long => Value::Number(code),
            Type::Symbol => Value::Symbol(self.state.symbols.text(code)),
            Type::Enumeration(_) => Value::Variant(Variant(code as u32)),
        }
    }

    fn decode(&self, relation: Relation, row: &[u32], into: &mut Vec<Value>) {
        let columns = &self.state.program.declared(relation).columns;
        into.clear();
        into.extend(value::codes(columns, row).zip(columns).map(|(code, &column)| self.value(column, code)));
    }
}
