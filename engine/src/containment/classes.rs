//! Groups subs by the payloads that they have, so that a whole is counted by class and not by sub and payload.
//!
//! Many wholes share a sub, and most subs have the same payloads as others. For example, thousands of pairs may have
//! passed just the properties 1 and 2. They form one class, and a whole with 45 such subs adds 45 to two counts. A
//! class records the payloads at each of the four corners of one time, which `count` explains.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::history::{Fact, History, grown};
use crate::dataflow::time::Time;
use crate::dataflow::updates::add;

/// A bit each for `(e, r)`, `(e - 1, r)`, `(e, r - 1)` and `(e - 1, r - 1)`.
pub(super) type Corners = u8;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Class {
    pub payloads: Vec<(u32, Corners)>,
    /// When the changes that are not due yet take effect.
    pub later: Vec<Time>,
}

#[derive(Default)]
pub(super) struct Classes {
    /// For each sub, one more than the number of its class, or zero if it has none yet.
    classes_of: Vec<u32>,
    seen: Vec<u32>,
    pub all: Vec<Rc<Class>>,
    numbers: FxHashMap<Rc<Class>, u32>,
    draft: Class,
}

impl Classes {
    /// `None` if the sub has no facts.
    #[inline]
    pub fn class(&mut self, sub: u32, history: &History, now: Time) -> Option<usize> {
        match self.classes_of.get(sub as usize) {
            Some(&known @ 1..) => Some(known as usize - 1),
            _ => Some(history.facts(sub)).filter(|facts| !facts.is_empty()).map(|own| self.classify(sub, own, now)),
        }
    }

    fn classify(&mut self, sub: u32, facts: &[Fact], now: Time) -> usize {
        let Class { payloads, later } = &mut self.draft;
        payloads.clear();
        later.clear();
        for changes in facts.chunk_by(|a, b| a.0.0 == b.0.0) {
            let mut sums = [0; 4];
            for &((_, time), diff) in changes {
                if !time.precedes(now) {
                    later.push(time.join(now));
                    continue;
                }
                let (older, earlier) = (time.epoch() < now.epoch(), time.round() < now.round());
                for (sum, counts) in sums.iter_mut().zip([true, older, earlier, older && earlier]) {
                    add(sum, if counts { diff } else { 0 });
                }
            }
            let corners = sums.iter().enumerate().map(|(corner, &sum)| Corners::from(sum > 0) << corner).sum();
            payloads.extend((corners != 0).then_some((changes[0].0.0, corners)));
        }
        later.sort_unstable();
        later.dedup();
        let class = self.numbers.get(&self.draft).copied().unwrap_or_else(|| {
            let class = self.all.push_mut(self.draft.clone().into()).clone();
            *self.numbers.entry(class).or_insert(self.all.len() as u32 - 1)
        });
        self.seen.push(sub);
        *grown(&mut self.classes_of, sub) = class + 1;
        class as usize
    }

    /// Clears the classes. They hold for one time only.
    pub fn forget(&mut self) {
        self.seen.drain(..).for_each(|sub| self.classes_of[sub as usize] = 0);
        (self.all, self.numbers) = Default::default();
    }
}
