//! Draws the graph of one process or sub-process. Each element is a join, an edge with what it does, and a split.

use std::sync::Arc;

use corollary_model::quoted;
use rustc_hash::FxHashMap;

use super::activities::is_event_handler;
use super::{Reader, flow_nodes, id, local};
use crate::element::Element;
use crate::graph::{Arm, Block, Condition, Draft, EMPTY, Gate, Guard, Id, Kind};
use crate::rule::Rule;
use crate::xml::{self, Xml, named, tag};

struct Flow<'a> {
    id: &'a str,
    to: usize,
    condition: Option<Arc<Condition>>,
    listeners: Id,
}

struct Item<'a> {
    node: Xml<'a>,
    at: Arc<Element>,
    join: usize,
    outs: Vec<Flow<'a>>,
    has_ins: bool,
    boundaries: Vec<usize>,
    /// An end event's block and where it leads. Each flow into it gets its own edge.
    end: Option<(Id, usize)>,
}

struct Drawing<'a> {
    draft: Draft,
    items: Vec<Item<'a>>,
    drain: usize,
}

fn gate_of(node: Xml) -> Option<Gate> {
    match tag(node) {
        "exclusiveGateway" => Some(Gate::Exclusive),
        "eventBasedGateway" => Some(Gate::Race),
        "parallelGateway" => Some(Gate::Parallel),
        "inclusiveGateway" | "complexGateway" => Some(Gate::Inclusive),
        _ => None,
    }
}

impl<'a> Reader<'a> {
    pub(super) fn wire(&mut self, container: Xml<'a>) -> Id {
        let at = self.places.element(container);
        let mut draft = Draft::new(&at);
        let drain = draft.node(Kind::Drain, &at);
        draft.edge(drain, Draft::EXIT, EMPTY);
        let items = flow_nodes(container).filter(|node| !is_event_handler(*node)).map(|node| {
            let at = self.places.element(node);
            let join = draft.gate(gate_of(node).filter(|gate| *gate != Gate::Race).unwrap_or(Gate::Exclusive), &at);
            Item { node, at, join, outs: Vec::new(), has_ins: false, boundaries: Vec::new(), end: None }
        });
        let mut drawing = Drawing { items: items.collect(), draft, drain };
        self.connect(container, &mut drawing.items);
        for item in drawing.items.iter_mut().filter(|item| tag(item.node) == "endEvent" && item.has_ins) {
            let (block, goes_on) = self.event(item.node);
            item.end = Some((block, if goes_on { drain } else { Draft::NOWHERE }));
        }
        for item in 0..drawing.items.len() {
            self.draw(&mut drawing, item);
        }
        self.start(container, &mut drawing, &at);
        drawing.draft.reduce(&mut self.model)
    }

