//! Reads BPEL and BPMN, takes them apart, and checks their design.

#![warn(missing_docs)]

use corollary_formats::{InputError, Intent, Located, Text};
use corollary_rules::Name;

/// Whether a file's name says that it is a workflow.
pub fn is_named(_name: &str) -> bool {
    false
}

/// How the processes of a file become applications.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Import {
    /// In place of the file's.
    pub name: Option<Name>,
    /// Whose they are.
    pub tenant: Option<Name>,
}

impl Import {
    /// `None` if the file is not a workflow.
    pub fn read(&self, _text: &Text, _intent: Intent) -> Result<Option<Located>, InputError> {
        Ok(None)
    }
}
