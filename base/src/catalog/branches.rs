//! The records of branches.
//!
//! A branch's records become no facts of the base, so nothing on main can follow from them. They are only listed. A
//! question or a write on the branch lays them over a clone of main's catalog, as main is by then.

use corollary_engine::EngineError;
use corollary_model::{Branch, Key, Name, Record, RunDetails, RunResult, limits};
use imbl::OrdMap;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::deployments::with_combination;
use super::edit::Edit;
use super::{Catalog, HashMap};
use corollary_model::Outcome;

#[derive(Clone, Default)]
pub(crate) struct LiveBranch {
    /// The last record of each key, with its arrival, in the order in which they came. Retractions are among them.
    records: OrdMap<u64, (Record, Timestamp)>,
    places: HashMap<Key, u64>,
    /// The failures that another result has replaced. A sample still counts them.
    replaced_failures: HashMap<Key, (Record, Timestamp)>,
    written: Timestamp,
    /// What a `branch` record says.
    set_expiry: Option<Timestamp>,
}

/// A [`LiveBranch`] in a baseline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredBranch {
    records: Vec<(Record, Timestamp)>,
    written: Timestamp,
    set_expiry: Option<Timestamp>,
}

impl From<&LiveBranch> for StoredBranch {
    fn from(LiveBranch { records, replaced_failures, written, set_expiry, .. }: &LiveBranch) -> StoredBranch {
        StoredBranch {
            records: replaced_failures.values().chain(records.values()).cloned().collect(),
            written: *written,
            set_expiry: *set_expiry,
        }
    }
}

impl From<StoredBranch> for LiveBranch {
    fn from(StoredBranch { records, written, set_expiry }: StoredBranch) -> LiveBranch {
        let mut branch = LiveBranch { set_expiry, ..LiveBranch::default() };
        records.iter().for_each(|(record, arrival)| branch.push(record, *arrival));
        LiveBranch { written, ..branch }
    }
}

super::stored::stored_as!(LiveBranch, StoredBranch, |own| own.into(), |own| Some(own.into()));

impl LiveBranch {
    pub fn expires(&self) -> Timestamp {
        self.set_expiry.unwrap_or_else(|| self.written.checked_add(limits::BRANCH_LIFETIME).unwrap_or(Timestamp::MAX))
    }

    pub fn size(&self) -> usize {
        self.records.len()
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.values().map(|(record, _)| record)
    }

    fn push(&mut self, record: &Record, arrival: Timestamp) {
        let place = self.records.get_max().map_or(0, |(last, _)| last + 1);
        let replaced = self.places.insert(record.key(), place).and_then(|replaced| self.records.remove(&replaced));
        match replaced.filter(|(old, _)| matches!(old, Record::Result(own) if own.status == Outcome::Failed)) {
            Some(_) if matches!(record, Record::Retraction(_)) => drop(self.replaced_failures.remove(&record.key())),
            Some(failure) => drop(self.replaced_failures.insert(record.key(), failure)),
            None => {}
        }
        self.records.insert(place, (record.clone(), arrival));
        self.written = arrival;
    }
}

impl Catalog {
    /// `None` if it has expired.
    pub fn branch(&self, name: &Name, now: Timestamp) -> Option<&LiveBranch> {
        self.branches.get(name).filter(|branch| branch.expires() > now)
    }

    /// A write to a branch that has expired starts it anew.
    fn branch_to_write(&mut self, name: &Name, arrival: Timestamp) -> &mut LiveBranch {
        if self.branch(name, arrival).is_none() {
            self.branches.insert(name.clone(), LiveBranch { written: arrival, ..LiveBranch::default() });
        }
        &mut self.branches[name]
    }

    pub fn add_to_branch(&mut self, name: &Name, record: &Record, arrival: Timestamp) {
        self.branch_to_write(name, arrival).push(record, arrival);
    }

    pub(super) fn set_branch_expiry(&mut self, Branch { name, expires }: &Branch, arrival: Timestamp) {
        self.branch_to_write(name, arrival).set_expiry = Some(*expires);
    }

    pub(super) fn drop_expired_branches(&mut self, now: Timestamp) {
        let expired = self.branches.iter().filter(|(_, branch)| branch.expires() <= now);
        Vec::from_iter(expired.map(|(name, _)| name.clone())).iter().for_each(|name| drop(self.branches.remove(name)));
    }

    /// What a branch's record comes to, now that main may have gone on. It never hides a failure that it has not answered.
    fn over_main(&self, record: &Record, arrival: Timestamp) -> Option<Record> {
        let failure = |combination, property: &Name, source| {
            self.result(combination, property, source).filter(|live| live.record.status == Outcome::Failed)
        };
        let is_declared = |name: &Name| self.property(name).is_some();
        match record {
            Record::Result(own) if !is_declared(&own.property) => None,
            Record::Result(own) => {
                let time = own.time.map_or(arrival, |time| time.min(arrival));
                match failure(&own.combination, &own.property, &own.source).filter(|on_main| on_main.time > time) {
                    None => Some(record.clone()),
                    Some(_) if own.status != Outcome::Failed => None,
                    Some(on_main) => {
                        let names = own.details().failed_tests.iter().chain(&on_main.record.details().failed_tests);
                        let details = RunDetails {
                            failed_tests: names.sorted().dedup().cloned().collect(),
                            ..own.details().clone()
                        };
                        Some(Record::Result(RunResult::clone(own).with_details(details).into()))
                    }
                }
            }
            Record::Retraction(Key::Result { combination, property, source }) => {
                failure(combination, property, source).is_none().then(|| record.clone())
            }
            // Its gate is the one that it has on main.
            Record::Application(own) => match self.applications.get(&own.name) {
                Some(on_main) => Some(Record::Application(with_combination(on_main, &own.combination))),
                None => own.requires.iter().flatten().all(is_declared).then(|| record.clone()),
            },
            Record::Property(own) if own.if_absent && is_declared(&own.name) => None,
            Record::Relation(own) => {
                own.premises.keys().chain(own.conclusions.keys()).all(is_declared).then(|| record.clone())
            }
            _ => Some(record.clone()),
        }
    }

    /// Main's records, with the branch's over them.
    pub fn on_branch(&self, name: &Name, now: Timestamp) -> Result<Edit, EngineError> {
        let mut edit = Edit::new(self.clone());
        for (failure, _) in self.branch(name, now).into_iter().flat_map(|branch| branch.replaced_failures.values()) {
            edit.catalog.remember_for_samples(failure);
        }
        for (record, arrival) in self.branch(name, now).into_iter().flat_map(|branch| branch.records.values()) {
            edit.catalog.over_main(record, *arrival).map(|record| edit.apply(&record, *arrival)).transpose()?;
        }
        Ok(edit)
    }
}
