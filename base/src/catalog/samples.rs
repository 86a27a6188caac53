//! Live samples, and the failures that have been reported in their regions since they were drawn.
//!
//! Those failures are remembered even when a pass replaces them. Only a retraction takes one back.

use std::sync::Arc;

use corollary_engine::EngineError;
use corollary_model::canonical::leaves_of;
use corollary_model::{Combination, Draw, Key, Name, Outcome, Record, RunResult, Sample};
use corollary_rules::values::Id;
use imbl::ordset::DiffItem;
use imbl::{OrdMap, OrdSet};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::edit::Edit;
use super::known::Holder;
use super::{Catalog, VIOLATION_SOURCE, least_name};

/// The place of a failure that is on no member.
const AFTER_ALL: u32 = i32::MAX as u32;

/// A property, one of its samples, and the combination and the source of a result.
pub(super) type LaterFailure = (Name, Name, Combination, Name);
/// Each with its place among the sample's members.
pub(super) type LaterFailures = OrdMap<LaterFailure, u32>;

pub(crate) struct LiveSample {
    pub record: Arc<Sample>,
    /// The ids of the draw's members.
    pub members: Vec<Id>,
    /// The canonical texts of their components.
    components: FxHashSet<Box<str>>,
}

super::stored::stored_as!(LiveSample, (Arc<Sample>, Vec<Id>), |own| (own.record.clone(), own.members.clone()), |(
    record,
    members,
)| Some(
    LiveSample { members, components: components_of(&record), record }
));

fn components_of(sample: &Sample) -> FxHashSet<Box<str>> {
    let members = sample.draw.iter().flat_map(|draw| &draw.members);
    FxHashSet::from_iter(members.flat_map(|member| leaves_of(member.as_str()))).into_iter().map(Into::into).collect()
}

impl LiveSample {
    /// Admission gives each sample a draw, so only a restored export can lack one. It then passes nothing.
    pub fn draw(&self) -> &Draw {
        static NONE: Draw = Draw { risk: 0.0, looks: Vec::new(), members: Vec::new() };
        self.record.draw.as_ref().unwrap_or(&NONE)
    }

    /// The region also has what had passed before the draw, fragments, and applications that came later. A component
    /// that no member has could be the cause of a failure, so whatever has one is outside.
    fn has_in_its_region(&self, combination: &Combination) -> bool {
        let leaves = leaves_of(combination.as_str());
        let is_held = |set: &Combination| leaves_of(set.as_str()).iter().all(|own| leaves.binary_search(own).is_ok());
        !self.record.excluded.iter().any(is_held) && leaves.iter().all(|&leaf| self.components.contains(leaf))
    }
}

impl Catalog {
    /// In order of their names.
    pub fn samples_of<'a>(&'a self, property: &'a Name) -> impl Iterator<Item = &'a Arc<LiveSample>> {
        let from = self.samples.range((property.clone(), least_name())..);
        from.take_while(move |(key, _)| key.0 == *property).map(|(_, live)| live)
    }

    /// Whether any of its members is still an application's combination.
    pub fn is_in_use(&self, sample: &LiveSample) -> bool {
        sample.members.iter().any(|&member| self.applications_with(member).next().is_some())
    }

    /// Attempts are counted for as long as they are about some application, so that no question gets a first try twice.
    pub fn next_attempt(&self, property: &Name) -> u32 {
        let attempts =
            self.samples_of(property).filter(|live| self.is_in_use(live)).filter_map(|live| live.record.attempt);
        attempts.max().unwrap_or(0).saturating_add(1)
    }

    /// Whether a sample counts a failure of this combination.
    pub fn is_later_failure(&self, property: &Name, combination: &Combination) -> bool {
        self.memory.later_failures.keys().any(|own| own.0 == *property && own.2 == *combination)
    }

    /// Call it before the record is applied.
    pub(super) fn remember_for_samples(&mut self, record: &Record) {
        match (record, (!self.samples.is_empty()).then(|| record.key())) {
            (Record::Result(result), Some(_)) if result.status == Outcome::Failed => {
                let noted = self.samples_of(&result.property).filter_map(|live| {
                    let RunResult { property, combination, source, .. } = RunResult::clone(result);
                    Some(((property, live.record.name.clone(), combination, source), self.place_of(result, live)?))
                });
                let noted = noted.collect_vec();
                self.memory.later_failures.extend(noted);
            }
            (Record::Retraction(_), Some(Key::Result { combination, property, source })) => {
                // To withdraw the pass that has replaced a failure does not take that failure back.
                let live = self.result(&combination, &property, &source);
                if live.is_none_or(|live| live.record.status != Outcome::Failed) {
                    return;
                }
                for name in self.samples_of(&property).map(|live| live.record.name.clone()).collect_vec() {
                    self.memory.later_failures.remove(&(property.clone(), name, combination.clone(), source.clone()));
                }
            }
            (_, Some(Key::Sample { property, name })) => {
                let all = std::mem::take(&mut self.memory.later_failures).into_iter();
                self.memory.later_failures = all.filter(|(own, _)| (&own.0, &own.1) != (&property, &name)).collect();
            }
            _ => {}
        }
    }

    /// `None` if the failure is outside the region, or was known before the draw.
    fn place_of(&self, RunResult { combination, property, .. }: &RunResult, sample: &LiveSample) -> Option<u32> {
        let id = self.known.id(combination.as_str());
        if let Some(place) = id.and_then(|id| sample.members.iter().position(|&member| member == id)) {
            return Some(place as u32);
        }
        let was_known = || {
            let mut live =
                id.zip(self.property(property)).into_iter().flat_map(|(id, (of, _))| self.results_on(id, of));
            // A violation is derived, and a replay does not have it yet.
            live.any(|own| own.record.status == Outcome::Failed && !own.record.source.starts_with(VIOLATION_SOURCE))
                && !self.is_later_failure(property, combination)
        };
        (sample.has_in_its_region(combination) && !was_known()).then_some(AFTER_ALL)
    }
}

impl Edit {
    pub(super) fn sample(&mut self, record: &Arc<Sample>, present: bool) -> Result<(), EngineError> {
        let mut live = LiveSample { record: record.clone(), members: Vec::new(), components: FxHashSet::default() };
        let combinations = record.draw.iter().flat_map(|draw| &draw.members);
        live.members = combinations.map(|member| self.hold(member, Holder::Mention, present)).try_collect()?;
        let property = self.use_property(&record.property, present);
        self.facts(present).sample(property, &record.name, live.draw(), &live.members)?;
        let key = (record.property.clone(), record.name.clone());
        if present {
            live.components = components_of(record);
            self.catalog.samples.insert(key, Arc::new(live));
        } else {
            self.catalog.samples.remove(&key);
        }
        Ok(())
    }

    pub(super) fn settle_samples(&mut self) -> Result<(), EngineError> {
        let fact = |((property, sample, ..), &place): (&LaterFailure, &u32)| {
            Some((self.catalog.property(property)?.0, sample.clone(), place))
        };
        let facts = OrdSet::<(Id, Name, u32)>::from_iter(self.catalog.memory.later_failures.iter().filter_map(fact));
        for item in std::mem::replace(&mut self.catalog.failed_since, facts.clone()).diff(&facts) {
            let (DiffItem::Add((property, sample, place)) | DiffItem::Remove((property, sample, place))) = item;
            self.facts(matches!(item, DiffItem::Add(_))).failed_since(*property, sample, *place)?;
        }
        Ok(())
    }
}
