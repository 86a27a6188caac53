//! Why a fact holds. Proofs are found on demand, so normal work pays nothing for them.

use rustc_hash::FxHashMap;

use super::changes::encode;
use super::search::{Fact, Search};
use super::{Engine, EngineError};
use crate::program::{Origin, Relation};
use crate::value::Value;

/// A derivation of a fact from the inputs. No step rests on itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proof {
    /// Each fact once. The first is the one asked about.
    pub steps: Vec<ProofStep>,
}

/// One fact of a [`Proof`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProofStep {
    /// The fact's relation.
    pub relation: Relation,
    /// The fact's values.
    pub row: Vec<Value>,
    /// The name of the rule that derives it. An input or a row of a containment has none.
    pub rule: Option<String>,
    /// The places in [`Proof::steps`] of the facts that matched the rule's positive atoms, in its counts too.
    pub premises: Vec<usize>,
}

impl Engine {
    /// A proof of the fact as of the last commit, or `None` if it does not hold.
    pub fn explain(&self, relation: Relation, row: &[Value]) -> Result<Option<Proof>, EngineError> {
        let (snapshot, program) = (self.snapshot(), self.program());
        let mut words = Vec::new();
        if row.len() != program.declared(relation).columns.len() || !encode(program, relation, row, &mut words) {
            return Err(EngineError::BadRow { relation: program.name(relation).into(), row: row.to_vec() });
        }
        if snapshot.words(relation, &words).next().is_none() {
            return Ok(None);
        }

        let mut facts: Vec<Fact> = vec![(relation, row.iter().map(Value::code).collect())];
        let mut places = FxHashMap::default();
        let mut steps = Vec::new();
        while let Some(fact) = facts.get(steps.len()) {
            let (relation, declared) = (fact.0, program.declared(fact.0));
            let row = snapshot.values(relation, &fact.1);
            let mut step = ProofStep { relation, row, rule: None, premises: Vec::new() };
            if declared.origin == Origin::Rules {
                let (rule, premises) = Search::derivation(self, fact)?;
                step.rule = Some(rule.name.clone());
                for premise in premises {
                    step.premises.push(*places.entry(premise).or_insert_with_key(|premise| {
                        facts.push(premise.clone());
                        facts.len() - 1
                    }));
                }
            }
            steps.push(step);
        }
        Ok(Some(Proof { steps }))
    }
}
