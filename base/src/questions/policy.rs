//! What policies have against an application. They can close a gate, and never open one.

use corollary_model::{Decision, Name, Objection, quoted};
use corollary_rules::rule_sets::DENY;

use crate::error::Error;
use crate::reader::Reader;
use crate::rule_sets::data;

/// For each policy. The first few make the point.
const REASONS: usize = 20;

pub(super) fn objections(reader: &Reader, application: &Name) -> Result<Vec<Objection>, Error> {
    let rule_sets = reader.rule_sets()?;
    let mut objections = Vec::new();
    for (name, rules) in rule_sets.view.catalog.rule_sets.iter().filter(|(_, rules)| rules.is_policy()) {
        let mut object = |decision, reason, message| {
            objections.push(Objection { rules: Some(name.clone()), decision, reason, message })
        };
        let snapshot = match rule_sets.snapshot(Some(rules), &[]) {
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
    if reader.scope.is_all() {
        return Ok(objections);
    }
    let kinds = [(Decision::Failed, "a policy denies it"), (Decision::Unknown, "a policy is stopped")].into_iter();
    let present = kinds.filter(|(decision, _)| objections.iter().any(|each| each.decision == *decision));
    Ok(present
        .map(|(decision, message)| Objection { rules: None, decision, reason: None, message: message.into() })
        .collect())
}
