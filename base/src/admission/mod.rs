//! Judges a transaction against the live records. Each rule here closes a way to a wrong pass.
//!
//! The records are applied to a clone of the catalog, so a refusal leaves nothing behind. What admission decides goes into
//! the log: which records took no effect, and any that it added or changed. So a replay applies the log without judging it again, and
//! a later release with other rules gives the same statuses.

mod applications;
mod authority;
mod branches;
mod findings;
mod gate_links;
mod overlaps;
mod policies;
mod preconditions;
mod releases;
mod results;
mod rule_sets;
mod runs;
mod spaces;
mod token_limits;
mod verdicts;

use std::borrow::Cow;

use corollary_model::canonical::{component_name, leaves_of};
use corollary_model::{
    Assumption, Infeasible, Key, Name, Notice, NoticeKind, Problem, Record, Transaction, limits, quoted, suggestion,
};
use jiff::Timestamp;
use rustc_hash::FxHashSet;

use self::applications::{fits_its_application, judge_application};
use self::branches::{check_branch_limits, check_on_branch};
use self::findings::{Findings, Ruling};
use self::gate_links::{check_gate_links, with_its_clock};
use self::policies::{check_policies, policy_warning};
use self::releases::{check_releases, pin_notice};
use self::results::ResultJudge;
use self::rule_sets::check_datalog;
use crate::catalog::{Catalog, Edit, declares_anew};
use crate::error::Error;

pub(crate) struct Admitted {
    pub edit: Edit,
    /// The records that go to history only.
    pub held: Vec<usize>,
    pub notices: Vec<Notice>,
    /// What goes into the log, if that is not just what was sent.
    pub rewritten: Option<Vec<Record>>,
}

/// `main` has the records that are live at `revision`. A branch's transaction is judged against that branch, and then
/// only added to the branch's list.
pub(crate) fn admit_to_the_log(
    main: &Catalog,
    revision: u64,
    transaction: &Transaction,
    arrival: Timestamp,
) -> Result<Admitted, Error> {
    let Some(branch) = transaction.branch() else { return admit(main, revision, transaction, arrival) };
    let admitted = admit(&main.on_branch(branch, arrival)?.finish().0, revision, transaction, arrival)?;
    let (mut edit, records) = (Edit::new(main.clone()), admitted.rewritten.as_ref().unwrap_or(&transaction.records));
    for (_, record) in records.iter().enumerate().filter(|(at, _)| admitted.held.binary_search(at).is_err()) {
        edit.catalog.add_to_branch(branch, record, arrival);
    }
    check_branch_limits(&edit.catalog, branch, arrival)
        .map_err(|message| Error::Refused(vec![Problem { record: 0, message }]))?;
    Ok(Admitted { edit, ..admitted })
}

/// `catalog` has the records that are live at `revision`, on the transaction's branch.
pub(crate) fn admit(
    catalog: &Catalog,
    revision: u64,
    transaction: &Transaction,
    arrival: Timestamp,
) -> Result<Admitted, Error> {
    let mut records = Cow::from(&transaction.records[..]);
    let retractions = verdicts::retractions(catalog, transaction)?;
    if !retractions.is_empty() {
        records.to_mut().extend(retractions);
    }
    overlaps::keep_orders(&catalog.events, &mut records);
    authority::check(catalog, transaction, &records)?;
    preconditions::check(catalog, revision, &transaction.preconditions)?;

    let (mut edit, mut findings, mut held) = (Edit::new(catalog.clone()), Findings::default(), Vec::new());
    let (mut results, mut rewritten) = (ResultJudge::new(arrival), matches!(records, Cow::Owned(_)).then(Vec::new));
    edit.catalog.events.reserve(&records);
    let is_on_branch = transaction.branch().is_some();
    for (at, sent) in records.iter().enumerate() {
        if is_on_branch && let Err(why) = check_on_branch(&edit.catalog, sent) {
            findings.refuse(at, || why);
            continue;
        }
        let Ruling { instead, takes_effect, amendment } = match sent {
            Record::Result(result) => results.judge(&edit.catalog, result, at, &mut findings),
            Record::Application(application) => judge_application(&edit.catalog, application, at, &mut findings),
            Record::Requirement(requirement) => with_its_clock(requirement),
            Record::Model(model) => spaces::judge_model(model, at, &mut findings),
            Record::Sample(sample) => spaces::judge_sample(&edit.catalog, sample, at, &mut findings),
            _ => Ruling::as_sent(takes_effect(catalog, &mut edit.catalog, sent, arrival, at, &mut findings)),
        };
        if instead.is_some() || amendment.is_some() {
            rewritten.get_or_insert_with(|| records[..at].to_vec());
        }
        let record = instead.as_ref().unwrap_or(sent);
        if takes_effect {
            tell_of_side_effects(&edit.catalog, record, at, &mut findings);
            if !edit.apply(record, arrival)? && names_one_record(record) {
                findings.notice(NoticeKind::NothingToRetract, at, || "there is no such record to retract".into());
            }
        } else {
            held.push(rewritten.as_ref().map_or(at, Vec::len));
        }
        amendment.iter().try_for_each(|amendment| edit.apply(amendment, arrival).map(drop))?;
        if let Some(rewritten) = &mut rewritten {
            rewritten.extend([record.clone()].into_iter().chain(amendment));
        }
    }

    edit.catalog.events.list();
    check_together(catalog, &edit.catalog, &records, arrival, &mut findings);
    if !findings.problems.is_empty() {
        findings.problems.sort_by_key(|problem| problem.record);
        return Err(Error::Refused(findings.problems));
    }
    Ok(Admitted { edit, held, notices: findings.notices.into_values().collect(), rewritten })
}

