//! Judges a transaction against the live records. Each rule here closes a way to a wrong pass.
//!
//! The records are applied to a clone of the catalog, so a refusal leaves nothing behind. What admission decides goes into
//! the log: which records took no effect, and any that it added. So a replay applies the log without judging it again, and
//! a later release with other rules gives the same statuses.

mod authority;
mod findings;
mod gate_links;
mod preconditions;
mod results;
mod rule_sets;
mod verdicts;

use std::borrow::Cow;

use corollary_model::canonical::{component_name, leaves_of};
use corollary_model::{
    Application, Close, Infeasible, Key, Name, Notice, NoticeKind, Record, Transaction, Waiver, limits, quoted,
    suggestion,
};
use jiff::Timestamp;

use self::findings::Findings;
use self::gate_links::check_gate_links;
use self::results::replaces_live_result;
use self::rule_sets::{check_datalog, policy_warning};
use crate::catalog::{Catalog, Edit};
use crate::error::Error;

pub(crate) struct Admitted {
    pub edit: Edit,
    /// The records that go to history only.
    pub held: Vec<usize>,
    pub notices: Vec<Notice>,
    /// What goes into the log, if that is not just what was sent.
    pub rewritten: Option<Vec<Record>>,
}

/// `catalog` has the records that are live at `revision`.
pub(crate) fn admit(
    catalog: &Catalog,
    revision: u64,
    transaction: &Transaction,
    arrival: Timestamp,
) -> Result<Admitted, Error> {
    authority::check(catalog, transaction)?;
    preconditions::check(catalog, revision, &transaction.preconditions)?;
    let mut records = Cow::from(&transaction.records[..]);
    let retractions = verdicts::retractions(catalog, transaction)?;
    if !retractions.is_empty() {
        records.to_mut().extend(retractions);
    }

    let mut edit = Edit::new(catalog.clone());
    let (mut findings, mut held) = (Findings::default(), Vec::new());
    for (at, record) in records.iter().enumerate() {
        let takes_effect = match record {
            Record::Result(result) => replaces_live_result(&edit.catalog, result, arrival, at, &mut findings),
            Record::Application(application) => {
                is_as_expected(&edit.catalog, application, at, &mut findings)
                    && keeps_its_tenant(&edit.catalog, &edit.catalog.amended(application), at, &mut findings)
            }
            Record::Property(property) if property.if_absent => {
                is_absent(&edit.catalog, &property.name, catalog, at, &mut findings)
            }
            Record::Waiver(waiver) => fits_its_application(&edit.catalog, waiver, arrival, at, &mut findings),
            Record::Document(document) if document.text.len() > limits::RULES_BYTES => {
                findings.refuse(at, || format!("a document has at most {} MiB of text", limits::RULES_BYTES >> 20));
                false
            }
            // A repeat must not move an event that has no time of its own to a later arrival.
            Record::Event(event) if event.time.is_none() && edit.catalog.events.is_repeat(event) => false,
            Record::Event(event) => {
                edit.catalog.events.check_time(event).map_err(|why| findings.refuse(at, || why)).is_ok()
            }
            _ => true,
        };
        for waiver in edit.catalog.waivers_ended_by(record) {
            findings.notice(NoticeKind::WaiverLapsed, at, || {
                format!("the waiver of {} for {} lapses", quoted(&waiver.property), quoted(&waiver.application))
            });
        }
        if !takes_effect {
            held.push(at);
        } else if !edit.apply(record, arrival)? && names_one_record(record) {
            findings.notice(NoticeKind::NothingToRetract, at, || "there is no such record to retract".into());
        }
    }

    edit.catalog.events.list();

    // The order within a transaction does not matter to these.
    let mut unused = rustc_hash::FxHashSet::default();
    for (at, record) in records.iter().enumerate() {
        check_properties(catalog, &edit.catalog, record, at, &mut findings);
        if findings.problems.len() < limits::PROBLEMS
            && let Err(message) =
                check_datalog(&edit.catalog, catalog, record).and_then(|()| check_gate_links(&edit.catalog, record))
        {
            findings.refuse(at, || message);
        }
        if let Record::Rules(rules) = record
            && let Some(warning) = policy_warning(&edit.catalog, catalog, &rules.name)
        {
            findings.notice(NoticeKind::NoPolicy, at, || warning);
        }
        if let Record::Retraction(Key::Close(Close { case })) = record
            && catalog.events.closed.contains(case)
            && !edit.catalog.events.closed.contains(case)
            && edit.catalog.events.of_case(case).next().is_some()
        {
            findings.notice(NoticeKind::CaseReopened, at, || {
                format!(
                    "the case {} still has events, and is open again, so what it lacks may be only pending",
                    quoted(case)
                )
            });
        }
        if let Record::Infeasible(Infeasible { components }) = record {
            for leaf in
                leaves_of(components.as_str()).into_iter().filter(|leaf| !edit.catalog.known.is_in_application(leaf))
            {
                findings.notice(NoticeKind::StrayComponent, at, || {
                    format!("{} is declared infeasible but is in no application", quoted(&component_name(leaf)))
                });
            }
        }
        if let Record::Result(result) = record
            && !edit.catalog.known.is_in_application(result.combination.as_str())
        {
            let leaves = leaves_of(result.combination.as_str()).into_iter();
            for leaf in leaves.filter(|leaf| !edit.catalog.known.is_in_application(leaf)) {
                let name = component_name(leaf);
                if leaf == result.combination.as_str() && edit.catalog.applications.contains_key(&*name) {
                    findings.refuse(at, || {
                        format!("{} is an application's name; a result needs its combination", quoted(&name))
                    });
                } else if unused.insert(leaf) {
                    findings.notice(NoticeKind::StrayComponent, at, || {
                        format!("{} has a result but is in no application", quoted(&name))
                    });
                }
            }
        }
    }
    if !findings.problems.is_empty() {
        findings.problems.sort_by_key(|problem| problem.record);
        return Err(Error::Refused(findings.problems));
    }
    let rewritten = if let Cow::Owned(records) = records { Some(records) } else { None };
    Ok(Admitted { edit, held, notices: findings.notices.into_values().collect(), rewritten })
}

