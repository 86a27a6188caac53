//! The plan of a rule set or of a query, with each rule's rows and time.

use corollary_engine::RuleProfile;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::subject::{Subject, view_for};
use crate::base::KnowledgeBase;
use crate::datalog::runners::stopped;
use crate::error::Error;
use crate::name::Name;
use crate::question::Question;
use crate::scope::Scope;

/// Asks how a rule set runs, or runs a query to see how it does.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Explain {
    /// A rule set's name, or else a query.
    pub target: String,
    /// The rule set that the query reads.
    pub rules: Option<String>,
}

/// One rule's plan and cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RuleCost {
    /// Its name, or else its rule set and line.
    pub rule: String,
    /// The rule as written.
    pub text: String,
    /// What it does, in order. There is nothing while a relation that it needs has never had a row.
    pub steps: Vec<String>,
    /// How many derivations it has. Several may be of one row.
    pub rows: u64,
    /// In its scans and joins since it was planned, summed over the threads. Sorting serves all rules, and is not in it.
    pub seconds: f64,
}

/// The plans of some rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RulePlans {
    /// The revision that they reflect.
    pub revision: u64,
    /// The rule set that was asked about, or that the query reads.
    pub rules: Option<Name>,
    /// In the order of the text, with one for each head and each alternative.
    pub items: Vec<RuleCost>,
}

impl From<RuleProfile> for RuleCost {
    fn from(RuleProfile { name, text, steps, rows, time, .. }: RuleProfile) -> RuleCost {
        RuleCost { rule: name, text, steps, rows, seconds: time.as_secs_f64() }
    }
}

impl Question for Explain {
    type Answer = RulePlans;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<RulePlans, Error> {
        let view = view_for(base, scope, None)?;
        let (revision, rules, profile) =
            match view.catalog.rule_sets.get(&*self.target).filter(|_| self.rules.is_none()) {
                Some(rules) => {
                    let profile = base.with_runner(Some(rules), None, |runner| {
                        runner.at(&view, &[]).map(|engine| engine.profile())
                    })?;
                    let mut profile = profile.map_err(|why| stopped(Some(rules), &why))??;
                    profile.retain(|own| !own.steps.is_empty() || !own.name.starts_with("calculus.dl:"));
                    (view.revision, Some(rules.record.name.clone()), profile)
                }
                None => {
                    let subject = Subject::new(base, (scope, None), self.rules.as_deref(), &self.target)?;
                    (subject.view.revision, subject.rules_name(), subject.run(|outcome| outcome.profile())?)
                }
            };
        Ok(RulePlans { revision, rules, items: profile.into_iter().map(RuleCost::from).collect() })
    }
}
