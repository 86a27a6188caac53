//! Turns a graph of gateways and flows into nested blocks.
//!
//! BPMN draws arbitrary graphs, but trees and the analysis need blocks. So we rewrite the graph until no rule applies:
//! edges in series become a sequence, edges between a split and its matching join become a choice or a parallel block,
//! and a simple cycle becomes a loop. What is left stays a region.
//!
//! Each rule keeps what the graph can do, its faults included. For example, an exclusive split into a parallel join is
//! not reduced, because the block would hide the deadlock.

use std::collections::{BTreeMap, VecDeque};

use super::draft::{Draft, only};
use super::{Arm, Block, EMPTY, Gate, Guard, Id, Kind, Loop, Model};

/// Deeper nests are left as a region, as blocks are walked recursively.
pub(super) const DEPTH: usize = 200;

impl Draft {
    /// The block that the graph is.
    pub fn reduce(mut self, model: &mut Model) -> Id {
        for path in &mut self.paths {
            path.depth = path.blocks.front().map_or(0, |&block| model.traits(block).depth);
        }
        // The later rules would change the shape that an earlier one finds. So each waits until those before it are
        // done, and the order of the file never matters.
        loop {
            self.settle(model);
            let is_changed = self.fold_escapes(model)
                || self.close_shared_loops(model)
                || self.fuse_joins()
                || self.collapse_fragments(model);
            if !is_changed {
                return self.remainder(model);
            }
        }
    }

    fn settle(&mut self, model: &mut Model) {
        let mut waiting = VecDeque::from_iter(0..self.vertices.len());
        let mut is_waiting = vec![true; self.vertices.len()];
        while let Some(node) = waiting.pop_front() {
            is_waiting[node] = false;
            let mut touched = self.bundle(node, model);
            if self.vertices[node].outs.len() == 2 {
                touched.extend(self.back_edge(node).map(|edges| self.close_loop(edges, model)).into_iter().flatten());
            }
            touched.extend(self.bypass(node, model).into_iter().flatten());
            waiting.extend(touched.into_iter().filter(|&node| !std::mem::replace(&mut is_waiting[node], true)));
        }
    }

    /// Joins the two edges of a node that has no others. Returns the nodes at which a rule may now apply.
    fn bypass(&mut self, node: usize, model: &mut Model) -> Option<[usize; 3]> {
        let vertex = &self.vertices[node];
        let (first, second) = (only(&vertex.ins)?, only(&vertex.outs)?);
        if first == second || !matches!(vertex.node.kind, Kind::Gate(_) | Kind::Drain) {
            return None;
        }
        let to = self.paths[second].to;
        if !self.paths[second].guard.version.is_empty() {
            let (at, arm) = (vertex.node.at.clone(), self.take(second, model));
            let choice = model.add(Block::Split(Gate::Exclusive, at, vec![arm]));
            self.push(first, choice, model);
        }
        self.detach(second);
        self.redirect(first, to);
        let (mut later, depth) = (std::mem::take(&mut self.paths[second].blocks), self.paths[second].depth);
        let path = &mut self.paths[first];
        if later.len() > path.blocks.len() {
            path.blocks.iter().rev().for_each(|&block| later.push_front(block));
            path.blocks = later;
        } else {
            path.blocks.extend(later);
        }
        path.depth = path.depth.max(depth);
        let next = only(&self.vertices[to].outs).map_or(to, |edge| self.paths[edge].to);
        Some([self.paths[first].from, to, next])
    }

    /// Makes one edge of those that go from a split to the same join, if the two match.
    fn bundle(&mut self, node: usize, model: &mut Model) -> Vec<usize> {
        let outs = &self.vertices[node].outs;
        let Some(gate) = self.gate_of(node).filter(|_| outs.len() > 1) else { return Vec::new() };
        let (mut by_target, width) = (BTreeMap::<usize, Vec<usize>>::new(), outs.len());
        outs.iter().for_each(|&edge| by_target.entry(self.paths[edge].to).or_default().push(edge));
        by_target.retain(|&to, edges| {
            let is_match = match (gate, &self.vertices[to].node.kind) {
                (Gate::Inclusive, _) if edges.len() < width => false,
                (_, Kind::Drain | Kind::Nowhere | Kind::Gate(Gate::Inclusive)) => true,
                (Gate::Exclusive | Gate::Race, Kind::Gate(Gate::Exclusive)) => true,
                (Gate::Parallel, Kind::Gate(Gate::Parallel)) => true,
                _ => false,
            };
            is_match && edges.len() > 1 && self.is_shallow(edges)
        });
        by_target.iter().for_each(|(&to, edges)| self.merge(node, to, edges, model));
        by_target.into_keys().flat_map(|to| [node, to]).collect()
    }

    fn is_shallow(&self, edges: &[usize]) -> bool {
        edges.iter().all(|&edge| self.paths[edge].depth < DEPTH)
    }

