//! One worker's part of an input relation, written straight into its trace.
//!
//! An input is a set, so inserting a row twice must count once. A `distinct` operator would hold a second copy of the
//! rows for that. Instead each change is looked up in the trace, and only those that change something are written.

use differential_dataflow::trace::{Description, Span};
use timely::dataflow::operators::generic::OperatorInfo;
use timely::progress::{Antichain, Stamp};

use crate::dataflow::batch::{Batch, Trace, Writer, all_runs, new_trace};
use crate::dataflow::updates::{Updates, compare};

pub(super) struct Input {
    writer: Writer<u64>,
    closed_until: u64,
}

impl Input {
    pub fn new() -> (Input, Trace<u64>) {
        let (trace, writer) = new_trace(OperatorInfo::new(0, 0, [].into()), None);
        (Input { writer, closed_until: 0 }, trace)
    }

    /// Writes the epochs `first..end`. Of the `requested` changes, only those that change something count.
    pub fn write(&mut self, trace: &Trace<u64>, mut requested: Updates, first: u64, end: u64) {
        // An input has no operator to drive its merges, so give it about as many turns as an operator gets in a commit.
        (0..16).for_each(|_| self.writer.exert());
        let start = std::mem::replace(&mut self.closed_until, end);
        if requested.is_empty() {
            return self.writer.seal(Antichain::from_elem(end));
        }
        requested.sort();
        let mut cursors = Vec::from_iter(all_runs(trace).into_iter().map(|run| (run, 0)));

        let mut effective = Updates::with_capacity(requested.width(), requested.len());
        let mut at = 0;
        while at < requested.len() {
            let row = requested.get(at).row;
            let mut count = 0;
            for (run, position) in &mut cursors {
                *position = run.seek(*position, row);
                count += run.group(*position, row).map(|update| update.diff).sum::<i32>();
            }
            while at < requested.len() && compare(requested.get(at).row, row).is_eq() {
                let request = requested.get(at);
                at += 1;
                let is_overruled = requested.group(at, row).next().is_some_and(|next| next.time == request.time);
                if !is_overruled && request.diff & 1 != count {
                    effective.push(row, request.time, (request.diff & 1) - count);
                    count = request.diff & 1;
                }
            }
        }
        let [lower, upper, since] = [start, end, 0].map(Antichain::from_elem);
        self.writer
            .insert(Span::new(Description::new(lower, upper, since), Batch::new(effective)), Stamp::from_elem(first));
    }
}
