//! The statuses of applications, a page at a time.

use std::num::NonZeroUsize;
use std::ops::Bound;

use corollary_model::{Combination, Name, StatusPage, StatusRow, Statuses};
use itertools::Itertools;
use rayon::prelude::*;

use super::Question;
use crate::deviations::monitor_notes;
use crate::error::Error;
use crate::reader::Reader;
use crate::target::properties;
use crate::view::View;
use crate::visibility::Visibility;

const SUBJECTS_AT_ONCE: usize = 4096;
const SUBJECTS_PER_TASK: usize = 256;

/// An application, or a combination as such.
pub(super) type Subject = (Option<Name>, Combination);

fn sort_key<'a>(application: &'a Option<Name>, combination: &'a Combination) -> &'a str {
    application.as_deref().unwrap_or(combination.as_str())
}

/// Calls `answer` with what the rows are about, in order, from the one whose key is `from`.
pub(super) fn with_subjects<T>(
    reader: &Reader,
    (target, all): (Option<&str>, bool),
    from: &str,
    answer: impl FnOnce(&View, &mut dyn Iterator<Item = Subject>) -> Result<T, Error>,
) -> Result<T, Error> {
    let in_order = |combinations: Vec<Combination>| {
        combinations.into_iter().filter(|each| each.as_str() >= from).sorted_unstable().dedup().map(|each| (None, each))
    };
    let Some(target) = target else {
        let (view, scope) = (reader.view()?, &reader.scope);
        if all {
            return answer(view, &mut in_order(Visibility::new(scope, &view.catalog).known().cloned().collect()));
        }
        let applications = view.catalog.applications.range::<_, str>((Bound::Included(from), Bound::Unbounded));
        let applications = applications.filter(|(_, record)| scope.sees(record));
        return answer(view, &mut applications.map(|(name, record)| (Some(name.clone()), record.combination.clone())));
    };
    let target = reader.target(target)?;
    let view = &reader.view_with([&target.combination])?;
    if !all {
        return answer(view, &mut [(target.name(), target.combination)].into_iter());
    }
    let (mut tree, mut opened) = (vec![target.combination], 0);
    while let Some(whole) = tree.get(opened) {
        tree.extend(whole.parts());
        opened += 1;
    }
    answer(view, &mut in_order(tree))
}

/// The rows of all the subjects. While the threads make those of a few thousand, one of them lists the last ones.
fn all_rows(
    reader: &Reader,
    subjects: &mut dyn Iterator<Item = Subject>,
    rows_of: impl Fn(&[Subject]) -> Vec<StatusRow> + Sync,
) -> Result<Vec<StatusRow>, Error> {
    let make = |subjects: &[Subject]| subjects.par_chunks(SUBJECTS_PER_TASK).map(&rows_of).collect::<Vec<_>>();
    let (mut all, mut made) = (Vec::new(), make(&subjects.take(SUBJECTS_AT_ONCE).collect_vec()));
    let mut list = |made: Vec<Vec<StatusRow>>| made.into_iter().for_each(|rows| all.extend(rows));
    while let subjects @ [_, ..] = &subjects.take(SUBJECTS_AT_ONCE).collect_vec()[..] {
        reader.cancellation.check()?;
        made = rayon::join(|| list(made), || make(subjects)).1;
    }
    list(made);
    Ok(all)
}

fn cursor_after(reader: &Reader, row: &StatusRow) -> String {
    reader.cursor_at(&(sort_key(&row.application, &row.combination), &row.property))
}

impl Question for Statuses {
    fn answer(&self, reader: &Reader) -> Result<StatusPage, Error> {
        let reader = &*reader.in_environment(self.environment.as_deref());
        let (last_key, last_property): (String, String) = reader.place_of(self.cursor.as_deref())?.unwrap_or_default();
        with_subjects(reader, (self.target.as_deref(), self.all), &last_key, |view, subjects| {
            let properties = properties(view, &self.property)?;
            let stopped = monitor_notes(reader.stored_view()?, &reader.scope);
            let mut page = StatusPage { revision: view.revision, items: Vec::new(), next: None, stopped };
            let rows_of = |subjects: &[Subject]| {
                // Names of its own, or the threads would contend for the counts of the shared ones.
                let names =
                    properties.iter().map(|&(id, property)| (id, Name::unchecked(&*property.name))).collect_vec();
                let cells = view.cells_of_each(subjects.iter().map(|(_, combination)| Some(combination.as_str())));
                let mut rows =
                    Vec::with_capacity(if self.status.is_empty() { subjects.len() * names.len() } else { 0 });
                for ((application, combination), cells) in subjects.iter().zip(cells) {
                    let (is_begun, digest) = (sort_key(application, combination) <= &*last_key, combination.digest());
                    for (id, property) in names.iter().filter(|(_, name)| !is_begun || **name > *last_property) {
                        let (status, basis) = cells.get(*id);
                        if self.status.is_empty() || self.status.contains(&status) {
                            let (application, combination) = (application.clone(), combination.clone());
                            rows.push(StatusRow {
                                application,
                                combination,
                                digest,
                                property: property.clone(),
                                status,
                                basis,
                            });
                        }
                    }
                }
                rows
            };
            let Some(limit) = self.limit.map(NonZeroUsize::get) else {
                return Ok(StatusPage { items: all_rows(reader, subjects, rows_of)?, ..page });
            };
            let mut step = (limit / properties.len().max(1)).saturating_add(1).min(SUBJECTS_AT_ONCE);
            while let subjects @ [_, ..] = &subjects.take(step).collect_vec()[..] {
                reader.cancellation.check()?;
                page.items.extend(rows_of(subjects));
                if page.items.len() > limit {
                    page.items.truncate(limit);
                    page.next = page.items.last().map(|row| cursor_after(reader, row));
                    return reader.keep_for_paging().map(|()| page);
                }
                step = SUBJECTS_AT_ONCE.min(2 * step);
            }
            Ok(page)
        })
    }
}
