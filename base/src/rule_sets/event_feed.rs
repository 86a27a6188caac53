//! Brings an engine from the events that it has to those of another revision, by their difference.

use std::sync::Arc;

use corollary_engine::{Changes, EngineError, Program};
use corollary_model::{EventAttributes, Name};
use corollary_rules::events::{EventFacts, Inputs, LiveEvent, Roles};
use imbl::ordset::DiffItem;
use itertools::Itertools;
use rayon::prelude::*;

use crate::catalog::{Events, sides};

type Done = Result<(), EngineError>;

const EVENTS_PER_TASK: usize = 1 << 13;

pub(crate) struct EventFeed {
    inputs: Inputs,
    /// What the engine has.
    fed: Events,
    roles: Arc<Roles>,
}

impl EventFeed {
    pub fn new(program: &Arc<Program>, is_monitor: bool) -> EventFeed {
        EventFeed { inputs: Inputs::new(program, is_monitor), fed: Events::default(), roles: Arc::default() }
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
            self.roles = Arc::new(self.inputs.roles(new.requirements.values(), new.effects.values()));
            roles[1] = self.roles.clone();
        }

        for (at, (side, present)) in [(&old, false), (new, true)].into_iter().enumerate() {
            let facts = &mut EventFacts { inputs: &self.inputs, changes, present };
            let (changed, roles) = (&events[at], &*roles[at]);
            for_each(facts, changed, |facts, event| facts.event(event).and_then(|()| facts.in_roles(event, roles)))?;
            let cases = events.iter().flatten().map(|event| &event.record.case).dedup().chain(closings.clone());
            case_starts(facts, side, cases, roles)?;
            if has_other_roles {
                let effects = side.effects.values().filter(|_| has_other_effects);
                let roles = self.inputs.roles(requirements[at].iter().copied(), effects);
                let unchanged = || side.all().take_while(|_| changed.len() < side.by_case.len());
                for_each(facts, &unchanged().collect_vec(), |facts, event| facts.in_roles(event, &roles))?;
                case_starts(
                    facts,
                    side,
                    unchanged().map(|event| &event.record.case).dedup().chain(&side.closed),
                    &roles,
                )?;
            }
            fluents[at].iter().try_for_each(|fluent| facts.initially(fluent))?;
            closings.clone().filter(|case| side.closed.contains(*case)).try_for_each(|case| facts.closed(case))?;
        }
        Ok(())
    }
}

fn for_each(
    facts: &mut EventFacts,
    events: &[&LiveEvent],
    work: impl Fn(&mut EventFacts, &LiveEvent) -> Done + Sync,
) -> Done {
    if events.len() <= EVENTS_PER_TASK {
        return events.iter().try_for_each(|event| work(facts, event));
    }
    let shares = events.par_chunks(EVENTS_PER_TASK).map(|share| {
        let mut changes = facts.changes.branch();
        let mut own = EventFacts { inputs: facts.inputs, changes: &mut changes, present: facts.present };
        share.iter().try_for_each(|event| work(&mut own, event)).map(|()| changes)
    });
    shares.collect::<Vec<_>>().into_iter().try_for_each(|share| facts.changes.append(share?))
}

fn case_starts<'a>(
    facts: &mut EventFacts,
    events: &Events,
    cases: impl Iterator<Item = &'a Name>,
    roles: &Roles,
) -> Done {
    cases.take_while(|_| roles.needs_case_starts()).try_for_each(|case| {
        let first = |filter: &EventAttributes| events.of_case(case).find(|event| event.record.fits(filter));
        facts.case_start(case, events.closed.contains(case), first, roles)
    })
}
