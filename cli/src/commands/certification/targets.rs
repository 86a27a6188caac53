//! The components that the targets of `certify` stand for.

use anyhow::{Result, bail, ensure};
use corollary_certification::Catalog;
use corollary_model::{Name, Resolved, quoted, suggestion};
use itertools::Itertools;

use crate::base::Base;

/// In order of their names. Without a target, all those of the catalog.
pub fn components(base: Base, catalog: &Catalog, targets: &[String]) -> Result<Vec<Name>> {
    let mut names = Vec::from_iter(catalog.components().filter(|_| targets.is_empty()).cloned());
    for target in targets {
        if let Some(name) = catalog.component(target) {
            names.push(name.clone());
            continue;
        }
        let hint = suggestion(target, catalog.components().map(|name| &**name));
        let unlisted = format!("the catalog has no component {}", quoted(target));
        match base.resolve(target) {
            Ok(Resolved { combination: found, .. }) if found.components() != [target.as_str()] => {
                names.extend(found.components().iter().filter_map(|name| name.parse().ok()))
            }
            Err(error) if hint.is_empty() => return Err(error.context(unlisted)),
            _ => bail!("{unlisted}{hint}"),
        }
    }
    ensure!(!names.is_empty(), "the catalog has no component");
    Ok(names.into_iter().sorted().dedup().collect())
}
