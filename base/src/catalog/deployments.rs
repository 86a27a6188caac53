//! What runs where, and what ran there before.
//!
//! Each environment keeps its deployments as applications: the declared one's name, tenant and gate, with the combination
//! that is deployed. So a question about an environment only swaps two maps of the catalog, and then takes its usual course.

use std::sync::Arc;

use corollary_engine::EngineError;
use corollary_model::{Application, Combination, Deployment, Name, Scope, limits, unversioned};
use corollary_rules::values::Id;
use imbl::OrdMap;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edit::Edit;
use super::known::Holder;
use super::memory::RECENT_CHANGE;
use super::stored::stored_fields;
use super::{Catalog, PagedMap, PagedSet, least_name};

/// Stands for a change of the patterns alone.
const PATTERNS: &str = "(patterns)";

/// The applications as they are deployed in one place. One with none does not exist.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub applications: PagedMap<Name, Arc<Application>>,
    pub by_combination: PagedSet<(Id, Name)>,
}

impl Environment {
    pub fn has_any_in(&self, scope: &Scope) -> bool {
        self.applications.starting_at(least_name()).any(|(_, own)| scope.sees(own))
    }

    pub fn applications_with(&self, combination: Id) -> impl Iterator<Item = &Name> {
        let from = self.by_combination.starting_at((combination, least_name()));
        from.take_while(move |(id, _)| *id == combination).map(|(_, name)| name)
    }
}

