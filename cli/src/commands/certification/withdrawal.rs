//! Stores the withdrawal of verdicts, and tells of it.

use anyhow::Result;
use corollary_certification::Withdrawal;
use corollary_client::Client;
use corollary_model::Name;

use super::CatalogOption;
use super::access::{self, Author};
use crate::base::{NoBase, SharedAccess, Update};
use crate::globals::Globals;
use crate::output::{self, Progress};

/// Returns the new revision, if there was anything to withdraw.
pub fn commit(update: &Update, withdrawals: Vec<Withdrawal>, progress: &Progress) -> Result<Option<u64>> {
    let revision =
        access::commit(update, withdrawals.iter().flat_map(|each| each.records.clone()).collect(), progress)?;
    for Withdrawal { component, reason, .. } in withdrawals {
        progress.suspend(|| output::notice(&format!("the verdicts on {component} are withdrawn: {reason}")));
    }
    Ok(revision)
}

/// For a catalog that cannot be read. Why it cannot is the error to report, so this only warns.
pub fn without_catalog(
    globals: &Globals,
    option: &CatalogOption,
    wanted: &[String],
    source: Option<&Name>,
    progress: &Progress,
) {
    let withdraw = |update: &Update| {
        let base = *update.client();
        let ledger = Author::of(base, source)?.ledger(update, None)?;
        let wholes = Vec::from_iter(wanted.iter().filter_map(|target| Some(base.resolve(target).ok()?.combination)));
        let is_meant = |name: &Name| {
            let is_part = wholes.iter().any(|whole| whole.components().iter().any(|part| **part == **name));
            wanted.is_empty() || is_part || wanted.iter().any(|target| **target == **name)
        };
        commit(update, Withdrawal::without_catalog(&ledger, &option.catalog, is_meant), progress)
    };
    let withdrawn = SharedAccess::new(globals).and_then(|mut shared| shared.with(|base| base.update(withdraw)));
    if let Some(cause) = withdrawn.err().filter(|cause| !cause.is::<NoBase>()) {
        progress.suspend(|| output::warning(&format!("any earlier verdicts still stand: {cause:#}")));
    }
}
