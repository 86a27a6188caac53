//! The live records, and the facts that they become.
//!
//! Its maps are persistent: a transaction edits a clone, and readers keep the version that they started with.

mod branches;
mod deployments;
mod edit;
mod events;
mod expiry;
mod failures;
mod gate_links;
mod ids;
mod known;
mod live_record;
mod memory;
mod models;
mod paged;
mod replacements;
mod reservations;
mod rule_sets;
mod samples;
mod saving;
mod stored;

use std::sync::Arc;

use corollary_model::{
    Application, Combination, Component, Document, Key, Name, Outcome, Pin, Property, Record, Relation, Reservation,
    RunResult, Waiver, quoted, suggestion,
};
use corollary_rules::values::Id;
use imbl::ordmap::DiffItem;
use imbl::{OrdMap, OrdSet};
use jiff::Timestamp;

use self::branches::LiveBranch;
pub(crate) use self::deployments::{Environment, LiveDeployment, with_combination};
pub(crate) use self::edit::Edit;
pub(crate) use self::events::Events;
use self::expiry::PassesByAge;
use self::failures::Failures;
pub(crate) use self::gate_links::VIOLATION_SOURCE;
use self::ids::Ids;
pub(crate) use self::known::Known;
use self::memory::Memory;
pub(crate) use self::memory::{RECENT_CHANGE, StoredMemory, declares_anew};
pub(crate) use self::models::{LiveModel, read_model};
pub(crate) use self::paged::{PagedMap, PagedSet};
pub(crate) use self::rule_sets::{StoredFacts, StoredRules};
pub(crate) use self::samples::LiveSample;

type HashMap<K, V> = imbl::GenericHashMap<K, V, rustc_hash::FxBuildHasher, imbl::shared_ptr::DefaultSharedPtr>;

/// Within a transaction a property may be used before it is declared, or retracted before its users.
#[derive(Clone)]
struct PropertyEntry {
    id: Id,
    declared: Option<Arc<Property>>,
    uses: usize,
}

#[derive(Clone, PartialEq)]
pub(crate) struct LiveResult {
    pub record: Arc<RunResult>,
    /// The record's own, or its arrival.
    pub time: Timestamp,
    /// Whether it is a pass that is too old to count.
    pub is_stale: bool,
}

impl LiveResult {
    pub fn new(record: Arc<RunResult>, time: Timestamp) -> LiveResult {
        LiveResult { record, time, is_stale: false }
    }

    /// What it counts as.
    pub fn status(&self) -> Outcome {
        if self.is_stale { Outcome::Unknown } else { self.record.status }
    }
}

/// A combination, a property and a source.
type ResultKey = (Id, Id, Name);

/// Sorts before every real name.
pub(crate) fn least_name() -> Name {
    Name::unchecked(Arc::default())
}

/// The values that only the old map has, and those that only the new one has.
pub(crate) fn sides<'a, K: Ord + Clone, V: PartialEq + Clone>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> [Vec<&'a V>; 2] {
    let (mut gone, mut come) = (Vec::new(), Vec::new());
    for item in old.diff(new) {
        match item {
            DiffItem::Add(_, value) => come.push(value),
            DiffItem::Remove(_, value) => gone.push(value),
            DiffItem::Update { old, new } => {
                gone.push(old.1);
                come.push(new.1);
            }
        }
    }
    [gone, come]
}

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    pub applications: PagedMap<Name, Arc<Application>>,
    pub relations: OrdMap<Name, Arc<Relation>>,
    pub components: PagedMap<Name, Arc<Component>>,
    pub infeasible: OrdSet<Combination>,
    pub known: Known,
    pub rule_sets: OrdMap<Name, Arc<StoredRules>>,
    /// By kind, name and source.
    pub documents: PagedMap<(Name, Name, Name), Arc<Document>>,
    pub events: Events,
    /// Each is an application, and a requirement whose violations fail it.
    gate_links: OrdSet<(Name, Name)>,
    /// By requirement: the failed results that stand for its violations.
    pub counted_violations: OrdMap<Name, Vec<LiveResult>>,
    /// By rule set.
    facts: OrdMap<Name, StoredFacts>,
    properties: OrdMap<Name, PropertyEntry>,
    property_names: OrdMap<Id, Name>,
    property_ids: Ids,
    pub results: PagedMap<ResultKey, LiveResult>,
    /// By property and the size of the combination: how many of the results have passed, and how many failed.
    pub verdicts: OrdMap<(Id, usize), (usize, usize)>,
    /// By application and property.
    pub waivers: OrdMap<(Name, Name), Arc<Waiver>>,
    pub applications_by_combination: PagedSet<(Id, Name)>,
    /// By application and environment.
    pub deployments: PagedMap<(Name, Name), LiveDeployment>,
    pub environments: OrdMap<Name, Environment>,
    pub pins: OrdSet<Pin>,
    /// By application.
    pub reservations: OrdMap<Name, Vec<Arc<Reservation>>>,
    /// Some may have expired.
    pub branches: OrdMap<Name, LiveBranch>,
    failures: Failures,
    passes: PassesByAge,
    pub memory: Memory,
    /// Each is a property, and an assumption that may derive no pass of it. The engine has these as facts.
    refuted: OrdSet<(Id, Name)>,
    pub models: OrdMap<Name, Arc<LiveModel>>,
    /// By property and name.
    pub samples: OrdMap<(Name, Name), Arc<LiveSample>>,
    /// Each is a property, a sample, and the place of a later failure. The engine has these as facts.
    failed_since: OrdSet<(Id, Name, u32)>,
}

