//! Estimates which unknown cells one result would decide, or bring nearer to a decision.
//!
//! Asking the engine for each candidate run would take far too long. So this follows the same rules by hand, on the plan's
//! graph: from the run's cell along `any-pass`, `any-fail`, their contrapositives and the relations. For `all-agree` and
//! `cover` it counts a share: if a whole still needs four pairs to pass, a pass of one of them is worth a quarter.

use corollary_model::canonical::choices;
use corollary_model::{Attribute, Name, Pattern, Property, Status, Verdict};
use corollary_rules::values::Id;
use smallvec::SmallVec;

use super::context::PlanContext;
use super::graph::{Graph, Node};

/// A property's place in the graph's list, and its verdict.
type Claim = (usize, Verdict);
/// The other premises, and the conclusion.
type Implication = (Vec<Claim>, Claim);

/// What `all-agree` and `cover` still need to give a cell one verdict.
#[derive(Default, PartialEq)]
pub(super) struct Shortfall {
    /// Zero if some sub has ruled it out.
    agreeing: f32,
    /// How many parts are uncovered.
    uncovered: u32,
    /// Those parts, unless they are all that it has. A run reads thousands of these, so they are kept in place.
    listed: SmallVec<[u32; 4]>,
}

/// By property, node and verdict. A property that has neither of those attributes has an empty list.
pub(super) type Shortfalls = Vec<Vec<[Shortfall; 2]>>;

/// A cell, and the share of its shortfall that the result makes up.
pub(super) struct Effect {
    pub cell: usize,
    pub share: f32,
    /// How many results must all go this way for it to count.
    pub results: f32,
}

impl Effect {
    /// The chance that it counts, given that of its outcome.
    pub fn chance(&self, chance: f32) -> f32 {
        if self.results == 1.0 { chance } else { chance.powf(self.results) }
    }
}

pub(super) struct Rules<'a> {
    graph: &'a Graph,
    /// By node: its pattern, and whether it is a part. Most nodes that a run reaches are read for nothing else.
    outlines: Vec<(Option<Pattern>, bool)>,
    properties: Vec<&'a Property>,
    /// By property and pattern: a bit for each attribute.
    attributes: Vec<[u8; Pattern::ALL.len()]>,
    /// By property: a bit for each attribute that an audit has refuted.
    refuted: Vec<u8>,
    /// By the property and verdict of a premise.
    implications: Vec<[Vec<Implication>; 2]>,
}

/// Space that [`Rules::follow`] reuses.
#[derive(Default)]
pub(super) struct Workspace {
    pub effects: Vec<Effect>,
    /// Whether the effects depend on more than the run's node and those within and around it.
    pub has_turned: bool,
    queue: Vec<Decided>,
    is_decided: Vec<bool>,
}

