//! An estimate of the unknown cells that one result would decide, or bring nearer to a decision.

use rayon::prelude::*;

use super::goal::Ground;
use super::graph::{Graph, Node};
use crate::algebra::combination::choices;
use crate::algebra::status::{Attribute, Pattern, Status, Verdict};
use crate::records::Property;

/// A property's place in the graph's list, and its verdict.
type Claim = (usize, Verdict);
/// The other premises, and the conclusion.
type Implication = (Vec<Claim>, Claim);

/// What `all-agree` and `cover` lack to give a cell one verdict.
#[derive(Default)]
struct Lack {
    /// Zero if some sub has ruled it out.
    agreeing: f32,
    uncovered: Box<[u32]>,
}

/// A cell, and the share of what it lacks that the result supplies.
pub(super) struct Effect {
    pub cell: usize,
    pub share: f32,
    /// How many results must all go this way for it to count.
    pub results: f32,
}

pub(super) struct Rules<'a> {
    graph: &'a Graph,
    properties: Vec<&'a Property>,
    /// By property and pattern: a bit for each attribute.
    attributes: Vec<[u8; Pattern::ALL.len()]>,
    /// By the property and verdict of a premise.
    implications: Vec<[Vec<Implication>; 2]>,
    /// By cell and verdict.
    lacks: Vec<Option<Box<[Lack; 2]>>>,
}

/// Space that [`Rules::follow`] reuses.
#[derive(Default)]
pub(super) struct Trail {
    pub effects: Vec<Effect>,
    /// A cell, its verdict, and whether its subsets and its supersets are yet to be visited.
    queue: Vec<(usize, Verdict, [bool; 2])>,
    is_decided: Vec<bool>,
}

fn opposite(verdict: Verdict) -> Verdict {
    Verdict::ALL[1 - verdict as usize]
}

impl<'a> Rules<'a> {
    pub fn new(ground: &'a Ground, graph: &'a Graph) -> Self {
        let properties = Vec::from_iter(graph.properties.iter().map(|&id| ground.property(id)));
        let bits = |property: &&Property| {
            std::array::from_fn(|at| property.attributes.of(Pattern::ALL[at]).iter().map(|&each| 1 << each as u8).sum())
        };
        let (attributes, implications) =
            (properties.iter().map(bits).collect(), vec![Default::default(); properties.len()]);
        let mut rules: Rules = Rules { graph, properties, attributes, implications, lacks: Vec::new() };
        for relation in ground.real.catalog.relations.values() {
            let [premises, conclusions] = [&relation.premises, &relation.conclusions].map(|claims| {
                let place =
                    |name: &crate::name::Name| rules.properties.iter().position(|property| property.name == *name);
                Vec::from_iter(claims.iter().filter_map(|(name, &verdict)| Some((place(name)?, verdict))))
            });
            for (property, verdict) in conclusions {
                rules.imply(&premises, (property, verdict));
                for (at, &(premise, was)) in premises.iter().enumerate().filter(|_| relation.contrapositive) {
                    let mut fellows = premises.clone();
                    fellows[at] = (property, opposite(verdict));
                    rules.imply(&fellows, (premise, opposite(was)));
                }
            }
        }
        rules.lacks =
            (0..graph.statuses.len()).into_par_iter().with_min_len(4096).map(|cell| rules.lack(cell)).collect();
        rules
    }

    fn imply(&mut self, premises: &[Claim], conclusion: Claim) {
        for (at, &(property, verdict)) in premises.iter().enumerate() {
            let others = [&premises[..at], &premises[at + 1..]].concat();
            self.implications[property][verdict as usize].push((others, conclusion));
        }
    }

    pub fn has(&self, property: usize, node: &Node, attribute: Attribute) -> bool {
        node.pattern.is_some_and(|pattern| self.attributes[property][pattern as usize] >> attribute as u8 & 1 == 1)
    }

