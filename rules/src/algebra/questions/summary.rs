//! The statuses, counted.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::status::with_subjects;
use super::target::{Properties, properties};
use crate::algebra::combination::Combination;
use crate::algebra::status::{Basis, Status};
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::error::Error;
use crate::name::Name;
use crate::question::Question;
use crate::scope::Scope;

const SUBJECTS_PER_TASK: usize = 4096;

/// By status, and then the derived ones.
type Counts = [usize; Status::ALL.len() + 1];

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
            let shares: Vec<_> = shares.collect();
            let items = properties.iter().enumerate().map(|(at, (_, property))| {
                let [passed, failed, conflict, infeasible, irrelevant, unknown, derived] =
                    std::array::from_fn(|column| shares.iter().map(|counts| counts[at][column]).sum());
                SummaryRow {
                    property: property.name.clone(),
                    passed,
                    failed,
                    conflict,
                    infeasible,
                    irrelevant,
                    unknown,
                    derived,
                }
            });
            Ok(Summary { revision: view.revision, items: items.collect() })
        })
    }
}

impl Summarize {
    fn count(&self, view: &View, properties: &Properties, combinations: &[Combination]) -> Vec<Counts> {
        let mut counts = vec![Counts::default(); properties.len()];
        for combination in combinations {
            let cells = view.cells_of(combination.as_str());
            for (&(id, _), [by_status @ .., derived]) in properties.iter().zip(&mut counts) {
                let (status, basis) = cells.get(id);
                if self.status.is_empty() || self.status.contains(&status) {
                    by_status[status as usize] += 1;
                    *derived += usize::from(basis == Some(Basis::Derived));
                }
            }
        }
        counts
    }
}
