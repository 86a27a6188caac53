//! Remembers which applications are pools of one workflow, to tell when a later version of it has lost one.

use anyhow::Result;
use corollary_rules::{Document, Documents, Name, Record, Statuses, quoted};
use corollary_workflows::Import;

use crate::base::Base;
use crate::output::{self, Progress};
use crate::values::name;

/// A document of this kind has an application's name, and its workflow's as its text.
const KIND: &str = "pool";

/// Gives a notice of each application that its workflow no longer has. Returns the documents to store.
pub fn follow(base: Base, import: &Import, progress: &Progress) -> Result<Vec<Record>> {
    let workflows = import.applications();
    if workflows.is_empty() {
        return Ok(Vec::new());
    }
    let mut question = Documents::default();
    question.kind = KIND.into();
    let (known, mut documents) = (base.ask(&question)?.items, Vec::new());
    for (workflow, applications) in &workflows {
        let pools = known.iter().filter(|pool| *pool.text == **workflow).map(|pool| &*pool.name);
        let gone = pools.chain([&**workflow]).filter(|old| applications.iter().all(|new| **new != **old));
        for old in gone.filter(|old| is_application(base, old)) {
            let (old, workflow) = (quoted(old), quoted(workflow));
            let notice =
                format!("{old} is no longer a process of {workflow}, and stays as it was until you retract it");
            progress.suspend(|| output::notice(&notice));
        }
        for pool in applications.iter().filter(|application| ***application != **workflow) {
            documents.push(Document::new(name(KIND)?, pool.clone(), workflow.as_str().into()));
        }
    }
    // A reader's token may make a dry run, and has no source.
    let source: Option<Name> = if documents.is_empty() { None } else { base.own_source().ok().flatten() };
    documents.iter_mut().for_each(|pool| pool.source = source.clone().unwrap_or(pool.source.clone()));
    Ok(documents.into_iter().map(|pool| Record::Document(pool.into())).collect())
}

fn is_application(base: Base, name: &str) -> bool {
    let mut question = Statuses::default();
    question.target = Some(name.into());
    base.ask(&question).is_ok_and(|page| page.items.iter().all(|row| row.application.is_some()))
}
