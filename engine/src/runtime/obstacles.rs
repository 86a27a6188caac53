//! Why a fact does not hold: where each rule for it stops.

use super::search::Prover;
use super::{EngineError, Snapshot};
use crate::budget::{Budget, Interrupt};
use crate::program::{Relation, Role};
use crate::value::Value;

/// How far one rule gets towards a fact that does not hold.
#[derive(Clone, Debug)]
pub struct Obstacle {
    /// The rule's name, or else its file and line.
    pub rule: String,
    /// The rule as written, on one line.
    pub text: String,
    /// Why it goes no further, as a clause: "no row matches `edge(b, c)`".
    pub reason: String,
    /// The variables that have a value by then, on the attempt that gets furthest, spelled as in a rule.
    pub bindings: Vec<(String, String)>,
}

impl Snapshot {
    /// Says, for each rule of a relation that has no row with these values, where it stops. The search fails once it is
    /// over budget or interrupted.
    pub fn obstacles(
        &self,
        relation: Relation,
        pattern: &[Option<Value>],
        budget: Budget,
        interrupt: &Interrupt,
    ) -> Result<Vec<Obstacle>, EngineError> {
        let (prover, program) = (Prover::new(self, budget, interrupt)?, self.program());
        let misfit = || EngineError::BadRow {
            relation: program.name(relation).into(),
            row: pattern.iter().flatten().cloned().collect(),
        };
        let codes =
            program.encode_pattern(relation, pattern, Some(&prover.context.dictionary.borrow())).ok_or_else(misfit)?;
        let mut obstacles = Vec::new();
        // Compare by name, because the rules may have moved to a hidden relation of the same name.
        let rules = program.rules.iter().filter(|rule| program.name(rule.head.relation) == program.name(relation));
        for rule in rules.filter(|rule| rule.role == Role::Derives) {
            let (reason, bindings) = prover.furthest(rule, &codes)?;
            let dictionary = prover.context.dictionary.borrow();
            let spell = |(var, name): &(usize, String)| {
                Some((name.clone(), program.types.spelled(rule.var_types[*var], (*bindings.get(*var)?)?, &dictionary)))
            };
            let (text, bindings) = (program.files.text(rule.span), rule.var_names.iter().filter_map(spell).collect());
            obstacles.push(Obstacle { rule: program.rule_name(rule), text, reason, bindings });
        }
        Ok(obstacles)
    }
}