#[derive(Clone, Copy)]
struct Decided {
    node: u32,
    property: usize,
    verdict: Verdict,
    /// Whether its subsets and its supersets are yet to be visited.
    ways: [bool; 2],
    /// Whether the way here has led down, and whether up.
    went: [bool; 2],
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
        let outlines = graph.nodes.iter().map(|node| (node.pattern, !node.part_of.is_empty())).collect();
        let mut rules: Rules = Rules { graph, outlines, properties, attributes, refuted, implications };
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
        rules
    }

    fn imply(&mut self, premises: &[Claim], conclusion: Claim) {
        for (at, &(property, verdict)) in premises.iter().enumerate() {
            let others = [&premises[..at], &premises[at + 1..]].concat();
            self.implications[property][verdict as usize].push((others, conclusion));
        }
    }

    pub fn has(&self, property: usize, node: u32, attribute: Attribute) -> bool {
        self.outlines[node as usize]
            .0
            .is_some_and(|pattern| self.attributes[property][pattern as usize] >> attribute as u8 & 1 == 1)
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

    /// Whether the property has the attribute under any pattern.
    fn ever_has(&self, property: usize, attribute: Attribute) -> bool {
        self.attributes[property].iter().any(|bits| bits >> attribute as u8 & 1 == 1)
    }

    pub fn has_shortfalls(&self, property: usize) -> bool {
        self.ever_has(property, Attribute::AllAgree) || self.ever_has(property, Attribute::Cover)
    }

    /// By verdict. Only an unknown cell has any.
    pub fn shortfalls(&self, cell: usize) -> [Shortfall; 2] {
        let (node, property) = self.graph.split(cell);
        let (whole, strength) = (self.node(node), self.properties[property].strength as usize);
        let agrees = self.has(property, node, Attribute::AllAgree) && whole.parts.len() > strength;
        let covers = self.has(property, node, Attribute::Cover);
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
                let parts = whole.parts.iter().zip(&is_covered).filter(|(_, is)| !**is).map(|(&part, _)| part);
                if verdict == Verdict::Failed || parts.clone().all(|part| status(part) != Status::Failed) {
                    shortfall.uncovered = parts.clone().count() as u32;
                    shortfall.listed =
                        parts.take_while(|_| (shortfall.uncovered as usize) < whole.parts.len()).collect();
                }
            }
            shortfall
        };
        match self.graph.statuses[cell] {
            Status::Unknown => [Verdict::Passed, Verdict::Failed].map(shortfall),
            _ => Default::default(),
        }
    }

    /// Fills the workspace's effects. The cell itself is the first.
    pub fn follow(&self, start: usize, verdict: Verdict, shortfalls: &Shortfalls, workspace: &mut Workspace) {
        let (graph, (node, property)) = (self.graph, self.graph.split(start));
        workspace.is_decided.resize(graph.statuses.len(), false);
        workspace.effects.clear();
        self.decide(workspace, Decided { node, property, verdict, ways: [true; 2], went: [false; 2] });
        let mut next = 0;
        while let Some(&decided) = workspace.queue.get(next) {
            self.spread(workspace, decided);
            if decided.node == node {
                self.advance_wholes(workspace, decided, shortfalls);
            }
            next += 1;
        }
        workspace.effects.retain(|effect| !workspace.is_decided[effect.cell]);
        let cells = workspace.queue.drain(..).map(|own| graph.cell(own.node, own.property));
        let cells = cells.inspect(|&cell| workspace.is_decided[cell] = false);
        workspace.effects.splice(..0, cells.map(|cell| Effect { cell, share: 1.0, results: 1.0 }));
    }

    #[inline]
    fn decide(&self, workspace: &mut Workspace, decided: Decided) {
        let cell = self.graph.cell(decided.node, decided.property);
        if self.graph.statuses[cell] == Status::Unknown && !std::mem::replace(&mut workspace.is_decided[cell], true) {
            workspace.queue.push(decided);
        }
    }

    /// The subs of a subset are subs of its whole, so what has come from there goes no further that way.
    fn spread(&self, workspace: &mut Workspace, from: Decided) {
        let Decided { node: place, property, verdict, ways: [goes_down, goes_wide], went: [went_down, went_up] } = from;
        let (graph, node) = (self.graph, self.node(place));
        for (others, (conclusion, follows)) in &self.implications[property][verdict as usize] {
            if others.iter().all(|&(other, needed)| graph.statuses[graph.cell(place, other)] == needed.into()) {
                self.decide(workspace, Decided { property: *conclusion, verdict: *follows, ways: [true; 2], ..from });
            }
        }
        let [up, down] = [verdict, opposite(verdict)].map(|way| [Attribute::AnyPass, Attribute::AnyFail][way as usize]);
        if goes_down
            && self.has(property, place, down)
            && self.properties[property].reverses(down)
            && self.may_derive(property, down, verdict)
        {
            let below = |node, ways| Decided { node, ways, went: [true, went_up], ..from };
            workspace.has_turned |= went_up;
            node.subsets.iter().for_each(|&sub| self.decide(workspace, below(sub, [false; 2])));
            node.parts.iter().for_each(|&part| self.decide(workspace, below(part, [true, false])));
        }
        if self.may_derive(property, up, verdict) && self.ever_has(property, up) {
            let supersets = if goes_wide { &node.supersets[..] } else { &[] };
            let above = |node| Decided { node, ways: [false; 2], went: [went_down, true], ..from };
            workspace.has_turned |= went_down;
            // A superset has its subset's pattern.
            for &whole in supersets.iter().take_while(|_| self.has(property, place, up)) {
                self.decide(workspace, above(whole));
            }
            let part_of = if self.outlines[place as usize].1 { &node.part_of[..] } else { &[] };
            for &whole in part_of.iter().filter(|&&whole| self.has(property, whole, up)) {
                self.decide(workspace, above(whole));
            }
        }
    }

    fn advance_wholes(&self, workspace: &mut Workspace, from: Decided, shortfalls: &Shortfalls) {
        let Decided { node: place, property, verdict, .. } = from;
        let [agrees, covers] = [Attribute::AllAgree, Attribute::Cover].map(|each| self.ever_has(property, each));
        let (node, strength, itself) = (self.node(place), self.properties[property].strength as usize, [place]);
        for (wholes, spanned) in [(&node.supersets, &node.parts[..]), (&node.part_of, &itself)] {
            for &whole in wholes.iter().take_while(|_| covers || (agrees && spanned.len() == strength)) {
                let cell = self.graph.cell(whole, property);
                if self.graph.statuses[cell] != Status::Unknown {
                    continue;
                }
                let Shortfall { agreeing, uncovered, listed } = &shortfalls[property][whole as usize][verdict as usize];
                let by_agreement = if spanned.len() == strength && *agreeing > 0.0 { agreeing.recip() } else { 0.0 };
                let is_uncovered =
                    |part: &&u32| if listed.is_empty() { *uncovered > 0 } else { listed.binary_search(part).is_ok() };
                let by_cover = spanned.iter().filter(is_uncovered).count() as f32 / (*uncovered).max(1) as f32;
                match by_agreement.max(by_cover) {
                    0.0 => {}
                    1.0 => {
                        self.decide(workspace, Decided { node: whole, ways: [true; 2], went: [false, true], ..from })
                    }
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
