//! Flows and their links.

use std::collections::BTreeMap;
use std::sync::Arc;

use corollary_model::quoted;
use petgraph::graphmap::DiGraphMap;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::Reader;
use crate::element::Element;
use crate::expression::{Expression, Term};
use crate::graph::{Block, Draft, EMPTY, Gate, Guard, Id, Link, Linked, Model};
use crate::rule::Rule;
use crate::xml::{self, Xml, child, children, named};

/// A `source` or a `target`.
pub(super) struct End<'a> {
    pub node: Xml<'a>,
    pub activity: Xml<'a>,
    pub link: Link,
}

impl<'a> Reader<'a> {
    pub(super) fn flow(&mut self, node: Xml<'a>, at: &Arc<Element>) -> Id {
        let (first, mut names) = (self.model.links.len(), FxHashMap::default());
        for link in named(node, "links").flat_map(|links| named(links, "link")) {
            names.entry(link.attribute("name").unwrap_or_default()).or_insert(self.model.links.len());
            self.model.links.push(self.places.element(link));
            self.declared_links.push(link);
        }
        let own = first..self.model.links.len();
        self.link_names.push(names);
        let parts = self.each_activity(node);
        self.link_names.pop();

        // Branches that no link ties together are taken apart, so that a wide flow costs no more than its size.
        let (mut connected, mut seen) = (UnionFind::new(parts.len()), BTreeMap::new());
        for (branch, &part) in parts.iter().enumerate() {
            for &(link, _) in self.model.traits(part).crossing.iter().filter(|(link, _)| own.contains(link)) {
                connected.union(branch, *seen.entry(link).or_insert(branch));
            }
        }
        let mut groups = BTreeMap::<usize, (Vec<Id>, Vec<Link>)>::new();
        parts
            .iter()
            .enumerate()
            .for_each(|(branch, &part)| groups.entry(connected.find(branch)).or_default().0.push(part));
        seen.into_iter().for_each(|(link, branch)| groups.entry(connected.find(branch)).or_default().1.push(link));
        let groups = Vec::from_iter(groups.into_values().map(|(parts, links)| {
            let body = self.model.parallel(at, parts);
            if links.is_empty() {
                return body;
            }
            let plain = as_plain_order(&mut self.model, at, &links, body);
            plain.unwrap_or_else(|| self.model.add(Block::Flow(links, body)))
        }));
        self.model.parallel(at, groups)
    }

    fn ends(&mut self, activity: Xml<'a>, name: &'static str, list: &'static str) -> Vec<(Link, Xml<'a>)> {
        let mut ends = Vec::new();
        let all = standard_parts(activity)
            .flat_map(|part| [part].into_iter().chain(children(part).filter(move |_| xml::tag(part) == list)));
        for node in all.filter(|end| xml::tag(*end) == name) {
            let wanted = node.attribute("linkName").unwrap_or_default();
            match self.link_names.iter().rev().find_map(|names| names.get(wanted)) {
                Some(&link) => {
                    self.ends.push(End { node, activity, link });
                    ends.push((link, node));
                }
                None => self.violation(Rule::UndeclaredLink, node, |_| {
                    format!("no flow around this {name} declares the link {}", quoted(wanted))
                }),
            }
        }
        ends
    }

    pub(super) fn linked(&mut self, node: Xml<'a>, at: Arc<Element>, mut body: Id) -> Id {
        let targets = Vec::from_iter(self.ends(node, "target", "targets").into_iter().map(|(link, _)| link));
        let sources = self.ends(node, "source", "sources");
        let guard = |(link, source)| {
            (link, self.condition(source, "transitionCondition").as_ref().map(Guard::when).unwrap_or_default())
        };
        let sources = Vec::from_iter(sources.into_iter().map(guard));
        if targets.is_empty() && sources.is_empty() {
            return body;
        }
        let written = standard_parts(node)
            .filter(|part| xml::tag(*part) == "targets")
            .find_map(|targets| child(targets, "joinCondition"))
            .map(xml::text);
        let names = Vec::from_iter(targets.iter().map(|&link| flag_of(&self.model.links[link])));
        let join = match written.as_deref().or(node.attribute("joinCondition")) {
            None if targets.is_empty() => Expression::Constant(true),
            None => Expression::joined(true, names.into_iter().map(Expression::Flag).collect()),
            Some(text) => {
                let join = Expression::xpath(text);
                let atoms = join.atoms();
                let unknown_name = atoms.iter().find_map(|atom| match atom {
                    Expression::Flag(name) | Expression::Compare(Term::Variable(name), ..) if !names.contains(name) => {
                        Some(quoted(name))
                    }
                    _ => None,
                });
                if let Some(name) = unknown_name {
                    let cause =
                        |at: &Element| format!("the join condition of {at} reads {name}, which is no link into it");
                    self.violation(Rule::JoinCondition, node, cause);
                }
                if atoms.iter().all(|atom| matches!(atom, Expression::Flag(_) | Expression::Constant(_))) {
                    join
                } else {
                    let unknown = self.model.unmodelled(&at, "this join condition", format!("{text} {names:?}"));
                    body = self.model.sequence([unknown, body]);
                    Expression::Opaque
                }
            }
        };
        let is_suppressed = node.ancestors().find_map(|outer| xml::flag(outer, "suppressJoinFailure")) == Some(true);
        let failure = (!is_suppressed && !targets.is_empty()).then(|| self.catch_of("joinFailure", false));
        self.model.add(Block::Linked(Linked { at, body, targets, join, failure, sources }.into()))
    }
}

