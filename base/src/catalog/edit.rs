//! Applies records to a catalog, and collects the changes to the facts. It judges nothing: `admission` does.

use std::collections::BTreeMap;
use std::sync::Arc;

use corollary_engine::{Changes, EngineError};
use corollary_model::canonical::leaves_of;
use corollary_model::{Application, Combination, Key, Name, Outcome, Property, Record, Relation, RunResult, Waiver};
use corollary_rules::algebra::{ALGEBRA, Facts};
use corollary_rules::values::Id;
use imbl::OrdSet;
use imbl::ordset::DiffItem;
use jiff::Timestamp;

use super::known::Holder;
use super::{Catalog, LiveModel, LiveResult, PropertyEntry};

type Done<T = ()> = Result<T, EngineError>;

pub(crate) struct Edit {
    pub catalog: Catalog,
    facts: Changes,
}

impl Edit {
    pub fn new(catalog: Catalog) -> Self {
        Edit { catalog, facts: Changes::new(&ALGEBRA.program) }
    }

    pub fn finish(mut self) -> (Catalog, Changes) {
        self.end_transaction();
        (self.catalog, self.facts)
    }

    pub fn has_facts(&self) -> bool {
        !self.facts.is_empty()
    }

    /// For an edit that wants the records alone.
    pub fn forget_facts(&mut self) {
        self.facts = Changes::new(&ALGEBRA.program);
    }

    pub fn end_transaction(&mut self) {
        self.catalog.events.list();
        self.catalog.known.end_transaction();
        self.catalog.property_ids.end_transaction();
    }

    /// Brings the facts that depend on more than one record up to date. Call it once before the facts are derived from.
    pub fn settle(&mut self, now: Timestamp) -> Done {
        let refuted = self.catalog.memory.refuted();
        let refuted = refuted.filter_map(|(each, _)| Some((self.catalog.property(&each.property)?.0, each.by.clone())));
        let refuted = OrdSet::<(Id, Name)>::from_iter(refuted);
        for item in std::mem::replace(&mut self.catalog.refuted, refuted.clone()).diff(&refuted) {
            let (DiffItem::Add((property, by)) | DiffItem::Remove((property, by))) = item;
            self.facts(matches!(item, DiffItem::Add(_))).refuted(*property, by)?;
        }
        self.settle_samples()?;
        self.catalog.drop_expired_branches(now);
        self.expire_passes(now)
    }

    /// Makes a combination known without a record, or takes that back.
    pub fn suppose(&mut self, combination: &Combination, present: bool) -> Done<Id> {
        self.hold(combination, Holder::Evidence, present)
    }

    /// Returns whether there was a record with this key.
    pub fn apply(&mut self, record: &Record, arrival: Timestamp) -> Done<bool> {
        self.catalog.remember(record, arrival);
        self.catalog.remember_for_samples(record);
        let may_replace = match record {
            Record::Application(new) => self.catalog.applications.contains_key(&new.name),
            Record::Result(new) => self.catalog.result(&new.combination, &new.property, &new.source).is_some(),
            // Its facts stay.
            Record::Rules(_) | Record::Fact(_) => false,
            // Their history and their records stay.
            Record::Deployment(_) | Record::Branch(_) => false,
            Record::Event(_) | Record::Close(_) | Record::Effect(_) | Record::Fluent(_) => false,
            _ => true,
        };
        // Held across the replacement, a combination keeps its id, and so everything that was derived for it.
        let kept =
            record.combination().filter(|new| may_replace && self.catalog.known.known_id(new.as_str()).is_some());
        kept.map(|combination| self.suppose(combination, true)).transpose()?;
        self.catalog.waivers_ended_by(record).iter().for_each(|waiver| self.waiver(waiver, false));
        let amended = if let Record::Application(new) = record { Some(self.catalog.amended(new)) } else { None };
        let amended = amended.map(|new| if may_replace { self.catalog.own_application(&new) } else { new });
        let existed = may_replace && self.remove(&record.key())?;
        match record {
            Record::Property(property) => self.property(property, true)?,
            Record::Relation(relation) => self.relation(relation, true)?,
            Record::Component(component) => {
                drop(self.catalog.components.insert(component.name.clone(), component.clone()))
            }
            Record::Application(application) => self.application(amended.as_ref().unwrap_or(application), true)?,
            Record::Infeasible(infeasible) => self.infeasible(&infeasible.components, true)?,
            Record::Result(result) => {
                let time = result.time.map_or(arrival, |time| time.min(arrival));
                let result = if may_replace { self.catalog.own_result(result) } else { result.clone() };
                self.result(LiveResult::new(result, time), true)?;
            }
            Record::Model(model) => self.model(LiveModel::new(model), true)?,
            Record::Sample(sample) => self.sample(sample, true)?,
            Record::Waiver(waiver) => self.waiver(waiver, true),
            Record::Rules(rules) => self.catalog.set_rules(rules),
            Record::Fact(fact) => self.catalog.add_fact(fact),
            Record::Document(new) => {
                self.catalog.documents.insert((new.kind.clone(), new.name.clone(), new.source.clone()), new.clone());
            }
            Record::Event(event) => self.catalog.events.insert(event, arrival),
            Record::Close(close) => drop(self.catalog.events.closed.insert(close.case.clone(), close.clone())),
            Record::Requirement(requirement) => self.requirement(requirement, true)?,
            Record::Effect(new) => drop(self.catalog.events.effects.insert(new.name.clone(), new.clone())),
            Record::Fluent(new) => {
                drop(self.catalog.events.fluents.insert((new.name.clone(), new.arguments.clone()), new.clone()))
            }
            Record::Deployment(deployment) => self.deploy(deployment, arrival)?,
            Record::Pin(pin) => drop(self.catalog.pins.insert(pin.clone())),
            Record::Reservation(reservation) => self.catalog.reserve(reservation, arrival),
            Record::Branch(branch) => self.catalog.set_branch_expiry(branch, arrival),
            Record::Retraction(Key::Application { name }) => self.catalog.drop_pins_and_reservations(name),
            Record::Retraction(_) => {}
        }
        kept.map(|combination| self.suppose(combination, false)).transpose()?;
        Ok(existed)
    }

