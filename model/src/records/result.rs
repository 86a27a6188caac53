//! A result, and what it rests on.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::default_source;
use crate::combination::Combination;
use crate::limits;
use crate::name::{Name, quoted};
use crate::status::Outcome;

/// What one source last reported of a combination and a property.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunResult {
    /// What was verified.
    pub combination: Combination,
    /// What it was verified for.
    pub property: Name,
    /// How that went.
    pub status: Outcome,
    /// Who says so.
    pub source: Name,
    /// Where to read more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Name>,
    /// When it ran, if not just now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    /// Boxed, because a base can hold millions of results that have none.
    #[serde(flatten)]
    pub details: Option<Box<RunDetails>>,
}

impl RunResult {
    /// A result from the source `default`, as of its arrival.
    pub fn new(combination: Combination, property: Name, status: Outcome) -> Self {
        RunResult { combination, property, status, source: default_source(), url: None, time: None, details: None }
    }

    /// Its details, or empty ones.
    pub fn details(&self) -> &RunDetails {
        static NONE: LazyLock<RunDetails> = LazyLock::new(RunDetails::default);
        self.details.as_deref().unwrap_or(&NONE)
    }

    /// The same result with these details in place of its own.
    pub fn with_details(self, details: RunDetails) -> Self {
        RunResult { details: (details != RunDetails::default()).then(|| details.into()), ..self }
    }
}

/// What a result rests on. In JSON these are fields of the result itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RunDetails {
    /// The pipeline's name for the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Name>,
    /// Which part of that run this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The application that was tested, if it was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<Name>,
    /// How many tests there were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
    /// The tests that failed. In a live result, all that have not passed since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_tests: Vec<String>,
    /// The tests that passed. They clear earlier failures, and are not stored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_tests: Vec<String>,
    /// The tests that were skipped. They are not stored either.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_tests: Vec<String>,
    /// This is the whole suite on purpose, however small.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub complete: bool,
    /// The run did not come to its end, so the suite has at least these tests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub aborted: bool,
    /// Why it is inconclusive, or what else a reader should know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Name>,
    /// The run checked a pass that was derived by these. A failure refutes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub audit: Vec<Assumption>,
    /// The base's own notes. What a sender puts here is ignored.
    #[serde(skip_serializing_if = "Progress::is_empty")]
    pub progress: Progress,
}

impl RunDetails {
    /// Refuses details that contradict themselves or the result's status.
    pub fn check(&self, status: Outcome) -> Result<(), String> {
        let mut texts = [&self.failed_tests, &self.passed_tests, &self.skipped_tests].into_iter().flatten();
        let has_failure = !self.failed_tests.is_empty() || self.tests.is_some_and(|tests| tests.failed > 0);
        if self.shard.is_some() && self.run.is_none() {
            Err("a `shard` needs the `run` that it is part of".into())
        } else if has_failure && status != Outcome::Failed {
            Err(format!("a result with failed tests is `failed`, not `{status}`"))
        } else if texts.any(|text| text.len() > limits::NAME_BYTES) {
            Err(format!("a test's name has at most {} bytes", limits::NAME_BYTES))
        } else {
            Ok(())
        }
    }
}

/// How many tests passed, failed and were skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct TestCounts {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}

impl TestCounts {
    /// How many were not skipped.
    pub fn ran(self) -> u64 {
        u64::from(self.passed) + u64::from(self.failed)
    }
}

impl fmt::Display for TestCounts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

/// One of the parts that a run was split into, written as `2/4`. The first is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
#[allow(missing_docs)]
pub struct Shard {
    pub number: u32,
    pub of: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let numbers = text.split_once('/').and_then(|(number, of)| number.parse().ok().zip(of.parse().ok()));
        let shard = numbers.map(|(number, of)| Shard { number, of });
        shard.filter(|shard| (1..=shard.of).contains(&shard.number) && shard.of <= limits::SHARDS).ok_or_else(|| {
            format!(
                "{} is not a shard: write K/N, where K is from 1 to N, and N is at most {}",
                quoted(text),
                limits::SHARDS
            )
        })
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Shard, String> {
        text.parse()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

impl Serialize for Shard {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One way in which passes of a property are derived.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Assumption {
    /// The property that it passes.
    pub property: Name,
    /// An attribute of the property, or the name of a relation.
    pub by: Name,
}

/// What the base remembers of a source's earlier reports on one cell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// How many tests a whole run is known to have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<u64>,
    /// The latest named runs, in the order in which they first reported.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<RunProgress>,
}

impl Progress {
    fn is_empty(&self) -> bool {
        *self == Progress::default()
    }
}

/// How far one run has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunProgress {
    /// Its name.
    pub run: Name,
    /// How many shards it has.
    pub of: u32,
    /// The shards whose latest report passed. It is null once a later run has taken this one's place.
    pub passed: Option<Vec<ShardProgress>>,
}

/// A shard that has passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShardProgress {
    /// Its number.
    pub shard: u32,
    /// When it ran.
    pub time: Timestamp,
    /// Null if its report gave no counts.
    pub tests: Option<TestCounts>,
    /// Whether its report said that the run is the whole suite.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub complete: bool,
    /// Whether it skipped a test whose failure stands.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skips_a_failure: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_are_numbered_from_one() {
        assert_eq!("2/4".parse(), Ok(Shard { number: 2, of: 4 }));
        for wrong in ["0/4", "5/4", "2", "1/0", "-1/2", "1/1001", "1/2/3"] {
            assert!(wrong.parse::<Shard>().unwrap_err().contains("K is from 1 to N"), "{wrong}");
        }
    }
}
