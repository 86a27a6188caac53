//! Scopes and their handlers.

use itertools::Itertools;

use super::data::Declarations;
use super::{NAMESPACES, Reader};
use crate::graph::{Block, Catch, Cause, Handler, Id, Scope};
use crate::xml::{self, Xml, children, named, tag};

/// A fault handler that is in force.
pub(super) struct Catcher {
    fault: Option<String>,
    needs_data: bool,
    catch: Catch,
}

impl<'a> Reader<'a> {
    /// Where a fault lands. Types are in WSDL files, which we do not read, so any data fits a handler that wants some.
    pub(super) fn catch_of(&self, fault: &str, has_data: bool) -> Catch {
        let is_named = |name: &String| name == fault || fault == "joinFailure" && name.ends_with(fault);
        let fits =
            |catcher: &&Catcher| catcher.fault.as_ref().is_none_or(is_named) && (has_data || !catcher.needs_data);
        self.catchers.iter().rev().find(fits).map_or(self.end, |catcher| catcher.catch)
    }

    /// A scope, or the process.
    pub(super) fn scope(&mut self, node: Xml<'a>) -> Id {
        self.declaring(Declarations::default(), |reader| {
            reader.declare(node);
            let settings = ["isolated", "variableAccessSerializable", "exitOnStandardFault"];
            let settings = Vec::from_iter(settings.into_iter().filter(|name| xml::flag(node, name) == Some(true)));
            let mut settings = settings.join(" ");
            let inherited = node.ancestors().skip(1).find_map(|outer| xml::flag(outer, "exitOnStandardFault"));
            if inherited == Some(true) && xml::flag(node, "exitOnStandardFault") == Some(false) {
                settings += " handles standard faults";
            }
            // They begin anew each time that the scope does.
            if tag(node) == "scope" {
                settings.extend(reader.declarations.last().map(Declarations::detail));
            }
            let body = reader.handled(node, |reader| reader.body(node));
            reader.governed(node, settings, body)
        })
    }

    /// Puts an element's settings, and a tool's attributes of it, before its body. How far they reach counts too.
    pub(super) fn governed(&mut self, node: Xml<'a>, mut settings: String, body: Id) -> Id {
        settings += &xml::foreign_attributes(node, |namespace, _| namespace == xml::SCHEMA_INSTANCE);
        if settings.is_empty() {
            return body;
        }
        if tag(node) != "process" {
            let actions = self.model.actions(body).into_iter().map(|(_, action)| (&action.label, &action.detail));
            settings += &xml::digest(&format!("{:?}", actions.sorted().collect_vec()));
        }
        let note = self.model.note(&self.places.element(node), settings);
        self.model.sequence([note, body])
    }

    /// Puts an element's handlers around its body.
    pub(super) fn handled(&mut self, node: Xml<'a>, body: impl FnOnce(&mut Self) -> Id) -> Id {
        let is_catch = |clause: &Xml| matches!(tag(*clause), "catch" | "catchAll");
        let catches = named(node, "faultHandlers").flat_map(children).chain(children(node)).filter(is_catch);
        let mut catches = Vec::from_iter(catches.map(|clause| (clause, self.model.catch())));
        // The last that fits wins, so the most particular come last.
        catches.sort_by_key(|(clause, _)| (clause.has_attribute("faultName"), clause.has_attribute("faultVariable")));
        let outer = self.catchers.len();
        self.catchers.extend(catches.iter().map(|&(clause, catch)| Catcher {
            fault: clause.attribute("faultName").map(|name| xml::expanded(clause, name.trim())),
            needs_data: clause.has_attribute("faultVariable"),
            catch,
        }));

        let (body, mut handlers) = (body(self), Vec::new());
        for event in named(node, "eventHandlers").flat_map(children).filter(|event| tag(*event) != "documentation") {
            let implied =
                if tag(event) == "onEvent" { Declarations::implied(event, "variable") } else { Default::default() };
            let body = self.declaring(implied, |reader| reader.on_event(event));
            handlers.push(Handler { cause: Cause::Aside, catch: self.model.catch(), body });
        }
        self.catchers.truncate(outer);
        for (clause, catch) in catches {
            let is_implied = node.tag_name().namespace() != Some(NAMESPACES[0]);
            let implied = if is_implied { Declarations::implied(clause, "faultVariable") } else { Default::default() };
            let body = self.declaring(implied, |reader| {
                let detail = reader.detail(clause);
                reader.handler(clause, detail)
            });
            handlers.push(Handler { cause: Cause::Fault, catch, body });
        }
        for clause in
            children(node).filter(|clause| matches!(tag(*clause), "compensationHandler" | "terminationHandler"))
        {
            // `compensateScope` finds it by the scope's name.
            let body = self.handler(clause, format!("{} {:?}", tag(clause), node.attribute("name")));
            handlers.push(Handler { cause: Cause::Undoing, catch: self.model.catch(), body });
        }
        if handlers.is_empty() {
            return body;
        }
        let end = self.model.catch();
        self.model.add(Block::Scope(Scope { body, end, handlers }))
    }

    fn handler(&mut self, clause: Xml<'a>, detail: String) -> Id {
        let parts = [self.model.note(&self.places.element(clause), detail), self.clause(clause)];
        self.model.sequence(parts)
    }
}
