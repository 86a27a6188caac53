//! A violation of a requirement that is tied to an application counts as a failed result. It is never logged.

use std::collections::BTreeMap;
use std::sync::Arc;

use corollary_engine::EngineError;
use jiff::Timestamp;

use super::{Catalog, Edit, LiveResult, least_name};
use crate::algebra::status::Outcome;
use crate::events::{Ledger, Offence};
use crate::name::{Name, quoted, suggestion};
use crate::records::{Key, Record, Requirement, RequirementPattern, RunResult, Time};

/// With a requirement's name, the source of its failure.
pub(crate) const SOURCE: &str = "requirement:";

impl Requirement {
    /// A date and an integer cannot be compared, and then a violation counts.
    pub(crate) fn is_since(&self, time: Time) -> bool {
        self.since.is_none_or(|since| since.is_date != time.is_date || since.ticks <= time.ticks)
    }

    fn forbids_a_pair(&self) -> bool {
        matches!(self.pattern, Some(RequirementPattern::NoResponse | RequirementPattern::Separation))
    }
}

impl Catalog {
    /// `latest` is the time of a violation that no other of its kind comes after.
    fn failure(&self, ledger: &Ledger, tie: &Requirement, latest: Time) -> Option<(Name, LiveResult)> {
        let application = self.applications.get(tie.application.as_ref()?)?;
        let mut result = RunResult::new(application.combination.clone(), tie.property.clone()?, Outcome::Failed);
        result.source = Name(format!("{SOURCE}{}", tie.name).into());
        let time = Timestamp::from_millisecond(latest.ticks).unwrap_or_default();
        let counts = tie.is_since(latest)
            || (tie.forbids_a_pair()
                && ledger.of_pattern(&tie.name).any(|offence| self.has_recent_target(tie, offence)));
        counts.then(|| (tie.name.clone(), LiveResult { record: Arc::new(result), time }))
    }

    /// Whether an old `when` has been made a violation by a `target` that is not old.
    pub fn has_recent_target(&self, tie: &Requirement, offence: &Offence) -> bool {
        let (Some(since), Some(when)) = (tie.since, self.events.get(&offence.event)) else { return false };
        let mut recent = self.events.between(&offence.case, since.ticks, tie.bound(when).max(since.ticks - 1));
        tie.forbids_a_pair()
            && recent.any(|own| {
                tie.target.as_ref() == Some(&own.record.name) && tie.scope(&own.record) == tie.scope(&when.record)
            })
    }

    /// The requirements that are tied to an application.
    pub fn ties_to<'a>(&'a self, application: &'a Name) -> impl Iterator<Item = &'a Arc<Requirement>> {
        let from = self.ties.range((application.clone(), least_name())..).take_while(move |tie| tie.0 == *application);
        from.filter_map(|tie| self.events.requirements.get(&tie.1))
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
                wanted.extend(catalog.ties_of(name).filter_map(|tie| catalog.failure(ledger, tie, latest)));
            } else {
                wanted
                    .extend(catalog.events.requirements.get(name).and_then(|tie| catalog.failure(ledger, tie, latest)));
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
        if let Some(tie) = requirement.application.clone().map(|application| (application, requirement.name.clone())) {
            if present {
                self.catalog.ties.insert(tie)
            } else {
                self.catalog.ties.remove(&tie)
            };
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
