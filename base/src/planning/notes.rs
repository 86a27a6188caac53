//! What one plan leaves for the next.
//!
//! Each part is brought up to date from what has changed, and then holds what a first plan would have worked out. So a
//! plan costs a quick pass over its cells, and real work only around the changes.

use corollary_model::Outcome;
use imbl::ordmap::DiffItem;

use super::context::PlanContext;
use super::estimates::Estimates;
use super::fragments::SharedSubs;
use super::gains::KeptGains;
use super::graph::Graph;
use super::odds::Odds;
use super::readings::Readings;
use crate::catalog::Catalog;
use crate::view::View;

#[derive(Default)]
pub(crate) struct Notes {
    /// The base's view and the planning engine's catalog, as the last plan found them.
    last: Option<(View, Catalog)>,
    pub(super) odds: Odds,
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
        let mut notes = match (&last, &changed) {
            (None, _) => Notes::default(),
            (Some(_), None) => Notes { odds: self.odds, ..Notes::default() },
            (Some(_), Some(_)) => self,
        };

        let (earlier, mut failures) =
            (last.as_ref().map(|(_, own)| own.results.clone()).unwrap_or_default(), Vec::new());
        for difference in earlier.diff(&catalog.results) {
            let (old, new) = match difference {
                DiffItem::Add(key, live) => (None, Some((key, live))),
                DiffItem::Remove(key, live) => (Some((key, live)), None),
                DiffItem::Update { old, new } => (Some(old), Some(new)),
            };
            old.into_iter().for_each(|(key, live)| notes.odds.count(key.1, &live.record, -1.0));
            new.into_iter().for_each(|(key, live)| notes.odds.count(key.1, &live.record, 1.0));
            let failure = new.filter(|(_, live)| live.record.status == Outcome::Failed);
            failures.extend(failure.map(|(_, live)| live.record.combination.clone()));
        }
        if let Some(((view, _), changed)) = last.zip(changed) {
            notes.readings.follow_the_base(&view, context);
            notes.readings.follow_the_engine(changed, context);
            notes.readings.note_failures(&failures);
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
