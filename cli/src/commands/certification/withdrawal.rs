//! Takes back the verdicts that no longer stand, before `certify` runs anything or gives up.

use std::collections::BTreeMap;
use std::path::Path;

use corollary_certification::{Assessment, Catalog, Ledger, Plan};
use corollary_rules::{Decision, Name, Record};

use super::CatalogOption;
use super::access::{self, Author};
use crate::arguments::Globals;
use crate::base::{NoBase, Visits};
use crate::output::{self, Progress};

/// An error in the catalog withdraws a pass. A failure stays unless its files have changed.
fn after_catalog_error(earlier: &Assessment, folder: &Path, error: &str) -> Option<String> {
    let is_refuted = matches!(earlier.decision, Decision::Failed | Decision::Conflict);
    earlier.change_in(folder).or_else(|| (!is_refuted).then(|| error.into()))
}

fn withdraw(ledger: &Ledger, earlier: &Assessment, folder: &Path, reason: Option<String>) -> Vec<Record> {
    let Some(reason) = reason else { return Vec::new() };
    output::notice(&format!("the verdicts on {} are withdrawn: {reason}", earlier.component));
    ledger.withdraw(&earlier.component, earlier.change_in(folder).is_some(), &reason)
}

pub fn before_runs(catalog: &Catalog, folder: &Path, ledger: &Ledger, names: &[Name], plans: &[Plan]) -> Vec<Record> {
    let plans: BTreeMap<&Name, &Plan> = plans.iter().map(|plan| (plan.component(), plan)).collect();
    let withdrawal = |earlier: &Assessment| {
        let reason = match (plans.get(&earlier.component), catalog.component(&earlier.component)) {
            (Some(plan), _) => plan.difference(earlier),
            (None, Some(_)) => after_catalog_error(earlier, folder, "it can no longer be certified as it was"),
            (None, None) => earlier.change_in(folder).filter(|_| earlier.has_files_in(folder)),
        };
        withdraw(ledger, earlier, folder, reason)
    };
    names.iter().filter_map(|name| ledger.assessment(name)).flat_map(withdrawal).collect()
}

/// For a catalog that cannot be read. Its components are known by their files, which are in its folder.
///
/// Why it cannot be read is the error to report, so this only warns.
pub fn without_catalog(
    globals: &Globals,
    option: &CatalogOption,
    wanted: &[String],
    source: Option<&Name>,
    progress: &Progress,
) {
    let folder = option.folder();
    // A path that is mistyped says nothing against the catalog.
    let reason = |earlier: &Assessment| match option.catalog.exists() {
        true => after_catalog_error(earlier, folder, "its catalog cannot be read"),
        false => earlier.change_in(folder),
    };
    let withdrawn = Visits::new(globals).and_then(|mut visits| {
        visits.visit(|base| {
            let ledger = Author::of(base, source)?.ledger(base, None)?;
            let wholes = Vec::from_iter(wanted.iter().filter_map(|target| base.resolve(target).ok()));
            let is_meant = |name: &str| {
                let is_part = wholes.iter().any(|(_, whole)| whole.components().iter().any(|part| **part == *name));
                wanted.is_empty() || is_part || wanted.iter().any(|target| target == name)
            };
            let own = ledger.assessments().filter(|each| is_meant(&each.component) && each.has_files_in(folder));
            let records =
                progress.suspend(|| own.flat_map(|each| withdraw(&ledger, each, folder, reason(each))).collect());
            access::commit(base, records, progress)
        })
    });
    if let Some(cause) = withdrawn.err().filter(|cause| !cause.is::<NoBase>()) {
        progress.suspend(|| output::warning(&format!("any earlier verdicts still stand: {cause:#}")));
    }
}
