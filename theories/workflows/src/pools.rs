//! Remembers which applications are pools of one workflow, to tell when a later version of it has lost one.

use corollary_model::{Document, Documents, Key, Name, Record, quoted};
use itertools::Itertools;

use crate::import::Import;

/// A document of this kind has an application's name, and its workflow's as its text.
const KIND: &str = "pool";

impl Import {
    /// Asks for what [`Import::pool_documents`] takes as `known`. `None` if no workflow has been read.
    pub fn pool_question(&self) -> Option<Documents> {
        (!self.applications().is_empty()).then(|| Documents { kind: KIND.into(), ..Documents::default() })
    }

    /// The documents to store beside the `records`. It refuses to leave behind an application that its workflow no
    /// longer has, whose gate would go on answering for the old version.
    pub fn pool_documents(
        &self,
        known: &[Document],
        records: &[Record],
        is_application: impl Fn(&str) -> bool,
    ) -> Result<Vec<Document>, String> {
        let (mut documents, mut faults) = (Vec::new(), Vec::new());
        for (workflow, applications) in &self.applications() {
            let pools = known.iter().filter(|pool| *pool.text == **workflow).map(|pool| &*pool.name);
            let gone = pools.chain([&**workflow]).filter(|old| applications.iter().all(|new| **new != **old));
            for old in gone.unique().filter(|old| !is_in(records, old) && is_application(old)) {
                let (old, workflow) = (quoted(old), quoted(workflow));
                faults.push(format!(
                    "{old} is an application, but no longer a process of {workflow}; retract it, or load the workflow with another `--name`"
                ));
            }
            for pool in applications.iter().filter(|application| ***application != **workflow) {
                documents.push(Document::new(Name::unchecked(KIND), pool.clone(), workflow.as_str().into()));
            }
        }
        if faults.is_empty() { Ok(documents) } else { Err(faults.join("\n")) }
    }
}

/// Whether one of them replaces or retracts this application.
fn is_in(records: &[Record], application: &str) -> bool {
    records.iter().any(|record| matches!(record.key(), Key::Application { name } if *name == *application))
}
