//! Runs that share their pieces, so that putting two together costs nothing.

use std::sync::Arc;

use crate::element::Element;

/// They are ordered by their length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Run {
    pub length: u64,
    piece: Option<usize>,
}

impl Run {
    pub const EMPTY: Run = Run { length: 0, piece: None };
    /// Leads past something that we cannot see through. It shows that what follows may run, and proves no fault.
    pub const SUPPOSED: Run = Run { length: 1 << 40, piece: None };

    pub fn is_real(self) -> bool {
        self.length < Run::SUPPOSED.length
    }
}

enum Piece {
    Step(Arc<Element>),
    Both(usize, usize),
}

#[derive(Default)]
pub(super) struct Runs(Vec<Piece>);

impl Runs {
    fn add(&mut self, piece: Piece) -> Option<usize> {
        self.0.push(piece);
        Some(self.0.len() - 1)
    }

    pub fn step(&mut self, at: &Arc<Element>) -> Run {
        Run { length: 1, piece: self.add(Piece::Step(at.clone())) }
    }

    pub fn then(&mut self, first: Run, second: Run) -> Run {
        let piece = match (first.piece, second.piece) {
            (Some(first), Some(second)) => self.add(Piece::Both(first, second)),
            (first, second) => first.or(second),
        };
        Run { length: first.length.saturating_add(second.length), piece }
    }

    pub fn steps(&self, run: Run) -> Vec<Element> {
        let (mut steps, mut waiting) = (Vec::new(), Vec::from_iter(run.piece));
        while let Some(piece) = waiting.pop() {
            match &self.0[piece] {
                Piece::Step(at) => steps.push(Element::clone(at)),
                Piece::Both(first, second) => waiting.extend([second, first]),
            }
        }
        steps
    }
}
