//! Semi-naive evaluation: takes each stratum to its fixed point.
//!
//! Running every rule on all rows in each round would derive the same rows again and again. A derivation can only be
//! new if it uses a row that the last round added. So a recursive rule gets one plan for each of its recursive atoms,
//! in which that atom reads only the recent rows.
//!
//! For example, `path(a, c) :- path(a, b), path(b, c)` has two plans. One joins the recent paths with all paths, and
//! the other joins the old paths with the recent ones.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::interpreter::{Interpreter, RoundInput};
use super::plan::{Loops, Op, Planner};
use super::rows::Rows;
use super::table::{Age, Table};
use crate::expr::Fault;
use crate::profile::PlanNote;
use crate::program::{Literal, Program, Relation, Role, Stratum};
use crate::{EngineError, Snapshot};

/// An outer loop is shared out in at least this many pieces for each thread, because their work can differ widely.
const PIECES: usize = 64;
/// Waking the other threads takes as long as handling this many rows, so a smaller round stays on one thread.
const WORTH_SHARING: usize = 128;

pub(super) struct Evaluation<'a> {
    pub program: &'a Program,
    pub tables: Vec<Table>,
    pub externals: Vec<Option<&'a Snapshot>>,
    pub interpreters: Vec<Interpreter>,
    /// For each rule, the steps of its first plan, which a profile shows.
    pub steps: Vec<Vec<PlanNote>>,
}

impl<'a> Evaluation<'a> {
    /// Derives what the `kept` relations need, and frees each other one after its last use.
    pub fn run(&mut self, kept: &[Relation]) -> Result<(), EngineError> {
        let mut last_use = vec![None; self.tables.len()];
        kept.iter().for_each(|relation| last_use[relation.0] = Some(usize::MAX));
        let mut needed = Vec::new();
        for (number, stratum) in self.program.strata.iter().enumerate().rev() {
            if stratum.relations.iter().any(|relation| last_use[relation.0].is_some()) {
                stratum.reads.iter().for_each(|read| _ = last_use[read.0].get_or_insert(number));
                needed.push((number, stratum));
            }
        }
        for (number, stratum) in needed.into_iter().rev() {
            self.stratum(stratum)?;
            for &relation in stratum.reads.iter().chain(&stratum.relations) {
                if last_use[relation.0].is_none_or(|last| last == number) {
                    self.tables[relation.0] = Table::new(self.program.declared(relation));
                }
            }
        }
        Ok(())
    }

