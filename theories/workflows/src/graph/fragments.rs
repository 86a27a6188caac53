//! Finds the smallest parts of a graph that one edge enters and one edge leaves.
//!
//! The analysis explores each such fragment by itself, so two fragments in a row cost the sum of their states and not
//! the product. Their entry and exit edges lie on the same cycles, as in "The Program Structure Tree" (Johnson, Pearson
//! and Pingali). To find such pairs, each edge outside a spanning tree gets a random label, and each tree edge gets the
//! XOR of the labels whose cycles it is on. Edges with equal labels are candidates, which we then check.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, only};
use super::reduce::DEPTH;
use super::{Block, Cause, EMPTY, Edge, Gate, Handler, Id, Kind, Model, Node, Region};

impl Draft {
    /// The edges that a token can follow, each with its label, in the order of a depth-first search.
    fn labelled_edges(&self) -> Vec<(usize, u64)> {
        let (mut edges, mut tree, mut waiting) = (Vec::new(), Vec::new(), Vec::from_iter(&self.vertices[0].outs));
        let (mut is_seen, mut sums) = (vec![false; self.vertices.len()], vec![0; self.vertices.len()]);
        let mut random = fastrand::Rng::with_seed(1);
        while let Some(&edge) = waiting.pop() {
            let (from, to) = (self.paths[edge].from, self.paths[edge].to);
            if to == Draft::NOWHERE {
                continue;
            }
            let mut label = 0;
            if std::mem::replace(&mut is_seen[to], true) {
                label = random.u64(..);
                sums[from] ^= label;
                sums[to] ^= label;
            } else {
                tree.push(edges.len());
                waiting.extend(&self.vertices[to].outs);
            }
            edges.push((edge, label));
        }
        // As if an edge led from the exit back to the entry.
        sums[Draft::EXIT] ^= random.u64(..);
        for at in tree.into_iter().rev() {
            let path = &self.paths[edges[at].0];
            edges[at].1 = sums[path.to];
            sums[path.from] ^= sums[path.to];
        }
        edges
    }

    pub(super) fn collapse_fragments(&mut self, model: &mut Model) -> bool {
        let (mut last, mut pairs) = (FxHashMap::default(), Vec::new());
        for (edge, label) in self.labelled_edges().into_iter().rev().filter(|&(_, label)| label != 0) {
            pairs.extend(last.insert(label, edge).map(|exit| (edge, exit)));
        }
        let on_cycles = self.edges_on_cycles();
        // Inner fragments come first. One that holds another waits, as it may then reduce by the plain rules.
        let (mut collapsed, mut is_changed) = (FxHashSet::default(), false);
        for (entry, exit) in pairs {
            let Some(nodes) = self.between(entry, exit, &collapsed) else { continue };
            // An inclusive join looks at all that can get to it, and in a cycle that is more than its fragment has.
            if on_cycles.contains(&entry) && nodes.iter().any(|&node| self.is_inclusive_join(node)) {
                continue;
            }
            let (first, block) = (self.paths[entry].to, self.region(&nodes, entry, Some(exit), model));
            let at = self.vertices[first].node.at.clone();
            let [before, after] = [(); 2].map(|()| self.gate(Gate::Exclusive, &at));
            self.redirect(entry, before);
            self.vertices[self.paths[exit].from].outs.remove(&exit);
            self.vertices[after].outs.insert(exit);
            let path = &mut self.paths[exit];
            (path.from, path.handler, path.is_bundle) = (after, None, false);
            let edge = self.edge(before, after, EMPTY);
            self.push(edge, block, model);
            collapsed.insert(before);
            is_changed = true;
        }
        is_changed
    }

    fn is_inclusive_join(&self, node: usize) -> bool {
        self.gate_of(node) == Some(Gate::Inclusive) && self.vertices[node].ins.len() > 1
    }

    fn edges_on_cycles(&self) -> FxHashSet<usize> {
        let edges = || self.vertices.iter().flat_map(|vertex| vertex.outs.iter().copied());
        let ends = |edge: usize| (self.paths[edge].from, self.paths[edge].to);
        let components = super::strongly_connected(edges().map(ends));
        edges().filter(|&edge| components[&ends(edge).0] == components[&ends(edge).1]).collect()
    }

