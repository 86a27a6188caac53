//! The matrix of applications by properties: searched, filtered, counted, and a page at a time.

use std::num::NonZeroUsize;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::check::{Check, Decision};
use super::directory::Search;
use super::summary::{Counts, SummaryRow};
use super::target::{Properties, Target, gated, properties};
use crate::algebra::combination::{Combination, leaves_of};
use crate::algebra::status::{Basis, Status};
use crate::base::KnowledgeBase;
use crate::base::view::{Cells, View};
use crate::cursor;
use crate::error::Error;
use crate::name::Name;
use crate::question::Question;
use crate::records::Application;
use crate::scope::{Scope, is_under};

/// A page is filled from this many applications at a time, so that a common status costs little and a rare one is
/// looked for by all cores.
const STRIDE: usize = 2048;

/// Asks for a row for each application, with a cell for each property.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Applications {
    /// Only the application of this name. There must be one.
    pub name: Option<String>,
    /// Only those whose name has each of these words in it, in any letter case.
    pub search: Option<String>,
    /// Only those of this tenant and its sub-tenants.
    pub tenant: Option<String>,
    /// Only those that have the component of this name, at any depth.
    pub component: Option<String>,
    /// Only the cells of these properties.
    pub property: Vec<String>,
    /// Only those that have a cell with one of these statuses.
    pub status: Vec<Status>,
    /// Only those that have a cell with this basis. With `status`, it must be the same cell.
    pub basis: Option<Basis>,
    /// Also count the rows of all pages, and their cells.
    pub totals: bool,
    /// Also ask each row's gate.
    pub gates: bool,
    /// Answer as of this revision.
    pub at: Option<u64>,
    /// The `next` or the `previous` of another page.
    pub cursor: Option<String>,
    /// The most rows on a page.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroUsize>,
}

/// What is known of an application and one property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ApplicationCell {
    /// The property's name.
    pub property: Name,
    /// What is known.
    pub status: Status,
    /// Null unless it passed or failed.
    pub basis: Option<Basis>,
    /// Whether the application's gate asks for it.
    pub required: bool,
    /// Whether a waiver lets it through the gate. False unless `gates` were asked for.
    pub waived: bool,
}

/// An application.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ApplicationRow {
    /// Its name.
    pub application: Name,
    /// Whose it is.
    pub tenant: Option<Name>,
    /// What it is made of.
    pub combination: Combination,
    /// Its gate's, which heeds waivers, policies and monitors besides the cells. Null unless `gates` were asked for, and
    /// if nothing is required of it.
    pub decision: Option<Decision>,
    /// In order of the properties' names.
    pub cells: Vec<ApplicationCell>,
}

/// Counts over all pages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ApplicationTotals {
    /// How many rows there are.
    pub rows: usize,
    /// How many there would be without `status` and `basis`.
    pub applications: usize,
    /// The cells of those `applications`, by property.
    pub properties: Vec<SummaryRow>,
}

/// Applications in order of their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ApplicationPage {
    /// The revision that the rows reflect.
    pub revision: u64,
    /// The rows.
    pub items: Vec<ApplicationRow>,
    /// Null unless they were asked for.
    pub totals: Option<ApplicationTotals>,
    /// The cursor of the page before, or null on the first.
    pub previous: Option<String>,
    /// The cursor of the next page, or null on the last.
    pub next: Option<String>,
}

impl Question for Applications {
    type Answer = ApplicationPage;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<ApplicationPage, Error> {
        let last: String = cursor::decode(self.cursor.as_deref())?.unwrap_or_default();
        let view = base.view_at(self.at)?;
        let (properties, chosen) = (properties(&view, &self.property)?, self.choose(&view, scope)?);
        let (before, after) = chosen.split_at(chosen.partition_point(|application| *application.name <= *last));

        let is_row = |application: &&Arc<Application>| {
            (self.status.is_empty() && self.basis.is_none())
                || self.wants(&properties, &view.cells_of(application.combination.as_str()))
        };
        let rows_of = |stride| rows_among(stride, &is_row);
        let limit = self.limit.map_or(usize::MAX, NonZeroUsize::get);
        let mut ahead = after.chunks(STRIDE).flat_map(rows_of);
        let items: Vec<_> =
            ahead.by_ref().take(limit).map(|each| self.row(base, &view, scope, &properties, each)).try_collect()?;
        let next = ahead.next().and(items.last()).map(|row| cursor::encode(&row.application));
        let mut behind = before.rchunks(STRIDE).flat_map(|stride| rows_of(stride).into_iter().rev());
        let previous = behind.next().map(|_| cursor::encode(&behind.nth(limit - 1).map_or("", |each| &*each.name)));
        if next.is_some() {
            base.keep(&view);
        }
        let totals = self.totals.then(|| self.count(&view, &properties, &chosen));
        Ok(ApplicationPage { revision: view.revision, items, totals, previous, next })
    }
}

