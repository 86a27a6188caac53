//! The facts that events become, as the difference between two revisions.
//!
//! An event is a fact only in the roles that requirements and effects give it, so no rule joins on names or attributes.

use std::fmt::Write;
use std::sync::Arc;

use corollary_engine::{Changes, EngineError, Program, Relation, Value};
use imbl::ordset::DiffItem;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::theory::{CALCULUS_INPUTS, FOREVER, MONITOR_INPUTS, START, relation};
use crate::catalog::{Events, LiveEvent, sides};
use crate::name::Name;
use crate::records::{Effect, Event, Fluent, Requirement, RequirementPattern as Pattern, subject};

type Done = Result<(), EngineError>;

impl Requirement {
    /// Events count for each other if their scopes are equal. One that lacks an attribute agrees with no other.
    pub(super) fn scope(&self, event: &Event) -> Option<Arc<str>> {
        let mut keys = self.same.iter().chain(&self.attribute).peekable();
        if !event.fits(&self.filter) || keys.peek().is_none() {
            return event.fits(&self.filter).then(|| self.name.0.clone());
        }
        let agreed = keys.try_fold(self.name.to_string(), |mut scope, key| {
            let value = event.value(key)?;
            write!(scope, "\n{} {value}", value.len()).ok().map(|()| scope)
        });
        Some(agreed.unwrap_or_else(|| format!("{}\n\n{}", self.name, event.id)).into())
    }

    /// How far the search for a `when`'s target goes.
    pub(super) fn bound(&self, when: &LiveEvent) -> i64 {
        match (self.pattern, self.within) {
            (Some(Pattern::Between), _) => xxhash_rust::xxh3::xxh3_64(when.record.id.as_bytes()) as i64,
            (Some(Pattern::Precedence), within) => within.map_or(START, |within| when.time.ticks - within.ticks),
            (_, within) => within.map_or(FOREVER, |within| when.time.ticks + within.ticks),
        }
    }
}

/// A requirement, with its pattern's inputs `when`, `target` and `both`.
type Bound = (Arc<Requirement>, [Relation; 3]);

/// What there is to do for an event, by its name.
#[derive(Default)]
struct Roles {
    requirements: FxHashMap<Name, Vec<Bound>>,
    effects: FxHashMap<Name, Vec<Arc<Effect>>>,
    existence: Vec<Bound>,
}

/// Brings an engine from the events that it has to others.
pub(crate) struct EventFeed {
    program: Arc<Program>,
    calculus: [Relation; 6],
    /// A monitor gets each event as it is, and no pattern.
    monitor: Option<[Relation; 2]>,
    fed: Events,
    roles: Arc<Roles>,
}

impl EventFeed {
    pub fn new(program: &Arc<Program>, is_monitor: bool) -> EventFeed {
        EventFeed {
            program: program.clone(),
            calculus: CALCULUS_INPUTS.map(|name| relation(program, name)),
            monitor: is_monitor.then(|| MONITOR_INPUTS.map(|name| relation(program, name))),
            fed: Events::default(),
            roles: Arc::default(),
        }
    }

    fn roles<'a>(&self, requirements: impl Iterator<Item = &'a Arc<Requirement>>, effects: Option<&Events>) -> Roles {
        let effects = effects.into_iter().flat_map(|events| events.effects.values());
        let mut roles = Roles::default();
        effects.for_each(|effect| roles.effects.entry(effect.when.clone()).or_default().push(effect.clone()));
        for requirement in requirements.filter(|_| self.monitor.is_none()) {
            let Some(pattern) = requirement.pattern else { continue };
            let input = |part| relation(&self.program, &format!("{}.{part}", pattern.word().replace('-', "_")));
            let bound = (requirement.clone(), ["when", "target", "both"].map(input));
            for name in requirement.when.iter().chain(&requirement.target).dedup() {
                roles.requirements.entry(name.clone()).or_default().push(bound.clone());
            }
            roles.existence.extend((pattern == Pattern::Existence).then_some(bound));
        }
        roles
    }

    /// All that has gone is retracted first, so a row that both sides have stays.
    pub fn advance(&mut self, new: &Events, changes: &mut Changes) -> Done {
        let old = std::mem::replace(&mut self.fed, new.clone());
        let (events, requirements) = (sides(&old.by_case, &new.by_case), sides(&old.requirements, &new.requirements));
        // Two effects can make one row, so they are fed again together.
        let has_other_effects = old.effects.diff(&new.effects).next().is_some();
        let (fluents, closings) = (sides(&old.fluents, &new.fluents), Vec::from_iter(old.closed.diff(&new.closed)));
        let closings = closings.iter().map(|&(DiffItem::Add(case) | DiffItem::Remove(case))| case);

        let has_other_roles = has_other_effects || requirements.iter().any(|side| !side.is_empty());
        let mut roles = [self.roles.clone(), self.roles.clone()];
        if has_other_roles {
            self.roles = Arc::new(self.roles(new.requirements.values(), Some(new)));
            roles[1] = self.roles.clone();
        }
        for (at, (side, present)) in [(&old, false), (new, true)].into_iter().enumerate() {
            let mut facts = Facts { feed: self, changes, present };
            let (changed, roles) = (&events[at], &*roles[at]);
            changed.iter().try_for_each(|event| facts.event(event).and_then(|()| facts.roles(event, roles)))?;
            let cases = events.iter().flatten().map(|event| &event.record.case).dedup().chain(closings.clone());
            facts.openings(side, cases, roles)?;
            if has_other_roles {
                let roles = self.roles(requirements[at].iter().copied(), has_other_effects.then_some(side));
                let unchanged = || side.all().take_while(|_| changed.len() < side.by_case.len());
                unchanged().try_for_each(|event| facts.roles(event, &roles))?;
                facts.openings(
                    side,
                    unchanged().map(|event| &event.record.case).dedup().chain(&side.closed),
                    &roles,
                )?;
            }
            fluents[at].iter().try_for_each(|fluent| facts.initially(fluent))?;
            let mut closed = closings.clone().filter(|case| side.closed.contains(*case));
            closed.try_for_each(|case| facts.set(self.calculus[5], &[case.into(), "".into()]))?;
        }
        Ok(())
    }
}

