//! Rules after checking. An atom's arguments are plain terms; expressions live in comparisons.

use super::Relation;
use crate::diagnostic::Span;
use crate::expr::{Comparison, Expr, Var};
use crate::value::Type;

#[derive(Debug)]
pub(crate) struct Rule {
    /// From `@[name = "…"]`, or else the rule's file and line.
    pub name: String,
    pub head: Atom,
    pub body: Vec<Literal>,
    pub var_types: Vec<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Var(Var),
    Constant(i64),
    /// A wildcard in a negated atom. In a positive one it is a variable of its own.
    Any,
}

#[derive(Clone, Debug)]
pub(crate) struct Atom {
    pub relation: Relation,
    pub terms: Vec<Term>,
    pub span: Span,
}

impl Atom {
    pub fn vars(&self) -> Vec<Var> {
        self.terms.iter().filter_map(|term| if let Term::Var(var) = term { Some(*var) } else { None }).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Aggregator {
    Count,
    Sum,
    Min,
    Max,
}

/// Soufflé's aggregate, over lower strata. The rest of the rule binds its `keys`.
#[derive(Clone, Debug)]
pub(crate) struct Aggregate {
    pub aggregator: Aggregator,
    pub target: Option<Var>,
    pub body: Vec<Literal>,
    pub keys: Vec<Var>,
    pub result: Var,
}

/// Counts the distinct values of `counted` in each group that has any, and binds the `group` itself.
/// Only a lower bound ever reads its `result`, so it is monotone and may take part in recursion.
#[derive(Clone, Debug)]
pub(crate) struct Tally {
    pub counted: Var,
    pub body: Vec<Literal>,
    pub group: Vec<Var>,
    pub result: Var,
}

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Positive(Atom),
    Negative(Atom),
    Compare(Comparison, Expr, Expr),
    Aggregate(Aggregate),
    Tally(Tally),
}

impl Literal {
    /// The variables that this literal may share with its neighbours.
    pub fn vars(&self) -> Vec<Var> {
        match self {
            Literal::Positive(atom) | Literal::Negative(atom) => atom.vars(),
            Literal::Compare(_, left, right) => [left.vars(), right.vars()].concat(),
            Literal::Aggregate(Aggregate { keys: shared, result, .. })
            | Literal::Tally(Tally { group: shared, result, .. }) => [shared.as_slice(), &[*result]].concat(),
        }
    }

    /// Visits each atom at any depth, with whether more of its facts can only make this literal hold more often.
    pub fn visit_atoms<'a>(&'a self, monotone: bool, visit: &mut impl FnMut(&'a Atom, bool)) {
        match self {
            Literal::Positive(atom) => visit(atom, monotone),
            Literal::Negative(atom) => visit(atom, false),
            Literal::Compare(..) => {}
            Literal::Aggregate(aggregate) => aggregate.body.iter().for_each(|inner| inner.visit_atoms(false, visit)),
            Literal::Tally(tally) => tally.body.iter().for_each(|inner| inner.visit_atoms(monotone, visit)),
        }
    }
}
