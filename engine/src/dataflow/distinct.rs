//! The operator that keeps each derived row of a relation once.
//!
//! Differential's `reduce` stores its whole input beside its output, but most rows are derived once, and are then the
//! same in both. So this stores the output and the *surplus*, which is the input less the output. For example, a row with
//! three derivations has a count of one in the output and of two in the surplus.

use differential_dataflow::batcher::Batcher;
use differential_dataflow::operators::arrange::Arranged;
use differential_dataflow::trace::{Description, Span, TraceReader};
use itertools::{EitherOrBoth, Itertools};
use timely::dataflow::operators::generic::OperatorInfo;
use timely::dataflow::operators::{CapabilitySet, Operator};
use timely::dataflow::{Scope, Stream};
use timely::progress::frontier::AntichainRef;
use timely::progress::{Antichain, Stamp};

use super::batch::{Batch, Trace, UpdateBatcher, Writer, all_runs, new_trace};
use super::exchange::Route;
use super::reduce::{Earlier, Reduce};
use super::time::{Clock, Frontier};
use super::updates::{Update, Updates, checked, compare};
use crate::plan::Reducer;

/// A trace that this operator writes and reads.
struct OwnTrace<T: Clock> {
    reader: Trace<T>,
    writer: Writer<T>,
}

impl<T: Clock> OwnTrace<T> {
    fn new(scope: Scope<T>, operator: &OperatorInfo) -> Self {
        let (reader, writer) = new_trace(operator.clone(), Some(scope.activator_for(operator.address.clone())));
        OwnTrace { reader, writer }
    }

    fn close_until(&mut self, upper: &Antichain<T>) {
        self.writer.seal(upper.clone());
        self.reader.set_logical_compaction(upper.borrow());
        // It is always read whole, so any runs may merge.
        self.reader.set_physical_compaction(AntichainRef::new(&[]));
    }
}

pub(crate) fn distinct<'s, T: Clock>(derivations: Stream<'s, T, Updates>, width: usize) -> Arranged<'s, Trace<T>> {
    let (scope, mut trace) = (derivations.scope(), None);
    let stream = derivations.unary_frontier(Route::ToOwner.pact(), "Distinct", |_, operator| {
        let [mut rows, mut surplus] = [(); 2].map(|()| OwnTrace::new(scope, &operator));
        trace = Some(rows.reader.clone());
        let (mut batcher, mut kernel) = (UpdateBatcher::<T>::default(), Reduce::new(width, Reducer::Distinct));
        let (mut held, mut lower) = (CapabilitySet::<T>::new(), Antichain::from_elem(T::minimum()));
        move |(input, frontier), output| {
            input.for_each(|capability, updates| {
                capability.retain_stamp(0).iter().for_each(|capability| held.insert(capability.clone()));
                batcher.insert(updates);
            });
            if lower.borrow() != frontier.frontier() {
                let upper = frontier.frontier().to_owned();
                let due = CapabilitySet::from_iter(held.iter().filter(|own| !upper.less_equal(own.time())).cloned());
                if !due.is_empty() {
                    let open = Frontier::of(&upper);
                    let (mut new, mut waiting) = batcher.take_complete(&open);
                    new.charge();
                    let [old_surplus, old_rows] = [&surplus.reader, &rows.reader].map(all_runs);
                    let corrections = kernel.correct(Earlier::Surplus(&old_surplus), &old_rows, &[&new], &open);
                    waiting.extend(kernel.postponed_times());

                    let span = |batch| {
                        let since = Antichain::from_elem(T::minimum());
                        Span::new(Description::new(lower.clone(), upper.clone(), since), Some(batch))
                    };
                    let stamp = || Stamp::from_iter(due.iter().map(|capability| *capability.time()));
                    if let Some(batch) = Batch::new(difference(new, &corrections)) {
                        surplus.writer.insert(span(batch), stamp());
                    }
                    if let Some(batch) = Batch::new(corrections) {
                        output.session(&due).give(span(batch.clone()));
                        rows.writer.insert(span(batch), stamp());
                    }
                    held.downgrade(waiting.antichain::<T>());
                }
                rows.close_until(&upper);
                surplus.close_until(&upper);
                lower = upper;
            }
            rows.writer.exert();
            surplus.writer.exert();
        }
    });
    Arranged { stream, trace: trace.expect("the operator has been built") }
}

/// All three are sorted and consolidated.
fn difference(input: Updates, output: &Updates) -> Updates {
    let mut surplus = Updates::default();
    if input.as_words() == output.as_words() {
        return surplus;
    }
    let order = |one: &Update, other: &Update| compare(one.row, other.row).then(one.time.cmp(&other.time));
    for pair in input.iter().merge_join_by(output.iter(), order) {
        let (update, diff) = match pair {
            EitherOrBoth::Both(given, kept) => (given, given.diff.checked_sub(kept.diff)),
            EitherOrBoth::Left(given) => (given, Some(given.diff)),
            EitherOrBoth::Right(kept) => (kept, kept.diff.checked_neg()),
        };
        if diff != Some(0) {
            surplus.push(update.row, update.time, checked(diff));
        }
    }
    surplus
}