/// An `extensionActivity` has its attributes and links on the element within.
pub(super) fn unwrapped<'a>(activity: Xml<'a>) -> Xml<'a> {
    activity.first_element_child().filter(|_| xml::tag(activity) == "extensionActivity").unwrap_or(activity)
}

fn standard_parts<'a>(activity: Xml<'a>) -> impl Iterator<Item = Xml<'a>> + use<'a> {
    unwrapped(activity).children().filter(move |part| super::is_standard(*part))
}

/// How a join condition calls a link.
pub(crate) fn flag_of(link: &Element) -> String {
    link.name.clone().unwrap_or_default()
}

/// Links that are always true only order their activities, which sequences and parallel blocks may say as well.
fn as_plain_order(model: &mut Model, at: &Arc<Element>, links: &[Link], body: Id) -> Option<Id> {
    let mut draft = Draft::new(at);
    let first = draft.gate(Gate::Parallel, at);
    let mut wiring = Wiring { model, at, links, draft, ends: BTreeMap::new(), order: DiGraphMap::new() };
    let start = wiring.after(first, EMPTY);
    let last = wiring.wire(body, start)?;
    for &link in links {
        let [source, target] = [true, false].map(|leaves| wiring.ends.get(&(link, leaves)).copied());
        wiring.connect(source?, target?, EMPTY);
    }
    let Wiring { mut draft, order, .. } = wiring;
    petgraph::algo::toposort(&order, None).ok()?;
    draft.edge(Draft::ENTRY, first, EMPTY);
    draft.edge(last, Draft::EXIT, EMPTY);
    draft.drop_implied_edges((start, last));
    draft.reduce_wholly(model)
}

struct Wiring<'a> {
    model: &'a Model,
    at: &'a Arc<Element>,
    links: &'a [Link],
    draft: Draft,
    /// The node of each link's source and target.
    ends: BTreeMap<(Link, bool), usize>,
    order: DiGraphMap<usize, ()>,
}

impl Wiring<'_> {
    fn connect(&mut self, from: usize, to: usize, body: Id) {
        self.draft.edge(from, to, body);
        self.order.add_edge(from, to, ());
    }

    fn after(&mut self, from: usize, body: Id) -> usize {
        let to = self.draft.gate(Gate::Parallel, self.at);
        self.connect(from, to, body);
        to
    }

    fn mark(&mut self, link: Link, leaves: bool, node: usize) -> Option<()> {
        (self.links.binary_search(&link).is_ok() && self.ends.insert((link, leaves), node).is_none()).then_some(())
    }

    /// Returns the node at which the block ends, or nothing if a link in it can be false.
    fn wire(&mut self, block: Id, from: usize) -> Option<usize> {
        let model = self.model;
        match &model[block] {
            _ if model.traits(block).crossing.is_empty() => Some(self.after(from, block)),
            Block::Sequence(parts) => parts.iter().try_fold(from, |from, &part| {
                // What a link's target waits for must not hold up a link from the activity before it.
                let start = if part == parts[0] { from } else { self.after(from, EMPTY) };
                self.wire(part, start)
            }),
            Block::Split(Gate::Parallel, _, arms) => {
                let join = self.draft.gate(Gate::Parallel, self.at);
                for arm in arms {
                    let start = self.after(from, EMPTY);
                    let end = self.wire(arm.body, start)?;
                    self.connect(end, join, EMPTY);
                }
                Some(join)
            }
            Block::Linked(linked) => {
                let is_true = |join: Expression, &link: &Link| join.given(&flag_of(&model.links[link]), true);
                let is_plain = linked.targets.iter().fold(linked.join.clone(), is_true).constant() == Some(true)
                    && linked.sources.iter().all(|(_, guard)| guard.own.is_none());
                linked.targets.iter().try_for_each(|&link| self.mark(link, false, from))?;
                let end = self.wire(linked.body, from).filter(|_| is_plain)?;
                linked.sources.iter().try_for_each(|&(link, _)| self.mark(link, true, end)).map(|()| end)
            }
            _ => None,
        }
    }
}
