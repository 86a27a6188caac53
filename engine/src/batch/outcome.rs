//! What a batch or a query derived.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::evaluation::Evaluation;
use super::table::{Age, Table};
use crate::profile::PlanNote;
use crate::program::{Program, Relation, Spelling};
use crate::value::{self, Dictionary, Type, Value};
use crate::{EngineError, RuleProfile};

/// The outputs of a [`Batch`](crate::Batch), or the answer to a [`Query`](crate::Query). Other relations are empty.
pub struct Outcome {
    program: Arc<Program>,
    dictionary: Dictionary,
    tables: Vec<Table>,
    warnings: Vec<String>,
    /// For each rule: its plan, its number of derivations, and its time.
    costs: Vec<(Vec<PlanNote>, u64, Duration)>,
}

impl Outcome {
    pub(super) fn new(program: Arc<Program>, dictionary: Dictionary, done: Evaluation) -> Outcome {
        let faults = BTreeSet::from_iter(done.interpreters.iter().flat_map(|interpreter| &interpreter.faults));
        let warnings = faults.into_iter().map(|&(rule, fault)| program.describe_fault(rule, fault)).collect();
        let cost = |(rule, steps)| {
            let gauges = || done.interpreters.iter().filter_map(move |interpreter| interpreter.gauges.get(&rule));
            (steps, gauges().map(|gauge| gauge.0).sum(), gauges().map(|gauge| gauge.1).sum())
        };
        let costs = done.steps.into_iter().enumerate().map(cost).collect();
        Outcome { program, dictionary, tables: done.tables, warnings, costs }
    }

    /// How many rows a relation has.
    pub fn count(&self, relation: Relation) -> usize {
        self.tables[relation.0].len()
    }

    fn codes(&self, relation: Relation) -> impl Iterator<Item = impl Iterator<Item = i64>> {
        let rows = self.tables[relation.0].indexes[0].runs(Age::Any).flat_map(|run| run.iter());
        rows.map(move |row| value::codes(&self.program.declared(relation).columns, row))
    }

    /// The rows of a relation, in an order that depends only on their values.
    pub fn iter(&self, relation: Relation) -> impl Iterator<Item = Vec<Value>> {
        self.codes(relation).map(move |row| self.program.values(relation, row, &self.dictionary))
    }

    /// All that [`Outcome::iter`] gives.
    pub fn rows(&self, relation: Relation) -> Vec<Vec<Value>> {
        self.iter(relation).collect()
    }

    /// The first rows in ascending order, if their text stays within this many bytes. Rows can share long values, and
    /// so be far larger spelled out than they were as codes.
    pub fn least(&self, relation: Relation, rows: usize, bytes: u64) -> Result<Vec<Vec<Value>>, EngineError> {
        let columns = &self.program.declared(relation).columns;
        let is_text = |of: &&Type| of.is_hashed();
        let weight = |row| {
            Iterator::zip(row, columns)
                .filter(|(_, of)| is_text(of))
                .map(|(code, _)| u64::from(self.dictionary.weight(code)))
                .sum::<u64>()
        };
        if self.codes(relation).map(weight).sum::<u64>() > bytes {
            return Err(EngineError::OverBudget(format!("its answer has over {} MiB of text", bytes >> 20)));
        }
        Ok(self.iter(relation).k_smallest_relaxed(rows.min(self.count(relation))).collect())
    }

    /// Visits each row as the cells of a table, until an error.
    pub fn visit_text<E>(
        &self,
        relation: Relation,
        spelling: Spelling,
        mut visit: impl FnMut(&[String]) -> Result<(), E>,
    ) -> Result<(), E> {
        let columns = &self.program.declared(relation).columns;
        let mut cells = vec![String::new(); columns.len()];
        self.codes(relation).try_for_each(|row| {
            for ((code, &of), cell) in row.zip(columns).zip(&mut cells) {
                cell.clear();
                self.program.types.write(of, code, &self.dictionary, spelling, cell);
            }
            visit(&cells)
        })
    }

    /// A sentence for each rule that matched against a pattern that is not a regular expression. That never matches.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Each rule's plan and cost.
    pub fn profile(&self) -> Vec<RuleProfile> {
        let costs = self.costs.iter().enumerate();
        costs.filter_map(|(rule, (steps, rows, time))| self.program.profile(rule, steps, *rows, *time)).collect()
    }
}
