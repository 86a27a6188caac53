//! The statuses, counted.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::status::with_subjects;
use super::target::{Properties, properties};
use crate::algebra::combination::Combination;
use crate::algebra::status::{Basis, Status};
use crate::base::KnowledgeBase;
use crate::base::view::{Cells, View};
use crate::error::Error;
use crate::name::Name;
use crate::question::Question;
use crate::scope::Scope;

const SUBJECTS_PER_TASK: usize = 4096;

/// Asks how many of the rows of [`Statuses`](super::Statuses) have each status.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Summarize {
    /// Only this application, or this combination.
    pub target: Option<String>,
    /// Only these properties.
    pub property: Vec<String>,
    /// Only rows with one of these statuses.
    pub status: Vec<Status>,
    /// Count known combinations instead of applications.
    pub all: bool,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// How many cells of one property have each status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct SummaryRow {
    pub property: Name,
    pub passed: usize,
    pub failed: usize,
    pub conflict: usize,
    pub infeasible: usize,
    pub irrelevant: usize,
    pub unknown: usize,
    /// How many of the passed and failed ones have no result of their own.
    pub derived: usize,
}

/// A row for each property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Summary {
    /// The revision that the counts reflect.
    pub revision: u64,
    /// In order of the properties' names.
    pub items: Vec<SummaryRow>,
}

impl Question for Summarize {
    type Answer = Summary;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<Summary, Error> {
        with_subjects(base, (self.at, scope), (self.target.as_deref(), self.all), "", |view, subjects| {
            let properties = properties(view, &self.property)?;
            let combinations: Vec<_> = subjects.map(|(_, combination)| combination).collect();
            let shares = combinations.par_chunks(SUBJECTS_PER_TASK).map(|share| self.count(view, &properties, share));
            let items = shares.reduce(|| Counts::new(&properties), Counts::merge).rows();
            Ok(Summary { revision: view.revision, items })
        })
    }
}

impl Summarize {
    fn count<'a>(&self, view: &View, properties: &'a Properties, combinations: &[Combination]) -> Counts<'a> {
        let mut counts = Counts::new(properties);
        for combination in combinations {
            counts.add(&view.cells_of(combination.as_str()), &self.status);
        }
        counts
    }
}

/// Of the cells of some properties.
pub(super) struct Counts<'a> {
    properties: &'a Properties<'a>,
    /// For each property: by status, and then the derived ones.
    columns: Vec<[usize; Status::ALL.len() + 1]>,
}

impl<'a> Counts<'a> {
    pub fn new(properties: &'a Properties) -> Self {
        Counts { properties, columns: vec![Default::default(); properties.len()] }
    }

    /// With no `statuses`, all count.
    pub fn add(&mut self, cells: &Cells, statuses: &[Status]) {
        for (&(id, _), [by_status @ .., derived]) in self.properties.iter().zip(&mut self.columns) {
            let (status, basis) = cells.get(id);
            if statuses.is_empty() || statuses.contains(&status) {
                by_status[status as usize] += 1;
                *derived += usize::from(basis == Some(Basis::Derived));
            }
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.columns.iter_mut().flatten().zip(other.columns.iter().flatten()).for_each(|(own, more)| *own += more);
        self
    }

    pub fn rows(self) -> Vec<SummaryRow> {
        let rows = self.properties.iter().zip(self.columns).map(|((_, property), counts)| {
            let [passed, failed, conflict, infeasible, irrelevant, unknown, derived] = counts;
            let property = property.name.clone();
            SummaryRow { property, passed, failed, conflict, infeasible, irrelevant, unknown, derived }
        });
        rows.collect()
    }
}