    fn node(&self, place: u32) -> &'a Node {
        &self.graph.nodes[place as usize]
    }

    /// Each sub, with the parts that it spans.
    fn subs(&self, whole: &'a Node) -> impl Iterator<Item = (u32, &'a [u32])> {
        let parts = whole.parts.iter().map(|part| (*part, std::slice::from_ref(part)));
        parts.chain(whole.subsets.iter().map(|&sub| (sub, &self.node(sub).parts[..])))
    }

    fn lack(&self, cell: usize) -> Option<Box<[Lack; 2]>> {
        let (node, property) = self.graph.split(cell);
        let (whole, strength) = (self.node(node), self.properties[property].strength as usize);
        let agrees = self.has(property, whole, Attribute::AllAgree) && whole.parts.len() > strength;
        let covers = self.has(property, whole, Attribute::Cover);
        let status = |sub| self.graph.statuses[self.graph.cell(sub, property)];
        // The base does not know a sub that is only supposed, so the gate gets nothing from it.
        let says = |sub, verdict: Verdict| status(sub) == verdict.into() && (self.node(sub).is_real || !whole.is_real);
        let lack = |verdict| {
            let mut lack = Lack::default();
            let counted = || self.subs(whole).filter(|(_, spanned)| spanned.len() == strength).map(|(sub, _)| sub);
            if agrees && counted().all(|sub| says(sub, verdict) || status(sub) == Status::Unknown) {
                lack.agreeing = (choices(whole.parts.len(), strength)
                    - counted().filter(|&sub| says(sub, verdict)).count() as f64)
                    as f32;
            }
            if covers {
                let mut is_covered = vec![false; whole.parts.len()];
                let spanned = self.subs(whole).filter(|&(sub, _)| says(sub, verdict)).flat_map(|(_, spanned)| spanned);
                spanned.for_each(|part| is_covered[whole.parts.partition_point(|other| other < part)] = true);
                lack.uncovered =
                    whole.parts.iter().zip(is_covered).filter(|(_, is)| !is).map(|(&part, _)| part).collect();
                if verdict == Verdict::Passed && lack.uncovered.iter().any(|&part| status(part) == Status::Failed) {
                    lack.uncovered = Box::default();
                }
            }
            lack
        };
        (self.graph.statuses[cell] == Status::Unknown && (agrees || covers))
            .then(|| Box::new([Verdict::Passed, Verdict::Failed].map(lack)))
    }

    /// Fills the trail's effects. The cell itself is the first.
    pub fn follow(&self, start: usize, verdict: Verdict, trail: &mut Trail) {
        trail.is_decided.resize(self.graph.statuses.len(), false);
        trail.effects.clear();
        self.decide(trail, start, verdict, [true; 2]);
        let mut next = 0;
        while let Some(&(cell, verdict, ways)) = trail.queue.get(next) {
            self.spread(trail, cell, verdict, ways);
            if self.graph.split(cell).0 == self.graph.split(start).0 {
                self.advance_wholes(trail, cell, verdict);
            }
            next += 1;
        }
        trail.effects.retain(|effect| !trail.is_decided[effect.cell]);
        trail.effects.splice(..0, trail.queue.iter().map(|&(cell, ..)| Effect { cell, share: 1.0, results: 1.0 }));
        trail.queue.drain(..).for_each(|(cell, ..)| trail.is_decided[cell] = false);
    }

    #[inline]
    fn decide(&self, trail: &mut Trail, cell: usize, verdict: Verdict, ways: [bool; 2]) {
        if self.graph.statuses[cell] == Status::Unknown && !std::mem::replace(&mut trail.is_decided[cell], true) {
            trail.queue.push((cell, verdict, ways));
        }
    }

    /// The subs of a subset are subs of its whole, so what has come from there goes no further that way.
    fn spread(&self, trail: &mut Trail, cell: usize, verdict: Verdict, [goes_down, goes_wide]: [bool; 2]) {
        let (graph, (place, property)) = (self.graph, self.graph.split(cell));
        for (others, (conclusion, follows)) in &self.implications[property][verdict as usize] {
            if others.iter().all(|&(other, needed)| graph.statuses[graph.cell(place, other)] == needed.into()) {
                self.decide(trail, graph.cell(place, *conclusion), *follows, [true; 2]);
            }
        }
        let node = self.node(place);
        let [up, down] = [verdict, opposite(verdict)].map(|way| [Attribute::AnyPass, Attribute::AnyFail][way as usize]);
        if goes_down && self.properties[property].contrapositive && self.has(property, node, down) {
            node.subsets.iter().for_each(|&sub| self.decide(trail, graph.cell(sub, property), verdict, [false; 2]));
            node.parts.iter().for_each(|&part| self.decide(trail, graph.cell(part, property), verdict, [true, false]));
        }
        if self.attributes[property].iter().any(|bits| bits >> up as u8 & 1 == 1) {
            let supersets = if goes_wide { &node.supersets[..] } else { &[] };
            for &whole in
                supersets.iter().chain(&node.part_of).filter(|&&whole| self.has(property, self.node(whole), up))
            {
                self.decide(trail, graph.cell(whole, property), verdict, [false; 2]);
            }
        }
    }

    fn advance_wholes(&self, trail: &mut Trail, cell: usize, verdict: Verdict) {
        let (place, property) = self.graph.split(cell);
        let (node, strength, itself) = (self.node(place), self.properties[property].strength as usize, [place]);
        for (wholes, spanned) in [(&node.supersets, &node.parts[..]), (&node.part_of, &itself)] {
            for cell in wholes.iter().map(|&whole| self.graph.cell(whole, property)) {
                let Some(Lack { agreeing, uncovered }) =
                    self.lacks[cell].as_ref().map(|lacks| &lacks[verdict as usize])
                else {
                    continue;
                };
                let by_agreement = if spanned.len() == strength && *agreeing > 0.0 { agreeing.recip() } else { 0.0 };
                let covered = spanned.iter().filter(|part| uncovered.binary_search(part).is_ok()).count();
                let by_cover = covered as f32 / uncovered.len().max(1) as f32;
                match by_agreement.max(by_cover) {
                    0.0 => {}
                    1.0 => self.decide(trail, cell, verdict, [true; 2]),
                    share => trail.effects.push(Effect {
                        cell,
                        share,
                        results: if by_cover == share { 1.0 } else { *agreeing },
                    }),
                }
            }
        }
    }
}
