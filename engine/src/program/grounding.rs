//! Checks that each variable gets a value, and settles which of an aggregate's variables come from outside it.
//!
//! A variable gets its value from a positive atom, or from an equality whose other side has one. So `r(x) :- !s(x)` is
//! refused, since nothing says which values of `x` to try.
//!
//! Soufflé also lets a `min` or a `max` give values to *witnesses*. In `best(n) :- p = min x : price(n, x)`, `n` is the
//! name at which the minimum is reached. That is rewritten as the aggregate, followed by a join with `price(n, p)`.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expressions::equality;
use super::lower::Lowering;
use super::{Aggregate, Checked, Literal};
use crate::diagnostic::Diagnostic;
use crate::expr::{Expr, Functor, ScalarOp, Var};

/// The variables that get a value, once the `given` ones have one.
fn bound(body: &[Literal], given: impl IntoIterator<Item = Var>) -> FxHashSet<Var> {
    let (mut bound, mut waiting) = (FxHashSet::from_iter(given), Vec::from_iter(body));
    let mut before = None;
    while before.replace(waiting.len()) != Some(waiting.len()) {
        waiting.retain(|literal| {
            let new = match literal {
                Literal::Positive(_) | Literal::Tally(_) => Some(literal.vars()),
                Literal::Negative(_) => Some(Vec::new()),
                Literal::Aggregate(own) => own.keys.iter().all(|key| bound.contains(key)).then(|| vec![own.result]),
                Literal::Compare(comparison, left, right, _) => {
                    let step = ScalarOp::ready(*comparison, left, right, &|var| bound.contains(&var));
                    step.map(|step| Vec::from_iter(step.binds()))
                }
            };
            new.map(|new| bound.extend(new)).is_none()
        });
        // Reversing lets a chain of equalities that is written backwards take two passes, and not one for each link.
        waiting.reverse();
    }
    bound
}

fn aggregates(body: &[Literal]) -> impl Iterator<Item = &Aggregate> {
    body.iter().filter_map(|literal| if let Literal::Aggregate(own) = literal { Some(own) } else { None })
}

fn all_vars(body: &[Literal]) -> Vec<Var> {
    body.iter().flat_map(|literal| [literal.vars(), all_vars(literal.inner())].concat()).collect()
}

