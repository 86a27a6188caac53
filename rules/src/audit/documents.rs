//! The live documents.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::base::KnowledgeBase;
use crate::error::Error;
use crate::name::Name;
use crate::question::Question;
use crate::records::Document;
use crate::scope::Scope;

/// Asks for the documents of one kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct DocumentList {
    /// The revision that it reflects.
    pub revision: u64,
    /// The documents.
    pub items: Vec<Document>,
}

impl Question for Documents {
    type Answer = DocumentList;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<DocumentList, Error> {
        if !scope.is_all() {
            return Err(Error::Invalid("a tenant cannot read documents".into()));
        }
        let (view, prefix) = (base.view_at(self.at)?, self.prefix.as_deref().unwrap_or_default());
        let first = (Name(self.kind.as_str().into()), Name(prefix.into()), Name(Arc::default()));
        let from = view.catalog.documents.range(first..).map(|(_, document)| Document::clone(document));
        let items = from.take_while(|document| *document.kind == self.kind && document.name.starts_with(prefix));
        Ok(DocumentList { revision: view.revision, items: items.collect() })
    }
}
