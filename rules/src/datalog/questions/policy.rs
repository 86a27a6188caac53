//! What policies have against an application. They can close a gate, and never open one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::subject::data;
use crate::algebra::questions::Decision;
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::datalog::DENY;
use crate::name::{Name, quoted};
use crate::scope::Scope;

/// For each policy. The first few make the point.
const REASONS: usize = 20;

/// Why a policy keeps a gate from passing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Objection {
    /// The rule set. A tenant is not told.
    pub rules: Option<Name>,
    /// `failed` if it denies the application, and `unknown` if it is stopped.
    pub decision: Decision,
    /// The second column of `deny`. A tenant is not told, because it can name others.
    pub reason: Option<String>,
    /// The same, as a sentence.
    pub message: String,
}

impl KnowledgeBase {
    pub(crate) fn objections(&self, view: &View, at: Option<u64>, application: &Name, scope: &Scope) -> Vec<Objection> {
        let mut objections = Vec::new();
        for (name, rules) in view.catalog.rule_sets.iter().filter(|(_, rules)| rules.is_policy()) {
            let mut object = |decision, reason, message| {
                objections.push(Objection { rules: Some(name.clone()), decision, reason, message })
            };
            let snapshot = match self.snapshot((view, at), Some(rules), &[]) {
                Ok(snapshot) => snapshot,
                Err(error) => {
                    object(Decision::Unknown, None, error.to_string());
                    continue;
                }
            };
            let Some(deny) = snapshot.program().relation(DENY) else { continue };
            let mut rows = snapshot.rows(deny, &[(**application).into()]);
            rows.sort_unstable();
            for reason in rows.iter().take(REASONS).map(|row| data(snapshot.program(), deny, row).remove(1)) {
                object(
                    Decision::Failed,
                    Some(reason.as_str().into()),
                    format!("{} denies it: {}", quoted(name), reason.as_str()),
                );
            }
        }
        for (name, why) in view.monitored.stopped() {
            if view.catalog.ties_of(name).any(|tie| tie.application.as_ref() == Some(application)) {
                let message = format!("the rule set {}, which monitors it, is stopped: {why}", quoted(name));
                objections.push(Objection {
                    rules: Some(name.clone()),
                    decision: Decision::Unknown,
                    reason: None,
                    message,
                });
            }
        }
        if scope.is_all() {
            return objections;
        }
        let kinds = [(Decision::Failed, "a policy denies it"), (Decision::Unknown, "a policy is stopped")].into_iter();
        let present = kinds.filter(|(decision, _)| objections.iter().any(|each| each.decision == *decision));
        present
            .map(|(decision, message)| Objection { rules: None, decision, reason: None, message: message.into() })
            .collect()
    }
}