/// Emptying a relation that is empty already is no slip.
fn names_one_record(record: &Record) -> bool {
    matches!(record, Record::Retraction(key) if !matches!(key, Key::Fact { row: None, .. }))
}

/// A typo would make a required property that nothing passes, and keep its failures from the one that was meant.
fn is_absent(catalog: &Catalog, name: &Name, before: &Catalog, at: usize, findings: &mut Findings) -> bool {
    let is_absent = catalog.property(name).is_none();
    if is_absent && before.properties().next().is_some() {
        findings.notice(NoticeKind::NewProperty, at, || {
            let hint = suggestion(name, before.properties().map(|(_, property)| &*property.name));
            format!("{} is declared as a new property{hint}", quoted(name))
        });
    }
    is_absent
}

fn is_as_expected(catalog: &Catalog, new: &Application, at: usize, findings: &mut Findings) -> bool {
    let Some(expected) = &new.replaces else { return true };
    let live = catalog.applications.get(&new.name).map(|live| &live.combination);
    if live != Some(expected) {
        let now = live.map_or("gone", |live| live.as_str());
        findings.refuse(at, || format!("{} is now {now}, not {expected}", quoted(&new.name)));
    }
    live == Some(expected)
}

fn keeps_its_tenant(catalog: &Catalog, new: &Application, at: usize, findings: &mut Findings) -> bool {
    let Some(live) = catalog.applications.get(&new.name).filter(|live| live.tenant != new.tenant) else { return true };
    let [from, to] = [&live.tenant, &new.tenant].map(|tenant| tenant.as_deref().map_or("no tenant".into(), quoted));
    findings.refuse(at, || {
        format!("{} belongs to {from}, and this would move it to {to}; retract it first", quoted(&new.name))
    });
    false
}

fn fits_its_application(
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
        (Some(live), Some(expected)) if live.combination != *expected => {
            findings.refuse(at, || format!("{} is now {}, not {expected}", quoted(name), live.combination));
        }
        _ => return true,
    }
    false
}

fn check_properties(before: &Catalog, after: &Catalog, record: &Record, at: usize, findings: &mut Findings) {
    let used: &mut dyn Iterator<Item = &Name> = match record {
        Record::Result(result) => &mut [&result.property].into_iter(),
        Record::Waiver(waiver) => &mut [&waiver.property].into_iter(),
        Record::Requirement(requirement) => &mut requirement.property.iter(),
        Record::Relation(relation) => &mut relation.premises.keys().chain(relation.conclusions.keys()),
        Record::Application(application) => &mut application.requires.iter().flatten(),
        Record::Retraction(Key::Property { name }) => {
            if let Some(uses) = after.undeclared_uses(name) {
                findings.refuse(at, || {
                    format!(
                        "{} is still in use by {uses} result(s), relation(s), waiver(s), requirement(s) or application(s)",
                        quoted(name)
                    )
                });
            }
            return;
        }
        _ => return,
    };
    // One that this transaction retracts is refused there, if anything that uses it is left.
    for name in used.filter(|name| after.property(name).is_none() && before.property(name).is_none()) {
        findings.refuse(at, || after.unknown_property(name));
    }
}
