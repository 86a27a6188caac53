//! Which statuses of applications one transaction changed.

use std::sync::Arc;

use corollary_model::{Application, Key, Name, Record};
use corollary_rules::algebra::ALGEBRA;
use corollary_rules::values::id;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::{ChangedApplication, ChangedCell, RevisionChanges};
use crate::view::{Cells, UNKNOWN, View};

const APPLICATIONS_PER_TASK: usize = 256;
/// From a record for this many applications on, comparing all of them is quicker than finding those that changed.
const BULK: usize = 2;

/// In order of the applications' names, then the properties'. A cell that is missing on a side counts as unknown.
pub(crate) fn between(before: &View, after: &View, records: &[Record]) -> RevisionChanges {
    let is_of_the_algebra = |record: &&Record| !matches!(record, Record::Event(_) | Record::Close(_));
    let names = if records.iter().filter(is_of_the_algebra).count() * BULK > after.catalog.applications.len() {
        before.catalog.applications.keys().merge(after.catalog.applications.keys()).dedup().collect()
    } else {
        touched(after, records)
    };
    let changed = names.par_chunks(APPLICATIONS_PER_TASK).flat_map_iter(|names| {
        let pairs =
            names.iter().flat_map(|&name| match [before, after].map(|view| view.catalog.applications.get(name)) {
                // Retracted and made anew for another tenant: each of the two sees its own half.
                [Some(old), Some(new)] if old.tenant != new.tenant => {
                    [Some([Some(old), None]), Some([None, Some(new)])]
                }
                same => [Some(same), None],
            });
        let pairs = pairs.flatten().collect_vec();
        let [old, new] = [(before, 0), (after, 1)]
            .map(|(view, side)| view.cells_of_each(pairs.iter().map(|pair| Some(pair[side]?.combination.as_str()))));
        izip!(pairs, old, new).filter_map(|(sides, old, new)| compare([(before, &old), (after, &new)], sides))
    });
    let deviations = after.monitored.ledger.changes_since(&before.monitored.ledger);
    RevisionChanges { revision: after.revision, time: after.time, applications: changed.collect(), deviations }
}

fn touched<'a>(view: &'a View, records: &'a [Record]) -> Vec<&'a Name> {
    let mut combinations = Vec::new();
    view.derived.visit_changes(ALGEBRA.status, |row, _| combinations.push(id(&row[0])));
    combinations.sort_unstable();
    combinations.dedup();
    let mut names: Vec<&Name> = combinations.into_iter().flat_map(|id| view.catalog.applications_with(id)).collect();
    names.extend(records.iter().filter_map(|record| match record {
        Record::Application(application) => Some(&application.name),
        Record::Retraction(Key::Application { name }) => Some(name),
        _ => None,
    }));
    names.sort_unstable();
    names.dedup();
    names
}

fn compare(cells: [(&View, &Cells); 2], sides: [Option<&Arc<Application>>; 2]) -> Option<ChangedApplication> {
    // A property's id can change within a transaction, so the two sides meet by name.
    let [from, to] = cells.map(|(view, cells)| {
        cells.properties().filter_map(|id| Some((view.catalog.property_name(id)?, cells.get(id)))).sorted_unstable()
    });
    let cells = from.merge_join_by(to, |from, to| from.0.cmp(to.0)).filter_map(|pair| {
        let (from, to) = pair.left_and_right();
        let property = from.or(to)?.0;
        let [(from, _), (to, basis)] = [from, to].map(|side| side.map_or(UNKNOWN, |(_, cell)| cell));
        (from != to).then(|| ChangedCell { property: property.clone(), from, to, basis })
    });
    let cells: Box<[ChangedCell]> = cells.collect();
    sides[1]
        .or(sides[0])
        .filter(|_| !cells.is_empty())
        .map(|record| ChangedApplication { record: record.clone(), cells })
}
