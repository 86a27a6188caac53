//! Runs the nested loops of a rule's plan on one thread.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::output::Output;
use super::plan::{Cell, Lookup, Loops, Op};
use super::rows::{Rows, skip};
use super::table::Table;
use crate::Snapshot;
use crate::budget::Charge;
use crate::dataflow::updates::compare;
use crate::dataflow::updates::{Update, Updates};
use crate::expr::{Context, Fault, ScalarOp};
use crate::program::{Aggregate, Program, Relation, Tally, Term};
use crate::value;

/// Derived rows are sorted in pieces of this many words, which fit a cache.
const PIECE: usize = 1 << 18;
const REMEMBERED_AGGREGATES: usize = 1 << 18;

/// What all threads read during a round.
#[derive(Clone, Copy)]
pub(super) struct RoundInput<'a> {
    pub program: &'a Program,
    pub tables: &'a [Table],
    pub externals: &'a [Option<&'a Snapshot>],
    /// Whether this round's rules derive known rows that are to be removed, as subsumption does, and not new rows.
    pub is_removing: bool,
}

pub(super) struct Interpreter {
    pub context: Context,
    /// For each rule, its number of derivations and the time spent on it.
    pub gauges: FxHashMap<usize, (u64, Duration)>,
    pub faults: BTreeSet<(usize, Fault)>,
    outputs: BTreeMap<Relation, Output>,
    aggregates: FxHashMap<(usize, SmallVec<[i64; 4]>), Option<i64>>,
}

/// One run of one rule's loops.
struct Pass<'a> {
    input: RoundInput<'a>,
    rule: usize,
    context: &'a Context,
    faults: &'a mut BTreeSet<(usize, Fault)>,
    aggregates: &'a mut FxHashMap<(usize, SmallVec<[i64; 4]>), Option<i64>>,
    output: &'a mut Output,
    values: Vec<i64>,
    collected: Vec<i64>,
    collected_charge: Charge,
    key: Vec<u32>,
    derivations: u64,
}

impl Interpreter {
    pub fn new(context: Context) -> Interpreter {
        let (gauges, faults, outputs, aggregates) = Default::default();
        Interpreter { context, gauges, faults, outputs, aggregates }
    }

    /// With `rows`, the outermost loop goes over those only.
    pub fn run(&mut self, input: RoundInput, loops: &Loops, rows: Option<&[u32]>) {
        let (start, rule) = (std::time::Instant::now(), &input.program.rules[loops.rule]);
        let width = input.tables[rule.head.relation.0].width();
        let output = self.outputs.entry(rule.head.relation).or_insert_with(|| Output::new(width));
        let Interpreter { context, faults, aggregates, .. } = self;
        let values = vec![0; rule.var_types.len()];
        let (collected, collected_charge, key, derivations) = Default::default();
        let mut pass = Pass {
            input,
            rule: loops.rule,
            context,
            faults,
            aggregates,
            output,
            values,
            collected,
            collected_charge,
            key,
            derivations,
        };
        match (rows, loops.ops.split_first()) {
            (Some(rows), Some((Op::Each(lookup), rest))) => drop(pass.each(lookup, rows, pass.width(lookup), rest)),
            _ => pass.run(&loops.ops),
        }
        let (derivations, gauge) = (pass.derivations, self.gauges.entry(loops.rule).or_default());
        *gauge = (gauge.0 + derivations, gauge.1 + start.elapsed());
    }

    /// Merges what this thread has derived, so that [`Interpreter::take`], which runs on one thread, has little to do.
    pub fn finish_round(&mut self, input: RoundInput) {
        for (relation, output) in &mut self.outputs {
            output.flush(&input.tables[relation.0], input.is_removing, &self.context);
            output.new.0 = Vec::from_iter(output.new.merged());
        }
    }

    pub fn take(&mut self, relation: Relation) -> Option<Rows> {
        self.outputs.remove(&relation)?.new.merged()
    }

    pub fn finish_stratum(&mut self) {
        self.aggregates = FxHashMap::default();
    }
}

#[inline]
pub(super) fn write_words(cells: &[Cell], values: &[i64], words: &mut Vec<u32>) {
    for &(term, width) in cells {
        match term {
            Term::Var(var) => value::write(values[var], width, words),
            Term::Constant(code) => value::write(code, width, words),
            Term::Any => {}
        }
    }
}

