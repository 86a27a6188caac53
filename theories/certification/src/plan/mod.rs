//! Decides what has to be run for a component.
//!
//! Verification tools are slow, so we reuse their verdicts. But a verdict must never be reused after something that it
//! depends on has changed. So each job gets a digest of all its inputs: the source files and what they include, the
//! certifier, its tactics and their scripts. If an earlier report has the same digest, the job runs nothing.
//!
//! For example, editing a header that `a.c` includes changes the digest, and editing another component's entry in the
//! catalog does not.

mod annotations;
mod content;
mod obligations;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use corollary_model::{Attribute, Decision, Name, Property, Record, limits, quoted};
use itertools::Itertools;
use serde_json::json;

use self::content::Files;
pub(crate) use self::obligations::Obligation;
use crate::assessment::{Assessment, Kind, Report};
use crate::catalog::{Catalog, Certifier, Component};
use crate::certificates::Ledger;
use crate::digests::{Digests, sha256};
use crate::paths;
use crate::reputation::Reputations;

/// A component with its certifiers, as its files are now.
pub struct Plan<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) component: Name,
    pub(crate) jobs: Vec<Job<'a>>,
}

/// One certifier's work on one component.
pub(crate) struct Job<'a> {
    pub certifier: &'a Certifier,
    pub obligations: Vec<Obligation>,
    pub sources: Digests,
    pub scripts: Digests,
    /// Of all that the verdicts depend on.
    pub digest: String,
    /// An earlier report on the same digest, which makes a run needless.
    pub known: Option<Report>,
}

struct Planner<'a> {
    catalog: &'a Catalog,
    files: Files<'a>,
    scripts: HashMap<usize, Digests>,
}

impl Catalog {
    /// Reads the components' files, and chooses their certifiers. Each error starts with its place.
    pub fn plan(
        &self,
        components: &[Name],
        ledger: &Ledger,
        reputations: &Reputations,
    ) -> Vec<Result<Plan<'_>, String>> {
        let mut planner = Planner { catalog: self, files: Files::new(&self.folder), scripts: HashMap::new() };
        let plan = |name: &Name| {
            let component =
                self.components.get(name).ok_or(format!("the catalog has no component {}", quoted(name)))?;
            let plan = planner.plan(component, ledger.assessment(name), reputations);
            plan.map_err(|cause| format!("{}: component {}: {cause}", component.place, quoted(name)))
        };
        components.iter().map(plan).collect()
    }
}

impl<'a> Planner<'a> {
    fn plan(
        &mut self,
        component: &'a Component,
        earlier: Option<&Assessment>,
        reputations: &Reputations,
    ) -> Result<Plan<'a>, String> {
        let (catalog, mut jobs) = (self.catalog, Vec::<Job>::new());
        let names = paths::expand(&catalog.folder, &component.entry.files)?;
        for choice in catalog.choices(component, reputations)? {
            // Keep the certifier that has already judged this content. Otherwise a change in reputations would send a
            // refuted component to another certifier, which might pass it.
            let has_judged =
                |at: &&usize| earlier.is_some_and(|all| all.report(&catalog.certifiers[**at].entry.name).is_some());
            let mut judges = choice.iter().filter(has_judged);
            let kept =
                judges.find_map(|&at| self.job(component, at, &names, earlier).ok().filter(|job| job.known.is_some()));
            let job = kept.map_or_else(|| self.job(component, choice[0], &names, earlier), Ok)?;
            if jobs.iter().all(|other| other.certifier.entry.name != job.certifier.entry.name) {
                jobs.push(job);
            }
        }
        check_coverage(component, &names, &jobs)?;
        jobs.iter_mut().for_each(|job| job.obligations.retain(|obligation| !obligation.tactics.is_empty()));
        if let Some(idle) = jobs.iter().find(|job| job.obligations.iter().all(|obligation| !obligation.is_mandatory)) {
            return Err(format!("{} asks nothing mandatory of it", quoted(&idle.certifier.entry.name)));
        }
        let plan = Plan { catalog, component: component.entry.name.clone(), jobs };
        let properties =
            plan.jobs.iter().flat_map(|job| &job.obligations).map(|obligation| &*obligation.property).unique();
        let bytes = plan.files().into_keys().map(|file| file.len() + 100).chain(properties.map(|name| name.len() + 4));
        if bytes.sum::<usize>() > limits::RULES_BYTES * 2 / 3 {
            return Err("it has too many files for one certificate; split it".into());
        }
        Ok(plan)
    }

    fn job(
        &mut self,
        component: &Component,
        certifier: usize,
        names: &[String],
        earlier: Option<&Assessment>,
    ) -> Result<Job<'a>, String> {
        let (catalog, certifier) = (self.catalog, &self.catalog.certifiers[certifier]);
        let obligations = obligations::obligations(catalog, (component, certifier), names, &mut self.files)?;
        let at_work = Vec::from_iter(obligations.iter().flat_map(|obligation| &obligation.tactics).copied().unique());
        let tactics = Vec::from_iter(at_work.iter().map(|&at| &catalog.tactics[at]));
        let specs = component.entry.ad_hoc.iter().filter_map(|each| each.spec.as_deref().map(paths::normalize));
        let inputs = paths::expand(&catalog.folder, &component.entry.inputs)?;
        let sources = self.files.sources(names.iter().cloned().chain(specs).chain(inputs).collect(), &tactics)?;
        let mut scripts = Digests::new();
        for at in at_work {
            if !self.scripts.contains_key(&at) {
                self.scripts.insert(at, self.files.scripts(&catalog.tactics[at])?);
            }
            scripts.extend(self.scripts[&at].clone());
        }
        let orchestration = certifier.entry.orchestration.iter().map(|file| paths::normalize(file)).collect();
        let orchestration = self.files.sources(orchestration, &[])?;
        let entries = Vec::from_iter(tactics.iter().map(|tactic| (&tactic.entry, &tactic.platforms)));
        let digest =
            sha256(json!([1, certifier.entry, orchestration, entries, obligations, sources, scripts]).to_string());
        let known = earlier.and_then(|earlier| {
            let report = earlier.report(&certifier.entry.name).filter(|report| report.digest == digest)?;
            // What was inconclusive is no verdict, and is tried again.
            let is_proved = report.cells.iter().all(|cell| !cell.mandatory || cell.status == Decision::Passed);
            (report.cut_short.is_none() && (is_proved || earlier.decision != Decision::Unknown)).then(|| report.clone())
        });
        Ok(Job { certifier, obligations, sources, scripts, digest, known })
    }
}

