//! Gives commits their epochs, in a way that lets timely skip the operators of inputs that have not changed.
//!
//! Each new epoch schedules every operator, even if its input has not changed. So we advance a rarely changed input
//! many epochs at once, up to a *horizon*, and timely leaves its operators alone until then. If the input changes
//! sooner, the epochs before the horizon are closed to it, so the commit takes the horizon as its epoch.
//!
//! For example, commits may get the epochs 10, 11 and 12 while an idle input is closed until 257. A commit that changes
//! that input then gets the epoch 257. So epochs ascend, but have gaps.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::dataflow::updates::{Update, Updates};
use crate::program::Relation;

/// An input counts as idle after this many calls of [`Epochs::open`] without a change.
const IDLE_AFTER: u32 = 8;
const EPOCHS_AHEAD: u64 = 256;

/// The changes to the inputs in one epoch. An update's diff is not a count here: it is the update's place in order,
/// doubled, plus one for an insert. So the last change to a row sorts last.
pub(crate) type Facts = BTreeMap<Relation, Updates>;

/// Hands out the epochs.
pub(crate) struct Epochs {
    next: u64,
    horizon: u64,
    /// For each input, the number of calls since it changed.
    inputs: BTreeMap<Relation, u32>,
}

/// The input of one or more commits, as the workers get it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Feed {
    pub epochs: Range<u64>,
    /// The changes in each of the epochs.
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
        Epochs { next: 0, horizon: 0, inputs: inputs.map(|input| (input, IDLE_AFTER)).collect() }
    }

    pub fn open(&mut self, facts: Vec<Facts>, is_bounded: bool) -> Feed {
        for (input, unchanged) in &mut self.inputs {
            let is_changed = facts.iter().any(|facts| facts.contains_key(input));
            if is_changed && *unchanged >= IDLE_AFTER {
                self.next = self.next.max(self.horizon);
            }
            *unchanged = if is_changed { 0 } else { unchanged.saturating_add(1) };
        }
        let epochs = self.next..self.next + facts.len() as u64;
        self.next = epochs.end;
        if self.horizon < self.next {
            self.horizon = self.next + EPOCHS_AHEAD;
        }
        let until = |unchanged| if unchanged >= IDLE_AFTER { self.horizon } else { self.next };
        let closed_until = self.inputs.iter().map(|(&input, &unchanged)| (input, until(unchanged))).collect();
        Feed { epochs, facts, closed_until, is_bounded }
    }
}

#[cfg(test)]
mod tests {
    use super::{Epochs, Facts, Relation, Updates};

    #[test]
    fn no_input_changes_in_an_epoch_that_is_closed_to_it() {
        let (mut rng, inputs) = (fastrand::Rng::with_seed(1), [0, 1, 2].map(Relation));
        let mut epochs = Epochs::new(inputs.into_iter());
        let (mut last, mut leaps) = (epochs.open(vec![Facts::new()], true), 0);
        for _ in 0..2000 {
            // The first input changes in each commit, the second now and then, and the third seldom.
            let changed = inputs.into_iter().filter(|input| rng.usize(..[1, 10, 300][input.0]) == 0);
            let feed = epochs.open(vec![changed.map(|input| (input, Updates::default())).collect()], true);
            assert!(feed.epochs.start >= last.epochs.end);
            assert!(feed.facts[0].keys().all(|input| last.closed_until[input] <= feed.epochs.start));
            let least = |input| feed.epochs.end.max(last.closed_until[input]);
            assert!(inputs.iter().all(|input| feed.closed_until[input] >= least(input)));
            leaps += usize::from(feed.epochs.start > last.epochs.end);
            last = feed;
        }
        assert!(leaps > 10, "inputs were hardly ever idle: {leaps}");
    }
}
