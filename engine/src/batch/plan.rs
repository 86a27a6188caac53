//! Turns a rule into nested loops.
//!
//! The literals are ordered greedily: filters come as soon as their variables have values, then joins, and cross
//! products last. For example, `r(a, c) :- e(a, b), e(b, c), a != c` becomes a loop over `e`, within it a loop over the
//! rows of `e` that start with `b`, and within that the test and the head.

use super::table::{Age, Table};
use crate::Snapshot;
use crate::expr::{ScalarOp, Var};
use crate::profile::PlanNote;
use crate::program::{Aggregate, Atom, Literal, Program, Relation, Rule, Tally, Term};

/// A column's term, and its number of words.
pub(super) type Cell = (Term, usize);

#[derive(Debug)]
pub(super) struct Lookup {
    pub relation: Relation,
    /// `None` for a relation that a snapshot holds.
    pub index: Option<usize>,
    pub age: Age,
    /// For a snapshot, every column, with `Any` for those that are not known.
    pub key: Vec<Cell>,
    /// `(variable, start, end)` for the words to read, and for those that must equal what was read.
    pub reads: Vec<(Var, usize, usize)>,
    pub repeats: Vec<(Var, usize, usize)>,
    /// Whether one match is as good as all.
    pub once: bool,
}

#[derive(Debug)]
pub(super) enum Op<'a> {
    Each(Lookup),
    /// Intersects two atoms that each lack only the same variable. It walks the shorter list and searches the longer,
    /// so a key with very many rows costs little.
    Both([Lookup; 2]),
    None(Lookup),
    Scalar(ScalarOp),
    /// The flag says whether the result has a value already, which the aggregate must then equal.
    Aggregate(&'a Aggregate, Vec<Op<'a>>, bool),
    Tally(&'a Tally, Vec<Op<'a>>),
    /// Ends the loops of an aggregate.
    Collect(Vec<Var>),
    Derive(Vec<Cell>),
}

pub(super) struct Loops<'a> {
    pub rule: usize,
    pub ops: Vec<Op<'a>>,
    pub steps: Vec<PlanNote>,
}

pub(super) struct Planner<'a, 'b> {
    pub program: &'a Program,
    pub tables: &'b mut [Table],
    pub externals: &'b [Option<&'a Snapshot>],
    pub rule: &'a Rule,
    pub bound: Vec<bool>,
    pub steps: Vec<PlanNote>,
}

/// The literal with the least priority runs first. What can fail runs late, so that the other literals can guard it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Test,
    Membership,
    First,
    Join,
    Selection,
    Aggregate,
    FailingForJoin,
    CrossProduct,
    Range,
    Failing,
}

