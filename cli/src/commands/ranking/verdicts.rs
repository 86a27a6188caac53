//! A ranking's verdicts, as results in the base.

use anyhow::Result;
use corollary_rules::{Key, Name, Query};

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

/// The keys of a source's live passes, on the properties that are wanted.
pub fn passes(base: Base, voter: &Name, is_wanted: impl Fn(&Name) -> bool) -> Result<Vec<Key>> {
    let mut question = Query::default();
    question.query = format!("result(combination, property, $Passed, {}, _)", serde_json::json!(voter));
    let mut keys = Vec::new();
    for row in base.ask(&question)?.rows {
        let (combination, property) = (row[0].as_str().parse().map_err(anyhow::Error::msg)?, name(row[1].as_str())?);
        keys.extend(is_wanted(&property).then(|| Key::Result { combination, property, source: voter.clone() }));
    }
    Ok(keys)
}
