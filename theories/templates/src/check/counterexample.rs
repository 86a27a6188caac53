//! Turns a path through the product into a table of steps and a Mermaid sequence diagram.

use itertools::Itertools;

use super::product::State;
use crate::design::Design;
use crate::trace::{DesignTrace, DesignTraceStep};
use crate::vocabulary::{Control, MessageType, Op};

/// An event between two parties, of which `None` is the control behaviour.
struct Event {
    name: &'static str,
    parties: [Option<Op>; 2],
    before: Control,
    after: Control,
}

impl Event {
    fn between(before: State, after: State) -> Event {
        let message = after.message.map_or("", MessageType::word);
        let (name, parties) = match (before.running, after.running) {
            (None, None) if before.control == Control::NotActivated => ("start", [None, None]),
            (None, None) if after.control == Control::Rollback => ("roll back", [None, None]),
            (None, None) => ("rest", [None, None]),
            (Some(_), Some(_)) if before.message == after.message => ("step", [before.running, after.running]),
            (None, Some(_)) if after.control == Control::Rollback => {
                (MessageType::Recover.word(), [None, after.running])
            }
            (None, Some(_)) => (MessageType::Sync.word(), [None, after.running]),
            (Some(_), Some(_)) if before.message == Some(MessageType::Ping) => {
                (MessageType::Ack.word(), [before.running, None])
            }
            (Some(_), Some(_)) => (message, [None, after.running]),
            (Some(_), None) => (message, [before.running, None]),
        };
        Event { name, parties, before: before.control, after: after.control }
    }
}

pub(super) struct Counterexample<'a> {
    design: &'a Design,
    events: Vec<Event>,
}

impl<'a> Counterexample<'a> {
    pub fn along(design: &'a Design, states: impl Iterator<Item = State>) -> Counterexample<'a> {
        Counterexample {
            design,
            events: states.tuple_windows().map(|(before, after)| Event::between(before, after)).collect(),
        }
    }

    pub fn into_trace(self, trigger: Option<usize>, conclusion: String) -> DesignTrace {
        let name =
            |party: Option<Op>, control: Control| party.map_or(control.word(), |op| self.design.states.name(op)).into();
        let steps = (1..).zip(&self.events).map(|(step, event)| DesignTraceStep {
            step,
            event: event.name.into(),
            from: name(event.parties[0], event.before),
            to: name(event.parties[1], if event.parties[0].is_some() { event.before } else { event.after }),
            control: event.after.word().into(),
        });
        DesignTrace { steps: steps.collect(), trigger, mermaid: self.diagram(trigger, &conclusion), conclusion }
    }

    fn diagram(&self, trigger: Option<usize>, conclusion: &str) -> String {
        let id = |party: Option<Op>| party.map_or("ctl".into(), |op| format!("s{op}"));
        let ops = Vec::from_iter(self.events.iter().flat_map(|event| event.parties).flatten().unique());
        let mut lines = vec!["sequenceDiagram".into(), "autonumber".into(), "participant ctl as Control".into()];
        lines.extend(ops.iter().map(|&op| format!("participant s{op} as {}", escaped(self.design.states.name(op)))));
        for (step, &Event { name, parties: [from, to], before, after }) in (1..).zip(&self.events) {
            let arrow = if from.is_some() && to.is_none() { "-->>" } else { "->>" };
            let change = if before == after { String::new() } else { format!(", now {after}") };
            lines.push(format!("{}{arrow}{}: {name}{change}", id(from), id(to)));
            lines.extend((trigger == Some(step)).then(|| format!("Note over {}: trigger", id(to))));
        }
        let span = ops.last().map(|op| format!(",s{op}")).unwrap_or_default();
        lines.push(format!("Note over ctl{span}: {}", escaped(conclusion)));
        lines.join("\n    ")
    }
}

/// Mermaid reads `;`, `#`, `%%`, `:` and HTML within a label, so all but plain characters become its entity codes.
fn escaped(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " .,-_".contains(c);
    text.chars().map(|c| if is_plain(c) { c.into() } else { format!("#{};", u32::from(c)) }).collect()
}
