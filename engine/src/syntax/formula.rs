//! Rewrites a body with `;` and `!` in disjunctive normal form, as alternatives that are each a list of literals.
//!
//! For example, `a, (b ; !(c ; d))` has the alternatives `a, b` and `a, !c, !d`. Each becomes a rule of its own.

use super::ast::Literal;
use super::parser::Parsed;
use crate::diagnostic::{Diagnostic, Span};

/// Planning a rule is quadratic in its literals, and evaluating it recurses over them.
const MAX_LITERALS: usize = 200;
const MAX_ALTERNATIVES: usize = 1000;

pub(super) enum Formula {
    Literal(Literal),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    /// The literals are borrowed, each with whether it is negated, so that the caller can count before it copies.
    pub fn alternatives(&self, negated: bool, span: Span) -> Parsed<Vec<Vec<(&Literal, bool)>>> {
        let parts = match self {
            Formula::Literal(literal) => return Ok(vec![vec![(literal, negated)]]),
            Formula::Not(inner) => return inner.alternatives(!negated, span),
            Formula::All(parts) | Formula::Any(parts) => parts,
        };
        let is_product = matches!(self, Formula::All(_)) != negated;
        let mut all = if is_product { vec![Vec::new()] } else { Vec::new() };
        for part in parts {
            let own = part.alternatives(negated, span)?;
            if (if is_product { all.len() * own.len() } else { all.len() + own.len() }) > MAX_ALTERNATIVES {
                return Err(Diagnostic::new(span, format!("a body has at most {MAX_ALTERNATIVES} alternatives")));
            }
            match is_product {
                true => all = itertools::iproduct!(&all, &own).map(|(left, right)| [&**left, right].concat()).collect(),
                false => all.extend(own),
            }
            if all.iter().any(|literals| literals.len() > MAX_LITERALS) {
                return Err(Diagnostic::new(span, format!("a body has at most {MAX_LITERALS} literals")));
            }
        }
        Ok(all)
    }
}

pub(super) fn literals(alternative: &[(&Literal, bool)]) -> Parsed<Vec<Literal>> {
    let literal = |&(literal, negated): &(&Literal, bool)| match literal.clone() {
        same if !negated => Ok(same),
        Literal::Positive(atom) => Ok(Literal::Negative(atom)),
        Literal::Negative(atom) => Ok(Literal::Positive(atom)),
        Literal::Compare(comparison, left, right) => Ok(Literal::Compare(comparison.negated(), left, right)),
        Literal::Threshold { counted, .. } => Err(Diagnostic::new(counted.span, "a threshold cannot be negated")),
    };
    alternative.iter().map(literal).collect()
}
