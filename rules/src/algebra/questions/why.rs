//! Why a cell has its status: the engine's proof, told in terms of cells and results.

use corollary_engine::{Engine, EngineError, Proof, ProofStep, Relation, Value};
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::lacks::{self, Lack};
use super::status::StatusRow;
use super::target::Target;
use crate::algebra::combination::Combination;
use crate::algebra::status::Status;
use crate::algebra::theory::{Id, THEORY, id, number};
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::error::Error;
use crate::events::questions::{Deviation, violations_behind};
use crate::name::Name;
use crate::question::Question;
use crate::scope::{Scope, Sight};

/// Asks why a cell has its status.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Why {
    /// An application's name, or else a combination.
    pub target: String,
    /// The property's name.
    pub property: String,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// A live result that a step rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Evidence {
    /// Who reported it. To a tenant, a source that is not under its name is `(hidden)` and has no link.
    pub source: Name,
    /// Where to read more.
    pub url: Option<Name>,
    /// When it ran.
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
}

/// One inference: a cell has a status, by a rule, because of other steps or of results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Step {
    /// The cell's combination. Null if that is another tenant's, and then the step shows nothing that it rests on.
    pub combination: Option<Combination>,
    /// The cell's property.
    pub property: Name,
    /// What the rule concludes.
    pub status: Status,
    /// The name of the axiom.
    pub rule: String,
    /// The relation that the rule applies, or the components that were declared infeasible.
    pub declaration: Option<String>,
    /// The places in `steps` of what the rule rests on.
    pub premises: Vec<usize>,
    /// For the rule `result`, every live result that says so.
    pub results: Vec<Evidence>,
    /// Whether this cell is in conflict, so that nothing follows from it.
    pub in_conflict: bool,
}

/// A cell, with its proof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// The revision that it reflects.
    pub revision: u64,
    /// The cell that was asked about.
    #[serde(flatten)]
    pub cell: StatusRow,
    /// The places in `steps` of the conclusions about that cell. A conflict has one for each side. An unknown cell has
    /// one only where it would be decided, were it not for a conflict among the premises.
    pub proofs: Vec<usize>,
    /// Each inference once. None rests on itself.
    pub steps: Vec<Step>,
    /// For an unknown cell: what would decide it.
    pub lacks: Vec<Lack>,
    /// For each result that stands for a requirement's violations: the latest of them, with their events.
    pub deviations: Vec<Deviation>,
}

impl Question for Why {
    type Answer = Explanation;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<Explanation, Error> {
        let subject =
            |view: &View| view.property(&self.property).and_then(|_| Target::resolve(view, &self.target, scope));
        base.supposing(self.at, subject, |view, engine, target| {
            let (property_id, property) = view.property(&self.property)?;
            let combination_id = view.catalog.known.known_id(target.combination.as_str()).ok_or_else(lost)?;
            let (status, basis) = view.cells(combination_id).get(property_id);
            let (application, combination) = (target.name(), target.combination);
            let cell = StatusRow { application, combination, property: property.name.clone(), status, basis };

            let sight = scope.sight(&view.catalog);
            let mut prover = Prover::new(view, engine, &sight);
            let proofs = prover.prove(combination_id, property_id, status)?;
            let lacks = match status {
                Status::Unknown => {
                    lacks::find(view, engine, (combination_id, &cell.combination), (property_id, property))?
                }
                _ => Vec::new(),
            };
            let sources = prover.steps.iter().flat_map(|step| &step.results).filter(|_| scope.is_all());
            let deviations =
                sources.map(|result| violations_behind(view, &result.source)).flatten_ok().try_collect()?;
            Ok(Explanation { revision: view.revision, cell, proofs, steps: prover.steps, lacks, deviations })
        })
    }
}

fn lost() -> Error {
    EngineError::Stopped("the derived statuses and the records disagree".into()).into()
}

pub(crate) struct Prover<'a> {
    view: &'a View,
    engine: &'a Engine,
    sight: &'a Sight<'a>,
    pub steps: Vec<Step>,
    places: FxHashMap<Vec<Value>, usize>,
}

impl<'a> Prover<'a> {
    pub fn new(view: &'a View, engine: &'a Engine, sight: &'a Sight) -> Self {
        Prover { view, engine, sight, steps: Vec::new(), places: FxHashMap::default() }
    }

