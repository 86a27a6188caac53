//! What one plan leaves for the next.
//!
//! Each part is brought up to date from what has changed, and then holds what a first plan would have worked out. So a
//! plan costs a quick pass over its cells, and real work only around the changes.

use corollary_model::Outcome;

use super::context::PlanContext;
use super::estimates::Estimates;
use super::fragments::SharedSubs;
use super::gains::KeptGains;
use super::graph::Graph;
use super::readings::Readings;
use crate::catalog::{Catalog, sides};
use crate::view::View;

#[derive(Default)]
pub(crate) struct Notes {
    /// The base's view and the planning engine's catalog, as the last plan found them.
    last: Option<(View, Catalog)>,
    pub(super) readings: Readings,
    pub(super) shared_subs: SharedSubs,
    pub(super) graph: Graph,
    pub(super) estimates: Estimates,
    pub(super) gains: KeptGains,
}

impl Notes {
    /// Keeps of them what can still be used, at the start of a plan.
    pub fn brought_to(mut self, context: &mut PlanContext) -> Notes {
        let (changed, catalog) = (context.engine.take_changes(), &context.engine.view().catalog);
        let last = self.last.take();
        let last = last.filter(|(view, own)| view.catalog.assumes_as(&context.real.catalog) && own.assumes_as(catalog));
        let mut notes = Notes::default();
        if let Some(((view, earlier), changed)) = last.zip(changed) {
            notes = self;
            notes.readings.follow_the_base(&view, context);
            notes.readings.follow_the_engine(changed, context);
            let [_, new] = sides(&earlier.results, &catalog.results);
            let failures = new.into_iter().map(|live| &live.record).filter(|own| own.status == Outcome::Failed);
            notes.readings.note_failures(&Vec::from_iter(failures.map(|own| own.combination.clone())));
        }
        Notes { last: Some((context.real.clone(), catalog.clone())), ..notes }
    }

    /// Call it after the plan has supposed or dropped combinations.
    pub(super) fn follow_the_engine(&mut self, context: &mut PlanContext) {
        if let Some(changed) = context.engine.take_changes() {
            self.readings.follow_the_engine(changed, context);
        }
    }
}
