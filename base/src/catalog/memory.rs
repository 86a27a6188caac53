//! What the base remembers of records that are no longer live.
//!
//! It follows from the log, as the live records do. A compaction drops the records that it came from, so a baseline
//! carries it along.

use std::sync::Arc;

use corollary_model::{Application, Assumption, Combination, Key, Name, Outcome, Record, RunResult};
use imbl::OrdMap;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::branches::{LiveBranch, StoredBranch};
use super::deployments::DeploymentHistory;
use super::samples::{LaterFailure, LaterFailures};
use super::stored::stored_fields;
use super::{Catalog, PagedMap};

/// A report that comes this soon after its application changed may be of either combination.
pub(crate) const RECENT_CHANGE: SignedDuration = SignedDuration::from_hours(24);

/// What an application was, and until when.
type Former = (Combination, Timestamp);
/// An application, a property and a source.
type Suite = (Name, Name, Name);
/// The key of a result: a combination, a property and a source.
type Audit = (Combination, Name, Name);

#[derive(Clone, Default)]
pub(crate) struct Memory {
    /// By application: the last combination that it had before its present one.
    former: PagedMap<Name, Former>,
    /// The applications that are gone. One that comes back as something else has changed.
    retracted: PagedMap<Name, Former>,
    /// How many tests ran in the last pass.
    suites: PagedMap<Suite, u64>,
    /// The audits that failed, each with the assumptions that it refutes.
    refutations: OrdMap<Audit, Vec<Assumption>>,
    pub(super) later_failures: LaterFailures,
}

/// A [`Memory`] in a baseline, with all else that the live records do not tell.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredMemory {
    former: Vec<(Name, Former)>,
    retracted: Vec<(Name, Former)>,
    suites: Vec<(Suite, u64)>,
    refutations: Vec<(Audit, Vec<Assumption>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    later_failures: Vec<(LaterFailure, u32)>,
    /// By application and environment.
    deployments: Vec<((Name, Name), DeploymentHistory)>,
    branches: Vec<(Name, StoredBranch)>,
}

stored_fields!(Memory { former, retracted, suites, refutations, later_failures });

impl Memory {
    pub(super) fn load(&mut self) {
        self.former.load();
        self.retracted.load();
        self.suites.load();
    }

    /// Takes what another remembers of applications, in place of its own.
    pub fn adopt_applications(&mut self, other: Memory) {
        (self.former, self.retracted, self.suites) = (other.former, other.retracted, other.suites);
    }

    pub fn former(&self, application: &str) -> Option<&Former> {
        self.former.get(application)
    }

    pub fn suite(&self, application: &Name, result: &RunResult) -> Option<u64> {
        self.suites.get(&(application.clone(), result.property.clone(), result.source.clone())).copied()
    }

    /// Each refuted assumption, with the combination whose audit failed.
    pub fn refuted(&self) -> impl Iterator<Item = (&Assumption, &Combination)> {
        self.refutations.iter().flat_map(|(audit, assumptions)| assumptions.iter().map(|each| (each, &audit.0)))
    }

    fn note_application(&mut self, new: &Application, live: Option<&Arc<Application>>, arrival: Timestamp) {
        let was = match live {
            Some(live) => Some((live.combination.clone(), arrival)),
            None if self.retracted.contains_key(&new.name) => self.retracted.remove(&new.name),
            None => None,
        };
        let name = live.map_or(&new.name, |live| &live.name);
        self.former.extend(was.filter(|was| was.0 != new.combination).map(|was| (name.clone(), was)));
    }

    fn forget_refutations(&mut self, is_lifted: impl Fn(&Assumption) -> bool) {
        if self.refuted().any(|(assumption, _)| is_lifted(assumption)) {
            let left = std::mem::take(&mut self.refutations).into_iter().filter_map(|(audit, mut assumptions)| {
                assumptions.retain(|assumption| !is_lifted(assumption));
                (!assumptions.is_empty()).then_some((audit, assumptions))
            });
            self.refutations = left.collect();
        }
    }
}

