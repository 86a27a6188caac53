//! Copies a record that replaces a live one, so that a base under churn takes no more memory than a fresh one.
//!
//! The allocator gives each thread a heap of its own. A request's thread has made the new record, so it would never fill
//! the room that the old one leaves in the writer's heap. The copy does, and it shares the texts that the catalog has.

use std::sync::Arc;

use corollary_model::{Application, Combination, Name, RunResult};

use super::Catalog;

impl Catalog {
    pub(super) fn own_application(&self, new: &Application) -> Arc<Application> {
        let live = self.applications.get(&new.name).map_or(new, Arc::as_ref);
        let tenant = if live.tenant == new.tenant { &live.tenant } else { &new.tenant }.clone();
        let combination = self.own_combination(&new.combination);
        Arc::new(Application { name: live.name.clone(), combination, tenant, ..new.clone() })
    }

    pub(super) fn own_result(&self, new: &RunResult) -> Arc<RunResult> {
        let property = self.properties.get_key_value(&new.property).map_or(&new.property, |(name, _)| name).clone();
        let (combination, source) = (self.own_combination(&new.combination), Name::unchecked(&*new.source));
        Arc::new(RunResult { combination, property, source, ..new.clone() })
    }

    fn own_combination(&self, new: &Combination) -> Combination {
        let known = self.known.id(new.as_str()).and_then(|id| self.known.combination(id));
        known.cloned().unwrap_or_else(|| Combination::from_canonical(new.as_str()))
    }
}
