//! The facts that events become.
//!
//! An event is a fact only in the roles that requirements and effects give it. For "each `pay` is followed by a
//! `ship`", a `pay` event is a row of `response.when`, and a `ship` event one of `response.target`. So no rule joins
//! on names or attributes, and an event that nothing mentions costs nothing.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use corollary_engine::{Changes, EngineError, Program, Relation, Value};
use corollary_model::{Effect, Event, EventAttributes, Fluent, Name, Requirement, RequirementPattern as Pattern, Time};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{CALCULUS_INPUTS, FOREVER, MONITOR_INPUTS, START};
use crate::values::{relation, symbol};

type Done = Result<(), EngineError>;

/// An event, with the time that counts for it.
#[derive(Clone, PartialEq)]
pub struct LiveEvent {
    /// The event.
    pub record: Arc<Event>,
    /// The record's own, or its arrival.
    pub time: Time,
}

/// Events count for each other if their scopes are equal. One that lacks an attribute agrees with no other, and one
/// that the requirement's `where` leaves out has no scope.
pub fn scope_of(requirement: &Requirement, event: &Event) -> Option<Arc<str>> {
    let mut keys = requirement.same.iter().chain(&requirement.attribute).peekable();
    if !event.fits(&requirement.filter) || keys.peek().is_none() {
        return event.fits(&requirement.filter).then(|| requirement.name.shared());
    }
    let agreed = keys.try_fold(requirement.name.to_string(), |mut scope, key| {
        let value = event.value(key)?;
        write!(scope, "\n{} {value}", value.len()).ok().map(|()| scope)
    });
    Some(agreed.unwrap_or_else(|| format!("{}\n\n{}", requirement.name, event.id)).into())
}

/// How far the search for a `when`'s target goes.
pub fn search_bound(requirement: &Requirement, when: &LiveEvent) -> i64 {
    match (requirement.pattern, requirement.within) {
        (Some(Pattern::Between), _) => xxhash_rust::xxh3::xxh3_64(when.record.id.as_bytes()) as i64,
        (Some(Pattern::Precedence), within) => within.map_or(START, |within| when.time.ticks - within.ticks),
        (_, within) => within.map_or(FOREVER, |within| when.time.ticks + within.ticks),
    }
}

/// A fluent's arguments as one text. Among several, one that has a comma or a quote is quoted as in CSV.
fn subject(arguments: &[&str]) -> Arc<str> {
    let needs_quotes = |text: &str| arguments.len() > 1 && text.contains([',', '"']);
    let spell = |&text| {
        if needs_quotes(text) { format!("\"{}\"", str::replace(text, '"', "\"\"")).into() } else { Cow::from(text) }
    };
    arguments.iter().map(spell).join(",").into()
}

/// A requirement, with its pattern's inputs `when`, `target` and `both`.
type WithInputs = (Arc<Requirement>, [Relation; 3]);

/// The requirements and the effects that mention each name of an event.
#[derive(Default)]
pub struct Roles {
    requirements: FxHashMap<Name, Vec<WithInputs>>,
    effects: FxHashMap<Name, Vec<Arc<Effect>>>,
    existence: Vec<WithInputs>,
}

impl Roles {
    /// Whether some requirement needs [`EventFacts::case_start`].
    pub fn needs_case_starts(&self) -> bool {
        !self.existence.is_empty()
    }
}

/// The inputs that events feed, in the Event Calculus or in a monitor.
pub struct Inputs {
    program: Arc<Program>,
    calculus: [Relation; 6],
    /// A monitor gets each event as it is, and no pattern.
    monitor: Option<[Relation; 2]>,
}

impl Inputs {
    /// Looks them up in a program.
    pub fn new(program: &Arc<Program>, is_monitor: bool) -> Inputs {
        Inputs {
            program: program.clone(),
            calculus: CALCULUS_INPUTS.map(|name| relation(program, name)),
            monitor: is_monitor.then(|| MONITOR_INPUTS.map(|name| relation(program, name))),
        }
    }

    /// The roles that these requirements and effects give to events.
    pub fn roles<'a>(
        &self,
        requirements: impl Iterator<Item = &'a Arc<Requirement>>,
        effects: impl Iterator<Item = &'a Arc<Effect>>,
    ) -> Roles {
        let mut roles = Roles::default();
        effects.for_each(|effect| roles.effects.entry(effect.when.clone()).or_default().push(effect.clone()));
        for requirement in requirements.filter(|_| self.monitor.is_none()) {
            let Some(pattern) = requirement.pattern else { continue };
            let input = |part| relation(&self.program, &format!("{}.{part}", pattern.word().replace('-', "_")));
            let with_inputs = (requirement.clone(), ["when", "target", "both"].map(input));
            for name in requirement.when.iter().chain(&requirement.target).dedup() {
                roles.requirements.entry(name.clone()).or_default().push(with_inputs.clone());
            }
            roles.existence.extend((pattern == Pattern::Existence).then_some(with_inputs));
        }
        roles
    }
}