    pub fn prove(&mut self, combination: Id, property: Id, status: Status) -> Result<Vec<usize>, Error> {
        let cell = [number(combination), number(property)];
        let with = |status: Status| [&cell[..], &[THEORY.status(status)]].concat();
        let mut proofs = Vec::new();
        match status {
            Status::Passed | Status::Failed => {
                // The second fixpoint exists only for properties that a conflict touches, and then it is the one that counts.
                proofs.extend(self.cells(THEORY.second.supported, &with(status))?);
                if proofs.is_empty() {
                    proofs.extend(self.cells(THEORY.first.supported, &with(status))?);
                }
            }
            Status::Conflict | Status::Unknown => {
                for side in [Status::Passed, Status::Failed] {
                    proofs.extend(self.cells(THEORY.first.supported, &with(side))?);
                }
            }
            Status::Irrelevant => proofs.extend(self.cells(THEORY.irrelevant, &cell)?),
            Status::Infeasible => {
                let mut broken = self.view.derived.rows(THEORY.breaks, &cell[..1]);
                broken.sort();
                for row in broken {
                    let step = Step { declaration: text_in(&row), ..self.step(&with(status), "infeasible")? };
                    proofs.push(self.steps.len());
                    self.steps.push(step);
                }
            }
        }
        Ok(proofs)
    }

    /// Adds a step for each fact of `relation` in the engine's proof of `row`, and gives the place of the first.
    fn cells(&mut self, relation: Relation, row: &[Value]) -> Result<Option<usize>, Error> {
        let Some(proof) = self.engine.explain(relation, row)? else { return Ok(None) };
        let mut pending = Vec::new();
        let root = self.place(&proof.steps[0], &mut pending)?;
        while let Some((place, fact)) = pending.pop() {
            let mut premises: Vec<_> =
                fact.premises.iter().filter_map(|&at| inference_behind(&proof, at, relation)).collect();
            // Ids depend on the order in which records came; names do not.
            let catalog = &self.view.catalog;
            premises.sort_by_key(|fact| {
                (catalog.known.combination(id(&fact.row[0])), catalog.property_name(id(&fact.row[1])))
            });
            for premise in premises {
                let premise = self.place(premise, &mut pending)?;
                self.steps[place].premises.push(premise);
            }
            if self.steps[place].results.is_empty() {
                self.steps[place].declaration = fact.premises.iter().find_map(|&at| text_in(&proof.steps[at].row));
            }
        }
        Ok(Some(root))
    }

    fn place<'p>(&mut self, fact: &'p ProofStep, pending: &mut Vec<(usize, &'p ProofStep)>) -> Result<usize, Error> {
        if let Some(&place) = self.places.get(&fact.row) {
            return Ok(place);
        }
        let place = self.steps.len();
        self.steps.push(self.step(&fact.row, fact.rule.as_deref().unwrap_or_default())?);
        self.places.insert(fact.row.clone(), place);
        pending.extend(self.steps[place].combination.is_some().then_some((place, fact)));
        Ok(place)
    }

    /// The row is a combination, a property and, unless it is of `irrelevant`, a status.
    fn step(&self, row: &[Value], rule: &str) -> Result<Step, Error> {
        let (catalog, combination, property) = (&self.view.catalog, id(&row[0]), id(&row[1]));
        let status = row.get(2).map_or(Status::Irrelevant, |status| THEORY.status_of(status));
        let named =
            Some(catalog.known.combination(combination).ok_or_else(lost)?).filter(|named| self.sight.may_name(named));
        let results = catalog
            .results_on(combination, property)
            .filter(|live| named.is_some() && rule == "result" && status == live.record.status.into());
        let evidence = results.map(|live| match self.sight.scope.owns(&live.record.source) {
            true => Evidence { source: live.record.source.clone(), url: live.record.url.clone(), time: live.time },
            false => Evidence { source: Name::hidden(), url: None, time: live.time },
        });
        Ok(Step {
            combination: named.cloned(),
            property: catalog.property_name(property).ok_or_else(lost)?.clone(),
            status,
            rule: rule.into(),
            declaration: None,
            premises: Vec::new(),
            results: evidence.collect(),
            in_conflict: self.view.cells(combination).get(property).0 == Status::Conflict,
        })
    }
}

/// The fact of `relation` that a premise is, or that it merely passes on, as `holds` does.
fn inference_behind(proof: &Proof, premise: usize, relation: Relation) -> Option<&ProofStep> {
    let mut fact = &proof.steps[premise];
    if [THEORY.first.holds, THEORY.second.holds].contains(&fact.relation) {
        fact = &proof.steps[*fact.premises.first()?];
    }
    (fact.relation == relation).then_some(fact)
}

/// Outside of results, the only text in the axioms' facts is the name of a declaration.
fn text_in(row: &[Value]) -> Option<String> {
    row.iter().find_map(|value| if let Value::Symbol(text) = value { Some(text.to_string()) } else { None })
}
