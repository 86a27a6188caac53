//! The cells that plans have read, for as long as they hold.

use std::sync::OnceLock;

use corollary_model::Combination;
use corollary_model::canonical::leaves_of;
use corollary_rules::algebra::ALGEBRA;
use corollary_rules::values::{Id, id};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::PlanContext;
use crate::engines::Changed;
use crate::view::{Cells, View};

pub(super) const COMBINATIONS_PER_TASK: usize = 1024;
/// Each new failure is looked for in every reading. With more than this, it is quicker to doubt them all.
const FEW_FAILURES: usize = 16;

pub(super) struct Reading {
    pub combination: Combination,
    /// Its id and its text in the base, if that knows it. The cells are then the base's.
    real: Option<(Id, Combination)>,
    pub cells: Cells,
    pub is_beyond_doubt: OnceLock<bool>,
}

impl Reading {
    fn new(context: &PlanContext, id: Id) -> Reading {
        let (combination, known) = (context.combination(id).clone(), &context.real.catalog.known);
        let real = known.known_id(combination.as_str()).and_then(|id| Some((id, known.combination(id)?.clone())));
        Reading { combination, real, cells: context.cells(id), is_beyond_doubt: OnceLock::new() }
    }

    /// The gate goes by the base, to which suppositions add nothing.
    pub fn is_real(&self) -> bool {
        self.real.is_some()
    }
}

/// By the planning engine's ids.
#[derive(Default)]
pub(super) struct Readings {
    all: FxHashMap<Id, Reading>,
    /// The readings that have been dropped, and the wholes that have become known, since the graph last looked.
    pub news: Changed,
    /// How many combinations had left the engine when it last looked.
    departures: u64,
}

impl Readings {
    /// Drops those that the changes to the base since the `earlier` view have outdated.
    pub fn follow_the_base(&mut self, earlier: &View, context: &PlanContext) {
        let (mut changed, known) = (FxHashSet::default(), &context.real.catalog.known);
        context
            .real
            .derived
            .visit_difference(&earlier.derived, ALGEBRA.status, |row, _| _ = changed.insert(id(&row[0])));
        let still_has = known.still_has_since(earlier.catalog.known.departures());
        self.drop_unless(|_, reading| match &reading.real {
            Some((id, text)) => !changed.contains(id) && still_has(*id, text),
            None => known.known_id(reading.combination.as_str()).is_none(),
        });
    }

    /// An id can stand for another combination by now, and yet have the same rows. So each text is looked at.
    pub fn follow_the_engine(&mut self, Changed { statuses, arrived }: Changed, context: &PlanContext) {
        let known = &context.engine.view().catalog.known;
        let still_has = known.still_has_since(std::mem::replace(&mut self.departures, known.departures()));
        self.drop_unless(|id, own| (own.is_real() || !statuses.contains(&id)) && still_has(id, &own.combination));
        self.news.arrived.extend(arrived);
    }

    fn drop_unless(&mut self, holds: impl Fn(Id, &Reading) -> bool + Sync) {
        let outdated: Vec<Id> = self.all.par_iter().filter(|(id, own)| !holds(**id, own)).map(|(id, _)| *id).collect();
        outdated.iter().for_each(|id| _ = self.all.remove(id));
        self.news.statuses.extend(outdated);
    }

    /// A failure can bring a pass into doubt and yet change no status.
    pub fn note_failures(&mut self, failures: &[Combination]) {
        let leaves = Vec::from_iter(failures.iter().take(FEW_FAILURES).map(|own| leaves_of(own.as_str())));
        for reading in self.all.values_mut().take_while(|_| !failures.is_empty()) {
            let may_hold = |all: &Vec<&str>| all.iter().all(|leaf| reading.combination.as_str().contains(leaf));
            if failures.len() > FEW_FAILURES || leaves.iter().any(may_hold) {
                reading.is_beyond_doubt.take();
            }
        }
    }

    /// Reads those that it does not have.
    pub fn read(&mut self, context: &PlanContext, ids: impl Iterator<Item = Id>) {
        let ids = Vec::from_iter(ids).into_par_iter().with_min_len(COMBINATIONS_PER_TASK);
        let missing: Vec<Id> = ids.filter(|id| !self.all.contains_key(id)).collect();
        let read = missing.par_iter().with_min_len(COMBINATIONS_PER_TASK).map(|&id| (id, Reading::new(context, id)));
        self.all.par_extend(read);
    }

    /// It must have been read since the engine last changed.
    pub fn get(&self, id: Id) -> &Reading {
        &self.all[&id]
    }
}
