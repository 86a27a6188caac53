//! The deploy gate.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::status::StatusRow;
use super::target::{Properties, Target, gated};
use crate::algebra::combination::Combination;
use crate::algebra::status::{Attribute, Basis, Status};
use crate::algebra::theory::Id;
use crate::audit::WaiverRow;
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::datalog::questions::Objection;
use crate::error::Error;
use crate::name::{Name, quoted, words};
use crate::question::Question;
use crate::records::Property;
use crate::scope::{Scope, Sight};

/// For each property. The first few make the point.
const WARNINGS: usize = 5;

/// Asks whether a target may be deployed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Check {
    /// An application's name, or else a combination.
    pub target: String,
    /// The properties to ask for, instead of the required ones.
    #[serde(default)]
    #[param(required = false)]
    pub property: Vec<String>,
    /// Count a pass only if a result on the target itself says so.
    #[serde(default)]
    #[param(required = false)]
    pub observed: bool,
    /// Refuse to answer unless the target is this combination.
    pub expect: Option<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

words! {
    /// What a gate decides. Of its properties' decisions, the last in this order counts.
    pub enum Decision("decision") {
        Passed = "passed",
        Unknown = "unknown",
        Conflict = "conflict",
        Failed = "failed",
    }
}

/// A derived pass that holds all the components of a failed result, which no rule carries to it; or a requirement whose
/// times are of another kind than the events'.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Warning {
    /// The property that passed.
    pub property: Name,
    /// What failed it. Null if that is another tenant's, or if nothing did.
    pub combination: Option<Combination>,
    /// The same, as a sentence.
    pub message: String,
}

/// The gate's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Gate {
    /// The revision that it reflects.
    pub revision: u64,
    /// Only `passed` means that the target may be deployed.
    pub decision: Decision,
    /// The cells that were asked for.
    pub items: Vec<StatusRow>,
    /// Reasons to distrust a derived pass. They do not close the gate.
    pub warnings: Vec<Warning>,
    /// The waivers of the items that did not pass. One that is in force lets its item through.
    pub waivers: Vec<WaiverRow>,
    /// What the policies have against the application. No waiver lifts these.
    pub objections: Vec<Objection>,
}

impl Gate {
    /// Adds a demand of the asker's own that is not met. It can close the gate, and never open it.
    pub fn object(&mut self, decision: Decision, message: String) {
        self.decision = self.decision.max(decision);
        self.objections.push(Objection { rules: None, decision, reason: None, message });
    }
}

impl Question for Check {
    type Answer = Gate;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<Gate, Error> {
        let expected: Option<Combination> =
            self.expect.as_deref().map(str::parse).transpose().map_err(Error::Invalid)?;
        Target::answer(base, (self.at, scope), &self.target, |view, target| {
            if let Some(expected) = expected.filter(|expected| *expected != target.combination) {
                return Err(Error::Mismatch(format!(
                    "{} is now {}, not {expected}",
                    quoted(&self.target),
                    target.combination
                )));
            }
            self.decide(base, view, &target, scope)
        })
    }
}

impl Check {
    pub(super) fn decide(
        &self,
        base: &KnowledgeBase,
        view: &View,
        target: &Target,
        scope: &Scope,
    ) -> Result<Gate, Error> {
        let cells = view.cells_of(target.combination.as_str());
        let (sight, now) = (scope.sight(&view.catalog), view.now(self.at));
        let mut gate = Gate {
            revision: view.revision,
            decision: Decision::Passed,
            items: vec![],
            warnings: vec![],
            waivers: vec![],
            objections: vec![],
        };
        for (id, property) in self.gated(view, target)? {
            let (status, basis) = cells.get(id);
            let is_derived_pass = (status, basis) == (Status::Passed, Some(Basis::Derived));
            let decision = match status {
                Status::Passed if self.observed && is_derived_pass => Decision::Unknown,
                Status::Passed => Decision::Passed,
                Status::Failed | Status::Infeasible => Decision::Failed,
                Status::Conflict => Decision::Conflict,
                Status::Irrelevant | Status::Unknown => Decision::Unknown,
            };
            let waiver = target.name().and_then(|name| view.catalog.waiver(&name, &property.name));
            let waiver = waiver.filter(|_| decision != Decision::Passed).map(|waiver| WaiverRow::new(waiver, now));
            if !waiver.as_ref().is_some_and(|waiver| waiver.in_force) {
                gate.decision = gate.decision.max(decision);
            }
            gate.waivers.extend(waiver);
            if is_derived_pass {
                gate.warnings.extend(warnings(view, &sight, &target.combination, id, property));
            }
            let (application, combination) = (target.name(), target.combination.clone());
            gate.items.push(StatusRow { application, combination, property: property.name.clone(), status, basis });
        }
        if let Some(application) = target.name() {
            gate.objections = base.objections(view, self.at, &application, scope);
            gate.decision = gate.objections.iter().map(|each| each.decision).fold(gate.decision, Decision::max);
        }
        gate.heed_monitors(view, target.name().as_ref(), scope);
        Ok(gate)
    }

    fn gated<'a>(&self, view: &'a View, target: &Target) -> Result<Properties<'a>, Error> {
        let gated = gated(view, target, &self.property)?;
        if gated.is_empty() {
            return Err(Error::Mismatch(format!(
                "no property is required of {}, so there is nothing to check",
                quoted(&self.target)
            )));
        }
        Ok(gated)
    }
}

fn warnings(view: &View, sight: &Sight, passed: &Combination, id: Id, property: &Property) -> Vec<Warning> {
    // Under `any-pass`, a whole that passes around a failed sub is the normal case.
    if passed.pattern().is_some_and(|pattern| property.attributes.of(pattern).contains(&Attribute::AnyPass)) {
        return Vec::new();
    }
    let mut failed: Vec<_> =
        view.catalog.failures_within(passed, id).iter().map(|result| &result.record.combination).collect();
    failed.sort_unstable_by_key(|combination| (combination.as_str().len(), *combination));
    let warning = |failed: Option<&Combination>| Warning {
        property: property.name.clone(),
        combination: failed.cloned(),
        message: format!(
            "the pass of {} is derived, yet {} failed it, and all its components are here",
            quoted(&property.name),
            failed.map_or("another combination", Combination::as_str)
        ),
    };
    failed
        .into_iter()
        .map(|failed| Some(failed).filter(|failed| sight.may_name(failed)))
        .unique()
        .take(WARNINGS)
        .map(warning)
        .collect()
}