    /// The nodes between two edges, if nothing else enters or leaves them.
    fn between(&self, entry: usize, exit: usize, collapsed: &FxHashSet<usize>) -> Option<BTreeSet<usize>> {
        let (mut nodes, mut waiting) = (BTreeSet::new(), vec![entry]);
        while let Some(edge) = waiting.pop() {
            let (to, is_deep) = (self.paths[edge].to, edge != entry && self.paths[edge].depth >= DEPTH);
            if to == Draft::EXIT || collapsed.contains(&to) || is_deep {
                return None;
            }
            if to != Draft::NOWHERE && nodes.insert(to) {
                waiting.extend(self.vertices[to].outs.iter().filter(|&&out| out != exit));
            }
        }
        let is_inner = |&edge: &usize| (edge == entry) != (edge != exit && nodes.contains(&self.paths[edge].from));
        let is_closed = nodes.iter().all(|&node| self.vertices[node].ins.iter().all(is_inner));
        let has_ends = nodes.contains(&self.paths[exit].from) && !nodes.contains(&self.paths[entry].from);
        (is_closed && has_ends && !self.leaves_tokens_behind(&nodes, exit)).then_some(nodes)
    }

    /// Whether a concurrent branch has no way to the exit, and so would run beside what follows.
    fn leaves_tokens_behind(&self, nodes: &BTreeSet<usize>, exit: usize) -> bool {
        let (mut leads_out, mut waiting) = (FxHashSet::default(), vec![exit]);
        while let Some(edge) = waiting.pop() {
            let from = self.paths[edge].from;
            if nodes.contains(&from) && leads_out.insert(from) {
                waiting.extend(&self.vertices[from].ins);
            }
        }
        leads_out.iter().any(|&node| {
            let dead_ends = |&&edge: &&usize| edge != exit && !leads_out.contains(&self.paths[edge].to);
            let mut dead_ends = self.vertices[node].outs.iter().filter(dead_ends);
            match &self.vertices[node].node.kind {
                Kind::Gate(Gate::Parallel | Gate::Inclusive) => dead_ends.next().is_some(),
                Kind::Bounded(_, handlers) => {
                    let is_aside = |handler: &Handler| matches!(handler.cause, Cause::Aside | Cause::Undoing);
                    dead_ends.next().is_some() && handlers.iter().any(is_aside)
                }
                _ => false,
            }
        })
    }

    /// Takes the edges between these nodes out of the graph.
    fn region(&mut self, inner: &BTreeSet<usize>, entry: usize, exit: Option<usize>, model: &mut Model) -> Id {
        let first = self.paths[entry].to;
        let all = || [Draft::ENTRY, Draft::EXIT, Draft::NOWHERE].into_iter().chain(inner.iter().copied());
        let index: FxHashMap<usize, usize> = all().zip(0..).collect();
        let mut nodes = Vec::from_iter(all().map(|node| self.vertices[node].node.clone()));
        nodes[Draft::ENTRY] = Node { kind: Kind::Entry, at: self.vertices[first].node.at.clone() };
        let arm = |guard| super::Arm { guard, body: EMPTY };
        let mut edges =
            vec![Edge { from: Draft::ENTRY, to: index[&first], handler: None, arm: arm(Default::default()) }];
        for edge in Vec::from_iter(inner.iter().flat_map(|&node| self.vertices[node].outs.iter().copied())) {
            let (from, handler) = (index[&self.paths[edge].from], self.paths[edge].handler);
            let (to, arm) = if Some(edge) == exit {
                (Draft::EXIT, arm(std::mem::take(&mut self.paths[edge].guard)))
            } else {
                (index[&self.paths[edge].to], self.take(edge, model))
            };
            edges.push(Edge { from, to, handler, arm });
        }
        model.add(Block::Region(Region { nodes, edges, is_last: exit.is_none() }))
    }

    /// What is left when no rule applies.
    pub(super) fn remainder(mut self, model: &mut Model) -> Id {
        let Some(entry) = only(&self.vertices[Draft::ENTRY].outs) else { return EMPTY };
        // A drain that nothing reaches is no part of the workflow.
        let is_left = |node: &usize| {
            let vertex = &self.vertices[*node];
            !vertex.ins.is_empty() || !vertex.outs.is_empty() && !matches!(vertex.node.kind, Kind::Drain)
        };
        let inner = BTreeSet::from_iter((Draft::NOWHERE + 1..self.vertices.len()).filter(is_left));
        let rest = if inner.is_empty() { EMPTY } else { self.region(&inner, entry, None, model) };
        let lead = self.take(entry, model).body;
        model.sequence([lead, rest])
    }

    /// The block, if the graph reduces without a region.
    pub fn reduce_wholly(self, model: &mut Model) -> Option<Id> {
        let known = model.len();
        let block = self.reduce(model);
        (known..model.len()).all(|id| !matches!(model[id], Block::Region(_))).then_some(block)
    }
}
