//! Remembers which applications are pools of one workflow, to tell when a later version of it has lost one.

use anyhow::{Result, ensure};
use corollary_rules::{Document, Documents, Key, Name, Record, quoted};
use corollary_workflows::Import;
use itertools::Itertools;

use crate::base::Base;
use crate::values::name;

/// A document of this kind has an application's name, and its workflow's as its text.
const KIND: &str = "pool";

/// Returns the documents to store beside the `records`. It refuses to leave behind an application that its workflow no
/// longer has, whose gate would go on answering for the old version.
pub fn follow(base: Base, import: &Import, records: &[Record]) -> Result<Vec<Record>> {
    let workflows = import.applications();
    if workflows.is_empty() {
        return Ok(Vec::new());
    }
    let mut question = Documents::default();
    question.kind = KIND.into();
    let (known, mut documents, mut faults) = (base.ask(&question)?.items, Vec::new(), Vec::new());
    let is_application = |name: &str| matches!(base.resolve(name), Ok((Some(_), _)));
    for (workflow, applications) in &workflows {
        let pools = known.iter().filter(|pool| *pool.text == **workflow).map(|pool| &*pool.name);
        let gone = pools.chain([&**workflow]).filter(|old| applications.iter().all(|new| **new != **old));
        for old in gone.unique().filter(|old| !is_in(records, old) && is_application(old)) {
            let (old, workflow) = (quoted(old), quoted(workflow));
            faults.push(format!(
                "{old} is an application, but no longer a process of {workflow}; retract it, or load the workflow with another `--name`"
            ));
        }
        for pool in applications.iter().filter(|application| ***application != **workflow) {
            documents.push(Document::new(name(KIND)?, pool.clone(), workflow.as_str().into()));
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    // A reader's token may make a dry run, and has no source.
    let source: Option<Name> = if documents.is_empty() { None } else { base.own_source().ok().flatten() };
    documents.iter_mut().for_each(|pool| pool.source = source.clone().unwrap_or(pool.source.clone()));
    Ok(documents.into_iter().map(|pool| Record::Document(pool.into())).collect())
}

/// Whether one of them replaces or retracts this application.
fn is_in(records: &[Record], application: &str) -> bool {
    records.iter().any(|record| matches!(record.key(), Key::Application { name } if *name == *application))
}