/// What has become of one component of a deployment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ComponentHistory {
    name: Name,
    /// When its version last changed.
    since: Timestamp,
    /// The versions that rollbacks return to, each with when it was replaced. The last is the previous one.
    earlier: Vec<(Name, Timestamp)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DeploymentHistory {
    /// When the application was first deployed there.
    first: Timestamp,
    /// The components that have changed since.
    changed: Vec<ComponentHistory>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct LiveDeployment {
    pub record: Arc<Deployment>,
    pub history: DeploymentHistory,
}

stored_fields!(Environment { applications, by_combination });
stored_fields!(ComponentHistory { name, since, earlier });
stored_fields!(DeploymentHistory { first, changed });
stored_fields!(LiveDeployment { record, history });

impl DeploymentHistory {
    fn of(&self, name: &str) -> Option<&ComponentHistory> {
        self.changed.iter().find(|own| *own.name == *name)
    }

    pub fn is_empty(&self) -> bool {
        self.changed.is_empty()
    }

    /// Since when a component has had its version, or without one since when nothing has changed.
    pub fn since(&self, name: Option<&str>) -> Timestamp {
        let changed = name.map_or_else(|| self.last_change(&[]), |name| Some(self.of(name)?.since));
        changed.unwrap_or(self.first)
    }

    /// Of any component but these.
    pub fn last_change(&self, besides: &[Name]) -> Option<Timestamp> {
        let others = self.changed.iter().filter(|own| besides.iter().all(|each| unversioned(each) != &*own.name));
        others.map(|own| own.since).max()
    }

    /// The version that a rollback returns to, and when that was replaced.
    pub fn previous(&self, name: &str) -> Option<&(Name, Timestamp)> {
        self.of(name)?.earlier.last()
    }

    pub fn all_previous(&self) -> impl Iterator<Item = &Name> {
        self.changed.iter().filter_map(|own| Some(&own.earlier.last()?.0))
    }

    fn note(&mut self, old: &Combination, new: &Deployment, arrival: Timestamp) {
        let sides = [old.components(), new.combination.components()];
        let [was, is] =
            sides.each_ref().map(|side| side.iter().map(|own| &**own).into_group_map_by(|own| unversioned(own)));
        let is_recent = |own: &ComponentHistory| arrival.duration_since(own.since) <= RECENT_CHANGE;
        self.changed.retain(|own| is.contains_key(&*own.name) || is_recent(own));

        let names = was.keys().chain(is.keys()).copied().filter(|name| was.get(name) != is.get(name));
        let names = names.sorted_unstable().dedup().collect_vec();
        for &name in if names.is_empty() { &[PATTERNS][..] } else { &names } {
            let place = self.changed.iter().position(|own| *own.name == *name);
            let mut earlier = place.map(|place| self.changed.remove(place).earlier).unwrap_or_default();
            match [&was, &is].map(|side| side.get(name).map(Vec::as_slice)) {
                [_, Some([back])] if new.rollback && earlier.last().is_some_and(|last| *last.0 == **back) => {
                    drop(earlier.pop())
                }
                [Some([replaced]), Some([_])] => earlier.push((Name::unchecked(*replaced), arrival)),
                // It came, went, or runs in several versions, so no one version is the previous.
                _ => earlier.clear(),
            }
            earlier.drain(..earlier.len().saturating_sub(limits::PREVIOUS_VERSIONS));
            self.changed.push(ComponentHistory { name: Name::unchecked(name), since: arrival, earlier });
        }
    }
}

impl Catalog {
    pub fn deployment(&self, application: &Name, environment: &Name) -> Option<&LiveDeployment> {
        self.deployments.get(&(application.clone(), environment.clone()))
    }

    pub fn deployments_of<'a>(&'a self, application: &'a Name) -> impl Iterator<Item = &'a LiveDeployment> {
        let from = self.deployments.starting_at((application.clone(), least_name()));
        from.take_while(move |(key, _)| key.0 == *application).map(|(_, live)| live)
    }

    /// Whether some application is deployed as this combination.
    pub fn is_deployed(&self, combination: &Combination) -> bool {
        let is_anywhere = |id| self.environments.values().any(|own| own.applications_with(id).next().is_some());
        self.known.id(combination.as_str()).is_some_and(is_anywhere)
    }

    /// Reads them from a checkpoint. An application that is deployed as it is declared is held once.
    pub(super) fn load_environments(&mut self) {
        let shared = |(name, own): (&Name, &Arc<Application>)| {
            let own = self.applications.get(name).filter(|declared| *declared == own).unwrap_or(own);
            (own.name.clone(), own.clone())
        };
        let loaded = self.environments.iter().map(|(name, place)| {
            let applications = OrdMap::from_iter(place.applications.iter().map(shared)).into();
            (name.clone(), Environment { applications, by_combination: (*place.by_combination).clone().into() })
        });
        self.environments = loaded.collect();
    }

    /// Adds an application to each environment that it is deployed in, or takes it out.
    pub(super) fn place_everywhere(&mut self, application: &Name, present: bool) {
        if !self.deployments.is_empty() {
            let deployments = Vec::from_iter(self.deployments_of(application).map(|live| live.record.clone()));
            deployments.iter().for_each(|deployment| self.place(deployment, present));
        }
    }

    /// Within a transaction or a baseline, a deployment may come before its application.
    fn place(&mut self, Deployment { application: name, environment, combination, .. }: &Deployment, present: bool) {
        let Some(declared) = self.applications.get(name) else { return };
        let key = (self.known.id(combination.as_str()).expect("a deployment holds its combination"), name.clone());
        let place = self.environments.entry(environment.clone()).or_default();
        if present {
            let deployed = if declared.combination == *combination {
                declared.clone()
            } else {
                with_combination(declared, combination)
            };
            place.applications.insert(name.clone(), deployed);
            place.by_combination.insert(key);
        } else {
            place.applications.remove(name);
            place.by_combination.remove(&key);
            if place.applications.is_empty() {
                self.environments.remove(environment);
            }
        }
    }
}

/// The same application, made of something else.
pub(crate) fn with_combination(application: &Application, combination: &Combination) -> Arc<Application> {
    Arc::new(Application { combination: combination.clone(), ..application.clone() })
}

impl Edit {
    pub(super) fn deploy(&mut self, record: &Arc<Deployment>, arrival: Timestamp) -> Result<(), EngineError> {
        // Held before the old one is released, the parts that both have keep their ids.
        self.hold(&record.combination, Holder::Application, true)?;
        let key = (record.application.clone(), record.environment.clone());
        let mut history = DeploymentHistory { first: arrival, changed: Vec::new() };
        if let Some(old) = self.undeploy(&key)? {
            history = old.history;
            if old.record.combination != record.combination {
                history.note(&old.record.combination, record, arrival);
                self.catalog.end_reservations(&old.record.combination, record, arrival);
            }
        }
        self.catalog.place(record, true);
        self.catalog.deployments.insert(key, LiveDeployment { record: record.clone(), history });
        Ok(())
    }

    pub(super) fn undeploy(&mut self, key: &(Name, Name)) -> Result<Option<LiveDeployment>, EngineError> {
        let Some(old) = self.catalog.deployments.remove(key) else { return Ok(None) };
        self.catalog.place(&old.record, false);
        self.hold(&old.record.combination, Holder::Application, false).map(|_| Some(old))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rollbacks_go_further_back_and_any_other_change_makes_a_previous_version() {
        let mut history = DeploymentHistory { first: Timestamp::UNIX_EPOCH, changed: Vec::new() };
        let mut old: Combination = "set(db@1, pay@1)".parse().unwrap();
        for (text, rollback, previous) in [
            ("set(db@1, pay@2)", false, Some("pay@1")),
            ("set(db@2, pay@3)", false, Some("pay@2")),
            ("set(db@2, pay@2)", true, Some("pay@1")),
            ("set(db@2, pay@1)", false, Some("pay@2")),
            ("sequence(db@2, pay@1)", false, Some("pay@2")),
            ("set(db@2, pay@4, pay@5)", false, None),
        ] {
            let new = Deployment { rollback, ..Deployment::new(least_name(), least_name(), text.parse().unwrap()) };
            history.note(&old, &new, Timestamp::UNIX_EPOCH);
            assert_eq!(history.previous("pay").map(|own| &*own.0), previous, "{text}");
            old = new.combination;
        }
    }
}
