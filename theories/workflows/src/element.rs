//! How findings and messages name a piece of a file.

use std::fmt;

use corollary_model::quoted;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A line, and what the user should know of it.
pub(crate) type Notice = (usize, String);

/// An element of a workflow's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[schema(as = WorkflowElement)]
pub struct Element {
    /// From one.
    pub line: usize,
    /// Tells apart the elements of one line.
    #[serde(skip)]
    pub(crate) offset: usize,
    /// Its tag, without a prefix.
    pub kind: String,
    /// Its label, with white space collapsed.
    pub name: Option<String>,
    /// Its `id` in BPMN.
    pub id: Option<String>,
}

impl Element {
    /// Its name, else its id, else its kind.
    pub fn title(&self) -> &str {
        self.name.as_deref().or(self.id.as_deref()).unwrap_or(&self.kind)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name.as_ref().or(self.id.as_ref()) {
            Some(name) => write!(f, "{} {}", self.kind, quoted(name)),
            None => write!(f, "this {}", self.kind),
        }
    }
}
