//! What a reporter may write. Whatever can relax a gate needs an administrator.

use corollary_model::{Branch, Combination, Key, Name, Problem, Record, Transaction, limits, quoted};

use super::applications::completed;
use super::branches::branch_objection;
use super::token_limits::LimitCheck;
use crate::catalog::Catalog;
use crate::error::Error;

/// `records` are the transaction's, with the retractions that its `replace` stands for.
pub(super) fn check(catalog: &Catalog, transaction: &Transaction, records: &[Record]) -> Result<(), Error> {
    let (author, Some(source)) = (&transaction.author, &transaction.author.source) else { return Ok(()) };
    let limits = LimitCheck::new(catalog, author, records);
    // On a branch, a pull request changes its application for itself alone.
    let (branch, is_deployer) = (transaction.branch(), author.is_deployer || transaction.branch().is_some());
    let of_records = records.iter().map(|record| match record {
        Record::Branch(Branch { name, .. }) | Record::Retraction(Key::Branch { name }) => {
            branch_objection(&author.limits, Some(name)).or_else(|| limits.objection(record))
        }
        _ => branch_objection(&author.limits, branch)
            .or_else(|| objection(catalog, record, source, is_deployer))
            .or_else(|| limits.objection(record)),
    });
    let of_verdicts = transaction.replace.iter().map(|verdicts| other_source(&verdicts.source, source));
    let objections = of_records.chain(of_verdicts).enumerate();
    let problems = objections.filter_map(|(record, message)| Some(Problem { record, message: message? }));
    let problems = Vec::from_iter(problems.take(limits::PROBLEMS));
    if problems.is_empty() { Ok(()) } else { Err(Error::Forbidden(problems)) }
}

fn other_source(source: &Name, own: &Name) -> Option<String> {
    (source != own)
        .then(|| format!("this token reports as the source {}, and this record's is {}", quoted(own), quoted(source)))
}

/// Why a reporter with this source may not send this record.
fn objection(catalog: &Catalog, record: &Record, own_source: &Name, is_deployer: bool) -> Option<String> {
    match record.key() {
        Key::Component { .. } => None,
        Key::Close { .. } if matches!(record, Record::Close(_)) => None,
        // A draw claims nothing. But a retraction would start the count of attempts again.
        Key::Sample { .. } => {
            matches!(record, Record::Retraction(_)).then(|| "only an administrator can retract a sample".into())
        }
        Key::Event { id } => {
            let is_harmless = matches!(record, Record::Event(new) if catalog.events.get(&id).is_none_or(|live| new.refines(&live.record)));
            (!is_harmless).then(|| format!("only an administrator can change or withdraw the event {}", quoted(&id)))
        }
        // Whoever records a deployment ends its reservations.
        Key::Reservation { .. } if is_deployer && matches!(record, Record::Retraction(_)) => None,
        Key::Result { source, .. } | Key::Document { source, .. } | Key::Reservation { source, .. } => {
            other_source(&source, own_source)
        }
        key @ (Key::Deployment { .. } | Key::Pin(_)) => {
            (!is_deployer).then(|| format!("only a deployer or an administrator can write {} records", key.of_type()))
        }
        // A target is first taken for an application's name, so this one would answer for a combination's gate.
        Key::Application { name }
            if !catalog.applications.contains_key(&name) && names_a_combination(catalog, record) =>
        {
            Some(format!("only an administrator can name an application after the combination {}", quoted(&name)))
        }
        Key::Application { name } if !is_deployer && redefines(catalog, &name, record) => {
            Some(format!("only a deployer or an administrator can change or retract the application {}", quoted(&name)))
        }
        Key::Application { name } => {
            let live = catalog.applications.get(&name).and_then(|live| live.requires.as_ref());
            // A retraction counts as dropping `requires`: the application could come back without it.
            let new = if let Record::Application(new) = record {
                completed(catalog.applications.get(&new.name).map(AsRef::as_ref), new).requires.clone()
            } else {
                None
            };
            (new.as_ref() != live)
                .then(|| format!("only an administrator can change what {} `requires`", quoted(&name)))
        }
        // It changes nothing, and every configuration matrix starts with one.
        Key::Property { name }
            if matches!(record, Record::Property(new) if new.if_absent) && catalog.property(&name).is_some() =>
        {
            None
        }
        key => Some(format!(
            "only an administrator can {} {} records",
            if matches!(key, Key::Close { .. }) { "retract" } else { "write" },
            key.of_type()
        )),
    }
}

/// A pipeline that could do this could make its application into a combination that has passed.
fn redefines(catalog: &Catalog, name: &Name, record: &Record) -> bool {
    catalog.applications.get(name).is_some_and(|live| Some(&live.combination) != record.combination())
}

fn names_a_combination(catalog: &Catalog, record: &Record) -> bool {
    let Record::Application(application) = record else { return false };
    let named = application.name.parse::<Combination>().ok().filter(|named| *named != application.combination);
    named.is_some_and(|named| application.name.ends_with(')') || catalog.known.id(named.as_str()).is_some())
}