impl<'a> Pass<'a> {
    fn run(&mut self, mut ops: &[Op]) {
        while let Some((op, rest)) = ops.split_first() {
            match op {
                Op::Each(lookup) if lookup.once && lookup.repeats.is_empty() => {
                    if !self.exists(lookup) {
                        return;
                    }
                }
                Op::Each(lookup) => return self.look_up(lookup, rest),
                Op::Both(lookups) => return self.intersect(lookups, rest),
                Op::None(lookup) => {
                    if self.exists(lookup) {
                        return;
                    }
                }
                Op::Scalar(step) => match self.step(step, rest) {
                    Ok(()) => {}
                    Err(Fault::NoMatch) => return,
                    Err(fault) => return self.fail(fault),
                },
                Op::Aggregate(aggregate, body, is_test) => match self.aggregate(aggregate, body) {
                    Some(result) if !is_test || self.values[aggregate.result] == result => {
                        self.values[aggregate.result] = result
                    }
                    _ => return,
                },
                Op::Tally(tally, body) => return self.tally(tally, body, rest),
                Op::Collect(vars) => return self.collect(vars),
                Op::Derive(cells) => return self.derive(cells),
            }
            ops = rest;
        }
    }

    #[inline]
    fn derive(&mut self, cells: &[Cell]) {
        self.derivations += 1;
        write_words(cells, &self.values, &mut self.output.piece.words);
        self.output.filter();
        if self.output.piece.words.len() >= PIECE {
            let table = &self.input.tables[self.input.program.rules[self.rule].head.relation.0];
            self.output.flush(table, self.input.is_removing, self.context);
        }
    }

    #[cold]
    fn fail(&mut self, fault: Fault) {
        self.faults.insert((self.rule, fault));
        if fault != Fault::BadPattern {
            self.context.meter.stop(String::new());
            self.context.check();
        }
    }

    fn width(&self, lookup: &Lookup) -> usize {
        self.input.tables[lookup.relation.0].width()
    }

    fn external(&self, lookup: &Lookup) -> Updates {
        let code = |&(term, _): &Cell| match term {
            Term::Var(var) => Some(self.values[var]),
            Term::Constant(code) => Some(code),
            Term::Any => None,
        };
        let pattern: SmallVec<[_; 8]> = lookup.key.iter().map(code).collect();
        let from = self.input.externals[lookup.relation.0];
        let rows = from.map(|from| from.lookup(lookup.relation, &pattern, &self.context.dictionary.borrow()));
        let rows = rows.unwrap_or_default();
        self.context.spend(rows.len());
        rows
    }

    #[inline]
    fn exists(&mut self, lookup: &Lookup) -> bool {
        let Some(index) = lookup.index else { return !self.external(lookup).is_empty() };
        self.key.clear();
        write_words(&lookup.key, &self.values, &mut self.key);
        self.input.tables[lookup.relation.0].indexes[index].runs(lookup.age).any(|run| !run.find(&self.key).is_empty())
    }

    fn look_up(&mut self, lookup: &Lookup, rest: &[Op]) {
        let Some(index) = lookup.index else {
            // The empty row has no variables, and so is only ever tested for.
            self.external(lookup).iter().all(|Update { row, .. }| self.each(lookup, row, row.len(), rest));
            return;
        };
        for run in self.input.tables[lookup.relation.0].indexes[index].runs(lookup.age) {
            self.key.clear();
            write_words(&lookup.key, &self.values, &mut self.key);
            if !self.each(lookup, run.find(&self.key), run.width, rest) {
                return;
            }
        }
    }

    fn intersect(&mut self, lookups: &[Lookup; 2], rest: &[Op]) {
        let tables = self.input.tables;
        let [ones, others] = lookups.each_ref().map(|lookup| {
            self.key.clear();
            write_words(&lookup.key, &self.values, &mut self.key);
            let runs =
                lookup.index.into_iter().flat_map(|index| tables[lookup.relation.0].indexes[index].runs(lookup.age));
            SmallVec::<[_; 2]>::from_iter(runs.map(|run| (run.find(&self.key), run.width, self.key.len())))
        });
        for (&one, &other) in itertools::iproduct!(&ones, &others) {
            let ((few, width, start), (many, stride, from)) =
                if one.0.len() <= other.0.len() { (one, other) } else { (other, one) };
            let mut at = 0;
            for value in few.chunks_exact(width).map(|row| &row[start..]).take_while(|_| self.context.spend(1)) {
                at = skip(many, stride, at, |row| compare(&row[from..], value).is_lt());
                if many.get(at + from..at + stride).is_some_and(|found| compare(found, value).is_eq()) {
                    self.values[lookups[0].reads[0].0] = value::read(value);
                    self.run(rest);
                }
            }
        }
    }

