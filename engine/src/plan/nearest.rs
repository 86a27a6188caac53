//! Plans an aggregate such as `min x : { event(x), x >= t }` as a search among sorted values.
//!
//! The general plan would pair each `t` with every later `x`, which is quadratic. This module recognizes the form, and
//! plans it as an [`Index::Nearest`], which keeps only the values of `t` and of `x`.

use super::flow::{Flow, Planner};
use super::{Index, Nearest, Rows, Source};
use crate::expr::{Comparison, Expr, Functor, Operator, ScalarOp, Var};
use crate::program::{Aggregate, Aggregator, Literal, Origin};
use crate::value::Type;

/// An aggregate, taken apart.
struct Search {
    /// The aggregate's keys, except the one that bounds it.
    group: Vec<Var>,
    from: Var,
    target: Var,
    is_strict: bool,
    /// Its body without the bound.
    candidates: Vec<Literal>,
}

impl Planner<'_, '_> {
    fn search(&self, Aggregate { aggregator, target, body, keys, .. }: &Aggregate) -> Option<Search> {
        use Comparison::{Greater, GreaterOrEqual, Less, LessOrEqual};
        let target = target.filter(|target| !keys.contains(target))?;
        let (at, from, is_strict) = body.iter().enumerate().find_map(|(at, literal)| {
            let (greater, less, is_strict) = match literal {
                Literal::Compare(how @ (Greater | GreaterOrEqual), Expr::Var(greater), Expr::Var(less), _)
                | Literal::Compare(how @ (Less | LessOrEqual), Expr::Var(less), Expr::Var(greater), _) => {
                    (*greater, *less, matches!(how, Greater | Less))
                }
                _ => return None,
            };
            let (own, from) = match aggregator {
                Aggregator::Min => (greater, less),
                Aggregator::Max => (less, greater),
                _ => return None,
            };
            (own == target && keys.contains(&from)).then_some((at, from, is_strict))
        })?;
        let candidates = [&body[..at], &body[at + 1..]].concat();
        let group = Vec::from_iter(keys.iter().copied().filter(|&key| key != from));

        // The candidates are found without the rest of the rule, so they must need nothing from it, not even a guard.
        let is_stored = |relation| !matches!(self.builder.program.declared(relation).origin, Origin::Containment(_));
        let is_matched = |var: &Var| {
            candidates.iter().any(|own| matches!(own, Literal::Positive(atom) if atom.vars().contains(var)))
        };
        let stands_alone = |literal: &Literal| {
            let is_plain = match literal {
                Literal::Positive(atom) | Literal::Negative(atom) => is_stored(atom.relation),
                Literal::Compare(_, left, right, _) => !left.can_fail() && !right.can_fail(),
                _ => false,
            };
            is_plain && !literal.vars().contains(&from)
        };
        let is_one_atom = candidates.iter().filter(|own| matches!(own, Literal::Positive(_))).count() == 1;
        (is_one_atom && candidates.iter().all(stands_alone) && group.iter().chain([&target]).all(is_matched))
            .then_some(Search { group, from, target, is_strict, candidates })
    }

    /// The aggregate's keys with its result, if it is of that form. The kernel needs times that are totally ordered.
    pub fn nearest(&mut self, aggregate: &Aggregate, outer: &Flow) -> Option<Flow> {
        let mut search = self.search(aggregate).filter(|_| !self.builder.is_recursive)?;
        if !self.homes.can_hold(self.builder.program, &search.candidates) {
            return None;
        }
        search.group.sort_by_key(|key| outer.bound.iter().position(|var| var == key));
        let Search { group, from, target, is_strict, candidates } = search;
        let nearest = Nearest {
            key_words: self.words(&group),
            value_words: self.words(&[target]),
            flip: if aggregate.aggregator == Aggregator::Min { i64::MIN } else { i64::MAX },
            is_strict,
        };
        let candidates = self.body(&candidates, None, [&group[..], &[target]].concat(), false);
        let sides = [(outer.clone(), from, Nearest::QUESTION), (candidates, target, Nearest::CANDIDATE)];
        let sides = sides.map(|(mut flow, value, side)| {
            let on_longs = |operator, left, right| {
                Expr::call(Functor::Arithmetic(operator, Type::Long), [left, Expr::Constant(right)])
            };
            let rank = on_longs(Operator::BitXor, Expr::Var(value), nearest.flip);
            let words = [Expr::Constant(side.into()), on_longs(Operator::ShiftRight, rank.clone(), 32), rank];
            let words = words.map(|word| {
                let var = self.fresh(1);
                flow.apply(ScalarOp::Bind(var, word));
                var
            });
            self.emit(&flow, &[&group[..], &words].concat())
        });
        let rows = self.builder.rows(Rows::Concat(sides.into()));
        let input = self.builder.index(Index::Arrange { rows, partitioned: !group.is_empty() });
        let index = self.builder.index(Index::Nearest { input, nearest });
        Some(Flow::new(Source::Scan(index), [&group[..], &[from, aggregate.result]].concat()))
    }
}