/// Whether this record declares an assumption anew, and so lifts its refutation.
pub(crate) fn declares_anew(record: &Record, assumption: &Assumption) -> bool {
    match record.key() {
        Key::Property { name } => name == assumption.property,
        Key::Relation { name } => name == assumption.by,
        _ => false,
    }
}

impl Catalog {
    /// Call it before the record is applied.
    pub(super) fn remember(&mut self, record: &Record, arrival: Timestamp) {
        let memory = &mut self.memory;
        match record {
            Record::Application(new) => memory.note_application(new, self.applications.get(&new.name), arrival),
            Record::Retraction(Key::Application { name }) => {
                let live = self.applications.get(name);
                memory.retracted.extend(live.map(|live| (name.clone(), (live.combination.clone(), arrival))));
            }
            Record::Result(result) if result.details.is_some() => self.remember_result(result),
            Record::Retraction(Key::Result { combination, property, source }) if !memory.refutations.is_empty() => {
                memory.refutations.remove(&(combination.clone(), property.clone(), source.clone()));
            }
            Record::Property(_)
            | Record::Relation(_)
            | Record::Retraction(Key::Property { .. } | Key::Relation { .. }) => {
                memory.forget_refutations(|assumption| declares_anew(record, assumption));
            }
            _ => {}
        }
    }

    fn remember_result(&mut self, result: &RunResult) {
        let (RunResult { combination, property, source, .. }, details) = (result, result.details());
        match (result.status, details.tests) {
            (Outcome::Passed, Some(tests)) => {
                let applications = details.application.iter().chain(self.applications_of(combination));
                let suites = applications.map(|name| ((name.clone(), property.clone(), source.clone()), tests.ran()));
                let suites = suites.collect_vec();
                self.memory.suites.extend(suites);
            }
            (Outcome::Failed, _) if !details.audit.is_empty() => {
                let audit = (combination.clone(), property.clone(), source.clone());
                let refuted = self.memory.refutations.entry(audit).or_default();
                *refuted = refuted.iter().chain(&details.audit).unique().cloned().collect();
            }
            _ => {}
        }
    }

    /// Without what is about applications that have long been gone.
    pub fn stored_memory(&self, now: Timestamp) -> StoredMemory {
        let Memory { former, retracted, suites, refutations, later_failures } = self.memory.clone();
        let went_recently =
            |name: &Name| self.memory.retracted.get(name).is_some_and(|was| now.duration_since(was.1) <= RECENT_CHANGE);
        let histories = self.deployments.iter().filter(|(_, live)| !live.history.is_empty());
        let branches = self.branches.iter().filter(|(_, branch)| branch.expires() > now);
        let is_kept = |name: &Name| self.applications.contains_key(name) || went_recently(name);
        StoredMemory {
            former: OrdMap::clone(&former).into_iter().filter(|(name, _)| is_kept(name)).collect(),
            retracted: OrdMap::clone(&retracted).into_iter().filter(|(name, _)| is_kept(name)).collect(),
            suites: OrdMap::clone(&suites).into_iter().filter(|(suite, _)| is_kept(&suite.0)).collect(),
            refutations: refutations.into_iter().collect(),
            later_failures: later_failures.into_iter().collect(),
            deployments: histories.map(|(key, live)| (key.clone(), live.history.clone())).collect(),
            branches: branches.map(|(name, branch)| (name.clone(), branch.into())).collect(),
        }
    }

    /// Call it after the baseline's records have been applied.
    pub fn restore_memory(&mut self, stored: StoredMemory) {
        let StoredMemory { former, retracted, suites, refutations, later_failures, deployments, branches } = stored;
        self.memory = Memory {
            former: OrdMap::from(former).into(),
            retracted: OrdMap::from(retracted).into(),
            suites: OrdMap::from(suites).into(),
            refutations: refutations.into(),
            later_failures: later_failures.into(),
        };
        for (key, history) in deployments {
            if let Some(live) = self.deployments.get_mut(&key) {
                live.history = history;
            }
        }
        self.branches = branches.into_iter().map(|(name, branch)| (name, LiveBranch::from(branch))).collect();
    }
}
