//! Other tools' reports, which together make one result.

mod junit;
mod sarif;

use corollary_rules::Outcome;

use crate::located::{Fault, InputError};
use crate::text::Text;

/// What some reports say, all together.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Test cases that ran, and analyses that came to their end.
    pub ran: usize,
    /// Test cases that failed or errored, and unsuppressed findings that are errors.
    pub failures: Vec<Fault>,
    /// Signs that a tool itself failed.
    pub breakdowns: Vec<Fault>,
    /// What changes no outcome, but should be known, such as a flaky test.
    pub notices: Vec<Fault>,
}

impl Report {
    /// Whether a file of this name is JUnit XML or SARIF.
    pub fn is_named(name: &str) -> bool {
        [".xml", ".sarif", ".sarif.json"].iter().any(|end| name.to_ascii_lowercase().ends_with(end))
    }

    /// Adds a JUnit XML or a SARIF file. Its first character tells which it is.
    pub fn read(&mut self, text: &Text) -> Result<(), InputError> {
        match text.as_str().trim_start().chars().next() {
            Some('<') => junit::read(text, self),
            Some('{') => sarif::read(text, self),
            Some(_) => Err(text.fault(None, "this is neither JUnit XML nor SARIF")),
            None => Err(text.fault(None, "this report is empty")),
        }
    }

    /// A failure counts whatever else went wrong. A pass needs something that ran, and no tool that broke down.
    pub fn outcome(&self) -> Outcome {
        match (self.failures.len(), self.breakdowns.len(), self.ran) {
            (1.., ..) => Outcome::Failed,
            (0, 0, 1..) => Outcome::Passed,
            _ => Outcome::Unknown,
        }
    }
}