    fn plan(&mut self, number: usize, ages: &[Age], first: Option<usize>) -> Loops<'a> {
        let (program, rule) = (self.program, &self.program.rules[number]);
        let (tables, bound) = (&mut self.tables[..], vec![false; rule.var_types.len()]);
        let loops = Planner { program, tables, externals: &self.externals, rule, bound, steps: Vec::new() }
            .rule(number, ages, first);
        if self.steps[number].is_empty() {
            self.steps[number].clone_from(&loops.steps);
        }
        loops
    }

    /// One plan for each atom of the recursion, in which that atom is the first with a recent row.
    fn recursive_plans(&mut self, number: usize, stratum: &Stratum) -> Vec<Loops<'a>> {
        let body = &self.program.rules[number].body;
        let is_own = |literal: &Literal| {
            let mut is_own = false;
            literal.visit_atoms(true, &mut |atom, _| is_own |= stratum.relations.binary_search(&atom.relation).is_ok());
            is_own
        };
        // A count can grow with any of its rows, so a rule with a recursive count is run in full in each round.
        if body.iter().any(|literal| matches!(literal, Literal::Tally(_)) && is_own(literal)) {
            return vec![self.plan(number, &[], None)];
        }
        let (mut ages, mut plans) = (vec![Age::Any; body.len()], Vec::new());
        for at in (0..body.len()).filter(|&at| is_own(&body[at])) {
            ages[at] = Age::Recent;
            plans.push(self.plan(number, &ages, Some(at)));
            ages[at] = Age::Old;
        }
        plans
    }

    fn stratum(&mut self, stratum: &Stratum) -> Result<(), EngineError> {
        let (mut initial, mut recursive, mut subsuming) = (Vec::new(), Vec::new(), Vec::new());
        for &rule in &stratum.rules {
            let plans = self.recursive_plans(rule, stratum);
            match self.program.rules[rule].role {
                Role::Subsumes => subsuming.extend(plans),
                _ if plans.is_empty() => initial.push(self.plan(rule, &[], None)),
                _ => recursive.extend(plans),
            }
            self.interpreters[0].context.check();
            self.check_for_errors(stratum)?;
        }
        let is_parallel = self.interpreters.len() > 1;
        let mut plans = &initial;
        loop {
            self.round(plans, false);
            for &relation in &stratum.relations {
                let new = self.gather(relation);
                self.tables[relation.0].advance(new, is_parallel);
            }
            if !subsuming.is_empty() {
                self.round(&subsuming, true);
                for &relation in &stratum.relations {
                    let subsumed = self.gather(relation);
                    self.tables[relation.0].remove(&subsumed);
                }
            }
            self.check_for_errors(stratum)?;
            let tables = || {
                stratum.relations.iter().map(|&relation| (&self.tables[relation.0], self.program.declared(relation)))
            };
            let is_full = tables().any(|(table, declared)| declared.limit.is_some_and(|limit| table.len() >= limit));
            if is_full || tables().all(|(table, _)| table.recent_len() == 0) {
                break;
            }
            plans = &recursive;
        }
        stratum.relations.iter().for_each(|relation| self.tables[relation.0].complete());
        self.interpreters.iter_mut().for_each(Interpreter::finish_stratum);
        Ok(())
    }

    fn check_for_errors(&mut self, stratum: &Stratum) -> Result<(), EngineError> {
        let faults = self.interpreters.iter().flat_map(|interpreter| &interpreter.faults);
        if let Some(&(rule, fault)) = faults.filter(|(_, fault)| *fault != Fault::BadPattern).min() {
            return Err(EngineError::Faulty(self.program.describe_fault(rule, fault)));
        }
        let context = &self.interpreters[0].context;
        for relation in &stratum.relations {
            let table = &mut self.tables[relation.0];
            let rows = table.len() * table.indexes.len();
            table.charge.set(&context.meter, rows, 4 * rows * table.width());
        }
        context.check();
        context
            .meter
            .result(|| crate::budget::while_deriving(stratum.relations.iter().map(|&own| self.program.name(own))))
    }

    fn round(&mut self, plans: &[Loops], is_removing: bool) {
        let input = RoundInput { program: self.program, tables: &self.tables, externals: &self.externals, is_removing };
        let (mut tasks, mut outer_rows) = (Vec::new(), 0);
        for loops in plans {
            let Some((lookup, key, index)) = loops.outer_loop() else {
                tasks.push((loops, None));
                continue;
            };
            for run in input.tables[lookup.relation.0].indexes[index].runs(lookup.age) {
                let rows = run.find(&key);
                let piece = (rows.len() / run.width).div_ceil(PIECES * self.interpreters.len()).clamp(16, 1 << 12);
                tasks.extend(rows.chunks(piece * run.width).map(|rows| (loops, Some(rows))));
                outer_rows += rows.len() / run.width;
            }
        }
        let next = AtomicUsize::new(0);
        let work = |interpreter: &mut Interpreter| {
            while let Some(&(loops, rows)) = tasks.get(next.fetch_add(1, Relaxed)) {
                interpreter.run(input, loops, rows);
            }
            interpreter.finish_round(input);
        };
        match &mut self.interpreters[..] {
            [_, _, ..] if outer_rows >= WORTH_SHARING => self.interpreters.par_iter_mut().for_each(work),
            interpreters => work(&mut interpreters[0]),
        }
    }

    fn gather(&mut self, relation: Relation) -> Rows {
        let shares = self.interpreters.iter_mut().filter_map(|interpreter| interpreter.take(relation));
        let all = shares.reduce(|mut all, mut share| {
            share.subtract(&all);
            all.merge(&share);
            all
        });
        all.unwrap_or_else(|| Rows::new(self.tables[relation.0].width(), Vec::new()))
    }
}

impl Loops<'_> {
    /// The outermost loop with its key and its index, if its rows can be divided among threads.
    fn outer_loop(&self) -> Option<(&super::plan::Lookup, Vec<u32>, usize)> {
        let Op::Each(lookup) = self.ops.first()? else { return None };
        let mut key = Vec::new();
        super::interpreter::write_words(&lookup.key, &[], &mut key);
        Some((lookup, key, lookup.index.filter(|_| !lookup.once)?))
    }
}
