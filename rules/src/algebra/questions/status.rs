//! The statuses of applications, a page at a time.

use std::num::NonZeroUsize;
use std::ops::Bound;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::target::{Target, properties};
use crate::algebra::combination::Combination;
use crate::algebra::status::{Basis, Status};
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::cursor;
use crate::error::Error;
use crate::name::Name;
use crate::question::Question;
use crate::scope::Scope;

/// Asks for a row for each application and property.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Statuses {
    /// Only this application, or this combination.
    pub target: Option<String>,
    /// Only these properties.
    pub property: Vec<String>,
    /// Only rows with one of these statuses.
    pub status: Vec<Status>,
    /// A row for each known combination instead; with a target, for it and its parts at every depth.
    pub all: bool,
    /// Answer as of this revision.
    pub at: Option<u64>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most rows on a page.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroUsize>,
}

/// One cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct StatusRow {
    /// Null where the row is about a combination as such.
    pub application: Option<Name>,
    /// The canonical text.
    pub combination: Combination,
    /// The property's name.
    pub property: Name,
    /// What is known.
    pub status: Status,
    /// Null unless it passed or failed.
    pub basis: Option<Basis>,
}

/// Rows in order of their application or combination, then their property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct StatusPage {
    /// The revision that the rows reflect.
    pub revision: u64,
    /// The rows.
    pub items: Vec<StatusRow>,
    /// The cursor of the next page, or null on the last.
    pub next: Option<String>,
}

/// An application, or a combination as such.
pub(super) type Subject = (Option<Name>, Combination);

fn sort_key<'a>(application: &'a Option<Name>, combination: &'a Combination) -> &'a str {
    application.as_deref().unwrap_or(combination.as_str())
}

/// Calls `answer` with what the rows are about, in order, from the one whose key is `from`.
pub(super) fn with_subjects<T>(
    base: &KnowledgeBase,
    (at, scope): (Option<u64>, &Scope),
    (target, all): (Option<&str>, bool),
    from: &str,
    answer: impl FnOnce(&View, &mut dyn Iterator<Item = Subject>) -> Result<T, Error>,
) -> Result<T, Error> {
    let in_order = |combinations: Vec<Combination>| {
        combinations.into_iter().filter(|each| each.as_str() >= from).sorted_unstable().dedup().map(|each| (None, each))
    };
    let Some(target) = target else {
        let view = base.view_at(at)?;
        if all {
            return answer(&view, &mut in_order(scope.sight(&view.catalog).known().cloned().collect()));
        }
        let applications = view.catalog.applications.range::<_, str>((Bound::Included(from), Bound::Unbounded));
        let applications = applications.filter(|(_, record)| scope.sees(record));
        return answer(&view, &mut applications.map(|(name, record)| (Some(name.clone()), record.combination.clone())));
    };
    Target::answer(base, (at, scope), target, |view, target| {
        if !all {
            return answer(view, &mut [(target.name(), target.combination)].into_iter());
        }
        let (mut tree, mut opened) = (vec![target.combination], 0);
        while let Some(whole) = tree.get(opened) {
            tree.extend(whole.parts());
            opened += 1;
        }
        answer(view, &mut in_order(tree))
    })
}

fn cursor_after(row: &StatusRow) -> String {
    cursor::encode(&(sort_key(&row.application, &row.combination), &row.property))
}

impl Question for Statuses {
    type Answer = StatusPage;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<StatusPage, Error> {
        let (last_key, last_property): (String, String) = cursor::decode(self.cursor.as_deref())?.unwrap_or_default();
        with_subjects(base, (self.at, scope), (self.target.as_deref(), self.all), &last_key, |view, subjects| {
            let properties = properties(view, &self.property)?;
            let mut page = StatusPage { revision: view.revision, items: Vec::new(), next: None };
            for (application, combination) in subjects {
                let cells = view.cells_of(combination.as_str());
                for &(id, property) in &properties {
                    let (status, basis) = cells.get(id);
                    let is_new = (sort_key(&application, &combination), &*property.name) > (&last_key, &last_property);
                    if !is_new || !(self.status.is_empty() || self.status.contains(&status)) {
                        continue;
                    }
                    if self.limit.is_some_and(|limit| page.items.len() == limit.get()) {
                        page.next = page.items.last().map(cursor_after);
                        // A supposed combination must not outlive its question.
                        if self.target.is_none() {
                            base.keep(view);
                        }
                        return Ok(page);
                    }
                    let (application, combination) = (application.clone(), combination.clone());
                    page.items.push(StatusRow {
                        application,
                        combination,
                        property: property.name.clone(),
                        status,
                        basis,
                    });
                }
            }
            Ok(page)
        })
    }
}
