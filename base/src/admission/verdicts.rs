//! Replaces a source's verdicts: whichever the transaction does not give anew are retracted with it.

use corollary_model::{Combination, Name, Outcome, Record, Transaction, Verdicts, quoted};
use corollary_rules::values::Id;
use itertools::{Either, Itertools};
use rustc_hash::FxHashSet;

use crate::catalog::{Catalog, LiveResult, least_name};
use crate::error::Error;

pub(super) fn retractions(catalog: &Catalog, transaction: &Transaction) -> Result<Vec<Record>, Error> {
    if transaction.replace.is_empty() {
        return Ok(Vec::new());
    }
    let renewed = FxHashSet::from_iter(transaction.records.iter().map(Record::key));
    let mut replaced = Vec::new();
    for verdicts in &transaction.replace {
        check_names(catalog, transaction, verdicts)?;
        replaced.extend(live_results(catalog, verdicts)?.map(|live| Record::Result(live.record.clone()).key()));
    }
    Ok(replaced.into_iter().filter(|key| !renewed.contains(key)).unique().map(Record::Retraction).collect())
}

/// A slip in a name would retract nothing, and leave the passes standing that the sender takes to be gone.
fn check_names(catalog: &Catalog, transaction: &Transaction, verdicts: &Verdicts) -> Result<(), Error> {
    let is_declared = |name: &&Name| {
        catalog.property(name).is_some()
            || transaction.records.iter().any(|record| matches!(record, Record::Property(new) if new.name == **name))
    };
    let is_application = |text: &&str| catalog.applications.contains_key(*text) && catalog.known.id(text).is_none();
    if let Some(name) = verdicts.property.as_ref().filter(|name| !is_declared(name)) {
        Err(Error::Invalid(format!("in `replace`: {}", catalog.unknown_property(name))))
    } else if let Some(name) = verdicts.combination.as_ref().map(Combination::as_str).filter(is_application) {
        Err(Error::Invalid(format!("in `replace`: {} is an application's name; give its combination", quoted(name))))
    } else {
        Ok(())
    }
}

fn live_results<'a>(
    catalog: &'a Catalog,
    verdicts: &'a Verdicts,
) -> Result<impl Iterator<Item = &'a LiveResult>, Error> {
    let Verdicts { source, combination, property, keep_failures } = verdicts;
    let candidates = match (combination, property) {
        (None, None) => {
            return Err(Error::Invalid("to replace verdicts, give their `combination` or their `property`".into()));
        }
        (None, Some(_)) => Either::Left(catalog.results.values()),
        (Some(combination), _) => {
            let id = catalog.known.id(combination.as_str());
            let of = |id: Id| catalog.results.range((id, 0, least_name())..(id + 1, 0, least_name()));
            Either::Right(id.into_iter().flat_map(of).map(|(_, live)| live))
        }
    };
    Ok(candidates.filter(move |LiveResult { record, .. }| {
        record.source == *source
            && property.as_ref().is_none_or(|property| record.property == *property)
            && !(*keep_failures && record.status == Outcome::Failed)
    }))
}