/// Inserts the facts of events, or retracts them.
pub struct EventFacts<'a> {
    /// The relations that they are of.
    pub inputs: &'a Inputs,
    /// Where they go.
    pub changes: &'a mut Changes,
    /// Whether they are inserted.
    pub present: bool,
}

impl EventFacts<'_> {
    fn set(&mut self, relation: Relation, row: &[Value]) -> Done {
        self.changes.set(relation, row, self.present)
    }

    /// The event as it is, which only a monitor gets.
    pub fn event(&mut self, LiveEvent { record, time }: &LiveEvent) -> Done {
        let (Some([happens, attribute]), Event { id, case, name, .. }) = (self.inputs.monitor, &**record) else {
            return Ok(());
        };
        self.set(happens, &[symbol(id), symbol(case), symbol(name), time.ticks.into()])?;
        let mut attributes = record.attributes.iter();
        attributes
            .try_for_each(|(key, value)| self.set(attribute, &[symbol(id), symbol(key), Value::Symbol(value.clone())]))
    }

    /// The event in each of its roles.
    pub fn in_roles(&mut self, event: &LiveEvent, roles: &Roles) -> Done {
        let Event { id, case, name, .. } = &*event.record;
        for (requirement, [when, target, both]) in roles.requirements.get(name).into_iter().flatten() {
            let Some(scope) = scope_of(requirement, &event.record) else { continue };
            let bound = search_bound(requirement, event).into();
            let row = [symbol(case), Value::Symbol(scope), event.time.ticks.into(), symbol(id), bound];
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
        let [initiates, terminates, terminates_value, .., closes] = self.inputs.calculus;
        let Some(fluent) = effect.initiates.as_ref().or(effect.terminates.as_ref()) else {
            return Some(self.set(closes, &[symbol(&record.case), symbol(&record.id)]));
        };
        let subject = match &effect.arguments[..] {
            [only] => record.value(only)?.clone(),
            several => subject(&several.iter().map(|key| Some(&**record.value(key)?)).collect::<Option<Vec<_>>>()?),
        };
        let value = match &effect.value_of {
            Some(key) => Some(Value::Symbol(record.value(key)?.clone())),
            None => effect.value.as_ref().map(symbol),
        };
        let (subject, fluent, time, id) =
            (Value::Symbol(subject), symbol(fluent), time.ticks.into(), symbol(&record.id));
        Some(match (effect.initiates.is_some(), value) {
            (true, value) => self.set(initiates, &[subject, fluent, time, value.unwrap_or_else(|| "true".into()), id]),
            (false, Some(value)) => self.set(terminates_value, &[subject, fluent, time, value, id]),
            (false, None) => self.set(terminates, &[subject, fluent, time, id]),
        })
    }

    /// How a fluent is before any event.
    pub fn initially(&mut self, Fluent { name, arguments, initially, value }: &Fluent) -> Done {
        let [.., initially_true, initially_false, _] = self.inputs.calculus;
        let subject = Value::Symbol(subject(&Vec::from_iter(arguments.iter().map(|each| &**each))));
        let row = [subject, symbol(name), value.as_ref().map_or("true".into(), symbol)];
        if *initially { self.set(initially_true, &row) } else { self.set(initially_false, &row[..2]) }
    }

    /// A case that a `close` record has ended.
    pub fn closed(&mut self, case: &Name) -> Done {
        let [.., closes] = self.inputs.calculus;
        self.set(closes, &[symbol(case), "".into()])
    }

    /// `existence` starts from a case's first event that fits a filter, or from its end if it has no event.
    pub fn case_start<'e>(
        &mut self,
        case: &Name,
        is_closed: bool,
        first_that_fits: impl Fn(&EventAttributes) -> Option<&'e LiveEvent>,
        roles: &Roles,
    ) -> Done {
        for (requirement, [when, ..]) in &roles.existence {
            let (time, id) = match first_that_fits(&requirement.filter) {
                Some(first) => (first.time.ticks, symbol(&first.record.id)),
                None if requirement.filter.is_empty() && is_closed => (START, "".into()),
                None => continue,
            };
            self.set(*when, &[symbol(case), symbol(&requirement.name), time.into(), id, FOREVER.into()])?;
        }
        Ok(())
    }
}
