//! A violation of a requirement that is tied to an application counts as a failed result. It is never logged.

use std::collections::BTreeMap;
use std::sync::Arc;

use corollary_engine::EngineError;
use jiff::Timestamp;

use super::{Catalog, Edit, LiveResult};
use crate::algebra::status::Outcome;
use crate::events::Ledger;
use crate::name::{Name, quoted, suggestion};
use crate::records::{Key, Record, Requirement, RunResult};

/// With a requirement's name, the source of its failure.
pub(crate) const SOURCE: &str = "requirement:";

impl Catalog {
    fn failure(&self, requirement: &Requirement, latest: i64) -> Option<(Name, LiveResult)> {
        let application = self.applications.get(requirement.application.as_ref()?)?;
        let mut result =
            RunResult::new(application.combination.clone(), requirement.property.clone()?, Outcome::Failed);
        result.source = Name(format!("{SOURCE}{}", requirement.name).into());
        let failure =
            LiveResult { record: Arc::new(result), time: Timestamp::from_millisecond(latest).unwrap_or_default() };
        requirement.since.is_none_or(|since| since.ticks <= latest).then(|| (requirement.name.clone(), failure))
    }

    /// The requirements that tie a rule set's deviations to applications.
    pub fn ties_of<'a>(&'a self, rules: &'a str) -> impl Iterator<Item = &'a Arc<Requirement>> {
        self.events.requirements.values().filter(move |requirement| requirement.rules.as_deref() == Some(rules))
    }

    /// Of a record of the transaction that led here. Their order does not matter.
    pub(super) fn check_ties(&self, record: &Record) -> Result<(), String> {
        let needs_monitor = |name: &Name| match self.ties_of(name).next() {
            Some(tie) if !self.rule_sets.get(name).is_some_and(|rules| rules.is_monitor()) => Err(format!(
                "the requirement {} needs a rule set {} that has `#include \"events.dl\"`{}",
                quoted(&tie.name),
                quoted(name),
                suggestion(name, self.rule_sets.keys().map(|other| &**other).filter(|other| *other != &**name))
            )),
            _ => Ok(()),
        };
        let not_derived = |source: &Name| match source.starts_with(SOURCE) {
            true => Err(format!(
                "only a violation can report as {}; cure it, or give its requirement a `since`",
                quoted(source)
            )),
            false => Ok(()),
        };
        match record {
            Record::Requirement(requirement) => {
                requirement.check()?;
                if let Some(name) =
                    requirement.application.as_ref().filter(|name| !self.applications.contains_key(*name))
                {
                    let hint = suggestion(name, self.applications.keys().map(|name| &**name));
                    return Err(format!("unknown application {}{hint}", quoted(name)));
                }
                requirement.rules.iter().try_for_each(needs_monitor)
            }
            Record::Effect(effect) => effect.check(),
            Record::Rules(rules) => needs_monitor(&rules.name),
            Record::Retraction(Key::Rules { name }) => needs_monitor(name),
            Record::Result(result) => not_derived(&result.source),
            Record::Retraction(Key::Result { source, .. }) => not_derived(source),
            _ => Ok(()),
        }
    }
}

impl Edit {
    pub fn count_violations(&mut self, ledger: &Ledger) -> Result<(), EngineError> {
        let (catalog, mut wanted) = (&self.catalog, BTreeMap::new());
        for (is_rule_set, name, latest) in ledger.latest_violations() {
            if is_rule_set {
                wanted.extend(catalog.ties_of(name).filter_map(|tie| catalog.failure(tie, latest)));
            } else {
                wanted.extend(catalog.events.requirements.get(name).and_then(|tie| catalog.failure(tie, latest)));
            }
        }
        for (name, counted) in catalog.counted_violations.clone() {
            match wanted.get(&name) == Some(&counted) {
                true => drop(wanted.remove(&name)),
                false => self.uncount(&name)?,
            }
        }
        wanted.into_iter().try_for_each(|(name, failure)| {
            self.catalog.counted_violations.insert(name, failure.clone());
            self.result(failure, true)
        })
    }

    fn uncount(&mut self, requirement: &Name) -> Result<(), EngineError> {
        self.catalog.counted_violations.remove(requirement).map_or(Ok(()), |failure| self.result(failure, false))
    }

    pub(super) fn requirement(&mut self, requirement: &Arc<Requirement>, present: bool) -> Result<(), EngineError> {
        if let Some(property) = &requirement.property {
            self.use_property(property, present);
        }
        let (requirements, name) = (&mut self.catalog.events.requirements, &requirement.name);
        if present {
            requirements.insert(name.clone(), requirement.clone())
        } else {
            requirements.remove(name)
        };
        self.uncount(name)
    }
}