    /// Returns whether to go on.
    #[inline]
    fn each(&mut self, lookup: &Lookup, rows: &[u32], width: usize, rest: &[Op]) -> bool {
        for row in rows.chunks_exact(width) {
            if !self.context.spend(1) {
                return false;
            }
            lookup.reads.iter().for_each(|&(var, start, end)| self.values[var] = value::read(&row[start..end]));
            if lookup.repeats.iter().all(|&(var, start, end)| self.values[var] == value::read(&row[start..end])) {
                match rest {
                    [Op::Derive(cells)] => self.derive(cells),
                    _ => self.run(rest),
                }
                if lookup.once {
                    return false;
                }
            }
        }
        true
    }

    #[inline]
    fn step(&mut self, step: &ScalarOp, rest: &[Op]) -> Result<(), Fault> {
        let (read, context) = (|var: usize| self.values[var], self.context);
        match step {
            ScalarOp::Test(comparison, left, right) => {
                return comparison
                    .holds(left.eval(&read, context)?, right.eval(&read, context)?)
                    .then_some(())
                    .ok_or(Fault::NoMatch);
            }
            ScalarOp::Bind(var, value) => self.values[*var] = value.eval(&read, context)?,
            ScalarOp::Each(var, range) => {
                for code in range.range(&read, context)?.take_while(|_| context.spend(1)) {
                    self.values[*var] = code;
                    self.run(rest);
                }
                return Err(Fault::NoMatch);
            }
        }
        Ok(())
    }

    /// Notes one match of an aggregate's body. A plain count has no variables, and only increments the last element.
    fn collect(&mut self, vars: &[usize]) {
        if let (&[], Some(count)) = (vars, self.collected.last_mut()) {
            *count += 1;
        }
        let capacity = self.collected.capacity();
        self.collected.extend(vars.iter().map(|&var| self.values[var]));
        if self.collected.capacity() != capacity {
            self.collected_charge.set(&self.context.meter, self.collected.len(), 8 * self.collected.capacity());
        }
    }

    fn collected_by(&mut self, body: &[Op], start: &[i64]) -> Vec<i64> {
        let before = self.collected.len();
        self.collected.extend(start);
        self.run(body);
        self.collected.split_off(before)
    }

    fn aggregate(&mut self, aggregate: &Aggregate, body: &[Op]) -> Option<i64> {
        let key = (std::ptr::from_ref(aggregate).addr(), aggregate.keys.iter().map(|&key| self.values[key]).collect());
        if let Some(&known) = self.aggregates.get(&key) {
            return known;
        }
        let of = self.input.program.rules[self.rule].var_types[aggregate.result];
        let result = match (aggregate.target.iter().len(), aggregate.distinct.as_ref().map(Vec::len)) {
            (0, None) => self.collected_by(body, &[0]).pop().map(|count| of.wrap(count)),
            (0, Some(0)) => self.collected_by(body, &[0]).pop().map(|count| count.min(1)),
            (_, None) => aggregate.aggregator.of_all(self.collected_by(body, &[]), of),
            (target, Some(others)) => {
                let collected = self.collected_by(body, &[]);
                let matches = collected.chunks_exact(target + others).sorted_unstable().dedup();
                aggregate.aggregator.of_all(matches.map(|values| values[0]).collect(), of)
            }
        };
        if self.aggregates.len() == REMEMBERED_AGGREGATES {
            self.aggregates.clear();
        }
        self.aggregates.insert(key, result);
        result
    }

    fn tally(&mut self, tally: &Tally, body: &[Op], rest: &[Op]) {
        let (collected, width) = (self.collected_by(body, &[]), tally.group.len());
        let mut matches = Vec::from_iter(collected.chunks_exact(width + 1));
        matches.sort_unstable();
        matches.dedup();
        for group in matches.chunk_by(|one, other| one[..width] == other[..width]).take_while(|_| self.context.spend(1))
        {
            tally.group.iter().zip(group[0]).for_each(|(&var, &code)| self.values[var] = code);
            self.values[tally.result] = group.len() as i64;
            self.run(rest);
        }
    }
}
