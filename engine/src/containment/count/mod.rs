//! Counts, for each whole and payload, the subs that have the payload or the members that they span.
//!
//! A join and a `reduce` would store a row for each edge and payload. This kernel stores no output. When a sub's facts
//! change, it counts each of the sub's wholes again, both before and after the change, and emits the difference.
//!
//! Time has two dimensions, the epoch and the round of a recursion, so "before" takes three counts. The change of a
//! count F at `(e, r)` follows from F at four corners: `F(e, r) - F(e - 1, r) - F(e, r - 1) + F(e - 1, r - 1)`. For
//! example, if a whole had 2 such subs and has 3 from round 0 of this epoch, the row with 2 is retracted and one with 3
//! is added.

mod implicit;

use std::collections::BTreeMap;

use super::classes::{Classes, Corners};
use super::expand::{Kernel, KernelContext};
use super::history::{History, Lifetime, grown};
use crate::dataflow::batch::consolidate;
use crate::dataflow::time::Time;
use crate::plan::Direction;

const SIGNS: [i32; 4] = [1, -1, -1, 1];
/// Counting one whole with implicit edges goes through all subs. For more wholes than this, one pass for all is quicker.
const FEW_WHOLES: usize = 16;

/// The corners of this time at which a whole exists.
fn living_corners(lifetime: Lifetime, time: Time) -> Corners {
    let was_alive = time.epoch().checked_sub(1).is_some_and(|epoch| lifetime.includes(epoch));
    (0b0101 * Corners::from(lifetime.includes(time.epoch()))) | (0b1010 * Corners::from(was_alive))
}

#[derive(Default)]
pub(super) struct Count {
    of_members: bool,
    schedule: BTreeMap<Time, Vec<u32>>,
    /// For each whole, whether the current changes have reached it already.
    is_reached: Vec<bool>,
    classes: Classes,
    /// Scratch space for the current whole: the total of the subs in each class, and the totals of each payload at each
    /// corner.
    by_class: Tallies,
    by_payload: Tallies,
    /// A member's likely position in the current whole, by the member's lowest byte. It saves most binary searches.
    hints: Vec<u32>,
    later: Vec<Time>,
    counts: Vec<(u32, i32)>,
}

/// A sparse table of totals that is cheap to clear. A total is a number of subs, or a bit for each member.
#[derive(Default)]
struct Tallies {
    /// How many of the `keys` are in use. The words of the others are zero.
    len: usize,
    keys: Vec<usize>,
    /// For each key, one more than its place in `keys`, or zero.
    places: Vec<usize>,
    words: Vec<u64>,
}

impl Tallies {
    #[inline(always)]
    fn of(&mut self, key: usize, width: usize) -> &mut [u64] {
        let next = self.len;
        if self.places.len() <= key || self.keys.len() <= next || self.words.len() < (next + 1) * width {
            self.grow(key, width);
        }
        // Whether a key is new cannot be predicted, so no branch depends on it.
        let is_new = self.places[key] == 0;
        let place = std::hint::select_unpredictable(is_new, next + 1, self.places[key]);
        (self.places[key], self.keys[next], self.len) = (place, key, next + usize::from(is_new));
        &mut self.words[(place - 1) * width..][..width]
    }

    #[cold]
    fn grow(&mut self, key: usize, width: usize) {
        grown(&mut self.places, key as u32);
        grown(&mut self.keys, self.len as u32);
        self.words.resize(self.words.len().max((self.len + 1) * width), 0);
    }

    fn all(&self, width: usize) -> impl Iterator<Item = (usize, &[u64])> {
        self.keys[..self.len].iter().copied().zip(self.words.chunks(width))
    }

    fn clear(&mut self, width: usize) {
        self.keys[..self.len].iter().for_each(|&key| self.places[key] = 0);
        self.words[..std::mem::take(&mut self.len) * width].fill(0);
    }
}

impl Count {
    pub fn new(of_members: bool) -> Self {
        Count { of_members, hints: vec![0; 256], ..Count::default() }
    }

    #[inline]
    fn mark(hints: &[u32], members: &[u32], spanned: &[u32], bits: &mut [u64]) {
        for member in spanned {
            let hint = hints[*member as u8 as usize] as usize;
            let at = if members.get(hint) == Some(member) { hint } else { members.partition_point(|own| own < member) };
            bits[at / 64] |= 1 << (at % 64);
        }
    }

    /// Most tallies take one word. Each case gets its own copy of the loops, in which that is a constant.
    fn recount(&mut self, context: &mut KernelContext, whole: u32) {
        match (self.of_members, context.graph.whole_members(whole).len().div_ceil(64)) {
            (false, _) => self.recount_as(context, whole, false, 1),
            (true, 1) => self.recount_as(context, whole, true, 1),
            (true, width) => self.recount_as(context, whole, true, width),
        }
    }

