//! The kernel of an aggregate such as `min x : { event(x), x >= t }`.
//!
//! Each value of `t` is a *question*, and each value of `x` a *candidate*. Both are kept sorted in one index, and a
//! question's answer is the first candidate from it on. For example, with the candidates 10 and 20, the questions 12
//! and 15 both have the answer 20.
//!
//! A new question costs one search. A new candidate can change only the questions between it and the candidate before
//! it: adding 13 changes the answer for 12 and not for 15.

use differential_dataflow::operators::reduce::ReduceTactic;
use differential_dataflow::trace::{Description, Span};
use timely::progress::Antichain;

use super::batch::{Batch, runs};
use super::time::{Clock, Time};
use super::updates::{Update, Updates, compare};
use crate::plan::Nearest;
use crate::value;

impl<T: Clock> ReduceTactic<T, Batch<T>, Batch<T>> for Nearest {
    fn retire(
        &mut self,
        old_input: Vec<Batch<T>>,
        _: Vec<Batch<T>>,
        new_input: Vec<Batch<T>>,
        lower: &Antichain<T>,
        upper: &Antichain<T>,
        _: &Antichain<T>,
    ) -> (Option<Span<T, Batch<T>>>, Antichain<T>) {
        let (old, new) = (runs(&old_input), runs(&new_input));
        let sides = old.iter().map(|run| (&**run, false)).chain(new.iter().map(|run| (&**run, true)));
        let output = self.corrections(sides.map(|(run, is_new)| KeyRange { run, is_new, bounds: [0; 3] }).collect());
        let description = || Description::new(lower.clone(), upper.clone(), Antichain::from_elem(T::minimum()));
        (Batch::new(output).map(|batch| Span::new(description(), Some(batch))), Antichain::new())
    }
}

/// The part of one run that has the current key.
struct KeyRange<'a> {
    run: &'a Updates,
    is_new: bool,
    /// Where its questions start, where its candidates start, and where those end.
    bounds: [usize; 3],
}

fn rank_of(update: Update) -> u64 {
    update.row.last_chunk().map_or(0, |&[high, low]| u64::from(high) << 32 | u64::from(low))
}

impl KeyRange<'_> {
    /// The places of one side's updates from this rank on.
    fn onwards(&self, side: u32, rank: u64) -> std::ops::Range<usize> {
        let (mut low, end) = (self.bounds[side as usize], self.bounds[side as usize + 1]);
        let mut high = end;
        while low < high {
            let middle = low.midpoint(high);
            if rank_of(self.run.get(middle)) < rank { low = middle + 1 } else { high = middle }
        }
        low..end
    }
}

/// One key, with its updates up to a time.
#[derive(Clone, Copy)]
struct State<'a> {
    ranges: &'a [KeyRange<'a>],
    /// With `None`, only the old runs count.
    time: Option<Time>,
}

impl State<'_> {
    fn ranges(&self) -> impl Iterator<Item = &KeyRange<'_>> {
        self.ranges.iter().filter(|range| range.bounds[0] < range.bounds[2] && (!range.is_new || self.time.is_some()))
    }

    fn has(&self, side: u32, rank: u64) -> bool {
        let counts = self.ranges().flat_map(|range| {
            let own =
                range.onwards(side, rank).map(|at| range.run.get(at)).take_while(|&update| rank_of(update) == rank);
            own.filter(|update| !range.is_new || Some(update.time) <= self.time).map(|update| i64::from(update.diff))
        });
        counts.sum::<i64>() > 0
    }

    fn first_from(&self, side: u32, mut rank: u64) -> Option<u64> {
        loop {
            let heads = self.ranges().filter_map(|range| range.onwards(side, rank).next().map(|at| range.run.get(at)));
            rank = heads.map(rank_of).min()?;
            if self.has(side, rank) {
                return Some(rank);
            }
            rank = rank.checked_add(1)?;
        }
    }
}

impl Nearest {
    fn corrections(&self, mut ranges: Vec<KeyRange>) -> Updates {
        let (mut output, mut key, mut row) = (Updates::default(), Vec::new(), Vec::new());
        let (mut changes, mut touched) = (Vec::new(), Vec::new());
        loop {
            let unread = ranges.iter().filter(|range| range.is_new && range.bounds[2] < range.run.len());
            let heads = unread.map(|range| &range.run.get(range.bounds[2]).row[..self.key_words]);
            let Some(least) = heads.min_by(|one, other| compare(one, other)) else { break };
            key.clear();
            key.extend(least.iter().chain(&[0]));
            for range in &mut ranges {
                let mut at = range.bounds[2];
                range.bounds = [0, 1, 2].map(|side| {
                    key[self.key_words] = side;
                    at = range.run.seek(at, &key);
                    at
                });
                let new = (range.bounds[0]..range.bounds[2]).take_while(|_| range.is_new).map(|at| range.run.get(at));
                changes.extend(new.map(|update| (update.time, update.row[self.key_words], rank_of(update))));
            }
            changes.sort_unstable();
            let mut before = State { ranges: &ranges, time: None };
            for together in changes.chunk_by(|one, other| one.0 == other.0) {
                let (time, after) = (together[0].0, State { time: Some(together[0].0), ..before });
                self.find_touched(together, before, &mut touched);
                for question in touched.drain(..) {
                    let answers = [before, after].map(|state| self.answer(state, question));
                    for (answer, diff) in answers.into_iter().zip([-1, 1]).filter(|_| answers[0] != answers[1]) {
                        let Some(answer) = answer else { continue };
                        row.clear();
                        row.extend(&key[..self.key_words]);
                        for rank in [question, answer] {
                            value::write(rank as i64 ^ self.flip, self.value_words, &mut row);
                        }
                        output.push(&row, time, diff);
                    }
                }
                before = after;
            }
            changes.clear();
        }
        output.consolidate();
        output
    }

    fn answer(&self, state: State, question: u64) -> Option<u64> {
        let start = question.checked_add(self.is_strict.into()).filter(|_| state.has(Self::QUESTION, question))?;
        state.first_from(Self::CANDIDATE, start)
    }

    /// The questions that changed, and those that were there and may have another answer. The changes are sorted.
    fn find_touched(&self, changes: &[(Time, u32, u64)], before: State, touched: &mut Vec<u64>) {
        let mut done = None;
        for &(_, side, rank) in changes {
            if side == Self::QUESTION {
                touched.push(rank);
                continue;
            }
            // Backwards to the candidate before it, but not beyond the last one that changed.
            let (mut end, floor) = (rank, done.replace(rank).unwrap_or(0));
            let start = loop {
                let last = |range: &KeyRange| {
                    let at = range.onwards(Self::CANDIDATE, end).start;
                    (at > range.bounds[1]).then(|| rank_of(range.run.get(at - 1)))
                };
                match before.ranges().filter_map(last).max().filter(|&earlier| earlier > floor) {
                    Some(earlier) if before.has(Self::CANDIDATE, earlier) => break earlier,
                    Some(earlier) => end = earlier,
                    None => break floor,
                }
            };
            for range in before.ranges() {
                let questions = range.onwards(Self::QUESTION, start).map(|at| rank_of(range.run.get(at)));
                touched.extend(questions.take_while(|&question| question <= rank));
            }
        }
        touched.sort_unstable();
        touched.dedup();
    }
}