/// Nothing mandatory may hold merely because nothing was there to verify it.
fn check_coverage(component: &Component, files: &[String], jobs: &[Job]) -> Result<(), String> {
    let all = || jobs.iter().flat_map(|job| &job.obligations).filter(|obligation| obligation.is_mandatory);
    let taken: HashSet<_> = all()
        .filter(|obligation| !obligation.tactics.is_empty())
        .map(|obligation| (&obligation.file, &obligation.property))
        .collect();
    if let Some(Obligation { file, property, kind, .. }) =
        all().find(|obligation| !taken.contains(&(&obligation.file, &obligation.property)))
    {
        let (field, property, file) = (kind.word().replace('-', "_"), quoted(property), quoted(file));
        return Err(format!("no tactic takes the mandatory {property} of {file}; one needs `{field}: true`"));
    }
    let asked: HashSet<&Name> = taken.iter().map(|(_, property)| *property).collect();
    let mut ad_hoc = component.entry.ad_hoc.iter().filter(|each| each.mandatory != Some(false));
    if let Some(each) = ad_hoc.find(|each| !asked.contains(&each.name)) {
        let name = quoted(&each.name);
        return Err(format!("its ad hoc property {name} is about no file that a tactic with `ad_hoc: true` reads"));
    }
    for Job { certifier, obligations, .. } in jobs {
        let mut mandatory = certifier.properties.iter().filter(|(_, is_mandatory)| *is_mandatory);
        if let Some((name, _)) =
            mandatory.find(|(name, _)| obligations.iter().all(|obligation| obligation.property != *name))
        {
            let (name, certifier) = (quoted(name), quoted(&certifier.entry.name));
            return Err(format!("{certifier} demands {name}, and no tactic for that reads any of its files"));
        }
    }
    let read: HashSet<&String> = taken.iter().map(|(file, _)| *file).collect();
    match files.iter().find(|file| !read.contains(file)) {
        Some(file) => {
            Err(format!("nothing mandatory is asked of {}; if that is meant, list it in `inputs`", quoted(file)))
        }
        None => Ok(()),
    }
}

impl Plan<'_> {
    /// The component's name.
    pub fn component(&self) -> &Name {
        &self.component
    }

    /// Makes every certifier run again.
    pub fn discard_known_reports(&mut self) {
        self.jobs.iter_mut().for_each(|job| job.known = None);
    }

    /// Whether all its verdicts are known already.
    pub fn runs_nothing(&self) -> bool {
        self.jobs.iter().all(|job| job.known.is_some())
    }

    /// Why an assessment is not of this plan's content and certifiers, if it is not.
    pub fn difference(&self, earlier: &Assessment) -> Option<String> {
        let files = self.files();
        let changed =
            files.keys().chain(earlier.files.keys()).find(|file| files.get(*file) != earlier.files.get(*file));
        let is_same = self.jobs.iter().map(|job| &job.digest).eq(earlier.reports.iter().map(|report| &report.digest));
        changed
            .map(|file| format!("{} has changed", quoted(file)))
            .or((!is_same).then(|| "its certifier has changed".into()))
    }

    /// Declares the properties that a base lacks. One holds of a combination if it holds of all its components' files.
    pub fn declarations<'a>(plans: impl IntoIterator<Item = &'a Plan<'a>>) -> Vec<Record> {
        let mut required = BTreeMap::<&Name, bool>::new();
        for obligation in plans.into_iter().flat_map(|plan| &plan.jobs).flat_map(|job| &job.obligations) {
            *required.entry(&obligation.property).or_default() |=
                obligation.is_mandatory && obligation.kind == Kind::Standard;
        }
        let declaration = |(name, required): (&Name, bool)| {
            let mut property = Property::new(name.clone());
            property.attributes = [Attribute::AnyFail, Attribute::Cover].into_iter().collect();
            (property.required, property.contrapositive, property.if_absent) = (required, Some(false), true);
            Record::Property(Arc::new(property))
        };
        required.into_iter().map(declaration).collect()
    }

    pub(crate) fn files(&self) -> Digests {
        self.jobs.iter().flat_map(|job| job.sources.clone()).collect()
    }
}
