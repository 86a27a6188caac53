//! A graph while it is drawn and reduced.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::{Arm, EMPTY, Gate, Guard, Id, Kind, Model, Node};
use crate::element::Element;

pub(super) struct Vertex {
    pub node: Node,
    pub ins: BTreeSet<usize>,
    pub outs: BTreeSet<usize>,
}

pub(super) struct Path {
    pub from: usize,
    pub to: usize,
    pub handler: Option<usize>,
    pub guard: Guard,
    /// One after another.
    pub blocks: VecDeque<Id>,
    pub depth: usize,
    /// It stands for several edges of its source, and its first block is the split into those.
    pub is_bundle: bool,
}

pub(crate) struct Draft {
    pub(super) vertices: Vec<Vertex>,
    pub(super) paths: Vec<Path>,
}

impl Draft {
    pub const ENTRY: usize = 0;
    pub const EXIT: usize = 1;
    pub const NOWHERE: usize = 2;

    pub fn new(at: &Arc<Element>) -> Draft {
        let mut draft = Draft { vertices: Vec::new(), paths: Vec::new() };
        for kind in [Kind::Entry, Kind::Exit, Kind::Nowhere] {
            draft.node(kind, at);
        }
        draft
    }

    pub fn node(&mut self, kind: Kind, at: &Arc<Element>) -> usize {
        self.vertices.push(Vertex { node: Node { kind, at: at.clone() }, ins: BTreeSet::new(), outs: BTreeSet::new() });
        self.vertices.len() - 1
    }

    pub fn gate(&mut self, gate: Gate, at: &Arc<Element>) -> usize {
        self.node(Kind::Gate(gate), at)
    }

    pub fn edge(&mut self, from: usize, to: usize, body: Id) -> usize {
        self.guarded(from, to, Arm { guard: Guard::default(), body })
    }

    pub fn guarded(&mut self, from: usize, to: usize, Arm { guard, body }: Arm) -> usize {
        let (edge, blocks) = (self.paths.len(), (body != EMPTY).then_some(body).into_iter().collect());
        self.paths.push(Path { from, to, handler: None, guard, blocks, depth: 0, is_bundle: false });
        self.vertices[from].outs.insert(edge);
        self.vertices[to].ins.insert(edge);
        edge
    }

    pub fn handled(&mut self, from: usize, to: usize, handler: usize) {
        let edge = self.edge(from, to, EMPTY);
        self.paths[edge].handler = Some(handler);
    }

    /// In a graph without choices, an empty edge says nothing if another path has the same ends.
    pub fn drop_implied_edges(&mut self, (first, last): (usize, usize)) {
        /// Beyond this many steps an edge is kept, which only leaves the graph less reduced.
        const SEARCH: usize = 200;
        for edge in 0..self.paths.len() {
            let Path { from, to, ref blocks, .. } = self.paths[edge];
            if !blocks.is_empty() || self.vertices[from].outs.len() < 2 || self.vertices[to].ins.len() < 2 {
                continue;
            }
            let (mut seen, mut waiting) = (BTreeSet::new(), VecDeque::from([to]));
            let mut is_implied = from == first || to == last;
            while let Some(node) = waiting.pop_front().filter(|_| !is_implied && seen.len() < SEARCH) {
                let ins = self.vertices[node].ins.iter().filter(|&&other| other != edge).take(SEARCH);
                waiting.extend(ins.map(|&other| self.paths[other].from).filter(|&before| seen.insert(before)));
                is_implied = seen.contains(&from);
            }
            if is_implied {
                self.detach(edge);
            }
        }
    }

    pub(super) fn detach(&mut self, edge: usize) {
        self.vertices[self.paths[edge].from].outs.remove(&edge);
        self.vertices[self.paths[edge].to].ins.remove(&edge);
    }

    pub(super) fn redirect(&mut self, edge: usize, to: usize) {
        self.vertices[self.paths[edge].to].ins.remove(&edge);
        self.vertices[to].ins.insert(edge);
        self.paths[edge].to = to;
    }

    /// Takes an edge out of the graph.
    pub(super) fn take(&mut self, edge: usize, model: &mut Model) -> Arm {
        self.detach(edge);
        let path = &mut self.paths[edge];
        Arm { guard: std::mem::take(&mut path.guard), body: model.sequence(std::mem::take(&mut path.blocks)) }
    }

    pub(super) fn push(&mut self, edge: usize, block: Id, model: &Model) {
        let path = &mut self.paths[edge];
        path.blocks.extend((block != EMPTY).then_some(block));
        path.depth = path.depth.max(model.traits(block).depth);
    }

    pub(super) fn gate_of(&self, node: usize) -> Option<Gate> {
        if let Kind::Gate(gate) = self.vertices[node].node.kind { Some(gate) } else { None }
    }
}

pub(super) fn only(edges: &BTreeSet<usize>) -> Option<usize> {
    edges.first().copied().filter(|_| edges.len() == 1)
}