impl Catalog {
    /// In order of their names.
    pub fn properties(&self) -> impl Iterator<Item = (Id, &Arc<Property>)> {
        self.properties.values().filter_map(|entry| Some((entry.id, entry.declared.as_ref()?)))
    }

    pub fn property(&self, name: &str) -> Option<(Id, &Arc<Property>)> {
        self.properties.get(name).and_then(|entry| Some((entry.id, entry.declared.as_ref()?)))
    }

    /// Whether the two have the same properties under the same ids, and assume the same of them.
    pub fn assumes_as(&self, other: &Catalog) -> bool {
        self.properties().eq(other.properties())
            && self.relations == other.relations
            && self.refuted == other.refuted
            && self.models.values().map(Arc::as_ptr).eq(other.models.values().map(Arc::as_ptr))
    }

    /// How many records still use a property that is not declared.
    pub fn undeclared_uses(&self, name: &str) -> Option<usize> {
        self.properties.get(name).filter(|entry| entry.declared.is_none()).map(|entry| entry.uses)
    }

    /// In order of their names, then their sources.
    pub fn documents_of<'a>(&'a self, kind: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a Arc<Document>> {
        let from = self.documents.starting_at((Name::unchecked(kind), Name::unchecked(prefix), least_name()));
        from.map(|(_, document)| document).take_while(move |own| *own.kind == *kind && own.name.starts_with(prefix))
    }

    pub fn documents_digest(&self, kind: &str, prefix: &str) -> String {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for document in self.documents_of(kind, prefix) {
            for field in [&*document.name, &*document.source, &*document.text] {
                hasher.update(&(field.len() as u64).to_le_bytes());
                hasher.update(field.as_bytes());
            }
        }
        format!("{:032x}", hasher.digest128())
    }

    pub fn property_name(&self, id: Id) -> Option<&Name> {
        self.property_names.get(&id)
    }

    pub fn unknown_property(&self, name: &str) -> String {
        let hint = suggestion(name, self.properties().map(|(_, property)| &*property.name));
        format!("unknown property {}{hint}", quoted(name))
    }

    pub fn applications_with(&self, combination: Id) -> impl Iterator<Item = &Name> {
        let from = self.applications_by_combination.starting_at((combination, least_name()));
        from.take_while(move |(id, _)| *id == combination).map(|(_, name)| name)
    }

    /// The applications that are this combination.
    pub fn applications_of(&self, combination: &Combination) -> impl Iterator<Item = &Name> + use<'_> {
        self.known.id(combination.as_str()).into_iter().flat_map(|id| self.applications_with(id))
    }

    /// Whether an audit has shown that this attribute or relation derives wrong passes of the property.
    pub fn is_refuted(&self, property: Id, assumption: &str) -> bool {
        !self.refuted.is_empty() && self.refuted.contains(&(property, Name::unchecked(assumption)))
    }

    pub fn waiver(&self, application: &Name, property: &Name) -> Option<&Arc<Waiver>> {
        self.waivers.get(&(application.clone(), property.clone()))
    }

    /// The waivers that this record ends, by retracting their application or making it something else.
    pub fn waivers_ended_by(&self, record: &Record) -> Vec<Arc<Waiver>> {
        let (name, combination) = match record {
            _ if self.waivers.is_empty() => return Vec::new(),
            Record::Application(application) => (&application.name, Some(&application.combination)),
            Record::Retraction(Key::Application { name }) => (name, None),
            _ => return Vec::new(),
        };
        let is_changed = self.applications.get(name).is_some_and(|live| Some(&live.combination) != combination);
        let from = self.waivers.range((name.clone(), least_name())..).map(|(_, waiver)| waiver);
        from.take_while(|waiver| is_changed && waiver.application == *name).cloned().collect()
    }

    /// The application that this record makes.
    pub fn amended(&self, new: &Arc<Application>) -> Arc<Application> {
        new.amending(new.amend.then(|| self.applications.get(&new.name)).flatten().map(Arc::as_ref))
    }

    /// These properties and all that relations connect to them, in ascending order.
    pub fn related(&self, properties: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut related = std::collections::BTreeSet::from_iter(properties);
        let ids = |relation: &Arc<Relation>| {
            Vec::from_iter(
                relation
                    .premises
                    .keys()
                    .chain(relation.conclusions.keys())
                    .filter_map(|name| Some(self.property(name)?.0)),
            )
        };
        let mut links = Vec::from_iter(self.relations.values().map(ids));
        while let Some(at) = links.iter().position(|linked| linked.iter().any(|id| related.contains(id))) {
            related.extend(links.swap_remove(at));
        }
        related.into_iter().collect()
    }

    /// Each with its combination and its property.
    pub fn results(&self) -> impl Iterator<Item = (Id, Id, &LiveResult)> {
        self.results.iter().map(|(key, result)| (key.0, key.1, result))
    }

    pub fn results_on(&self, combination: Id, property: Id) -> impl Iterator<Item = &LiveResult> {
        let from = self.results.starting_at((combination, property, least_name()));
        from.take_while(move |(key, _)| (key.0, key.1) == (combination, property)).map(|(_, result)| result)
    }

    pub fn result(&self, combination: &Combination, property: &str, source: &Name) -> Option<&LiveResult> {
        self.results.get(&(self.known.id(combination.as_str())?, self.properties.get(property)?.id, source.clone()))
    }
}
