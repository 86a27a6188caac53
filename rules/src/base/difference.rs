//! Which statuses of applications one transaction changed.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::view::{Cell, UNKNOWN, View};
use crate::algebra::theory::{THEORY, id};
use crate::name::Name;
use crate::records::{Key, Record};

pub(crate) struct Changed {
    pub from: Cell,
    pub to: Cell,
}

/// Visits each cell of an application whose status or basis differs. One that is missing on a side counts as unknown.
pub(crate) fn visit<'a>(before: &'a View, after: &'a View, records: &[Record], mut visit: impl FnMut(Changed)) {
    let mut combinations = FxHashSet::default();
    after.derived.visit_changes(THEORY.status, |row, _| combinations.extend([id(&row[0])]));
    let mut names: Vec<Name> =
        combinations.into_iter().flat_map(|id| after.catalog.applications_with(id)).cloned().collect();
    names.extend(records.iter().filter_map(|record| match record {
        Record::Application(application) => Some(application.name.clone()),
        Record::Retraction(Key::Application { name }) => Some(name.clone()),
        _ => None,
    }));
    names.sort_unstable();
    names.dedup();

    for name in names {
        let applications = [before, after].map(|view| view.catalog.applications.get(&name));
        // A property's id can change within a transaction, so the two sides meet by name.
        let [from, to] = [(before, applications[0]), (after, applications[1])].map(|(view, application)| {
            let cells =
                application.map(|application| view.cells_of(application.combination.as_str())).unwrap_or_default();
            let named = cells.properties().filter_map(|id| Some((view.catalog.property_name(id)?, cells.get(id))));
            named.sorted_unstable()
        });
        for pair in from.merge_join_by(to, |from, to| from.0.cmp(to.0)) {
            let (from, to) = pair.left_and_right();
            let [from, to] = [from, to].map(|side| side.map_or(UNKNOWN, |(_, cell)| cell));
            if from != to {
                visit(Changed { from, to });
            }
        }
    }
}
