//! Traces: the lists of activities that lead to findings.
//!
//! The analysis joins traces far more often than it prints one. So a trace is a node in an arena, and joining `a b` to
//! `c` only adds a node that points to both. The list is built when a finding needs it.

use std::sync::Arc;

use crate::element::Element;

/// A handle into a [`TraceArena`]. Shorter traces sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Trace {
    pub length: u64,
    piece: Option<usize>,
}

impl Trace {
    pub const EMPTY: Trace = Trace { length: 0, piece: None };
    /// Leads past something that is not modelled. It shows that what follows may run, but it proves no fault.
    pub const ASSUMED: Trace = Trace { length: 1 << 40, piece: None };

    pub fn is_real(self) -> bool {
        self.length < Trace::ASSUMED.length
    }
}

enum Piece {
    Action(Arc<Element>),
    Both(usize, usize),
}

#[derive(Default)]
pub(super) struct TraceArena(Vec<Piece>);

impl TraceArena {
    fn add(&mut self, piece: Piece) -> Option<usize> {
        self.0.push(piece);
        Some(self.0.len() - 1)
    }

    pub fn action(&mut self, at: &Arc<Element>) -> Trace {
        Trace { length: 1, piece: self.add(Piece::Action(at.clone())) }
    }

    pub fn then(&mut self, first: Trace, second: Trace) -> Trace {
        let piece = match (first.piece, second.piece) {
            (Some(first), Some(second)) => self.add(Piece::Both(first, second)),
            (first, second) => first.or(second),
        };
        Trace { length: first.length.saturating_add(second.length), piece }
    }

    pub fn actions(&self, run: Trace) -> Vec<Element> {
        let (mut actions, mut waiting) = (Vec::new(), Vec::from_iter(run.piece));
        while let Some(piece) = waiting.pop() {
            match &self.0[piece] {
                Piece::Action(at) => actions.push(Element::clone(at)),
                Piece::Both(first, second) => waiting.extend([second, first]),
            }
        }
        actions
    }
}
