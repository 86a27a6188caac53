//! The live documents.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::records::Document;
use crate::request;

/// Asks for the documents of one kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Documents {
    /// Their kind.
    pub kind: String,
    /// Only those whose name starts with this.
    pub prefix: Option<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// Documents in order of their name, then their source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DocumentList {
    /// The revision that it reflects.
    pub revision: u64,
    /// The documents.
    pub items: Vec<Document>,
    /// Changes whenever the list does. A transaction can demand it as a precondition.
    pub digest: String,
}

request!("documents": Documents -> DocumentList, at);
