//! Numbers the commits, and lets the inputs that seldom change rest.
//!
//! Each new epoch costs every operator a turn, unless its inputs are complete far ahead. So a resting input is closed
//! up to a horizon. When it does change, the epochs leap there.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::changes::Facts;
use crate::dataflow::updates::{Update, Updates};
use crate::program::Relation;

/// After this many calls without a change, an input rests.
const PATIENCE: u32 = 8;
const LEAD: u64 = 256;

pub(super) struct Epochs {
    next: u64,
    horizon: u64,
    /// Each with the number of calls since it changed.
    inputs: BTreeMap<Relation, u32>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Feed {
    pub epochs: Range<u64>,
    /// For each epoch.
    pub facts: Vec<Facts>,
    /// The first epoch in which each input may change again.
    pub closed_until: BTreeMap<Relation, u64>,
    /// Whether the budget binds these epochs.
    pub is_bounded: bool,
}

impl Feed {
    pub fn only(&self, is_kept: impl Fn(&[u32]) -> bool) -> Feed {
        let kept = |all: &Updates| {
            let mut kept = Updates::default();
            all.iter()
                .filter(|update| is_kept(update.row))
                .for_each(|Update { row, time, diff }| kept.push(row, time, diff));
            kept
        };
        let facts = self.facts.iter().map(|facts| facts.iter().map(|(&input, all)| (input, kept(all))).collect());
        Feed { epochs: self.epochs.clone(), facts: facts.collect(), closed_until: self.closed_until.clone(), ..*self }
    }

    pub fn rows(&self) -> impl Iterator<Item = &[u32]> {
        self.facts.iter().flat_map(Facts::values).flat_map(Updates::iter).map(|update| update.row)
    }
}

impl Epochs {
    pub fn new(inputs: impl Iterator<Item = Relation>) -> Self {
        Epochs { next: 0, horizon: 0, inputs: inputs.map(|input| (input, PATIENCE)).collect() }
    }

    pub fn open(&mut self, facts: Vec<Facts>, is_bounded: bool) -> Feed {
        for (input, unchanged) in &mut self.inputs {
            let is_changed = facts.iter().any(|facts| facts.contains_key(input));
            if is_changed && *unchanged >= PATIENCE {
                self.next = self.next.max(self.horizon);
            }
            *unchanged = if is_changed { 0 } else { unchanged.saturating_add(1) };
        }
        let epochs = self.next..self.next + facts.len() as u64;
        self.next = epochs.end;
        if self.horizon < self.next {
            self.horizon = self.next + LEAD;
        }
        let until = |unchanged| if unchanged >= PATIENCE { self.horizon } else { self.next };
        let closed_until = self.inputs.iter().map(|(&input, &unchanged)| (input, until(unchanged))).collect();
        Feed { epochs, facts, closed_until, is_bounded }
    }
}
