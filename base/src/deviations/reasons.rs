//! Why something is a deviation: in a sentence, and by the events that it rests on.

use corollary_engine::{Relation, Snapshot, Value};
use corollary_model::{FactStep, Name, Requirement, RequirementPattern as Pattern, quoted};
use corollary_rules::events::{FOREVER, LiveEvent, START, scope_of};
use corollary_rules::values::relation;
use itertools::Itertools;

use crate::cancellation::Cancellation;
use crate::error::Error;
use crate::ledger::Offence;
use crate::rule_sets::proof_of;
use crate::view::View;

/// The events in order of time, and a rule set's proof.
type Grounds<'a> = (Vec<&'a LiveEvent>, Vec<FactStep>);

fn requirement_of<'a>(view: &'a View, offence: &Offence) -> Option<&'a Requirement> {
    Some(view.catalog.events.requirements.get(&*offence.requirement).filter(|_| offence.rules.is_none())?)
}

pub(crate) fn reason(view: &View, offence: &Offence) -> String {
    let Some(requirement) = requirement_of(view, offence) else { return offence.reason.to_string() };
    let [when, target, attribute] = [&requirement.when, &requirement.target, &requirement.attribute]
        .map(|name| name.as_deref().map(quoted).unwrap_or_default());
    let within = requirement.within.map(|period| format!(" within {period}")).unwrap_or_default();
    let same = match &requirement.same[..] {
        [] => String::new(),
        keys => format!(" of the same {}", keys.iter().map(|key| quoted(key)).join(" and ")),
    };
    match requirement.pattern {
        Some(Pattern::Response) => format!("no {target}{same} follows {when}{within}"),
        Some(Pattern::Precedence) => format!("no {target}{same} precedes {when}{within}"),
        Some(Pattern::NoResponse) => format!("{target}{same} follows {when}{within}"),
        Some(Pattern::Existence) => format!("there is no {target}"),
        Some(Pattern::Between) => format!("{when}{same} comes again without {target} between"),
        Some(Pattern::Separation) => format!("{when} and {target}{same} share their {attribute}"),
        Some(Pattern::Absence) | None => format!("there is {target}"),
    }
}

pub(crate) fn events_behind<'a>(
    view: &'a View,
    offence: &Offence,
    deadline: i64,
    cancellation: &Cancellation,
) -> Result<Grounds<'a>, Error> {
    let own = view.catalog.events.get(&offence.event);
    let monitor = offence.rules.as_ref().and_then(|rules| view.monitored.monitors.get(rules)?.snapshot.as_ref());
    let (mut events, steps) = match (monitor, requirement_of(view, offence).zip(own)) {
        (Some(snapshot), _) => {
            let [case, requirement, event, reason] =
                [&offence.case, &offence.requirement, &offence.event, &offence.reason]
                    .map(|text| Value::Symbol(text.clone()));
            let row = [case, requirement, offence.time.into(), event, reason, deadline.into()];
            events_in_proof(view, snapshot, relation(snapshot.program(), "offence"), &row, cancellation)?
        }
        (None, Some((requirement, own))) => (neighbours(view, requirement, own), Vec::new()),
        (None, None) => Grounds::default(),
    };
    events.extend(own);
    events.sort_by_key(|event| (event.time, &event.record.id));
    events.dedup_by_key(|event| &event.record.id);
    Ok((events, steps))
}

/// The events that a pattern weighs this one against: also a target that came too late, or too early.
fn neighbours<'a>(view: &'a View, requirement: &Requirement, own: &'a LiveEvent) -> Vec<&'a LiveEvent> {
    let (events, case, now, scope) =
        (&view.catalog.events, &*own.record.case, own.time.ticks, scope_of(requirement, &own.record));
    let is = |name: &Option<Name>, other: &LiveEvent| {
        name.as_ref() == Some(&other.record.name)
            && other.record.id != own.record.id
            && scope_of(requirement, &other.record) == scope
    };
    let later = |name| events.between(case, now, FOREVER).find(|other| is(name, other));
    let earlier = |name| events.between(case, START, now).rfind(|other| is(name, other));
    let (when, target) = (&requirement.when, &requirement.target);
    let found = match requirement.pattern {
        Some(Pattern::Response | Pattern::NoResponse) => [later(target), None],
        Some(Pattern::Precedence | Pattern::Separation) => [earlier(target).or_else(|| later(target)), None],
        Some(Pattern::Between) => [earlier(when), earlier(target)],
        _ => [None, None],
    };
    found.into_iter().flatten().collect()
}

/// An event is in a proof if a fact has its id in a column named `event`.
pub(crate) fn events_in_proof<'a>(
    view: &'a View,
    snapshot: &Snapshot,
    relation: Relation,
    row: &[Value],
    cancellation: &Cancellation,
) -> Result<Grounds<'a>, Error> {
    let mut events = Vec::new();
    let steps = proof_of(snapshot, relation, row, cancellation, |relation, row| {
        let ids = snapshot.program().columns(relation).iter().zip(row).filter(|(column, _)| column.name == "event");
        events.extend(
            ids.filter_map(|(_, id)| if let Value::Symbol(id) = id { view.catalog.events.get(id) } else { None }),
        );
    })?;
    Ok((events, steps))
}