    #[inline(always)]
    fn recount_as(&mut self, context: &mut KernelContext, whole: u32, of_members: bool, width: usize) {
        let KernelContext { time, graph, history, .. } = *context;
        let alive = living_corners(history.lifetime(whole), time);
        let [id, size] = graph.describe(whole, Direction::ToWholes);
        let members = graph.whole_members(whole);
        if of_members {
            (0..).zip(members).for_each(|(at, &member)| self.hints[member as u8 as usize] = at);
        }
        for &sub in &*graph.neighbours(whole, Direction::ToSubs) {
            if let Some(own) = self.classes.of(sub, context) {
                let tally = self.by_class.of(own.class as usize, width);
                if of_members {
                    Count::mark(&self.hints, members, self.classes.spanned(own), tally)
                } else {
                    tally[0] += 1
                }
            }
        }

        for (class, tally) in self.by_class.all(width) {
            let class = &self.classes.all[class];
            self.later.extend(&class.later);
            for &(payload, corners) in class.payloads.iter().filter(|(_, corners)| corners & alive != 0) {
                let totals = self.by_payload.of(payload as usize, 4 * width);
                for corner in 0..4 {
                    let mask = u64::from((corners & alive) >> corner & 1).wrapping_neg();
                    for (total, &word) in totals[corner * width..].iter_mut().zip(tally) {
                        *total = if of_members { *total | word & mask } else { *total + (word & mask) };
                    }
                }
            }
        }
        for (payload, totals) in self.by_payload.all(4 * width) {
            let count =
                |own: &[u64]| if of_members { own.iter().map(|bits| bits.count_ones()).sum() } else { own[0] as u32 };
            self.counts.extend(totals.chunks(width).map(count).zip(SIGNS).filter(|&(count, _)| count > 0));
            consolidate(&mut self.counts);
            for (count, sign) in self.counts.drain(..) {
                context.sink.give(history.payload(payload as u32), &[id, size, count], time, sign);
            }
        }
        self.by_class.clear(width);
        self.by_payload.clear(4 * width);

        self.count_again_later(&[whole], history);
    }

    /// Schedules these wholes for the `later` times at which they exist, and clears those times.
    fn count_again_later(&mut self, wholes: &[u32], history: &History) {
        self.later.sort_unstable();
        self.later.dedup();
        for later in self.later.drain(..) {
            for &whole in wholes.iter().filter(|&&whole| living_corners(history.lifetime(whole), later) != 0) {
                self.schedule.entry(later).or_default().push(whole);
            }
        }
    }
}

impl Kernel for Count {
    fn targets_changed(&mut self, context: &mut KernelContext, wholes: &[(u32, i32)]) {
        self.schedule.entry(context.time).or_default().extend(wholes.iter().map(|whole| whole.0));
    }

    fn facts_changed(&mut self, context: &mut KernelContext, mut facts: Vec<(u32, u32, i32)>) {
        facts.dedup_by_key(|fact| fact.1);
        let (graph, mut reached) = (context.graph, Vec::new());
        let is_at_once = graph.are_many(facts.len());
        let mut reach = |whole: u32| {
            reached.extend((!std::mem::replace(grown(&mut self.is_reached, whole), true)).then_some(whole));
        };
        for &(_, sub, _) in &facts {
            graph.far_ends(sub, Direction::ToWholes, is_at_once).iter().for_each(|&whole| reach(whole));
        }
        if is_at_once {
            let sources = facts.iter().map(|&(_, sub, _)| (sub, 1)).collect();
            graph.sum_implicit(sources, Direction::ToWholes, None, &mut |whole, _| reach(whole));
        }
        for whole in reached {
            self.is_reached[whole as usize] = false;
            for (time, _) in context.history.lifetime(whole).bounds(context.time) {
                self.schedule.entry(time).or_default().push(whole);
            }
        }

        let mut due = self.schedule.remove(&context.time).unwrap_or_default();
        due.sort_unstable();
        due.dedup();
        if due.iter().filter(|&&whole| graph.is_implicit(whole)).nth(FEW_WHOLES).is_some() {
            let implicit = Vec::from_iter(due.extract_if(.., |whole| graph.is_implicit(*whole)));
            self.recount_implicit(context, &implicit);
        }
        due.into_iter().for_each(|whole| self.recount(context, whole));
        self.classes.forget();
    }

    fn scheduled(&self) -> Vec<Time> {
        self.schedule.keys().copied().collect()
    }
}
