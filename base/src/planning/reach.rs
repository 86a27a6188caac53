//! Estimates which unknown cells one result would decide, or bring nearer to a decision.
//!
//! Asking the engine for each candidate run would take far too long. So this follows the same rules by hand, on the plan's
//! graph: from the run's cell along `any-pass`, `any-fail`, their contrapositives and the relations. For `all-agree` and
//! `cover` it counts a share: if a whole still needs four pairs to pass, a pass of one of them is worth a quarter.

use corollary_model::canonical::choices;
use corollary_model::{Attribute, Name, Pattern, Property, Status, Verdict};
use corollary_rules::values::Id;
use rayon::prelude::*;

use super::goal::PlanContext;
use super::graph::{Graph, Node};

/// A property's place in the graph's list, and its verdict.
type Claim = (usize, Verdict);
/// The other premises, and the conclusion.
type Implication = (Vec<Claim>, Claim);

/// What `all-agree` and `cover` still need to give a cell one verdict.
#[derive(Default)]
struct Shortfall {
    /// Zero if some sub has ruled it out.
    agreeing: f32,
    uncovered: Box<[u32]>,
}

/// A cell, and the share of its shortfall that the result makes up.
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
    /// By property: a bit for each attribute that an audit has refuted.
    refuted: Vec<u8>,
    /// By the property and verdict of a premise.
    implications: Vec<[Vec<Implication>; 2]>,
    /// By cell and verdict.
    shortfalls: Vec<Option<Box<[Shortfall; 2]>>>,
}

/// Space that [`Rules::follow`] reuses.
#[derive(Default)]
pub(super) struct Workspace {
    pub effects: Vec<Effect>,
    /// A cell, its verdict, and whether its subsets and its supersets are yet to be visited.
    queue: Vec<(usize, Verdict, [bool; 2])>,
    is_decided: Vec<bool>,
}

fn opposite(verdict: Verdict) -> Verdict {
    Verdict::ALL[1 - verdict as usize]
}

impl<'a> Rules<'a> {
    pub fn new(context: &'a PlanContext, graph: &'a Graph) -> Self {
        let properties = Vec::from_iter(graph.properties.iter().map(|&id| context.property(id)));
        let bits = |property: &&Property| {
            std::array::from_fn(|at| property.attributes.of(Pattern::ALL[at]).iter().map(|&each| 1 << each as u8).sum())
        };
        let (attributes, implications) =
            (properties.iter().map(bits).collect(), vec![Default::default(); properties.len()]);
        let catalog = &context.engine.view().catalog;
        let refuted = |&id: &Id| {
            Attribute::ALL.iter().map(|&each| u8::from(catalog.is_refuted(id, each.word())) << each as u8).sum()
        };
        let refuted = graph.properties.iter().map(refuted).collect();
        let mut rules: Rules = Rules { graph, properties, attributes, refuted, implications, shortfalls: Vec::new() };
        for relation in context.real.catalog.relations.values() {
            let [premises, conclusions] = [&relation.premises, &relation.conclusions].map(|claims| {
                let place = |name: &Name| rules.properties.iter().position(|property| property.name == *name);
                Vec::from_iter(claims.iter().filter_map(|(name, &verdict)| Some((place(name)?, verdict))))
            });
            let mut imply = |premises: &[Claim], (property, verdict): Claim| {
                if verdict == Verdict::Failed || !catalog.is_refuted(graph.properties[property], &relation.name) {
                    rules.imply(premises, (property, verdict));
                }
            };
            for (property, verdict) in conclusions {
                imply(&premises, (property, verdict));
                for (at, &(premise, was)) in premises.iter().enumerate().filter(|_| relation.contrapositive) {
                    let mut fellows = premises.clone();
                    fellows[at] = (property, opposite(verdict));
                    imply(&fellows, (premise, opposite(was)));
                }
            }
        }
        rules.shortfalls =
            (0..graph.statuses.len()).into_par_iter().with_min_len(4096).map(|cell| rules.shortfall(cell)).collect();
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

    fn may_derive(&self, property: usize, attribute: Attribute, verdict: Verdict) -> bool {
        verdict == Verdict::Failed || self.refuted[property] >> attribute as u8 & 1 == 0
    }

    fn node(&self, place: u32) -> &'a Node {
        &self.graph.nodes[place as usize]
    }

    /// Each sub, with the parts that it spans.
    fn subs(&self, whole: &'a Node) -> impl Iterator<Item = (u32, &'a [u32])> {
        let parts = whole.parts.iter().map(|part| (*part, std::slice::from_ref(part)));
        parts.chain(whole.subsets.iter().map(|&sub| (sub, &self.node(sub).parts[..])))
    }

