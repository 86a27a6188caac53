//! Events: what they catch, and where what they throw lands.

use corollary_model::quoted;

use super::{Reader, id, local};
use crate::graph::{Action, Block, Catch, Cause, EMPTY, Handler, Id, Logging, Role};
use crate::timer::Timer;
use crate::xml::{self, Xml, children, named, tag};

/// An interrupting handler that is in force.
pub(super) struct Catcher<'a> {
    kind: &'a str,
    code: Option<&'a str>,
    catch: Catch,
}

pub(super) fn throws(node: Xml) -> bool {
    matches!(tag(node), "endEvent" | "intermediateThrowEvent")
}

/// Whether it has a script or an output, and so may change variables without saying which.
fn changes_variables(node: Xml) -> bool {
    let is_output =
        |part: Xml| matches!(tag(part), "script" | "dataOutputAssociation" | "outputParameter" | "output" | "out");
    let has_result = |part: Xml| part.attributes().any(|each| each.name().starts_with("resultVariable"));
    tag(node) == "scriptTask" || node.descendants().any(|part| is_output(part) || has_result(part))
}

/// `timer` for a `timerEventDefinition`.
pub(super) fn kind<'a>(definition: Xml<'a>) -> &'a str {
    tag(definition).trim_end_matches("EventDefinition")
}

impl<'a> Reader<'a> {
    pub(super) fn definitions(&self, event: Xml<'a>) -> Vec<Xml<'a>> {
        let shared =
            named(event, "eventDefinitionRef").filter_map(|each| self.by_id.get(local(&xml::text(each))).copied());
        children(event).filter(|child| tag(*child).ends_with("EventDefinition")).chain(shared).collect()
    }

    pub(super) fn definition(&self, event: Xml<'a>, wanted: &str) -> Option<Xml<'a>> {
        self.definitions(event).into_iter().find(|definition| kind(*definition) == wanted)
    }

    fn code(&self, definition: Xml<'a>) -> Option<&'a str> {
        let reference = local(definition.attribute("errorRef").or(definition.attribute("escalationRef"))?);
        let thing = self.by_id.get(reference);
        let code = thing.and_then(|thing| thing.attribute("errorCode").or(thing.attribute("escalationCode")));
        Some(code.filter(|code| !code.is_empty()).unwrap_or(reference)).filter(|code| !code.is_empty())
    }

    /// The handler that a boundary event, or the start of an event sub-process, stands for. It is in force from now on.
    pub(super) fn handler(&mut self, event: Xml<'a>) -> Handler {
        let interrupts = xml::flag(event, "cancelActivity").or(xml::flag(event, "isInterrupting")) != Some(false);
        let cause = match self.definitions(event).first().map(|definition| kind(*definition)) {
            Some("compensate") => Cause::Undoing,
            Some("error" | "cancel") => Cause::Fault,
            _ if interrupts => Cause::Interrupt,
            _ => Cause::Aside,
        };
        let catch = self.model.catch();
        for definition in
            self.definitions(event).into_iter().filter(|_| matches!(cause, Cause::Fault | Cause::Interrupt))
        {
            self.catchers.push(Catcher { kind: kind(definition), code: self.code(definition), catch });
        }
        Handler { cause, catch, body: EMPTY }
    }

    /// Of the handlers that came into force together, one for the very code goes before one for any.
    pub(super) fn rank_catchers(&mut self, from: usize) {
        self.catchers[from..].sort_by_key(|catcher| catcher.code.is_some());
    }

    fn landing(&mut self, definition: Xml<'a>) -> Option<Catch> {
        let (kind, code) = (kind(definition), self.code(definition));
        let fits = |catcher: &&Catcher| catcher.kind == kind && catcher.code.is_none_or(|own| Some(own) == code);
        let caught = self.catchers.iter().rev().find(fits).map(|catcher| catcher.catch);
        match kind {
            "terminate" => self.ends.last_mut().map(|(end, is_used)| (*end, *is_used = true).0),
            "error" | "cancel" => caught.or(Some(self.ends[0].0)),
            "escalation" => caught,
            _ => None,
        }
    }

    pub(super) fn action(&mut self, node: Xml<'a>, label: &str) -> Action {
        let at = self.places.element(node);
        let (label, mailbox) = (at.name.clone().unwrap_or_else(|| label.into()), node.id().get_usize());
        Action {
            events: vec![vec![at.name.clone().or(at.id.clone()).unwrap_or_else(|| label.clone())]],
            receives: Vec::from_iter(changes_variables(node).then(String::new)),
            sends: self.sends.get(id(node)).cloned().unwrap_or_default(),
            awaits: self.mailboxes.contains(&mailbox).then_some(mailbox),
            starts_pool: xml::flag(node, "instantiate") == Some(true),
            detail: self.detail(node),
            at,
            label,
            ..Action::default()
        }
    }

    /// The event's block, and whether a token gets past it.
    pub(super) fn event(&mut self, node: Xml<'a>) -> (Id, bool) {
        let definitions = self.definitions(node);
        let mut action = self.action(node, definitions.first().map_or("event", |definition| kind(*definition)));
        let is_timer = matches!(definitions[..], [only] if kind(only) == "timer");
        let is_first = tag(node) == "startEvent" && node.parent().is_some_and(|parent| tag(parent) == "process");
        action.starts_pool = is_first;
        action.logging = if throws(node) || is_timer { Logging::Seldom } else { Logging::SeldomAndWaits };
        if is_timer && !is_first {
            let time = children(definitions[0]).find(|time| tag(*time).starts_with("time")).map(xml::text);
            let time = time.unwrap_or_default();
            // A cycle is `R3/PT10M`, and its first turn comes after its period.
            let period = time.trim().strip_prefix('R').and_then(|cycle| Some(cycle.split_once('/')?.1));
            action.timer = Some(Timer::parse(period.unwrap_or(&time)));
            if action.timer == Some(Timer::Unknown) {
                action.logging = Logging::SeldomAndWaits;
            }
        }
        if !tag(node).starts_with("intermediate") {
            action.role = Role::Structure;
        } else if !action.detail.is_empty() {
            action.detail += tag(node);
        }
        if action.at.name.is_none() && action.role == Role::Structure {
            action.events.clear();
        }
        let mut parts = vec![self.model.action(action)];
        const KNOWN: [&str; 10] = [
            "message",
            "timer",
            "conditional",
            "signal",
            "error",
            "escalation",
            "cancel",
            "compensate",
            "link",
            "terminate",
        ];
        for definition in definitions.iter().filter(|definition| !KNOWN.contains(&kind(**definition))) {
            parts.push(self.model.unmodelled(&self.places.element(node), &quoted(tag(*definition)), String::new()));
        }
        let jump =
            definitions.iter().filter(|_| throws(node)).find_map(|&each| Some((self.landing(each)?, kind(each))));
        if let Some((catch, kind)) = jump {
            let word = KNOWN.into_iter().find(|word| *word == kind).unwrap_or_default();
            parts.push(self.model.add(Block::Jump(catch, word, self.places.element(node))));
        }
        (self.model.sequence(parts), jump.is_none())
    }
}