    fn connect(&mut self, container: Xml<'a>, items: &mut [Item<'a>]) {
        let index: FxHashMap<_, _> =
            items.iter().map(|item| id(item.node)).zip(0..).filter(|(id, _)| !id.is_empty()).collect();
        let find = |node: Xml, attribute| {
            let reference = node.attribute(attribute)?.trim();
            index.get(reference).or_else(|| index.get(local(reference))).copied()
        };
        let mut flows = Vec::new();
        for flow in named(container, "sequenceFlow") {
            let ends = ["sourceRef", "targetRef"].map(|attribute| find(flow, attribute).ok_or(attribute));
            let fault = match ends {
                [Ok(from), _] if tag(items[from].node) == "endEvent" => "leaves an end event".into(),
                [_, Ok(to)] if matches!(tag(items[to].node), "startEvent" | "boundaryEvent") => {
                    format!("leads into {}, which no flow may enter", items[to].at)
                }
                [Ok(from), Ok(to)] => {
                    let (condition, listeners) = (self.condition(flow, "conditionExpression"), self.listeners(flow));
                    flows.push((from, Flow { id: id(flow), to, condition, listeners }));
                    continue;
                }
                [Err(attribute), _] | [_, Err(attribute)] => {
                    let wanted = quoted(flow.attribute(attribute).unwrap_or_default());
                    format!("has the {attribute} {wanted}, which is not in this {}", tag(container))
                }
            };
            self.violation(Rule::BrokenFlow, flow, |at| format!("{at} {fault}"));
        }
        let link = |reader: &Self, item: &Item<'a>| {
            let definition = reader.definition(item.node, "link")?;
            let name = definition.attribute("name").map(xml::label).filter(|name| !name.is_empty());
            Some(name.or(item.at.name.clone()).unwrap_or_default())
        };
        let catches = items.iter().zip(0..).filter(|(item, _)| tag(item.node) == "intermediateCatchEvent");
        let catches: FxHashMap<_, _> = catches.filter_map(|(item, at)| Some((link(self, item)?, at))).collect();
        for from in 0..items.len() {
            let node = items[from].node;
            match (tag(node), link(self, &items[from]), find(node, "attachedToRef")) {
                ("intermediateThrowEvent", Some(name), _) => match catches.get(&name) {
                    Some(&to) => flows.push((from, Flow { id: "", to, condition: None, listeners: EMPTY })),
                    None => self.violation(Rule::BrokenFlow, node, |at| format!("no event catches the link of {at}")),
                },
                ("boundaryEvent", _, Some(host))
                    if gate_of(items[host].node).is_none() && !tag(items[host].node).ends_with("Event") =>
                {
                    items[host].boundaries.push(from);
                    items[from].has_ins = true;
                }
                ("boundaryEvent", ..) => self.violation(Rule::BrokenFlow, node, |at| format!("{at} is on no activity")),
                _ => {}
            }
        }
        // An association leads from a compensation event to its handler.
        for association in named(container, "association") {
            if let [Some(from), Some(to)] = ["sourceRef", "targetRef"].map(|attribute| find(association, attribute))
                && tag(items[from].node) == "boundaryEvent"
                && self.definition(items[from].node, "compensate").is_some()
            {
                flows.push((from, Flow { id: "", to, condition: None, listeners: EMPTY }));
            }
        }
        for (from, flow) in flows {
            items[flow.to].has_ins = true;
            items[from].outs.push(flow);
        }
    }

    fn draw(&mut self, drawing: &mut Drawing<'a>, item: usize) {
        let Item { node, join, ref at, ref boundaries, ref outs, .. } = drawing.items[item];
        let (at, is_last) = (at.clone(), outs.is_empty());
        let (body, goes_on) = match tag(node) {
            "endEvent" => return,
            "boundaryEvent" => (EMPTY, true),
            "complexGateway" => {
                let detail = self.detail(node);
                (self.model.unmodelled(&at, &at.to_string(), detail), true)
            }
            "eventBasedGateway" if node.attribute("eventGatewayType") == Some("Parallel") => {
                (self.model.unmodelled(&at, "a parallel event-based gateway", String::new()), true)
            }
            _ if gate_of(node).is_some() => {
                let detail = self.detail(node);
                let note = if detail.is_empty() { EMPTY } else { self.model.note(&at, detail) };
                let end = if is_last { self.model.add(Block::DeadEnd(at.clone())) } else { EMPTY };
                (self.model.sequence([note, end]), !is_last)
            }
            _ if self.definition(node, "link").is_some() => (EMPTY, true),
            kind if kind.ends_with("Event") => self.event(node),
            _ if boundaries.is_empty() => (self.activity(node), true),
            _ => {
                let (outer, events) =
                    (self.catchers.len(), Vec::from_iter(boundaries.iter().map(|&at| &drawing.items[at])));
                let mut handlers = Vec::from_iter(events.iter().map(|event| self.handler(event.node)));
                self.rank_catchers(outer);
                let body = self.activity(node);
                self.catchers.truncate(outer);
                handlers.iter_mut().zip(&events).for_each(|(handler, event)| handler.body = self.event(event.node).0);
                let bounded = drawing.draft.node(Kind::Bounded(body, handlers), &at);
                drawing.draft.edge(join, bounded, EMPTY);
                events
                    .iter()
                    .enumerate()
                    .for_each(|(handler, event)| drawing.draft.handled(bounded, event.join, handler));
                let split = drawing.split(item);
                drawing.draft.edge(bounded, split, EMPTY);
                return;
            }
        };
        let split = if goes_on || !is_last { drawing.split(item) } else { Draft::NOWHERE };
        drawing.draft.edge(join, if goes_on { split } else { Draft::NOWHERE }, body);
    }

    fn start(&mut self, container: Xml<'a>, drawing: &mut Drawing, at: &Arc<Element>) {
        let is_start = |item: &&Item| {
            tag(item.node) == "startEvent" || !item.has_ins && xml::flag(item.node, "instantiate") == Some(true)
        };
        let mut starts = Vec::from_iter(drawing.items.iter().filter(is_start).map(|item| item.join));
        let gate = if starts.is_empty() { Gate::Parallel } else { Gate::Race };
        // Without a start event, all that no flow enters starts at once.
        if starts.is_empty() {
            let is_free = |item: &&Item| {
                let is_waiting = matches!(tag(item.node), "boundaryEvent" | "endEvent")
                    || xml::flag(item.node, "isForCompensation") == Some(true)
                    || self.definition(item.node, "link").is_some();
                !item.has_ins && !is_waiting
            };
            starts = drawing.items.iter().filter(is_free).map(|item| item.join).collect();
            let has_end = drawing.items.iter().any(|item| tag(item.node) == "endEvent");
            if starts.is_empty() && !drawing.items.is_empty() || has_end && tag(container) == "process" {
                self.violation(Rule::NoStart, container, |at| format!("{at} has no start event"));
            }
        }
        let split = drawing.draft.gate(gate, at);
        drawing.draft.edge(Draft::ENTRY, split, EMPTY);
        starts.extend(starts.is_empty().then_some(drawing.drain));
        starts.into_iter().for_each(|start| _ = drawing.draft.edge(split, start, EMPTY));
    }
}

