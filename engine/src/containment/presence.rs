//! Which payloads each sub has at the four corners of one time.
//!
//! Many wholes share a sub, and most subs have the same payloads as others. So each sub is looked at once, and falls into a
//! class, by which a whole is counted.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::history::{Fact, grown};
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
pub(super) struct Presence {
    /// By sub: one more than its class, or zero.
    classes_of: Vec<u32>,
    seen: Vec<u32>,
    pub classes: Vec<Rc<Class>>,
    numbers: FxHashMap<Rc<Class>, u32>,
    draft: Class,
}

impl Presence {
    #[inline]
    pub fn class(&mut self, sub: u32, facts: &[Fact], now: Time) -> usize {
        match self.classes_of.get(sub as usize) {
            Some(&known @ 1..) => known as usize - 1,
            _ => self.classify(sub, facts, now),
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
            let class = self.classes.push_mut(self.draft.clone().into()).clone();
            *self.numbers.entry(class).or_insert(self.classes.len() as u32 - 1)
        });
        self.seen.push(sub);
        *grown(&mut self.classes_of, sub) = class + 1;
        class as usize
    }

    /// Before another time.
    pub fn forget(&mut self) {
        self.seen.drain(..).for_each(|sub| self.classes_of[sub as usize] = 0);
        (self.classes, self.numbers) = Default::default();
    }
}
