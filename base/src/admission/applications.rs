//! Judges applications, and the waivers that belong to them.

use std::sync::Arc;

use corollary_model::{Application, Combination, Name, NoticeKind, Record, Waiver, quoted, suggestion};
use jiff::Timestamp;

use super::findings::{Findings, Ruling};
use crate::catalog::Catalog;

pub(super) fn judge_application(
    catalog: &Catalog,
    sent: &Arc<Application>,
    at: usize,
    findings: &mut Findings,
) -> Ruling {
    let live = catalog.applications.get(&sent.name).map(Arc::as_ref);
    let new = completed(live, sent);
    if sent.drops_requires && live.is_some_and(|live| live.requires.is_some()) {
        findings.notice(NoticeKind::RequiresDropped, at, || {
            format!("{} has no `requires` any more, so it gets the default gate", quoted(&new.name))
        });
    }
    let takes_effect = is_as_expected(live, &new, at, findings) && keeps_its_tenant(live, &new, at, findings);
    // A replay takes an absent `requires` for none, unless the record amends.
    let is_implied = new.requires != sent.requires && !sent.amend;
    Ruling {
        instead: (is_implied || sent.drops_requires).then_some(Record::Application(new)),
        takes_effect,
        amendment: None,
    }
}

/// The application that this record makes. An import that does not know of `requires` must not weaken a gate.
pub(super) fn completed(live: Option<&Application>, sent: &Arc<Application>) -> Arc<Application> {
    let new = sent.amending(live);
    if sent.drops_requires {
        return Arc::new(Application {
            requires: None,
            drops_requires: false,
            amend: false,
            ..Application::clone(&new)
        });
    }
    match live.filter(|live| new.requires.is_none() && live.requires.is_some()) {
        Some(live) => Arc::new(Application { requires: live.requires.clone(), ..Application::clone(&new) }),
        None => new,
    }
}

fn is_as_expected(live: Option<&Application>, new: &Application, at: usize, findings: &mut Findings) -> bool {
    let Some(expected) = &new.replaces else { return true };
    let live = live.map(|live| &live.combination);
    if live != Some(expected) {
        let now = live.map_or("gone", |live| live.as_str());
        findings.refuse(at, || format!("{} is now {now}, not {expected}", quoted(&new.name)));
    }
    live == Some(expected)
}

fn keeps_its_tenant(live: Option<&Application>, new: &Application, at: usize, findings: &mut Findings) -> bool {
    let Some(live) = live.filter(|live| live.tenant != new.tenant) else { return true };
    let [from, to] = [&live.tenant, &new.tenant].map(|tenant| tenant.as_deref().map_or("no tenant".into(), quoted));
    findings.refuse(at, || {
        format!("{} belongs to {from}, and this would move it to {to}; retract it first", quoted(&new.name))
    });
    false
}

pub(super) fn fits_its_application(
    catalog: &Catalog,
    waiver: &Waiver,
    arrival: Timestamp,
    at: usize,
    findings: &mut Findings,
) -> bool {
    let name = &waiver.application;
    if waiver.expires <= arrival {
        findings.notice(NoticeKind::WaiverExpired, at, || format!("this waiver already expired at {}", waiver.expires));
    }
    match (catalog.applications.get(name), &waiver.combination) {
        (None, _) => findings.refuse(at, || {
            let hint = suggestion(name, catalog.applications.keys().map(|name| &**name));
            format!("a waiver comes after its application, and there is no {}{hint}", quoted(name))
        }),
        (Some(live), Some(expected)) if live.combination != *expected && !is_a_release_of(catalog, name, expected) => {
            findings.refuse(at, || format!("{} is now {}, not {expected}", quoted(name), live.combination));
        }
        _ => return true,
    }
    false
}

/// Whether it is one of the application's deployments, or a candidate for one.
fn is_a_release_of(catalog: &Catalog, application: &Name, combination: &Combination) -> bool {
    let shape = combination.without_versions().ok();
    catalog
        .deployments_of(application)
        .any(|live| shape.is_some() && live.record.combination.without_versions().ok() == shape)
}
