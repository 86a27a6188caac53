//! Certifiers, each checked against its tactics and its orchestration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use corollary_formats::{Fault, InputError, Text};
use corollary_model::{Name, quoted, suggestion};
use itertools::Itertools;

use super::tactic::Tactic;
use crate::contract::{Context, duration};
use crate::entries::CertifierEntry;
use crate::paths;
use crate::tcol::{self, Action, Task, Vocabulary};

const TIMEOUT: Duration = Duration::from_secs(3600);

pub(crate) struct Certifier {
    pub entry: CertifierEntry,
    pub context: Context,
    /// The catalog's tactics that it can set to work.
    pub tactics: Vec<usize>,
    /// Its standard properties, and whether each is mandatory.
    pub properties: Vec<(Name, bool)>,
    pub orchestration: Task,
    pub timeout: Duration,
}

pub(super) struct CatalogParts<'a> {
    pub folder: &'a Path,
    pub tactics: &'a [Tactic],
    pub ancestry: &'a BTreeMap<String, BTreeSet<String>>,
}

impl Certifier {
    /// `fault` places a message at the certifier's entry.
    pub(super) fn new(
        entry: CertifierEntry,
        CatalogParts { folder, tactics: all, ancestry }: &CatalogParts,
        fault: impl Fn(String) -> Fault,
    ) -> Result<Certifier, InputError> {
        let refuse = |message| InputError(vec![fault(message)]);
        let context = Context::read(&entry.context).map_err(refuse)?;
        let allowed = allowed(&entry, all).map_err(refuse)?;
        let (orchestration, tactics) = match &entry.orchestration {
            None => (Task::Parallel(allowed.iter().map(|&at| Task::Perform(at, Action::Verify)).collect()), allowed),
            Some(file) => {
                let bytes = paths::read(folder, file).map_err(refuse)?;
                let text = Text::decode_xml(&folder.join(&**file).to_string_lossy(), &bytes)?;
                let tactics = Vec::from_iter(allowed.iter().map(|&at| (at, &all[at].entry)));
                let task = tcol::read(&text, &Vocabulary { tactics: &tactics, context: &context, ancestry })?;
                let performed = task.verifiers().into_iter().unique().collect();
                (task, performed)
            }
        };
        let properties = properties(&entry, tactics.iter().map(|&at| &all[at])).map_err(refuse)?;
        let longest = tactics.iter().fold(Duration::ZERO, |sum, &at| sum.saturating_add(all[at].timeout));
        let timeout = entry.timeout.as_deref().map_or(Ok(TIMEOUT.max(longest)), duration).map_err(refuse)?;
        Ok(Certifier { entry, context, tactics, properties, orchestration, timeout })
    }
}

fn allowed(entry: &CertifierEntry, all: &[Tactic]) -> Result<Vec<usize>, String> {
    let Some(names) = &entry.tactics else { return Ok((0..all.len()).collect()) };
    let find = |name: &Name| {
        all.iter().position(|tactic| tactic.entry.name == *name).ok_or_else(|| {
            format!("there is no tactic {}{}", quoted(name), suggestion(name, all.iter().map(|each| &*each.entry.name)))
        })
    };
    names.iter().unique().map(find).collect()
}

fn properties<'a>(
    entry: &CertifierEntry,
    tactics: impl Iterator<Item = &'a Tactic> + Clone,
) -> Result<Vec<(Name, bool)>, String> {
    if tactics.clone().next().is_none() {
        return Err("it sets no tactic to work".into());
    }
    let standard = Vec::from_iter(tactics.flat_map(|tactic| &tactic.entry.properties).unique());
    let by_default = || standard.iter().copied().filter(|name| !entry.optional.contains(name)).cloned().collect();
    let mandatory: Vec<Name> = entry.mandatory.clone().unwrap_or_else(by_default);
    if let Some(name) = mandatory.iter().find(|name| entry.optional.contains(name)) {
        return Err(format!("{} is both mandatory and optional", quoted(name)));
    }
    if let Some(name) = mandatory.iter().chain(&entry.optional).find(|name| !standard.contains(name)) {
        let hint = suggestion(name, standard.iter().map(|name| &***name));
        return Err(format!("none of the tactics that it sets to work verifies {}{hint}", quoted(name)));
    }
    let optional = entry.optional.iter().map(|name| (name.clone(), false));
    Ok(mandatory.into_iter().map(|name| (name, true)).chain(optional).unique().collect())
}
