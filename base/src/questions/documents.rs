//! The live documents.

use corollary_model::{Document, DocumentList, Documents};

use super::Question;
use crate::error::Error;
use crate::reader::Reader;

impl Question for Documents {
    fn answer(&self, reader: &Reader) -> Result<DocumentList, Error> {
        let (view, prefix) = (reader.view_of_everything("read documents")?, self.prefix.as_deref().unwrap_or_default());
        let items = view.catalog.documents_of(&self.kind, prefix).map(|document| Document::clone(document)).collect();
        Ok(DocumentList { revision: view.revision, items, digest: view.catalog.documents_digest(&self.kind, prefix) })
    }
}