    fn remove(&mut self, key: &Key) -> Done<bool> {
        let catalog = &mut self.catalog;
        let removal = match key {
            Key::Property { name } => {
                catalog.property(name).map(|(_, old)| old.clone()).map(|old| self.property(&old, false))
            }
            Key::Relation { name } => catalog.relations.get(name).cloned().map(|old| self.relation(&old, false)),
            Key::Component { name } => catalog.components.remove(name).map(|_| Ok(())),
            Key::Application { name } => {
                catalog.applications.get(name).cloned().map(|old| self.application(&old, false))
            }
            Key::Infeasible(old) => {
                catalog.infeasible.contains(&old.components).then(|| self.infeasible(&old.components, false))
            }
            Key::Result { combination, property, source } => {
                catalog.result(combination, property, source).cloned().map(|old| self.result(old, false))
            }
            Key::Waiver { application, property } => {
                catalog.waiver(application, property).cloned().map(|old| self.waiver(&old, false)).map(Ok)
            }
            Key::Model { name } => catalog.models.get(name).cloned().map(|old| self.model(old, false)),
            Key::Sample { property, name } => catalog
                .samples
                .get(&(property.clone(), name.clone()))
                .cloned()
                .map(|old| self.sample(&old.record, false)),
            Key::Document { kind, name, source } => {
                catalog.documents.remove(&(kind.clone(), name.clone(), source.clone())).map(|_| Ok(()))
            }
            Key::Requirement { name } => {
                catalog.events.requirements.get(name).cloned().map(|old| self.requirement(&old, false))
            }
            Key::Event { id } => return Ok(catalog.events.remove(id)),
            Key::Close { case } => catalog.events.closed.remove(case).map(|_| Ok(())),
            Key::Effect { name } => catalog.events.effects.remove(name).map(|_| Ok(())),
            Key::Fluent { name, arguments } => {
                catalog.events.fluents.remove(&(name.clone(), arguments.clone())).map(|_| Ok(()))
            }
            Key::Deployment { application, environment } => {
                return Ok(self.undeploy(&(application.clone(), environment.clone()))?.is_some());
            }
            Key::Pin(pin) => catalog.pins.remove(pin).map(|_| Ok(())),
            Key::Reservation { application, .. } => {
                return Ok(catalog.drop_reservations(application, |own| Record::Reservation(own.clone()).key() == *key));
            }
            Key::Branch { name } => catalog.branches.remove(name).map(|_| Ok(())),
            Key::Rules { name } => return Ok(catalog.remove_rules(name)),
            Key::Fact { rules, relation, source, row } => {
                return Ok(catalog.remove_facts(rules, (relation, source), row.as_ref()));
            }
        };
        Ok(removal.transpose()?.is_some())
    }

    pub(super) fn hold(&mut self, combination: &Combination, by: Holder, present: bool) -> Done<Id> {
        let (known, facts) = (&mut self.catalog.known, &mut self.facts);
        if present { known.hold(combination, by, facts) } else { known.release(combination.as_str(), by, facts) }
    }

