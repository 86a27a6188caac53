//! What policies have against a target. They can close a gate, and never open one.

use std::sync::Arc;

use corollary_model::{Application, Decision, Name, Objection, quoted};
use corollary_rules::rule_sets::DENY;
use itertools::Itertools;

use crate::error::Error;
use crate::reader::Reader;
use crate::rule_sets::{data, stopped};
use crate::target::Target;
use crate::view::View;

/// For each policy. The first few make the point.
const REASONS: usize = 20;

/// The name under which policies see a combination that is no application's.
const SUPPOSED: &str = "(this combination)";

/// A combination is denied whatever an application of it is denied. `view` knows the target's combination.
pub(super) fn objections(reader: &Reader, view: &View, target: &Target) -> Result<Vec<Objection>, Error> {
    let rule_sets = reader.rule_sets()?;
    let supposed = Arc::new(Application::new(Name::unchecked(SUPPOSED), target.combination.clone()));
    let (is_supposed, applications) = match target.applications() {
        [] => (true, std::slice::from_ref(&supposed)),
        own => (false, own),
    };
    let mut objections = Vec::new();
    for (name, rules) in rule_sets.view.catalog.rule_sets.iter().filter(|(_, rules)| rules.is_policy()) {
        let mut object = |decision, reason, message| {
            objections.push(Objection { rules: Some(name.clone()), property: None, decision, reason, message })
        };
        let snapshot = match is_supposed {
            true => rule_sets
                .with_runner(Some(rules), |runner| runner.sound_with(rule_sets.view, view, &supposed))
                .and_then(|snapshot| snapshot.map_err(|reason| stopped(Some(rules), &reason))),
            false => rule_sets.snapshot(Some(rules), &[]),
        };
        let snapshot = match snapshot {
            Ok(snapshot) => snapshot,
            Err(error) => {
                object(Decision::Unknown, None, error.to_string());
                continue;
            }
        };
        let Some(deny) = snapshot.program().relation(DENY) else { continue };
        let rows = applications.iter().flat_map(|application| snapshot.rows(deny, &[(*application.name).into()]));
        let rows = rows.sorted_unstable().unique_by(|row| row[1].clone()).collect_vec();
        for reason in rows.iter().take(REASONS).map(|row| data(snapshot.program(), deny, row).remove(1)) {
            object(
                Decision::Failed,
                Some(reason.as_str().into()),
                format!("{} denies it: {}", quoted(name), reason.as_str()),
            );
        }
    }
    if reader.scope.is_all() {
        return Ok(objections);
    }
    let kinds = [(Decision::Failed, "a policy denies it"), (Decision::Unknown, "a policy is stopped")].into_iter();
    let present = kinds.filter(|(decision, _)| objections.iter().any(|each| each.decision == *decision));
    Ok(present
        .map(|(decision, message)| Objection {
            rules: None,
            property: None,
            decision,
            reason: None,
            message: message.into(),
        })
        .collect())
}