impl<'a> Planner<'a, '_> {
    /// `ages` says for each literal which rows it reads. The literal at `first` becomes the outermost loop.
    pub fn rule(mut self, number: usize, ages: &[Age], first: Option<usize>) -> Loops<'a> {
        let (rule, columns) = (self.rule, &self.program.declared(self.rule.head.relation).columns);
        let mut ops = self.body(&rule.body, ages, first, &rule.head.vars(), false);
        let cells = rule.head.terms.iter().zip(columns).map(|(&term, column)| (term, column.words()));
        ops.push(Op::Derive(if columns.is_empty() { vec![(Term::Constant(0), 1)] } else { cells.collect() }));
        Loops { rule: number, ops, steps: self.steps }
    }

    fn body(
        &mut self,
        body: &'a [Literal],
        ages: &[Age],
        first: Option<usize>,
        wanted: &[Var],
        counts: bool,
    ) -> Vec<Op<'a>> {
        let (mut remaining, mut ops) = (Vec::from_iter(0..body.len()), Vec::new());
        let vars = Vec::from_iter(body.iter().map(Literal::vars));
        let age = |at: usize| *ages.get(at).unwrap_or(&Age::Any);
        let priority = |planner: &Self, remaining: &[usize], at: usize| {
            let is_key =
                |var| remaining.iter().any(|&at| matches!(body[at], Literal::Positive(_)) && vars[at].contains(&var));
            planner
                .priority(&body[at], &vars[at], is_key)
                .map(|own| if first == Some(at) { own.min(Priority::First) } else { own })
        };
        while let Some((_, at)) = remaining.iter().filter_map(|&at| Some((priority(self, &remaining, at)?, at))).min() {
            remaining.retain(|&other| other != at);
            let is_first = !self.steps.iter().any(|step| step.verb == "scan");
            self.steps.push(PlanNote::new(&body[at], is_first, |var| self.bound[var]));
            let open = self.only_open(&body[at]);
            let twin = remaining.iter().copied().find(|&other| open.is_some() && self.only_open(&body[other]) == open);
            if let Some((Literal::Positive(one), twin, Literal::Positive(other))) =
                twin.map(|twin| (&body[at], twin, &body[twin]))
            {
                remaining.retain(|&other| other != twin);
                self.steps.push(PlanNote {
                    verb: "intersect with",
                    ..PlanNote::new(&body[twin], false, |var| self.bound[var])
                });
                ops.push(Op::Both([self.lookup(one, age(at)), self.lookup(other, age(twin))]));
                vars[at].iter().for_each(|&var| self.bound[var] = true);
                continue;
            }
            let is_needed =
                |var: Var| wanted.contains(&var) || remaining.iter().any(|&other| vars[other].contains(&var));
            ops.push(match &body[at] {
                Literal::Positive(atom) => {
                    let mut lookup = self.lookup(atom, age(at));
                    lookup
                        .reads
                        .retain(|&(var, ..)| is_needed(var) || lookup.repeats.iter().any(|repeat| repeat.0 == var));
                    Op::Each(Lookup {
                        once: !counts && !lookup.reads.iter().any(|&(var, ..)| is_needed(var)),
                        ..lookup
                    })
                }
                Literal::Negative(atom) => Op::None(self.lookup(atom, Age::Any)),
                Literal::Compare(comparison, left, right, _) => Op::Scalar(
                    ScalarOp::ready(*comparison, left, right, &|var| self.bound[var]).expect("it was urgent"),
                ),
                Literal::Aggregate(own) => {
                    let wanted = own.target.into_iter().chain(own.distinct.iter().flatten().copied()).collect();
                    Op::Aggregate(own, self.nested(&own.body, wanted, own.distinct.is_none()), self.bound[own.result])
                }
                Literal::Tally(own) => {
                    Op::Tally(own, self.nested(&own.body, [&own.group[..], &[own.counted]].concat(), false))
                }
            });
            vars[at].iter().for_each(|&var| self.bound[var] = true);
        }
        assert!(remaining.is_empty(), "a checked body binds all its variables");
        ops
    }

    /// If the literal is a joined atom that lacks a value in just one column, the variable of that column.
    fn only_open(&self, literal: &Literal) -> Option<Var> {
        let Literal::Positive(atom) = literal else { return None };
        let (known, open): (Vec<_>, Vec<_>) = atom.vars().into_iter().partition(|&var| self.bound[var]);
        (open.len() == 1 && !known.is_empty() && self.externals[atom.relation.0].is_none()).then(|| open[0])
    }

    fn nested(&mut self, body: &'a [Literal], wanted: Vec<Var>, counts: bool) -> Vec<Op<'a>> {
        let outer = self.bound.clone();
        let mut ops = self.body(body, &[], None, &wanted, counts);
        ops.push(Op::Collect(wanted));
        self.bound = outer;
        ops
    }

    fn priority(&self, literal: &Literal, vars: &[Var], is_key: impl Fn(Var) -> bool) -> Option<Priority> {
        let known = vars.iter().filter(|&&var| self.bound[var]).count();
        match literal {
            Literal::Positive(_) | Literal::Negative(_) if known == vars.len() => Some(Priority::Membership),
            Literal::Negative(_) => None,
            Literal::Positive(_) if known > 0 => Some(Priority::Join),
            Literal::Positive(atom) if vars.len() < atom.terms.len() => Some(Priority::Selection),
            Literal::Tally(_) if known > 0 => Some(Priority::Aggregate),
            Literal::Positive(_) | Literal::Tally(_) => Some(Priority::CrossProduct),
            Literal::Aggregate(aggregate) => {
                aggregate.keys.iter().all(|&key| self.bound[key]).then_some(Priority::Aggregate)
            }
            Literal::Compare(comparison, left, right, _) => {
                Some(match ScalarOp::ready(*comparison, left, right, &|var| self.bound[var])? {
                    ScalarOp::Each(..) => Priority::Range,
                    step if !step.can_fail() => Priority::Test,
                    ScalarOp::Bind(var, _) if is_key(var) => Priority::FailingForJoin,
                    _ => Priority::Failing,
                })
            }
        }
    }

    fn lookup(&mut self, atom: &Atom, age: Age) -> Lookup {
        let (relation, types) = (atom.relation, &self.program.declared(atom.relation).columns);
        let is_known = |&column: &usize| match atom.terms[column] {
            Term::Var(var) => self.bound[var],
            term => term != Term::Any,
        };
        let mut columns = Vec::from_iter(0..types.len());
        let index = self.externals[relation.0].is_none().then(|| {
            let index = self.tables[relation.0].index(&Vec::from_iter(columns.iter().copied().filter(is_known)));
            columns.clone_from(&self.tables[relation.0].indexes[index].columns);
            index
        });
        let mut lookup = Lookup { relation, index, age, key: vec![], reads: vec![], repeats: vec![], once: true };
        let mut start = 0;
        for column in columns {
            let (term, words) = (atom.terms[column], types[column].words());
            match term {
                _ if is_known(&column) => lookup.key.push((term, words)),
                Term::Var(var) if lookup.reads.iter().any(|read| read.0 == var) => {
                    lookup.repeats.push((var, start, start + words))
                }
                Term::Var(var) => lookup.reads.push((var, start, start + words)),
                _ => {}
            }
            lookup.key.extend((index.is_none() && !is_known(&column)).then_some((Term::Any, words)));
            start += words;
        }
        lookup
    }
}
