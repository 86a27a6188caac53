//! What can be stored on a branch, and by whom.

use std::sync::Arc;

use corollary_model::{Application, Branch, Key, Limits, Name, Record, limits, quoted};
use itertools::Itertools;
use jiff::Timestamp;

use super::applications::completed;
use crate::catalog::Catalog;

/// Why a record cannot go to a branch. What closes or opens gates for all, and what has happened in production, is main's.
pub(super) fn check_on_branch(catalog: &Catalog, record: &Record) -> Result<(), String> {
    match (record, record.key()) {
        (Record::Application(new), _) => {
            let is_changed = |live: &Arc<Application>| completed(Some(live), new).requires != live.requires;
            match catalog.applications.get(&new.name).is_some_and(is_changed) {
                true => Err(format!("a branch cannot change what {} `requires`", quoted(&new.name))),
                false => Ok(()),
            }
        }
        (_, Key::Fact { rules, .. }) if catalog.rule_sets.get(&rules).is_some_and(|own| own.is_monitor()) => {
            Err(format!("the monitor {} runs only on main, so a branch cannot have its facts", quoted(&rules)))
        }
        (Record::Property(_) | Record::Relation(_) | Record::Infeasible(_), _)
        | (_, Key::Result { .. } | Key::Document { .. } | Key::Fact { .. } | Key::Component { .. }) => Ok(()),
        (_, key) => Err(format!(
            "a branch cannot {} {} records; send this one to main",
            if matches!(record, Record::Retraction(_)) { "retract" } else { "have" },
            key.of_type()
        )),
    }
}

/// Why a token with these limits cannot write to a branch. `None` is main.
pub(super) fn branch_objection(limits: &Limits, branch: Option<&Name>) -> Option<String> {
    let allows = |pattern: &Name| match (branch, pattern.strip_suffix('*')) {
        (None, _) => **pattern == *Branch::MAIN,
        (Some(name), Some(start)) => name.starts_with(start),
        (Some(name), None) => name == pattern,
    };
    (!limits.branches.is_empty() && !limits.branches.iter().any(allows)).then(|| {
        let allowed = limits.branches.iter().map(|name| quoted(name)).join(", ");
        let other = branch.map_or("main; name a branch with `--branch`".into(), |name| quoted(name));
        format!("this token is limited to the branches {allowed}, so it cannot write to {other}")
    })
}

pub(super) fn check_branch_limits(catalog: &Catalog, name: &Name, now: Timestamp) -> Result<(), String> {
    if **name == *Branch::MAIN {
        Err("main is no branch, and never expires".into())
    } else if catalog.branch(name, now).is_some_and(|branch| branch.size() > limits::BRANCH_RECORDS) {
        Err(format!("a branch has at most {} live records", limits::BRANCH_RECORDS))
    } else if catalog.branches.len() > limits::BRANCHES {
        Err(format!("a base has at most {} branches; remove some with `corollary branch remove`", limits::BRANCHES))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pattern_stands_for_main() {
        let allowed = |pattern: &str| {
            let limits = Limits { branches: vec![Name::unchecked(pattern)], ..Limits::default() };
            [None, Some("pr-7"), Some("pr")]
                .map(|name| branch_objection(&limits, name.map(Name::unchecked).as_ref()).is_none())
        };
        assert_eq!(allowed("*"), [false, true, true]);
        assert_eq!(allowed("pr-*"), [false, true, false]);
        assert_eq!(allowed("ma*"), [false; 3]);
        assert_eq!(allowed("main"), [true, false, false]);
    }
}