    /// Changes a property's entry, which exists for as long as the property is declared or used.
    fn property_entry(&mut self, name: &Name, change: impl FnOnce(&mut PropertyEntry)) -> Id {
        let Catalog { properties, property_names, property_ids, .. } = &mut self.catalog;
        let entry = properties.entry(name.clone()).or_insert_with(|| {
            let id = property_ids.take();
            property_names.insert(id, name.clone());
            PropertyEntry { id, declared: None, uses: 0 }
        });
        change(entry);
        let id = entry.id;
        if entry.declared.is_none() && entry.uses == 0 {
            properties.remove(name);
            property_names.remove(&id);
            property_ids.release(id);
        }
        id
    }

    pub(super) fn use_property(&mut self, name: &Name, present: bool) -> Id {
        self.property_entry(name, |entry| entry.uses = if present { entry.uses + 1 } else { entry.uses - 1 })
    }

    pub(super) fn facts(&mut self, present: bool) -> Facts<'_> {
        Facts { changes: &mut self.facts, present }
    }

    fn property(&mut self, property: &Arc<Property>, present: bool) -> Done {
        let id = self.property_entry(&property.name, |entry| entry.declared = present.then(|| property.clone()));
        self.facts(present).property(id, property)
    }

    fn relation(&mut self, relation: &Arc<Relation>, present: bool) -> Done {
        let relations = &mut self.catalog.relations;
        if present {
            relations.insert(relation.name.clone(), relation.clone())
        } else {
            relations.remove(&relation.name)
        };
        let names = relation.premises.keys().chain(relation.conclusions.keys());
        let ids = BTreeMap::from_iter(names.map(|name| (name, self.use_property(name, present))));
        self.facts(present).relation(relation, |name| ids[name])
    }

    fn application(&mut self, application: &Arc<Application>, present: bool) -> Done {
        let (name, id) = (&application.name, self.hold(&application.combination, Holder::Application, present)?);
        for property in application.requires.iter().flatten() {
            self.use_property(property, present);
        }
        if present {
            self.catalog.applications.insert(name.clone(), application.clone());
            self.catalog.applications_by_combination.insert((id, name.clone()));
            self.catalog.place_everywhere(name, true);
        } else {
            self.catalog.place_everywhere(name, false);
            self.catalog.applications.remove(name);
            self.catalog.applications_by_combination.remove(&(id, name.clone()));
        }
        Ok(())
    }

    /// It becomes no fact, so no rule can take it for evidence.
    fn waiver(&mut self, waiver: &Arc<Waiver>, present: bool) {
        self.use_property(&waiver.property, present);
        let (waivers, key) = (&mut self.catalog.waivers, (waiver.application.clone(), waiver.property.clone()));
        if present {
            waivers.insert(key, waiver.clone())
        } else {
            waivers.remove(&key)
        };
    }

    fn infeasible(&mut self, components: &Combination, present: bool) -> Done {
        let declared = &mut self.catalog.infeasible;
        if present {
            declared.insert(components.clone())
        } else {
            declared.remove(components)
        };
        let leaves = leaves_of(components.as_str()).into_iter();
        let ids = leaves.map(|leaf| self.hold(&Combination::from_canonical(leaf), Holder::Mention, present));
        let terms = ids.map(|id| Ok(vec![id?])).collect::<Done<Vec<_>>>()?;
        self.facts(present).forbids(components.as_str(), 0, &terms)
    }

    fn count_verdict(&mut self, property: Id, result: &RunResult, present: bool) {
        if let Outcome::Passed | Outcome::Failed = result.status {
            let key = (property, result.combination.size());
            let (passed, failed) = self.catalog.verdicts.entry(key).or_default();
            let count = if result.status == Outcome::Passed { &mut *passed } else { &mut *failed };
            *count = if present { *count + 1 } else { *count - 1 };
            if *passed + *failed == 0 {
                self.catalog.verdicts.remove(&key);
            }
        }
    }

    pub(super) fn result(&mut self, result: LiveResult, present: bool) -> Done {
        let record = result.record.clone();
        let is_failure = record.status == Outcome::Failed;
        // The components' ids exist only while the combination is held.
        let former_ids = (is_failure && !present).then(|| self.catalog.component_ids(&record.combination));

        let holder = if record.status == Outcome::Unknown { Holder::Mention } else { Holder::Evidence };
        let (combination, property) =
            (self.hold(&record.combination, holder, present)?, self.use_property(&record.property, present));
        let (key, is_stale) = ((combination, property, record.source.clone()), result.is_stale);
        self.catalog.passes.set(&key, &result, present);
        self.count_verdict(property, &record, present);
        if present {
            let ids = is_failure.then(|| self.catalog.component_ids(&record.combination));
            self.catalog.failures.extend(ids.map(|ids| (property, ids, key.clone())));
            self.catalog.results.insert(key, result);
        } else {
            self.catalog.results.remove(&key);
            former_ids.map(|ids| self.catalog.failures.remove(&(property, ids, key)));
        }

        if is_stale { Ok(()) } else { self.facts(present).result(combination, property, &record) }
    }
}
