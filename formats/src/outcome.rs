//! The usual words for how a run went.

use corollary_model::{Outcome, quoted};

const WORDS: [(Outcome, &[&str]); 4] = [
    (
        Outcome::Passed,
        &["passed", "pass", "ok", "success", "successful", "succeeded", "true", "yes", "green", "✓", "✔", "✅"],
    ),
    (
        Outcome::Failed,
        &["failed", "fail", "ko", "nok", "not ok", "failure", "error", "false", "no", "red", "✗", "✘", "❌"],
    ),
    (Outcome::Irrelevant, &["irrelevant", "n/a", "not applicable"]),
    (
        Outcome::Unknown,
        &["unknown", "inconclusive", "skipped", "skip", "timeout", "cancelled", "canceled", "pending", "?"],
    ),
];

/// `0` and `1` are refused: as an exit code and as a truth value they mean the opposite.
pub(crate) fn parse(cell: &str) -> Result<Outcome, String> {
    let word = cell.to_lowercase();
    let found = WORDS.iter().find(|(_, words)| words.contains(&word.as_str())).map(|(outcome, _)| *outcome);
    found.ok_or_else(|| {
        format!("the outcome {} is unclear; write `passed`, `failed`, `irrelevant` or `unknown`", quoted(cell))
    })
}
