//! Lets passes go stale, by a property's `max_age` and `since`.
//!
//! Rules cannot read the clock. So a stale pass stays a live record, and only its fact is taken from the engine. What
//! was derived from it then goes too. The passes of each property with a limit are kept in order of their time, so
//! moving the clock costs only as much as the passes that it makes stale.

use std::collections::BTreeMap;

use corollary_engine::EngineError;
use corollary_model::{Outcome, Property};
use corollary_rules::values::Id;
use imbl::OrdSet;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::edit::Edit;
use super::stored::stored_fields;
use super::{Catalog, LiveResult, PagedSet, ResultKey, least_name};

/// A pass that is dated this far ahead was stored while the clock was wrong, so its age is not known.
const AHEAD: SignedDuration = SignedDuration::from_hours(24);

/// A property, whether the pass is stale, its time, and its key.
type Entry = (Id, bool, Timestamp, ResultKey);

#[derive(Clone, Default)]
pub(super) struct PassesByAge {
    /// The properties whose passes are all in `entries`.
    properties: OrdSet<Id>,
    entries: PagedSet<Entry>,
}

stored_fields!(PassesByAge { properties, entries });

impl PassesByAge {
    pub fn load(&mut self) {
        self.entries.load();
    }

    pub fn set(&mut self, key: &ResultKey, live: &LiveResult, present: bool) {
        if live.record.status == Outcome::Passed && self.properties.contains(&key.1) {
            let entry = (key.1, live.is_stale, live.time, key.clone());
            if present {
                self.entries.insert(entry)
            } else {
                self.entries.remove(&entry)
            };
        }
    }

    fn between(&self, property: Id, is_stale: bool, times: std::ops::Range<Timestamp>) -> impl Iterator<Item = &Entry> {
        let from = self.entries.starting_at((property, is_stale, times.start, (0, 0, least_name())));
        from.take_while(move |entry| (entry.0, entry.1) == (property, is_stale) && entry.2 < times.end)
    }
}

fn max_age(property: &Property) -> Option<SignedDuration> {
    property.max_age.map(|period| SignedDuration::from_millis(period.ticks))
}

/// The times of the passes that count. `None` if the property has no limit.
fn counting(property: &Property, now: Timestamp) -> Option<std::ops::Range<Timestamp>> {
    let oldest = max_age(property).map(|age| now.checked_sub(age).unwrap_or(Timestamp::MIN));
    let start = oldest.max(property.since)?;
    Some(start..now.checked_add(AHEAD).unwrap_or(Timestamp::MAX).max(start))
}

impl Catalog {
    /// The first moment at which a pass that counts now is stale.
    pub fn next_expiry(&self) -> Option<Timestamp> {
        let expiry = |&id: &Id| {
            let age = max_age(self.property(self.property_name(id)?)?.1)?;
            let oldest = self.passes.between(id, false, Timestamp::MIN..Timestamp::MAX).next()?;
            oldest.2.checked_add(age + SignedDuration::from_millis(1)).ok()
        };
        self.passes.properties.iter().filter_map(expiry).min()
    }
}

impl Edit {
    pub(super) fn expire_passes(&mut self, now: Timestamp) -> Result<(), EngineError> {
        let limits = self.catalog.properties().filter_map(|(id, property)| Some((id, counting(property, now)?)));
        let limits = BTreeMap::from_iter(limits);
        let Catalog { passes, results, .. } = &mut self.catalog;
        if limits.keys().filter(|&&id| passes.properties.insert(id).is_none()).count() > 0 {
            results.iter().for_each(|(key, live)| passes.set(key, live, true));
        }
        for property in passes.properties.clone() {
            let (passes, always) = (&self.catalog.passes, Timestamp::MIN..Timestamp::MAX);
            let counts = limits.get(&property).unwrap_or(&always).clone();
            let wrong = [(false, always.start..counts.start), (false, counts.end..always.end), (true, counts)];
            let wrong = wrong.into_iter().flat_map(|(is_stale, times)| passes.between(property, is_stale, times));
            wrong.map(|entry| entry.3.clone()).collect_vec().iter().try_for_each(|key| self.toggle_stale(key))?;
            if !limits.contains_key(&property) {
                let PassesByAge { properties, entries } = &mut self.catalog.passes;
                **entries = entries.iter().filter(|entry| entry.0 != property).cloned().collect();
                properties.remove(&property);
            }
        }
        Ok(())
    }

    fn toggle_stale(&mut self, key: &ResultKey) -> Result<(), EngineError> {
        let Catalog { passes, results, .. } = &mut self.catalog;
        let live = &mut results[key];
        passes.set(key, live, false);
        live.is_stale = !live.is_stale;
        passes.set(key, live, true);
        let (record, counts) = (live.record.clone(), !live.is_stale);
        self.facts(counts).result(key.0, key.1, &record)
    }
}
