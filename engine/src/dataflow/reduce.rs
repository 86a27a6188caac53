//! The kernel of `distinct` and of the aggregates.
//!
//! A key's output can change at each time at which its input changed. Times are only partially ordered, so it can also
//! change at the least upper bound of such a time and one from the key's history. For example, a row that is derived in
//! round 3 of epoch 1, and in round 1 of epoch 2, needs a correction in round 3 of epoch 2, or it would count twice.
//!
//! At each of those times that is complete, the output is computed again and the difference is emitted. The other times
//! are postponed.

use differential_dataflow::operators::reduce::ReduceTactic;
use differential_dataflow::trace::{Description, Span};
use timely::progress::Antichain;

use super::batch::{Batch, HasRun, SortedRun, consolidate, runs};
use super::time::{Clock, Frontier, Time};
use super::updates::{Update, Updates, add, checked, compare};
use crate::plan::Reducer;
use crate::value;

pub(crate) struct Reduce {
    key_words: usize,
    reducer: Reducer,
    /// Keys to look at again, each at a time that was not complete yet.
    postponed: Updates,
    /// Whether no input has ever been retracted, as while the first answer is derived.
    has_only_grown: bool,
}

impl<T: Clock> ReduceTactic<T, Batch<T>, Batch<T>> for Reduce {
    fn retire(
        &mut self,
        old_input: Vec<Batch<T>>,
        old_output: Vec<Batch<T>>,
        new_input: Vec<Batch<T>>,
        lower: &Antichain<T>,
        upper: &Antichain<T>,
        _: &Antichain<T>,
    ) -> (Option<Span<T, Batch<T>>>, Antichain<T>) {
        let open = Frontier::of(upper);
        let mut output = None;
        if !new_input.is_empty() || self.postponed.iter().any(|key| !open.is_open(key.time)) {
            let new_runs: Vec<&Updates> = new_input.iter().map(|batch| &**batch.run()).collect();
            let corrections = self.correct(Earlier::Input(&runs(&old_input)), &runs(&old_output), &new_runs, &open);
            // Rows that are derived once each come out as they went in, and need no second copy.
            output = new_input
                .iter()
                .find(|batch| {
                    batch.run().width() == corrections.width() && batch.run().as_words() == corrections.as_words()
                })
                .cloned()
                .or_else(|| Batch::new(corrections));
        }
        let mut held = Frontier::default();
        held.extend(self.postponed_times());
        let description = || Description::new(lower.clone(), upper.clone(), Antichain::from_elem(T::minimum()));
        (output.map(|batch| Span::new(description(), Some(batch))), held.antichain())
    }
}

/// The runs that tell the earlier input.
#[derive(Clone, Copy)]
pub(super) enum Earlier<'a> {
    Input(&'a [SortedRun]),
    /// The input less the output.
    Surplus(&'a [SortedRun]),
}

/// One value's update, within a key.
type Change = ((i64, Time), i32);

/// Reads runs key by key, in ascending order.
pub(super) struct Cursors<'a>(Vec<(&'a Updates, usize)>);

impl<'a> Cursors<'a> {
    pub fn new(runs: impl IntoIterator<Item = &'a Updates>) -> Self {
        Cursors(runs.into_iter().map(|run| (run, 0)).collect())
    }

    pub fn heads(&self) -> impl Iterator<Item = &'a [u32]> {
        self.0.iter().filter(|(run, at)| *at < run.len()).map(|&(run, at)| run.get(at).row)
    }

    #[inline]
    pub fn visit(&mut self, key: &[u32], mut visit: impl FnMut(Update<'a>)) {
        for (run, at) in &mut self.0 {
            *at = run.seek(*at, key);
            for update in run.group(*at, key) {
                visit(update);
                *at += 1;
            }
        }
    }

    #[inline]
    fn read(&mut self, key: &[u32], into: &mut Vec<Change>) {
        self.visit(key, |update| into.push(((value::read(&update.row[key.len()..]), update.time), update.diff)));
    }
}

impl Reduce {
    pub fn new(key_words: usize, reducer: Reducer) -> Self {
        Reduce { key_words, reducer, postponed: Updates::default(), has_only_grown: reducer == Reducer::Distinct }
    }

    pub(super) fn postponed_times(&self) -> impl Iterator<Item = Time> {
        self.postponed.iter().map(|key| key.time)
    }

