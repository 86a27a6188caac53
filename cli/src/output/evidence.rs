//! The tests behind a result, in words.

use corollary_model::{Evidence, FailedTests, Name};
use itertools::Itertools;

/// `None` if no failed test is named.
pub fn failed_test_names(result: &Evidence) -> Option<String> {
    let more =
        if result.more_failed_tests > 0 { format!(" and {} more", result.more_failed_tests) } else { String::new() };
    let names = result.failed_tests.iter().map(|name| super::printable(name)).join(", ");
    (!result.failed_tests.is_empty()).then(|| format!("{names}{more}"))
}

pub fn failed_tests(FailedTests { combination, property, result }: &FailedTests) -> String {
    format!(
        "{property} failed on {} from {}: {}",
        combination.abbreviated(),
        result.source,
        failed_test_names(result).unwrap_or_default()
    )
}

/// A line for the run and its counts, one for the failed tests, and one for any reason.
pub fn details(result: &Evidence) -> impl Iterator<Item = String> {
    let run =
        [result.run.as_ref().map(|run| format!("run {run}")), result.tests.map(|tests| format!("tests: {tests}"))];
    let run = Some(run.into_iter().flatten().join("; ")).filter(|line| !line.is_empty());
    [
        run,
        failed_test_names(result).map(|names| format!("failed: {names}")),
        result.reason.as_ref().map(Name::to_string),
    ]
    .into_iter()
    .flatten()
}
