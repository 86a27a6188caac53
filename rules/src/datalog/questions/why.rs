//! Why a fact of a rule set holds, or where each rule for it stops.

use std::collections::BTreeMap;

use corollary_engine::{Relation, Snapshot, Value};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::subject::{Subject, halted};
use crate::base::KnowledgeBase;
use crate::datalog::{default_budget, is_built_in};
use crate::error::Error;
use crate::name::Name;
use crate::question::Question;
use crate::scope::Scope;

/// Asks why a fact holds, or why not.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct WhyFact {
    /// As a rule would write it, with `_` for any value: `deny("shop", _)`.
    pub fact: String,
    /// Its rule set. It is needed only where several have such a relation.
    pub rules: Option<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// One fact of a proof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct FactStep {
    /// As a rule would write it.
    pub fact: String,
    /// Whether it is of a built-in relation.
    pub built_in: bool,
    /// The name of the rule that derives it, or else its rule set and line. Null for a fact that is given.
    pub rule: Option<String>,
    /// That rule as written.
    pub text: Option<String>,
    /// The places in `steps` of the facts that matched its positive atoms.
    pub premises: Vec<usize>,
}

/// How far one rule gets towards a fact that does not hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Obstacle {
    /// Its name, or else its rule set and line.
    pub rule: String,
    /// The rule as written.
    pub text: String,
    /// Why it goes no further.
    pub reason: String,
    /// The variables that have a value by then, on the attempt that gets furthest.
    pub bindings: BTreeMap<String, String>,
}

/// Why a fact holds, or why not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct FactExplanation {
    /// The revision that it reflects.
    pub revision: u64,
    /// The fact's rule set.
    pub rules: Option<Name>,
    /// What was asked about.
    pub fact: String,
    /// How many rows match it.
    pub count: usize,
    /// The proof of the least of them, which is its first step. No step rests on itself.
    pub steps: Vec<FactStep>,
    /// If none matches, one for each rule of the relation.
    pub obstacles: Vec<Obstacle>,
}

/// `visit` sees each of its facts.
pub(crate) fn proof_of(
    snapshot: &Snapshot,
    relation: Relation,
    row: &[Value],
    mut visit: impl FnMut(Relation, &[Value]),
) -> Result<Vec<FactStep>, Error> {
    let proof = snapshot.explain(relation, row, default_budget()).map_err(halted)?;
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

impl Question for WhyFact {
    type Answer = FactExplanation;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<FactExplanation, Error> {
        let subject = Subject::new(base, (scope, self.at), self.rules.as_deref(), &self.fact)?;
        let (relation, values) = subject.pattern()?;
        let (snapshot, _turn) = (subject.snapshot_with(relation)?, base.runners.turn()?);
        let (program, rows) = (snapshot.program(), snapshot.matching(relation, &values));
        let (mut steps, mut obstacles) = (Vec::new(), Vec::new());
        if let Some(row) = rows.iter().min() {
            steps = proof_of(&snapshot, relation, row, |_, _| {})?;
        } else {
            let found = snapshot.obstacles(relation, &values, default_budget()).map_err(halted)?.into_iter();
            obstacles.extend(found.map(|own| Obstacle {
                rule: own.rule,
                text: own.text,
                reason: own.reason,
                bindings: own.bindings.into_iter().collect(),
            }));
        }
        let fact = program.spell_atom(relation, values.iter().map(Option::as_ref));
        Ok(FactExplanation {
            revision: subject.view.revision,
            rules: subject.rules_name(),
            fact,
            count: rows.len(),
            steps,
            obstacles,
        })
    }
}