    fn shortfall(&self, cell: usize) -> Option<Box<[Shortfall; 2]>> {
        let (node, property) = self.graph.split(cell);
        let (whole, strength) = (self.node(node), self.properties[property].strength as usize);
        let agrees = self.has(property, whole, Attribute::AllAgree) && whole.parts.len() > strength;
        let covers = self.has(property, whole, Attribute::Cover);
        let status = |sub| self.graph.statuses[self.graph.cell(sub, property)];
        // The base does not know a sub that is only supposed, so the gate gets nothing from it.
        let says = |sub, verdict: Verdict| status(sub) == verdict.into() && (self.node(sub).is_real || !whole.is_real);
        let shortfall = |verdict| {
            let mut shortfall = Shortfall::default();
            let counted = || self.subs(whole).filter(|(_, spanned)| spanned.len() == strength).map(|(sub, _)| sub);
            if agrees
                && self.may_derive(property, Attribute::AllAgree, verdict)
                && counted().all(|sub| says(sub, verdict) || status(sub) == Status::Unknown)
            {
                shortfall.agreeing = (choices(whole.parts.len(), strength)
                    - counted().filter(|&sub| says(sub, verdict)).count() as f64)
                    as f32;
            }
            if covers && self.may_derive(property, Attribute::Cover, verdict) {
                let mut is_covered = vec![false; whole.parts.len()];
                let spanned = self.subs(whole).filter(|&(sub, _)| says(sub, verdict)).flat_map(|(_, spanned)| spanned);
                spanned.for_each(|part| is_covered[whole.parts.partition_point(|other| other < part)] = true);
                shortfall.uncovered =
                    whole.parts.iter().zip(is_covered).filter(|(_, is)| !is).map(|(&part, _)| part).collect();
                if verdict == Verdict::Passed && shortfall.uncovered.iter().any(|&part| status(part) == Status::Failed)
                {
                    shortfall.uncovered = Box::default();
                }
            }
            shortfall
        };
        (self.graph.statuses[cell] == Status::Unknown && (agrees || covers))
            .then(|| Box::new([Verdict::Passed, Verdict::Failed].map(shortfall)))
    }

    /// Fills the workspace's effects. The cell itself is the first.
    pub fn follow(&self, start: usize, verdict: Verdict, workspace: &mut Workspace) {
        workspace.is_decided.resize(self.graph.statuses.len(), false);
        workspace.effects.clear();
        self.decide(workspace, start, verdict, [true; 2]);
        let mut next = 0;
        while let Some(&(cell, verdict, ways)) = workspace.queue.get(next) {
            self.spread(workspace, cell, verdict, ways);
            if self.graph.split(cell).0 == self.graph.split(start).0 {
                self.advance_wholes(workspace, cell, verdict);
            }
            next += 1;
        }
        workspace.effects.retain(|effect| !workspace.is_decided[effect.cell]);
        workspace
            .effects
            .splice(..0, workspace.queue.iter().map(|&(cell, ..)| Effect { cell, share: 1.0, results: 1.0 }));
        workspace.queue.drain(..).for_each(|(cell, ..)| workspace.is_decided[cell] = false);
    }

    #[inline]
    fn decide(&self, workspace: &mut Workspace, cell: usize, verdict: Verdict, ways: [bool; 2]) {
        if self.graph.statuses[cell] == Status::Unknown && !std::mem::replace(&mut workspace.is_decided[cell], true) {
            workspace.queue.push((cell, verdict, ways));
        }
    }

    /// The subs of a subset are subs of its whole, so what has come from there goes no further that way.
    fn spread(&self, workspace: &mut Workspace, cell: usize, verdict: Verdict, [goes_down, goes_wide]: [bool; 2]) {
        let (graph, (place, property)) = (self.graph, self.graph.split(cell));
        for (others, (conclusion, follows)) in &self.implications[property][verdict as usize] {
            if others.iter().all(|&(other, needed)| graph.statuses[graph.cell(place, other)] == needed.into()) {
                self.decide(workspace, graph.cell(place, *conclusion), *follows, [true; 2]);
            }
        }
        let node = self.node(place);
        let [up, down] = [verdict, opposite(verdict)].map(|way| [Attribute::AnyPass, Attribute::AnyFail][way as usize]);
        let is_reversed = self.properties[property].reverses(down) && self.may_derive(property, down, verdict);
        if goes_down && is_reversed && self.has(property, node, down) {
            node.subsets.iter().for_each(|&sub| self.decide(workspace, graph.cell(sub, property), verdict, [false; 2]));
            node.parts
                .iter()
                .for_each(|&part| self.decide(workspace, graph.cell(part, property), verdict, [true, false]));
        }
        if self.may_derive(property, up, verdict)
            && self.attributes[property].iter().any(|bits| bits >> up as u8 & 1 == 1)
        {
            let supersets = if goes_wide { &node.supersets[..] } else { &[] };
            for &whole in
                supersets.iter().chain(&node.part_of).filter(|&&whole| self.has(property, self.node(whole), up))
            {
                self.decide(workspace, graph.cell(whole, property), verdict, [false; 2]);
            }
        }
    }

    fn advance_wholes(&self, workspace: &mut Workspace, cell: usize, verdict: Verdict) {
        let (place, property) = self.graph.split(cell);
        let (node, strength, itself) = (self.node(place), self.properties[property].strength as usize, [place]);
        for (wholes, spanned) in [(&node.supersets, &node.parts[..]), (&node.part_of, &itself)] {
            for cell in wholes.iter().map(|&whole| self.graph.cell(whole, property)) {
                let Some(Shortfall { agreeing, uncovered }) =
                    self.shortfalls[cell].as_ref().map(|shortfalls| &shortfalls[verdict as usize])
                else {
                    continue;
                };
                let by_agreement = if spanned.len() == strength && *agreeing > 0.0 { agreeing.recip() } else { 0.0 };
                let covered = spanned.iter().filter(|part| uncovered.binary_search(part).is_ok()).count();
                let by_cover = covered as f32 / uncovered.len().max(1) as f32;
                match by_agreement.max(by_cover) {
                    0.0 => {}
                    1.0 => self.decide(workspace, cell, verdict, [true; 2]),
                    share => workspace.effects.push(Effect {
                        cell,
                        share,
                        results: if by_cover == share { 1.0 } else { *agreeing },
                    }),
                }
            }
        }
    }
}