/// For the records that are logged as they were sent. `before` is the catalog at the start of the transaction.
fn takes_effect(
    before: &Catalog,
    catalog: &mut Catalog,
    record: &Record,
    arrival: Timestamp,
    at: usize,
    findings: &mut Findings,
) -> bool {
    match record {
        Record::Property(property) if property.if_absent => is_absent(catalog, &property.name, before, at, findings),
        Record::Waiver(waiver) => fits_its_application(catalog, waiver, arrival, at, findings),
        Record::Document(document) if document.text.len() > limits::RULES_BYTES => {
            findings.refuse(at, || format!("a document has at most {} MiB of text", limits::RULES_BYTES >> 20));
            false
        }
        // A repeat must not change since when it runs, in a log that has been compacted.
        Record::Deployment(new) => catalog
            .deployment(&new.application, &new.environment)
            .is_none_or(|live| live.record.combination != new.combination),
        // A repeat must not move an event to a later arrival, where that is its time or says when it was last heard of.
        Record::Event(event)
            if event.time.is_none_or(|time| !time.is_date || time.ticks > arrival.as_millisecond())
                && catalog.events.is_repeat(event) =>
        {
            false
        }
        // The end of a file must not make pending again what an end that was stated has violated.
        Record::Close(close) => {
            !close.assumed || catalog.events.closed.get(&close.case).is_none_or(|live| live.assumed)
        }
        Record::Event(event) => catalog.events.check_time(event).map_err(|why| findings.refuse(at, || why)).is_ok(),
        _ => true,
    }
}

fn tell_of_side_effects(catalog: &Catalog, record: &Record, at: usize, findings: &mut Findings) {
    for waiver in catalog.waivers_ended_by(record) {
        findings.notice(NoticeKind::WaiverLapsed, at, || {
            format!("the waiver of {} for {} lapses", quoted(&waiver.property), quoted(&waiver.application))
        });
    }
    if matches!(record, Record::Property(_) | Record::Relation(_)) {
        for (Assumption { property, by }, audited) in
            catalog.memory.refuted().filter(|(each, _)| declares_anew(record, each))
        {
            findings.notice(NoticeKind::RefutationLifted, at, || {
                format!(
                    "{} may derive passes of {} again, although the audit of {} failed",
                    quoted(by),
                    quoted(property),
                    audited.abbreviated()
                )
            });
        }
    }
}

/// The checks to which the order within a transaction does not matter.
fn check_together(before: &Catalog, after: &Catalog, records: &[Record], arrival: Timestamp, findings: &mut Findings) {
    let (mut unused, mut used) = (FxHashSet::default(), FxHashSet::default());
    for (at, record) in records.iter().enumerate() {
        check_properties(before, after, record, at, findings);
        if findings.problems.len() < limits::PROBLEMS
            && let Err(message) = check_datalog(after, before, record)
                .and_then(|()| check_gate_links(after, record))
                .and_then(|()| check_policies(after, record))
                .and_then(|()| check_releases(after, record, arrival))
        {
            findings.refuse(at, || message);
        }
        if let Some((kind, message)) = pin_notice(after, record, arrival) {
            findings.notice(kind, at, || message);
        }
        if let Record::Rules(rules) = record
            && let Some(warning) = policy_warning(after, before, &rules.name)
        {
            findings.notice(NoticeKind::NoPolicy, at, || warning);
        }
        if let Record::Retraction(Key::Close { case }) = record
            && before.events.closed.contains_key(case)
            && !after.events.closed.contains_key(case)
            && after.events.of_case(case).next().is_some()
        {
            findings.notice(NoticeKind::CaseReopened, at, || {
                format!(
                    "the case {} still has events, and is open again, so what it lacks may be only pending",
                    quoted(case)
                )
            });
        }
        if let Record::Close(close) = record
            && close.assumed
            && before.events.closed.contains_key(&close.case)
            && after.events.of_case(&close.case).count() > before.events.of_case(&close.case).count()
        {
            findings.notice(NoticeKind::CaseContinued, at, || {
                format!(
                    "the case {} was closed, and this file goes on with it; if it is another case, rename it",
                    quoted(&close.case)
                )
            });
        }
        if let Record::Infeasible(Infeasible { components }) = record {
            for leaf in leaves_of(components.as_str()).into_iter().filter(|leaf| !after.known.is_in_application(leaf)) {
                findings.notice(NoticeKind::StrayComponent, at, || {
                    format!("{} is declared infeasible but is in no application", quoted(&component_name(leaf)))
                });
            }
        }
        if let Record::Result(result) = record
            && !after.known.is_in_application(result.combination.as_str())
        {
            let leaves = leaves_of(result.combination.as_str()).into_iter();
            for leaf in leaves {
                if used.contains(leaf) || after.known.is_in_application(leaf) && used.insert(leaf) {
                    continue;
                }
                let name = component_name(leaf);
                if leaf == result.combination.as_str() && after.applications.contains_key(&*name) {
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
                        "{} is still in use by {uses} result(s), relation(s), waiver(s), requirement(s), sample(s) or application(s)",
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