/// Inserts or retracts rows.
struct Facts<'a> {
    feed: &'a EventFeed,
    changes: &'a mut Changes,
    present: bool,
}

impl Facts<'_> {
    fn set(&mut self, relation: Relation, row: &[Value]) -> Done {
        self.changes.set(relation, row, self.present)
    }

    fn event(&mut self, LiveEvent { record, time }: &LiveEvent) -> Done {
        let (Some([happens, attribute]), Event { id, case, name, .. }) = (self.feed.monitor, &**record) else {
            return Ok(());
        };
        self.set(happens, &[id.into(), case.into(), name.into(), time.ticks.into()])?;
        let mut attributes = record.attributes.iter();
        attributes
            .try_for_each(|(key, value)| self.set(attribute, &[id.into(), key.into(), Value::Symbol(value.clone())]))
    }

    fn roles(&mut self, event: &LiveEvent, roles: &Roles) -> Done {
        let Event { id, case, name, .. } = &*event.record;
        for (requirement, [when, target, both]) in roles.requirements.get(name).into_iter().flatten() {
            let Some(scope) = requirement.scope(&event.record) else { continue };
            let row = [
                case.into(),
                Value::Symbol(scope),
                event.time.ticks.into(),
                id.into(),
                requirement.bound(event).into(),
            ];
            let (is_when, is_target) =
                (requirement.when.as_ref() == Some(name), requirement.target.as_ref() == Some(name));
            let inputs =
                [(is_when, when, &row[..]), (is_target, target, &row[..4]), (is_when && is_target, both, &row[..4])];
            inputs.into_iter().filter(|input| input.0).try_for_each(|(_, &input, row)| self.set(input, row))?;
        }
        let mut effects =
            roles.effects.get(name).into_iter().flatten().filter(|effect| event.record.fits(&effect.filter));
        effects.try_for_each(|effect| self.effect(event, effect).unwrap_or(Ok(())))
    }

    /// `None` if the event lacks an attribute that the effect needs.
    fn effect(&mut self, LiveEvent { record, time }: &LiveEvent, effect: &Effect) -> Option<Done> {
        let [initiates, terminates, terminates_value, .., closes] = self.feed.calculus;
        let Some(fluent) = effect.initiates.as_ref().or(effect.terminates.as_ref()) else {
            return Some(self.set(closes, &[(&record.case).into(), (&record.id).into()]));
        };
        let subject = match &effect.arguments[..] {
            [only] => record.value(only)?.clone(),
            several => subject(&several.iter().map(|key| Some(&**record.value(key)?)).collect::<Option<Vec<_>>>()?),
        };
        let value = match &effect.value_of {
            Some(key) => Some(Value::Symbol(record.value(key)?.clone())),
            None => effect.value.as_ref().map(Value::from),
        };
        let (subject, fluent, time, id) =
            (Value::Symbol(subject), fluent.into(), time.ticks.into(), (&record.id).into());
        Some(match (effect.initiates.is_some(), value) {
            (true, value) => self.set(initiates, &[subject, fluent, time, value.unwrap_or_else(|| "true".into()), id]),
            (false, Some(value)) => self.set(terminates_value, &[subject, fluent, time, value, id]),
            (false, None) => self.set(terminates, &[subject, fluent, time, id]),
        })
    }

    fn initially(&mut self, Fluent { name, arguments, initially, value }: &Fluent) -> Done {
        let subject = Value::Symbol(subject(&Vec::from_iter(arguments.iter().map(|each| &**each))));
        let row = [subject, name.into(), value.as_ref().map_or("true".into(), Value::from)];
        if *initially { self.set(self.feed.calculus[3], &row) } else { self.set(self.feed.calculus[4], &row[..2]) }
    }

    /// `existence` starts from a case's first event, or from its end if it has none.
    fn openings<'a>(&mut self, events: &Events, cases: impl Iterator<Item = &'a Name>, roles: &Roles) -> Done {
        for case in cases.take_while(|_| !roles.existence.is_empty()) {
            for (requirement, [when, ..]) in &roles.existence {
                let (time, id) = match events.of_case(case).find(|event| event.record.fits(&requirement.filter)) {
                    Some(first) => (first.time.ticks, (&first.record.id).into()),
                    None if requirement.filter.is_empty() && events.closed.contains(case) => (START, "".into()),
                    None => continue,
                };
                self.set(*when, &[case.into(), (&requirement.name).into(), time.into(), id, FOREVER.into()])?;
            }
        }
        Ok(())
    }
}
