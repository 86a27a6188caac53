//! From the processes of files to applications.

use std::cell::RefCell;
use std::collections::BTreeMap;

use corollary_formats::{InputError, Intent, Located, Text};
use corollary_rules::{Application, Combination, Name, Record, quoted};
use rustc_hash::FxHashMap;

use crate::file::{Workflows, is_named};
use crate::{bpel, bpmn, xml};

fn is_workflow(text: &Text) -> bool {
    let has = |namespace: &&str| text.as_str().contains(namespace);
    is_named(text.name())
        || match xml::root_tag(text.as_str()) {
            Some("definitions") => has(&bpmn::NAMESPACE),
            Some("process") => bpel::NAMESPACES.iter().any(has),
            _ => false,
        }
}

/// How the processes of a file become applications.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Import {
    /// In place of the file's.
    pub name: Option<Name>,
    /// Whose they are.
    pub tenant: Option<Name>,
    /// The file and the combination of each application that has been read.
    known: RefCell<FxHashMap<Name, (String, Combination)>>,
    applications: RefCell<BTreeMap<String, Vec<Name>>>,
}

impl Import {
    /// The name of each workflow that has been read, with its applications: one of that name, or one for each pool.
    pub fn applications(&self) -> BTreeMap<String, Vec<Name>> {
        self.applications.borrow().clone()
    }

    /// `None` if the file is not a workflow. A process is refused if an earlier file has another of its name.
    pub fn read(&self, text: &Text, intent: Intent) -> Result<Option<Located>, InputError> {
        if !is_workflow(text) {
            return Ok(None);
        }
        let workflows = Workflows::read(text, self.name.as_ref())?;
        let names = workflows.applications.iter().map(|(name, _)| name.clone());
        self.applications.borrow_mut().entry(workflows.name.clone()).or_default().extend(names);
        let records =
            workflows.model.processes.iter().zip(&workflows.applications).map(|(process, (name, combination))| {
                let mut application = Application::new(name.clone(), combination.clone());
                application.tenant = self.tenant.clone();
                let record = intent.applied(Record::Application(application.into()));
                let earlier = self.known.borrow_mut().insert(name.clone(), (text.name().into(), combination.clone()));
                let rival =
                    earlier.filter(|(_, other)| other != combination && intent == Intent::Load && self.name.is_none());
                let refusal = |(file, _)| {
                    format!("{} is the name of the workflow in {file} too; load each with `--name`", quoted(name))
                };
                (text.place(process.at.line), rival.map(refusal).map_or(Ok(record), Err))
            });
        let mut located = Located::gather(records)?;
        let remarks = workflows.remarks().into_iter().filter(|_| intent == Intent::Load);
        located.notices = remarks.map(|(line, message)| text.remark(Some(line), message)).collect();
        Ok(Some(located))
    }
}