    pub(super) fn correct(
        &mut self,
        earlier: Earlier,
        old_output: &[SortedRun],
        new_input: &[&Updates],
        open: &Frontier,
    ) -> Updates {
        let (Earlier::Input(old_input) | Earlier::Surplus(old_input)) = earlier;
        let any_input = new_input.iter().copied().chain(old_input.iter().map(|run| &**run)).next();
        let result_words = match self.reducer {
            Reducer::Distinct => 0,
            Reducer::Count | Reducer::CountValues => 1,
            // Input that has cancelled out can still leave output to retract.
            _ => any_input.or(old_output.first().map(|run| &**run)).map_or(0, |run| run.width() - self.key_words),
        };
        self.has_only_grown =
            self.has_only_grown && new_input.iter().flat_map(|run| run.iter()).all(|update| update.diff > 0);
        let postponed = std::mem::take(&mut self.postponed);
        let mut postponed = Cursors::new([&postponed]);
        let mut new_input = Cursors::new(new_input.iter().copied());
        let [mut old_input, mut old_output] =
            [old_input, old_output].map(|runs| Cursors::new(runs.iter().map(|run| &**run)));

        let mut corrections = Updates::default();
        let mut group = Group::default();
        let (mut times, mut row) = (Vec::new(), Vec::new());
        let key_words = self.key_words;
        while let Some(key) =
            new_input.heads().chain(postponed.heads()).map(|row| &row[..key_words]).min_by(|a, b| compare(a, b))
        {
            group.input.clear();
            group.output.clear();
            postponed.read(key, &mut group.output);
            new_input.read(key, &mut group.input);
            times.extend(group.output.drain(..).chain(group.input.iter().copied()).map(|((_, time), _)| time));
            old_output.read(key, &mut group.output);
            // Without retractions the output tells whether the row was derived before, and it is the shorter history.
            let is_simple =
                self.has_only_grown && times.len() == 1 && group.input.len() == 1 && !open.is_open(times[0]);
            match group.output[..] {
                [((_, known), 1)] if is_simple && known.precedes(times[0]) => {
                    times.clear();
                    continue;
                }
                [] if is_simple => {}
                _ => {
                    old_input.read(key, &mut group.input);
                    if let Earlier::Surplus(_) = earlier {
                        group.input.extend(&group.output);
                    }
                }
            }
            // By far the most common: a new row, derived at one time.
            if let (Reducer::Distinct, &[((_, time), 1..)], [], &[only]) =
                (self.reducer, &group.input[..], &group.output[..], &times[..])
                && only == time
                && !open.is_open(time)
            {
                corrections.push(key, times.remove(0), 1);
                continue;
            }
            consolidate(&mut group.input);

            let known = group.output.len();
            latest_first(&mut times);
            while let Some(time) = times.pop() {
                if open.is_open(time) {
                    self.postponed.push(key, time, 1);
                    continue;
                }
                group.correct(self.reducer, result_words, time);
                let history = group.input.iter().chain(&group.output).map(|&((_, other), _)| other);
                let before = times.len();
                times.extend(history.filter(|other| !other.precedes(time)).map(|other| other.join(time)));
                if times.len() > before {
                    latest_first(&mut times);
                }
            }

            let new = &mut group.output[known..];
            new.sort_unstable_by_key(|&((result, time), _)| (result as u32, (result >> 32) as u32, time));
            for &mut ((result, time), diff) in new {
                if result_words == 0 {
                    corrections.push(key, time, diff);
                } else {
                    row.clear();
                    row.extend_from_slice(key);
                    value::write(result, result_words, &mut row);
                    corrections.push(&row, time, diff);
                }
            }
        }
        corrections
    }
}

#[inline]
fn latest_first(times: &mut Vec<Time>) {
    if times.len() > 1 {
        times.dedup();
        times.sort_unstable_by(|a, b| b.cmp(a));
        times.dedup();
    }
}

/// One key's history.
#[derive(Default)]
struct Group {
    /// Sorted by value.
    input: Vec<Change>,
    output: Vec<Change>,
    difference: Vec<(i64, i32)>,
}

impl Group {
    #[inline]
    fn correct(&mut self, reducer: Reducer, result_words: usize, time: Time) {
        let values = self.input.chunk_by(|a, b| a.0.0 == b.0.0).filter_map(|changes| {
            let mut count = 0;
            changes.iter().filter(|change| change.0.1.precedes(time)).for_each(|change| add(&mut count, change.1));
            (count > 0).then_some((changes[0].0.0, i64::from(count)))
        });
        let result =
            reduce(reducer, values).map(|result| if result_words == 1 { i64::from(result as i32) } else { result });
        self.difference.extend(result.map(|result| (result, 1)));
        let stated = self.output.iter().filter(|change| change.0.1.precedes(time));
        self.difference.extend(stated.map(|&((result, _), diff)| (result, checked(diff.checked_neg()))));
        consolidate(&mut self.difference);
        self.output.extend(self.difference.drain(..).map(|(result, diff)| ((result, time), diff)));
    }
}

/// The values come in ascending order, each with its multiplicity.
#[inline]
fn reduce(reducer: Reducer, mut values: impl Iterator<Item = (i64, i64)>) -> Option<i64> {
    match reducer {
        Reducer::Distinct => values.next().map(|_| 0),
        Reducer::Count => values.next().map(|(_, count)| count - 1),
        Reducer::CountValues => Some(values.count() as i64).filter(|&count| count > 0),
        Reducer::Fold(aggregator) => values.next().and_then(|first| aggregator.fold([first].into_iter().chain(values))),
    }
}
