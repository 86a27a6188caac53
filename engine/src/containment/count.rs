//! Counts, for each whole and payload, the subs that have the payload or the members that they span.
//!
//! No output is stored. The change of a function F at (epoch, round) follows from F at four corners:
//! `F(e, r) - F(e - 1, r) - F(e, r - 1) + F(e - 1, r - 1)`.

use std::collections::BTreeMap;

use super::expand::{Kernel, Moment};
use super::history::{Fact, grown};
use crate::dataflow::batch::consolidate;
use crate::dataflow::time::Time;
use crate::dataflow::updates::add;
use crate::plan::Direction;

const SIGNS: [i32; 4] = [1, -1, -1, 1];

/// A bit for each corner.
type Corners = u8;

#[derive(Default)]
pub(super) struct Count {
    of_members: bool,
    schedule: BTreeMap<Time, Vec<u32>>,
    /// By whole: whether it is among `reached`.
    is_reached: Vec<bool>,
    /// The payloads of the whole in hand, each with its count at the four corners.
    tallies: Vec<(u32, [u32; 4])>,
    /// By payload: one more than its place in `tallies`, or zero.
    places: Vec<usize>,
    /// For each tally, the corners at which each member is spanned.
    spanned: Vec<Corners>,
    later: Vec<Time>,
    counts: Vec<(u32, i32)>,
}

impl Count {
    pub fn new(of_members: bool) -> Self {
        Count { of_members, ..Count::default() }
    }

    /// The corners at which one payload's changes leave it present. Notes when the others take effect.
    #[inline]
    fn presence(&mut self, changes: &[Fact], now: Time) -> Corners {
        let mut sums = [0; 4];
        for &((_, time), diff) in changes {
            if !time.precedes(now) {
                if !self.later.contains(&time.join(now)) {
                    self.later.push(time.join(now));
                }
                continue;
            }
            let (older, earlier) = (time.epoch() < now.epoch(), time.round() < now.round());
            for (sum, counts) in sums.iter_mut().zip([true, older, earlier, older && earlier]) {
                add(sum, if counts { diff } else { 0 });
            }
        }
        sums.iter().enumerate().map(|(corner, &sum)| Corners::from(sum > 0) << corner).sum()
    }

    fn recount(&mut self, moment: &mut Moment, whole: u32) {
        let Moment { time, graph, history, .. } = *moment;
        let life = history.life(whole);
        let was_alive = time.epoch().checked_sub(1).is_some_and(|epoch| life.includes(epoch));
        let alive = (0b0101 * Corners::from(life.includes(time.epoch()))) | (0b1010 * Corners::from(was_alive));
        let members = graph.whole_members(whole);
        for &sub in graph.neighbours(whole, Direction::ToSubs) {
            for changes in history.facts(sub).chunk_by(|a, b| a.0.0 == b.0.0) {
                let (payload, present) = (changes[0].0.0, self.presence(changes, time) & alive);
                if present == 0 {
                    continue;
                }
                if self.places[payload as usize] == 0 {
                    self.tallies.push((payload, [0; 4]));
                    self.places[payload as usize] = self.tallies.len();
                    self.spanned.resize(if self.of_members { self.tallies.len() * members.len() } else { 0 }, 0);
                }
                let place = self.places[payload as usize] - 1;
                let mut count = |corners: Corners| {
                    (0..4).for_each(|corner| self.tallies[place].1[corner] += u32::from(corners >> corner & 1));
                };
                if !self.of_members {
                    count(present);
                    continue;
                }
                for member in graph.spanned(sub) {
                    let spanned = &mut self.spanned[place * members.len() + members.partition_point(|m| m < member)];
                    count(present & !*spanned);
                    *spanned |= present;
                }
            }
        }

        let [id, size] = graph.describe(whole, Direction::ToWholes);
        for (payload, counts) in self.tallies.drain(..) {
            self.places[payload as usize] = 0;
            self.counts.extend(counts.into_iter().zip(SIGNS).filter(|&(count, _)| count > 0));
            consolidate(&mut self.counts);
            for (count, sign) in self.counts.drain(..) {
                moment.sink.give(history.payload(payload), &[id, size, count], time, sign);
            }
        }
        self.spanned.clear();
        for later in self
            .later
            .drain(..)
            .filter(|later| life.includes(later.epoch()) || life.includes(later.epoch().saturating_sub(1)))
        {
            self.schedule.entry(later).or_default().push(whole);
        }
    }
}

impl Kernel for Count {
    fn target_changed(&mut self, moment: &mut Moment, whole: u32, _: i32) {
        if moment.history.has_facts() {
            self.schedule.entry(moment.time).or_default().push(whole);
        }
    }

    fn facts_changed(&mut self, moment: &mut Moment, mut facts: Vec<(u32, u32, i32)>) {
        facts.dedup_by_key(|fact| fact.1);
        let mut reached = Vec::new();
        for (_, sub, _) in facts {
            let wholes = moment.graph.neighbours(sub, Direction::ToWholes).iter();
            reached.extend(wholes.filter(|&&whole| !std::mem::replace(grown(&mut self.is_reached, whole), true)));
        }
        for whole in reached {
            self.is_reached[whole as usize] = false;
            for (time, _) in moment.history.life(whole).bounds(moment.time) {
                self.schedule.entry(time).or_default().push(whole);
            }
        }

        let mut due = self.schedule.remove(&moment.time).unwrap_or_default();
        due.sort_unstable();
        due.dedup();
        self.places.resize(self.places.len().max(moment.history.payload_limit()), 0);
        due.into_iter().for_each(|whole| self.recount(moment, whole));
    }

    fn scheduled(&self) -> Vec<Time> {
        self.schedule.keys().copied().collect()
    }
}