    fn merge(&mut self, from: usize, to: usize, edges: &[usize], model: &mut Model) {
        let (gate, at) = (self.gate_of(from).unwrap_or(Gate::Exclusive), self.vertices[from].node.at.clone());
        let mut arms = Vec::new();
        for &edge in edges {
            let is_bundle = self.paths[edge].is_bundle && self.paths[edge].blocks.len() == 1;
            let arm = self.take(edge, model);
            match &model[arm.body] {
                Block::Split(inner_gate, _, inner) if is_bundle && *inner_gate == gate => arms.extend_from_slice(inner),
                _ => arms.push(arm),
            }
        }
        let mut guard = Guard::default();
        guard.constant = arms.iter().all(|arm| arm.guard.constant == Some(false)).then_some(false);
        let block = match gate {
            Gate::Parallel => model.parallel(&at, arms.into_iter().map(|arm| arm.body)),
            _ => model.add(Block::Split(gate, at, arms)),
        };
        let edge = self.guarded(from, to, Arm { guard, body: EMPTY });
        self.push(edge, block, model);
        self.paths[edge].is_bundle = true;
    }

    /// The body of a loop that ends at this split, and the edge that leads back.
    fn back_edge(&self, split: usize) -> Option<[usize; 2]> {
        let (body, outs) = (only(&self.vertices[split].ins)?, &self.vertices[split].outs);
        let head = self.paths[body].from;
        let is_loop = [self.gate_of(head), self.gate_of(split)] == [Some(Gate::Exclusive); 2]
            && self.vertices[head].outs.len() == 1
            && self.vertices[head].ins.len() > 1
            && self.paths[body].guard.version.is_empty()
            && outs.len() > 1;
        let back = *outs.iter().find(|&&edge| is_loop && self.paths[edge].to == head)?;
        Some([body, back]).filter(|edges| self.is_shallow(edges))
    }

    fn close_loop(&mut self, [body, back]: [usize; 2], model: &mut Model) -> [usize; 2] {
        let (head, split) = (self.paths[body].from, self.paths[body].to);
        let (body, back) = (self.take(body, model).body, self.take(back, model));
        let outs = &self.vertices[split].outs;
        let mut exit = Guard::default();
        exit.constant = outs.iter().all(|&edge| self.paths[edge].guard.constant == Some(false)).then_some(false);
        if let Some(edge) = only(outs) {
            exit = std::mem::take(&mut self.paths[edge].guard);
        }
        let (at, detail) = (self.vertices[split].node.at.clone(), String::new());
        let repeated = Loop { at, body, redo: back.body, again: back.guard, exit, detail, is_concurrent: false };
        let (block, edge) = (model.add(Block::Loop(repeated.into())), self.edge(head, split, EMPTY));
        self.push(edge, block, model);
        [head, split]
    }

    /// A loop whose split also chooses between several ways on.
    fn close_shared_loops(&mut self, model: &mut Model) -> bool {
        let loops = Vec::from_iter((0..self.vertices.len()).filter_map(|node| self.back_edge(node)));
        loops.iter().map(|&edges| self.close_loop(edges, model)).count() > 0
    }

    /// A branch that never comes back, such as one that throws, needs no join.
    fn fold_escapes(&mut self, model: &mut Model) -> bool {
        let mut is_changed = false;
        for escape in self.vertices[Draft::NOWHERE].ins.clone() {
            let split = self.paths[escape].from;
            let edges = Vec::from_iter(self.vertices[split].outs.iter().copied().take(3));
            let to = edges.iter().map(|&edge| self.paths[edge].to).find(|&to| to != Draft::NOWHERE);
            let fits = |&to: &usize| match self.gate_of(split) {
                Some(Gate::Exclusive | Gate::Race) => true,
                // All that follows would have to wait for it.
                Some(_) => matches!(self.vertices[to].node.kind, Kind::Drain | Kind::Exit),
                None => false,
            };
            if let Some(to) = to.filter(|to| edges.len() == 2 && fits(to) && self.is_shallow(&edges)) {
                self.merge(split, to, &edges, model);
                is_changed = true;
            }
        }
        is_changed
    }

    /// Two joins of one kind in a row are one.
    fn fuse_joins(&mut self) -> bool {
        // Before the end, a merge matters only if two tokens can meet in it.
        let forks = |node: usize| {
            self.vertices[node].outs.len() > 1 && !matches!(self.gate_of(node), Some(Gate::Exclusive | Gate::Race))
        };
        let (has_one_token, mut is_changed) = (!(0..self.vertices.len()).any(forks), false);
        for node in 0..self.vertices.len() {
            let Some(edge) = only(&self.vertices[node].outs).filter(|_| self.vertices[node].ins.len() > 1) else {
                continue;
            };
            let path = &self.paths[edge];
            let is_same = match (self.gate_of(node), &self.vertices[path.to].node.kind) {
                (Some(Gate::Exclusive), Kind::Drain) => has_one_token,
                (Some(gate @ (Gate::Exclusive | Gate::Parallel)), Kind::Gate(next)) => gate == *next,
                _ => false,
            };
            if is_same && path.to != node && path.blocks.is_empty() && path.guard.version.is_empty() {
                let to = path.to;
                self.detach(edge);
                self.vertices[node].ins.clone().into_iter().for_each(|edge| self.redirect(edge, to));
                is_changed = true;
            }
        }
        is_changed
    }
}
