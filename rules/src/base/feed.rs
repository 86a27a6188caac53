//! What each revision changed. Recent ones are kept, and older ones are derived again from the log.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::KnowledgeBase;
use crate::algebra::combination::Combination;
use crate::algebra::status::{Basis, Status};
use crate::error::Error;
use crate::events::Shift;
use crate::events::questions::DeviationChange;
use crate::name::Name;
use crate::records::Application;
use crate::scope::{Scope, is_under};

/// Changed statuses, deviations and revisions together. The latest revision is kept whatever its size.
const KEPT: usize = 100_000;
const REVISIONS_PER_CALL: usize = 256;

pub(super) struct ChangedCell {
    pub property: Name,
    pub from: Status,
    pub to: Status,
    pub basis: Option<Basis>,
}

pub(super) struct ChangedApplication {
    pub record: Arc<Application>,
    pub cells: Box<[ChangedCell]>,
}

pub(super) struct RevisionChanges {
    pub revision: u64,
    pub time: Timestamp,
    pub applications: Vec<ChangedApplication>,
    pub deviations: Vec<Shift>,
}

impl RevisionChanges {
    pub fn len(&self) -> usize {
        self.applications.iter().map(|application| application.cells.len()).sum()
    }

    fn size(&self) -> usize {
        self.len() + self.deviations.len() + 1
    }
}

#[derive(Default)]
pub(super) struct Feed {
    recent: VecDeque<Arc<RevisionChanges>>,
    size: usize,
}

impl Feed {
    pub fn extend(&mut self, revisions: Vec<RevisionChanges>) -> Vec<Arc<RevisionChanges>> {
        let revisions: Vec<_> = revisions.into_iter().map(Arc::new).collect();
        if self.recent.back().zip(revisions.first()).is_some_and(|(last, next)| last.revision + 1 != next.revision) {
            *self = Feed::default();
        }
        self.size += revisions.iter().map(|changes| changes.size()).sum::<usize>();
        self.recent.extend(revisions.iter().cloned());
        while self.size > KEPT && self.recent.len() > 1 {
            self.size -= self.recent.pop_front().map_or(0, |oldest| oldest.size());
        }
        revisions
    }

    fn after(&self, revision: u64) -> Option<Vec<Arc<RevisionChanges>>> {
        let next = self.recent.binary_search_by_key(&revision.checked_add(1)?, |changes| changes.revision).ok()?;
        Some(self.recent.range(next..).take(REVISIONS_PER_CALL).cloned().collect())
    }
}

/// Which changes to report.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct ChangeFilter {
    /// Only these applications. They need not exist yet.
    pub target: Vec<String>,
    /// Only these properties.
    pub property: Vec<String>,
    /// Only changes to one of these statuses.
    pub status: Vec<Status>,
    /// Only the applications of this tenant and its sub-tenants.
    pub tenant: Option<String>,
    /// Only the deviations of these requirements or rule sets. Any of the filters above leaves out all others.
    pub requirement: Vec<String>,
}

impl ChangeFilter {
    fn is_about_statuses(&self) -> bool {
        !self.target.is_empty() || !self.property.is_empty() || !self.status.is_empty() || self.tenant.is_some()
    }
}

/// One status of an application changed. An application or a property that comes or goes is `unknown` on that side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Change {
    /// The revision that changed it.
    pub revision: u64,
    /// When that arrived.
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    /// The application's name.
    pub application: Name,
    /// What the application is made of, or last was.
    pub combination: Combination,
    /// The property's name.
    pub property: Name,
    /// The status before.
    pub from: Status,
    /// The status after.
    pub to: Status,
    /// Of the status after.
    pub basis: Option<Basis>,
}

/// Everything that one revision changed. It is shared, so a clone is cheap.
#[derive(Clone)]
pub struct Changes(pub(super) Arc<RevisionChanges>);

impl Changes {
    /// The revision's number.
    pub fn revision(&self) -> u64 {
        self.0.revision
    }

    /// In order of their requirement, time and case. A tenant gets none.
    pub fn deviations<'a>(
        &'a self,
        filter: &'a ChangeFilter,
        scope: &Scope,
    ) -> impl Iterator<Item = DeviationChange> + Send + use<'a> {
        let wants_all = filter.requirement.is_empty() && !filter.is_about_statuses();
        let shifts = if scope.is_all() { &self.0.deviations[..] } else { &[] };
        let wanted = shifts
            .iter()
            .filter(move |shift| wants_all || filter.requirement.iter().any(|name| shift.offence.is_of(name)));
        wanted.map(|shift| shift.in_revision(self.0.revision))
    }

    /// In order of their application, then their property.
    pub fn select<'a>(
        &'a self,
        filter: &'a ChangeFilter,
        scope: &'a Scope,
    ) -> impl Iterator<Item = Change> + Send + 'a {
        let allows = |names: &[String], name: &str| names.is_empty() || names.iter().any(|each| each == name);
        let applications = self.0.applications.iter().filter(move |ChangedApplication { record, .. }| {
            let is_of_tenant = |wanted| record.tenant.as_ref().is_some_and(|tenant| is_under(tenant, wanted));
            scope.sees(record)
                && (filter.requirement.is_empty() || filter.is_about_statuses())
                && allows(&filter.target, &record.name)
                && filter.tenant.as_deref().is_none_or(is_of_tenant)
        });
        applications.flat_map(move |ChangedApplication { record, cells }| {
            let is_wanted = move |cell: &&ChangedCell| {
                allows(&filter.property, &cell.property)
                    && (filter.status.is_empty() || filter.status.contains(&cell.to))
            };
            cells.iter().filter(is_wanted).map(|cell| Change {
                revision: self.0.revision,
                time: self.0.time,
                application: record.name.clone(),
                combination: record.combination.clone(),
                property: cell.property.clone(),
                from: cell.from,
                to: cell.to,
                basis: cell.basis,
            })
        })
    }
}

impl KnowledgeBase {
    /// The changes of the next few revisions after this one, without a gap. It is empty only for the latest.
    pub fn changes_after(&self, revision: u64) -> Result<Vec<Changes>, Error> {
        if let Some(recent) = self.recent_changes_after(revision)? {
            return Ok(recent);
        }
        let (_, entries) = self.history()?;
        self.in_the_past(&entries, revision, |deriver| {
            let next = (revision..entries.last()).take(REVISIONS_PER_CALL).map(|_| deriver.follow(&entries));
            let next = next.collect::<Result<_, _>>()?;
            // Streams fall behind together, as after a restart.
            Ok(self.past.feed.lock().extend(next).into_iter().map(Changes).collect())
        })
    }

    /// Like [`KnowledgeBase::changes_after`], but `None` where that would have to derive them again.
    pub fn recent_changes_after(&self, revision: u64) -> Result<Option<Vec<Changes>>, Error> {
        if revision == self.revision() {
            return Ok(Some(Vec::new()));
        }
        let (_, entries) = self.history()?;
        entries.check_known(revision)?;
        let recent = [&self.feed, &self.past.feed].into_iter().find_map(|feed| feed.lock().after(revision));
        // The feed gets a revision just before readers do.
        let is_published = |changes: &Arc<RevisionChanges>| changes.revision <= entries.last();
        Ok(recent.map(|recent| recent.into_iter().take_while(is_published).map(Changes).collect()))
    }

    /// Refuses a filter that names a property which does not exist, and so could never match.
    pub fn check_filter(&self, filter: &ChangeFilter) -> Result<(), Error> {
        let view = self.view();
        filter.property.iter().try_for_each(|name| view.property(name).map(drop))
    }
}
