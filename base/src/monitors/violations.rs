//! Which violations fail an application.

use std::collections::BTreeMap;
use std::sync::Arc;

use corollary_engine::EngineError;
use corollary_model::{Name, Outcome, Requirement, RequirementPattern, RunResult, Time};
use corollary_rules::events::{scope_of, search_bound};
use jiff::Timestamp;

use crate::catalog::{Catalog, Edit, LiveResult, VIOLATION_SOURCE};
use crate::ledger::{Ledger, Offence};

/// Gives each requirement that is linked to a gate, and violated, a failed result.
pub(crate) fn count_violations(edit: &mut Edit, ledger: &Ledger) -> Result<(), EngineError> {
    let (catalog, mut failures) = (&edit.catalog, BTreeMap::new());
    for (is_rule_set, name, latest) in ledger.latest_violations() {
        let failure_of = |link: &Arc<Requirement>| failure(catalog, ledger, link, latest);
        if is_rule_set {
            failures.extend(catalog.gate_links_of(name).filter_map(failure_of));
        } else {
            failures.extend(catalog.events.requirements.get(name).and_then(failure_of));
        }
    }
    edit.set_violations(failures)
}

/// `latest` is the time of a violation that no other of its kind comes after.
fn failure(catalog: &Catalog, ledger: &Ledger, link: &Requirement, latest: Time) -> Option<(Name, LiveResult)> {
    let application = catalog.applications.get(link.application.as_ref()?)?;
    let mut result = RunResult::new(application.combination.clone(), link.property.clone()?, Outcome::Failed);
    result.source = Name::unchecked(format!("{VIOLATION_SOURCE}{}", link.name));
    let time = Timestamp::from_millisecond(latest.ticks).unwrap_or_default();
    let counts = is_since(link, latest)
        || (forbids_a_pair(link)
            && ledger.of_pattern(&link.name).any(|offence| has_recent_target(catalog, link, offence)));
    counts.then(|| (link.name.clone(), LiveResult::new(Arc::new(result), time)))
}

/// Whether a violation is recent enough for the requirement's `since`.
pub(crate) fn counts_against(catalog: &Catalog, link: &Requirement, offence: &Offence, is_date: bool) -> bool {
    is_since(link, Time { ticks: offence.time, is_date }) || has_recent_target(catalog, link, offence)
}

/// A date and an integer cannot be compared, and then a violation counts.
fn is_since(link: &Requirement, time: Time) -> bool {
    link.since.is_none_or(|since| since.is_date != time.is_date || since.ticks <= time.ticks)
}

fn forbids_a_pair(link: &Requirement) -> bool {
    matches!(link.pattern, Some(RequirementPattern::NoResponse | RequirementPattern::Separation))
}

/// Whether an old `when` has been made a violation by a `target` that is not old.
fn has_recent_target(catalog: &Catalog, link: &Requirement, offence: &Offence) -> bool {
    let (Some(since), Some(when)) = (link.since, catalog.events.get(&offence.event)) else { return false };
    let mut recent = catalog.events.between(&offence.case, since.ticks, search_bound(link, when).max(since.ticks - 1));
    forbids_a_pair(link)
        && recent.any(|own| {
            link.target.as_ref() == Some(&own.record.name)
                && scope_of(link, &own.record) == scope_of(link, &when.record)
        })
}