fn rows_among<'a>(
    applications: &[&'a Arc<Application>],
    is_row: &(impl Fn(&&'a Arc<Application>) -> bool + Sync),
) -> Vec<&'a Arc<Application>> {
    applications.par_iter().copied().filter(is_row).collect()
}

impl Applications {
    fn row(
        &self,
        base: &KnowledgeBase,
        view: &View,
        scope: &Scope,
        properties: &Properties,
        application: &Arc<Application>,
    ) -> Result<ApplicationRow, Error> {
        let (target, check) = (Target::from(application), Check { at: self.at, ..Check::default() });
        let (cells, gated) = (view.cells_of(application.combination.as_str()), gated(view, &target, &[])?);
        let gate = (self.gates && !gated.is_empty()).then(|| check.decide(base, view, &target, scope)).transpose()?;
        let cells = properties.iter().map(|&(id, property)| {
            let ((status, basis), name) = (cells.get(id), &property.name);
            let required = gated.binary_search_by_key(&name, |(_, gated)| &gated.name).is_ok();
            let waived = gate.iter().flat_map(|gate| &gate.waivers).any(|each| each.in_force && each.property == *name);
            ApplicationCell { property: name.clone(), status, basis, required, waived }
        });
        Ok(ApplicationRow {
            application: application.name.clone(),
            tenant: application.tenant.clone(),
            combination: application.combination.clone(),
            decision: gate.as_ref().map(|gate| gate.decision),
            cells: cells.collect(),
        })
    }

    /// Those that meet the filters which need no cells, in order.
    fn choose<'a>(&self, view: &'a View, scope: &Scope) -> Result<Vec<&'a Arc<Application>>, Error> {
        let search = Search::new(self.search.as_deref());
        let component = self.component.as_ref().map(|name| Combination::set([name])).transpose();
        let component = component.map_err(Error::Invalid)?;
        let all = match &self.name {
            Some(name) => vec![view.application(name, scope)?],
            None => view.catalog.applications.values().collect(),
        };
        Ok(rows_among(&all, &|application| {
            let (tenant, whole) = (application.tenant.as_ref(), application.combination.as_str());
            scope.sees(application)
                && self.tenant.as_ref().is_none_or(|wanted| tenant.is_some_and(|tenant| is_under(tenant, wanted)))
                && search.finds(&application.name)
                && (component.as_ref().map(Combination::as_str))
                    .is_none_or(|component| whole.contains(component) && leaves_of(whole).contains(&component))
        }))
    }

    fn wants(&self, properties: &Properties, cells: &Cells) -> bool {
        let is_wanted = |(status, basis)| {
            (self.status.is_empty() || self.status.contains(&status)) && (self.basis.is_none() || self.basis == basis)
        };
        (self.status.is_empty() && self.basis.is_none()) || properties.iter().any(|&(id, _)| is_wanted(cells.get(id)))
    }

    fn count(&self, view: &View, properties: &Properties, chosen: &[&Arc<Application>]) -> ApplicationTotals {
        let shares = chosen.par_chunks(STRIDE).map(|share| {
            let (mut rows, mut counts) = (0, Counts::new(properties));
            for application in share {
                let cells = view.cells_of(application.combination.as_str());
                rows += usize::from(self.wants(properties, &cells));
                counts.add(&cells, &[]);
            }
            (rows, counts)
        });
        let (rows, counts) =
            shares.reduce(|| (0, Counts::new(properties)), |one, other| (one.0 + other.0, one.1.merge(other.1)));
        ApplicationTotals { rows, applications: chosen.len(), properties: counts.rows() }
    }
}