impl Drawing<'_> {
    /// The node at which an element's outgoing flows part.
    fn split(&mut self, item: usize) -> usize {
        let Item { node, ref at, ref outs, .. } = self.items[item];
        let is_default = |flow: &Flow| !flow.id.is_empty() && node.attribute("default").map(str::trim) == Some(flow.id);
        let conditions = outs.iter().filter(|flow| !is_default(flow)).filter_map(|flow| flow.condition.clone());
        let conditions = Vec::from_iter(conditions);
        let has_default = outs.iter().any(is_default);
        let gate = gate_of(node).unwrap_or(match (conditions.len(), outs.len()) {
            (0, _) if !has_default => Gate::Parallel,
            (_, 1) => Gate::Exclusive,
            (_, 2) if has_default => Gate::Exclusive,
            _ => Gate::Inclusive,
        });
        let split = self.draft.gate(gate, at);
        for flow in outs {
            let mut guard = match &flow.condition {
                _ if matches!(gate, Gate::Parallel | Gate::Race) => Guard::default(),
                _ if is_default(flow) => Guard::otherwise(&conditions),
                condition => condition.as_ref().map(Guard::when).unwrap_or_default(),
            };
            guard.is_forced =
                gate == Gate::Inclusive && gate_of(node).is_none() && guard.own.is_none() && !guard.is_default;
            let target = &self.items[flow.to];
            let (body, to) = target.end.unwrap_or((EMPTY, target.join));
            if flow.listeners == EMPTY {
                self.draft.guarded(split, to, Arm { guard, body });
            } else {
                let taken = self.draft.gate(Gate::Exclusive, at);
                self.draft.guarded(split, taken, Arm { guard, body: flow.listeners });
                self.draft.edge(taken, to, body);
            }
        }
        if outs.is_empty() {
            self.draft.edge(split, self.drain, EMPTY);
        }
        split
    }
}
