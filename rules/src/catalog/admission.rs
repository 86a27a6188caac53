//! The rules that a transaction must meet. Each closes a way to a wrong pass.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{Catalog, Edit, authority};
use crate::algebra::combination::{component_name, leaves_of};
use crate::algebra::status::Outcome;
use crate::error::{Error, Problem};
use crate::limits;
use crate::name::{Name, quoted, suggestion};
use crate::records::{Application, Infeasible, Key, Record, RunResult, Waiver};
use crate::transaction::{Notice, NoticeKind, Transaction};

/// How far a pipeline's clock may run ahead of ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

pub(crate) struct Admitted {
    pub edit: Edit,
    /// The records that go to history only.
    pub held: Vec<usize>,
    pub notices: Vec<Notice>,
}

#[derive(Default)]
struct Findings {
    problems: Vec<Problem>,
    notices: BTreeMap<NoticeKind, Notice>,
}

impl Findings {
    fn refuse(&mut self, record: usize, message: impl FnOnce() -> String) {
        if self.problems.len() < limits::PROBLEMS {
            self.problems.push(Problem { record, message: message() });
        }
    }

    /// A notice describes its first case, and counts the rest.
    fn notice(&mut self, kind: NoticeKind, record: usize, message: impl FnOnce() -> String) {
        self.notices.entry(kind).or_insert_with(|| Notice { kind, record, message: message(), count: 0 }).count += 1;
    }
}

pub(crate) fn admit(catalog: &Catalog, transaction: &Transaction, arrival: Timestamp) -> Result<Admitted, Error> {
    let records = &transaction.records;
    if let Some(source) = &transaction.author.source {
        let objection =
            |(at, record)| Some(Problem { record: at, message: authority::objection(catalog, record, source)? });
        let objections = Vec::from_iter(records.iter().enumerate().filter_map(objection).take(limits::PROBLEMS));
        if !objections.is_empty() {
            return Err(Error::Forbidden(objections));
        }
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

    // The order within a transaction does not matter to these.
    let mut strays = rustc_hash::FxHashSet::default();
    for (at, record) in records.iter().enumerate() {
        check_properties(catalog, &edit.catalog, record, at, &mut findings);
        if findings.problems.len() < limits::PROBLEMS
            && let Err(message) =
                edit.catalog.check_datalog(catalog, record).and_then(|()| edit.catalog.check_ties(record))
        {
            findings.refuse(at, || message);
        }
        if let Record::Rules(rules) = record
            && let Some(doubt) = edit.catalog.doubt_about(catalog, &rules.name)
        {
            findings.notice(NoticeKind::NoPolicy, at, || doubt);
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
                } else if strays.insert(leaf) {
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
    Ok(Admitted { edit, held, notices: findings.notices.into_values().collect() })
}

/// Emptying a relation that is empty already is no slip.
fn names_one_record(record: &Record) -> bool {
    matches!(record, Record::Retraction(key) if !matches!(key, Key::Fact { row: None, .. }))
}

fn replaces_live_result(
    catalog: &Catalog,
    new: &RunResult,
    arrival: Timestamp,
    at: usize,
    findings: &mut Findings,
) -> bool {
    let time = new.time.unwrap_or(arrival);
    if time.duration_since(arrival) > CLOCK_SKEW {
        findings.refuse(at, || format!("the time {time} is more than five minutes ahead; it is now {arrival:.0}"));
    }
    let Some(live) = catalog.result(&new.combination, &new.property, &new.source) else { return true };
    // A failure that is stamped in whole seconds may have come at any moment of its second.
    let is_coarse_failure = new.status == Outcome::Failed && time.subsec_nanosecond() == 0;
    let is_older = if is_coarse_failure { time.as_second() < live.time.as_second() } else { time < live.time };
    let (kind, what) = match (live.record.status, new.status) {
        _ if is_older => (
            NoticeKind::OlderResult,
            format!("is older than the live one of {}, so it goes to history only", live.time),
        ),
        (Outcome::Failed, Outcome::Passed) => (NoticeKind::PassReplacesFailure, "replaces a failure".into()),
        (Outcome::Failed, Outcome::Unknown | Outcome::Irrelevant) => {
            (NoticeKind::FailureKept, "cannot clear a failure, so it goes to history only".into())
        }
        _ => return true,
    };
    let (combination, property) = (new.combination.as_str(), &new.property);
    findings.notice(kind, at, || {
        format!("the {} result for {} on {} {what}", new.status, quoted(property), quoted(combination))
    });
    kind == NoticeKind::PassReplacesFailure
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
            if let Some(entry) = after.properties.get(name).filter(|entry| entry.declared.is_none()) {
                let uses = entry.uses;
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
