//! What an operator on the graph remembers: input that waits, the facts at each node, and when each target lives.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use slab::Slab;

use crate::dataflow::batch::consolidate;
use crate::dataflow::time::Time;
use crate::dataflow::updates::Updates;

/// Updates by time.
#[derive(Default)]
pub(super) struct Stash(BTreeMap<Time, Updates>);

impl Stash {
    pub fn add(&mut self, updates: &mut Updates) {
        let Some(first) = updates.iter().next().map(|update| update.time) else { return };
        updates.retain(|update| {
            if update.time != first {
                self.0.entry(update.time).or_default().push(update.row, update.time, update.diff);
            }
            (update.time == first).then_some(first)
        });
        self.0.entry(first).or_default().append(updates);
    }

    pub fn times(&self) -> impl Iterator<Item = Time> {
        self.0.keys().copied()
    }

    pub fn take(&mut self, time: Time) -> Updates {
        let mut updates = self.0.remove(&time).unwrap_or_default();
        updates.consolidate();
        updates
    }
}

/// The epochs `born..died` in which a target exists.
#[derive(Clone, Copy, Default)]
pub(super) struct Lifetime {
    born: u64,
    died: u64,
}

impl Lifetime {
    const FOREVER: u64 = u64::MAX;

    pub fn includes(self, epoch: u64) -> bool {
        (self.born..self.died).contains(&epoch)
    }

    /// When an update at `time` starts and stops counting for this target, each with its sign.
    #[inline]
    pub fn bounds(self, time: Time) -> impl Iterator<Item = (Time, i32)> {
        let counts = self.died > time.epoch();
        let start = counts.then(|| (time.join(Time::new(self.born, 0)), 1));
        let end = (counts && self.died != Lifetime::FOREVER).then(|| (Time::new(self.died, time.round()), -1));
        start.into_iter().chain(end)
    }
}

/// A payload's number, and when and how its count changed.
pub(super) type Fact = ((u32, Time), i32);

#[derive(Default)]
pub(super) struct History {
    /// Each node's facts, sorted.
    facts: Vec<Vec<Fact>>,
    lifetimes: Vec<Lifetime>,
    /// Each distinct payload, with the number of facts that carry it. Facts refer to it by number, which is cheap to
    /// group by.
    payloads: Slab<(Rc<[u32]>, usize)>,
    numbers: FxHashMap<Rc<[u32]>, u32>,
    uncompacted: Vec<u32>,
    compacted_to: u64,
}

impl History {
    #[inline]
    pub fn facts(&self, node: u32) -> &[Fact] {
        self.facts.get(node as usize).map_or(&[], Vec::as_slice)
    }

    /// Each with its node.
    pub fn all_facts(&self) -> impl Iterator<Item = (u32, Fact)> {
        (0..).zip(&self.facts).flat_map(|(node, facts)| facts.iter().map(move |&fact| (node, fact)))
    }

    pub fn nodes_with_facts(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.facts).filter(|(_, facts)| !facts.is_empty()).map(|(node, _)| node)
    }

    pub fn has_facts(&self) -> bool {
        !self.payloads.is_empty()
    }

    #[inline]
    pub fn payload(&self, number: u32) -> &[u32] {
        &self.payloads[number as usize].0
    }

    #[inline]
    pub fn lifetime(&self, target: u32) -> Lifetime {
        self.lifetimes.get(target as usize).copied().unwrap_or_default()
    }

    pub fn record_lifetime(&mut self, target: u32, epoch: u64, diff: i32) {
        let lifetime = grown(&mut self.lifetimes, target);
        *lifetime = if diff > 0 {
            Lifetime { born: epoch, died: Lifetime::FOREVER }
        } else {
            Lifetime { died: epoch, ..*lifetime }
        };
    }

    /// Takes sorted `(worker, node, payload…)` rows, and gives each as `(payload, node, diff)`.
    pub fn record_facts(&mut self, updates: &Updates) -> Vec<(u32, u32, i32)> {
        let first_new = self.uncompacted.len();
        let recorded = updates.iter().map(|update| {
            let (node, payload) = (update.row[1], &update.row[2..]);
            let number = self.numbers.get(payload).copied().unwrap_or_else(|| {
                let payload: Rc<[u32]> = payload.into();
                let number = self.payloads.insert((payload.clone(), 0)) as u32;
                self.numbers.insert(payload, number);
                number
            });
            self.payloads[number as usize].1 += 1;
            grown(&mut self.facts, node).push(((number, update.time), update.diff));
            if self.uncompacted[first_new..].last() != Some(&node) {
                self.uncompacted.push(node);
            }
            (number, node, update.diff)
        });
        let recorded = recorded.collect();
        self.uncompacted[first_new..].iter().for_each(|&node| self.facts[node as usize].sort_unstable());
        recorded
    }

    /// Forgets how the epochs up to `epoch` differ.
    pub fn compact(&mut self, epoch: u64) {
        if std::mem::replace(&mut self.compacted_to, epoch) == epoch {
            return;
        }
        self.uncompacted.sort_unstable();
        self.uncompacted.dedup();
        let mut released = Vec::new();
        self.uncompacted.retain(|&node| {
            let facts = &mut self.facts[node as usize];
            for ((payload, time), _) in facts.iter_mut() {
                *time = time.join(Time::new(epoch, 0));
                released.push(*payload);
            }
            consolidate(facts);
            facts.shrink_to(2 * facts.len());
            facts.iter().for_each(|fact| self.payloads[fact.0.0 as usize].1 += 1);
            facts.iter().any(|fact| fact.0.1.epoch() > epoch)
        });
        for payload in released {
            self.payloads[payload as usize].1 -= 1;
            if self.payloads[payload as usize].1 == 0 {
                self.numbers.remove(&self.payloads.remove(payload as usize).0);
            }
        }
    }
}

/// The list's element, after lengthening the list if need be.
#[inline]
pub(super) fn grown<T: Default>(list: &mut Vec<T>, at: u32) -> &mut T {
    if list.len() <= at as usize {
        list.resize_with(at as usize + 1, T::default);
    }
    &mut list[at as usize]
}
