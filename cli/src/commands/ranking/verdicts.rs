//! A ranking's verdicts, as results in the base.

use anyhow::Result;
use corollary_model::{Name, Query, Verdicts};

use crate::base::Base;
use crate::values::name;

/// The source of a ranking that no reporter has made.
pub const RANK: &str = "rank";
/// How the source of a verdict begins.
pub const VOTE: &str = "vote";

/// The source of the verdicts of a ranking that is stored under `source`, if it may give any.
pub fn voter(ranking: &str, source: &Name) -> Result<Option<Name>> {
    match &**source {
        RANK => name(&format!("{VOTE}:{ranking}")).map(Some),
        own => Ok(own.starts_with(VOTE).then(|| source.clone())),
    }
}

/// A source's passes of one property. Its failures stay, as only a later verdict clears one.
pub fn passes_of(voter: &Name, property: &Name) -> Verdicts {
    Verdicts { source: voter.clone(), combination: None, property: Some(property.clone()), keep_failures: true }
}

/// The property of each of a source's live passes.
pub fn passed_properties(base: Base, voter: &Name) -> Result<Vec<Name>> {
    let query = format!("result(combination, property, $Passed, {}, _)", serde_json::json!(voter));
    base.ask(&Query { query, ..Query::default() })?.rows.iter().map(|row| name(row[1].as_str())).collect()
}
