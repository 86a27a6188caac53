//! Groups subs by the payloads that they have, so that a whole is counted by class and not by sub and payload.
//!
//! Many wholes share a sub, and most subs have the same payloads as others. For example, thousands of pairs may have
//! passed just the properties 1 and 2. They form one class, and a whole with 45 such subs adds 45 to two counts. A
//! class records the payloads at each of the four corners of one time, which `count` explains.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::expand::KernelContext;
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

/// A sub that has a class.
#[derive(Clone, Copy)]
pub(super) struct Classified {
    pub class: u32,
    /// Where the members that it spans start and end in [`Classes::spanned`].
    members: [u32; 2],
}

#[derive(Default)]
pub(super) struct Classes {
    /// By sub.
    classified: Vec<Option<Classified>>,
    /// In the graph each sub's members lie apart, and reading them for each of its wholes would miss the cache.
    spanned: Vec<u32>,
    seen: Vec<u32>,
    pub all: Vec<Rc<Class>>,
    numbers: FxHashMap<Rc<Class>, u32>,
    draft: Class,
}

impl Classes {
    /// `None` if the sub has no facts.
    #[inline]
    pub fn of(&mut self, sub: u32, context: &KernelContext) -> Option<Classified> {
        if let Some(known @ Some(_)) = self.classified.get(sub as usize) {
            return *known;
        }
        let facts = Some(context.history.facts(sub)).filter(|facts| !facts.is_empty())?;
        let (class, start) = (self.classify(facts, context.time), self.spanned.len() as u32);
        self.spanned.extend(context.graph.spanned(sub));
        self.seen.push(sub);
        Some(
            *grown(&mut self.classified, sub).insert(Classified { class, members: [start, self.spanned.len() as u32] }),
        )
    }

    #[inline]
    pub fn spanned(&self, Classified { members: [start, end], .. }: Classified) -> &[u32] {
        &self.spanned[start as usize..end as usize]
    }

    fn classify(&mut self, facts: &[Fact], now: Time) -> u32 {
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
        self.numbers.get(&self.draft).copied().unwrap_or_else(|| {
            let class = self.all.push_mut(self.draft.clone().into()).clone();
            *self.numbers.entry(class).or_insert(self.all.len() as u32 - 1)
        })
    }

    /// Clears the classes. They hold for one time only.
    pub fn forget(&mut self) {
        self.seen.drain(..).for_each(|sub| self.classified[sub as usize] = None);
        (self.all, self.numbers, self.spanned) = Default::default();
    }
}
