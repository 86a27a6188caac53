//! What each rule does, and what it has cost.

use std::time::Duration;

use itertools::Itertools;

use crate::diagnostic::Span;
use crate::expr::Var;
use crate::program::{Literal, Program, Role};

/// One rule's plan and cost.
#[derive(Clone, Debug)]
pub struct RuleProfile {
    /// Its name, or else its file and line.
    pub name: String,
    /// The rule as written, on one line.
    pub text: String,
    /// What it does, in order. This is empty while a relation that it needs has never had a row.
    pub steps: Vec<String>,
    /// How many derivations it has. Several may be of one row.
    pub rows: u64,
    /// The time in its scans and joins, summed over the threads. Sorting serves all rules, and is not counted.
    pub time: Duration,
}

/// A description of one step of a rule's plan, for a profile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PlanNote {
    pub verb: &'static str,
    pub span: Span,
    /// The variables that it looks rows up by.
    pub key: Vec<Var>,
}

impl PlanNote {
    pub fn new(literal: &Literal, is_first: bool, is_bound: impl Fn(Var) -> bool) -> PlanNote {
        let key = Vec::from_iter(literal.vars().into_iter().filter(|&var| is_bound(var)));
        let (verb, key) = match literal {
            Literal::Positive(_) if is_first => ("scan", key),
            Literal::Positive(_) if key.is_empty() => ("cross with", key),
            Literal::Positive(_) => ("join", key),
            Literal::Negative(_) => ("exclude", key),
            Literal::Compare(..) if key.len() == literal.vars().len() => ("test", Vec::new()),
            Literal::Compare(..) => ("compute", Vec::new()),
            Literal::Aggregate(_) | Literal::Tally(_) => ("aggregate", key),
        };
        PlanNote { verb, span: literal.span(), key }
    }
}

impl Program {
    /// `None` for a rule that the author did not write.
    pub(crate) fn profile(&self, rule: usize, steps: &[PlanNote], rows: u64, time: Duration) -> Option<RuleProfile> {
        let rule = Some(&self.rules[rule]).filter(|rule| rule.role != Role::Forwards)?;
        let spell = |PlanNote { verb, span, key }: &PlanNote| {
            let names = rule.var_names.iter().filter(|(var, _)| key.contains(var)).map(|(_, name)| name).join(", ");
            format!("{verb} {}{}{names}", self.files.text(*span), if names.is_empty() { "" } else { " on " })
        };
        let steps = steps.iter().dedup_by(|one, other| one.span == other.span).map(spell).collect();
        Some(RuleProfile { name: self.rule_name(rule), text: self.files.text(rule.span), steps, rows, time })
    }
}