impl Lowering<'_> {
    /// Refuses a body that, starting from the `given` variables, leaves one of its own or a `wanted` one without a
    /// value.
    pub fn ground(&mut self, body: &mut Vec<Literal>, given: &[Var], wanted: &[Var]) -> Checked {
        let outside = bound(body, given.iter().copied().chain(aggregates(body).map(|own| own.result)));
        let mut witnesses = Vec::new();
        for literal in body.iter_mut() {
            if let Literal::Aggregate(aggregate) = literal {
                self.shadow(aggregate, &outside)?;
                witnesses.extend(self.witnesses(aggregate, &outside)?);
            }
        }
        if !witnesses.is_empty() {
            body.extend(witnesses);
            Self::require_few(body.iter().map(Literal::size).sum(), body[0].span())?;
            return self.ground(body, given, wanted);
        }

        let known = bound(body, given.iter().copied());
        let unbound = body.iter().flat_map(Literal::vars).chain(wanted.iter().copied()).filter(|v| !known.contains(v));
        if let Some(var) = unbound.map(|var| &self.vars[var]).min_by_key(|var| (var.name.is_none(), var.span)) {
            let name = var.name.as_deref().map_or("this".into(), |name| format!("`{name}`"));
            let error = Diagnostic::new(var.span, format!("nothing gives {name} a value"));
            return Err(error.help("use it in a positive atom, or set it with `=`"));
        }
        body.iter_mut().try_for_each(|literal| match literal {
            Literal::Aggregate(inner) => {
                self.ground(&mut inner.body, &inner.keys, inner.target.as_slice())?;
                inner.distinct = self.distinct(inner);
                Ok(())
            }
            Literal::Tally(inner) => self.ground(&mut inner.body, &[], &[inner.counted]),
            _ => Ok(()),
        })
    }

    /// Soufflé gives a body that is more than a filtered atom a relation of its own, which has no column for a `_`.
    fn distinct(&self, aggregate: &Aggregate) -> Option<Vec<Var>> {
        let atoms = aggregate.body.iter().filter(|literal| matches!(literal, Literal::Positive(_))).collect_vec();
        let is_more = |literal: &Literal| match literal {
            Literal::Positive(atom) => atoms.len() > 1 || !atom.vars().iter().all_unique(),
            Literal::Compare(_, _, value, _) => matches!(value, Expr::Call(Functor::Range(_), _)),
            _ => !literal.inner().is_empty(),
        };
        let is_named = |var: &Var| self.vars[*var].name.is_some();
        let has_wildcard = !atoms.iter().flat_map(|atom| atom.vars()).all(|var| is_named(&var));
        let named = aggregate.body.iter().flat_map(Literal::vars).filter(is_named);
        let own = aggregate.target.into_iter().chain(named).filter(|var| !aggregate.keys.contains(var)).unique();
        (has_wildcard && !aggregate.aggregator.has_witnesses() && aggregate.body.iter().any(is_more))
            .then(|| own.collect())
    }

    /// As in Soufflé, a target's variable is the aggregate's own if both it and the rest of the rule give it a value.
    fn shadow(&mut self, aggregate: &mut Aggregate, outside: &FxHashSet<Var>) -> Checked {
        let mut both = self.targets.get(&aggregate.result).cloned().unwrap_or_default();
        both.retain(|var| aggregate.keys.contains(var) && outside.contains(var));
        if both.is_empty() {
            return Ok(());
        }
        let inside = bound(&aggregate.body, aggregate.keys.iter().copied().filter(|key| !both.contains(key)));
        both.retain(|var| inside.contains(var));
        self.make_own(aggregate, &both)
    }

    /// What only a `min` or a `max` gives a value is that of the rows where it is reached. These literals find them.
    fn witnesses(&mut self, aggregate: &mut Aggregate, outside: &FxHashSet<Var>) -> Checked<Vec<Literal>> {
        let witnesses = Vec::from_iter(aggregate.keys.iter().copied().filter(|key| !outside.contains(key)));
        if witnesses.is_empty() {
            return Ok(Vec::new());
        } else if !aggregate.aggregator.has_witnesses() {
            return self.inner_witnesses(aggregate, &witnesses);
        }
        let mut copy = self.copy(aggregate)?;
        self.make_own(aggregate, &witnesses)?;
        copy.body.extend(copy.target.map(|target| equality(target, Expr::Var(copy.result), copy.span)));
        Ok(copy.body)
    }

    /// A `min` or a `max` within can still give them a value, if it does not depend on what is counted around it.
    fn inner_witnesses(&mut self, outer: &Aggregate, witnesses: &[Var]) -> Checked<Vec<Literal>> {
        let gives_one = |inner: &&Aggregate| {
            inner.aggregator.has_witnesses()
                && inner.keys.iter().all(|key| outer.keys.contains(key))
                && inner.keys.iter().any(|key| witnesses.contains(key))
        };
        let Some(inner) = aggregates(&outer.body).find(gives_one) else { return Ok(Vec::new()) };
        let mut copy = self.copy(inner)?;
        copy.result = self.unnamed(copy.span, self.vars[copy.result].of_type)?;
        let found =
            self.witnesses(&mut copy, &inner.keys.iter().copied().filter(|key| !witnesses.contains(key)).collect())?;
        Ok([found, vec![Literal::Aggregate(copy)]].concat())
    }

    /// It shares only its keys and its result with the original.
    fn copy(&mut self, aggregate: &Aggregate) -> Checked<Aggregate> {
        let (mut copy, mut locals) = (aggregate.clone(), all_vars(&aggregate.body));
        locals.retain(|var| !aggregate.keys.contains(var));
        self.make_own(&mut copy, &locals).map(|()| copy)
    }

    /// Replaces these variables by new ones, which nothing outside knows.
    fn make_own(&mut self, aggregate: &mut Aggregate, vars: &[Var]) -> Checked {
        let mut new = FxHashMap::default();
        for &var in vars.iter().unique() {
            new.insert(var, self.unnamed(self.vars[var].span, self.vars[var].of_type)?);
            self.vars[new[&var]].name = self.vars[var].name.clone();
        }
        let renamed = |var: Var| new.get(&var).copied().unwrap_or(var);
        // An aggregate within must still know its target's variables.
        for (result, mut named) in self.targets.clone() {
            named.extend(Vec::from_iter(named.iter().filter_map(|var| new.get(var))));
            self.targets.insert(renamed(result), named);
        }
        aggregate.keys.retain(|key| !new.contains_key(key));
        aggregate.target = aggregate.target.map(renamed);
        aggregate.body.iter_mut().for_each(|literal| literal.rewrite(&renamed, &|relation| relation));
        Ok(())
    }
}
