//! The rows and the proofs of users' rules, as answers show them.

use corollary_engine::{EngineError, Program, Relation, Snapshot, Spelling, Value};
use corollary_model::{Datum, FactStep};
use corollary_rules::rule_sets::is_built_in;

use super::default_budget;
use crate::cancellation::Cancellation;
use crate::error::Error;

pub(crate) fn halted(error: EngineError) -> Error {
    match error {
        EngineError::OverBudget(why) | EngineError::Faulty(why) => Error::Stopped(format!("this was stopped: {why}")),
        other => other.into(),
    }
}

pub(crate) fn data(program: &Program, relation: Relation, row: &[Value]) -> Vec<Datum> {
    let datum = |(column, value): (usize, &Value)| match value {
        Value::Number(number) => Datum::number(number),
        Value::Float(float) => Datum::number(float.get()),
        Value::Symbol(text) | Value::Term(text) => text.clone().into(),
        _ => program.spell(relation, column, value, Spelling::Rule).unwrap_or_default().into(),
    };
    row.iter().enumerate().map(datum).collect()
}

/// `visit` sees each of its facts.
pub(crate) fn proof_of(
    snapshot: &Snapshot,
    relation: Relation,
    row: &[Value],
    cancellation: &Cancellation,
    mut visit: impl FnMut(Relation, &[Value]),
) -> Result<Vec<FactStep>, Error> {
    let proof = snapshot.explain(relation, row, default_budget(), cancellation.interrupt()).map_err(halted)?;
    let steps = proof.into_iter().flat_map(|proof| proof.steps).inspect(|step| visit(step.relation, &step.row));
    let steps = steps.map(|step| FactStep {
        fact: snapshot.program().spell_atom(step.relation, step.row.iter().map(Some)),
        built_in: is_built_in(step.relation),
        rule: step.rule,
        text: step.rule_text,
        premises: step.premises,
    });
    Ok(steps.collect())
}
