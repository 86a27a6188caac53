//! A worker thread. All workers get the same commands in the same order, as timely requires.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use differential_dataflow::trace::TraceReader;
use serde::{Deserialize, Serialize};
use timely::progress::frontier::AntichainRef;

use super::epochs::Feed;
use super::input::Input;
use super::sample::sample;
use super::threads::StopSignal;
use crate::EngineError;
use crate::budget::while_deriving;
use crate::dataflow::batch::{HasRun, SortedRun, Trace};
use crate::dataflow::exchange::owner;
use crate::dataflow::merging;
use crate::dataflow::thread_state;
use crate::dataflow::time::{Clock, Time};
use crate::dataflow::updates::{Updates, overflowed};
use crate::expr::{Context, Fault, Functor};
use crate::plan::{Plan, RowsId};
use crate::program::{Program, Relation};
use crate::render::{Dataflow, Exports};
use crate::value::Dictionary;

/// What a worker is told to do. Variants are serialized by number, so those that are never sent to a node come last,
/// here and in [`Reply`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Command {
    /// Opens its epochs, and answers with a report once they are complete.
    Feed(Arc<Feed>),
    /// Renders a stratum, and answers with a report once it has caught up.
    Render(usize, Arc<Plan>),
    Drop(usize),
    /// Closes the open epochs, whose history can then be compacted.
    Compact,
    Gauges,
    /// Answers with this share of the updates of a stored relation.
    Sample(Relation, f64),
    Subs {
        whole_routes: Relation,
        wholes: Arc<[i32]>,
    },
    /// Answers with all its runs, those of indexes too.
    #[serde(skip)]
    Runs,
    #[serde(skip)]
    Adopt(Dictionary),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    /// The subs of each whole that was asked about.
    Subs(Vec<Vec<i32>>),
    Sample(Updates),
    /// `(stratum, stream, rows, time)`
    Gauges(Vec<(usize, RowsId, i64, Duration)>),
    #[serde(skip)]
    Report(Report),
    #[serde(skip)]
    Runs(Vec<SortedRun>),
    #[serde(skip)]
    Failed(EngineError),
}

/// All that a worker knows of its program, besides the plans that it is sent.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ProgramInfo {
    inputs: Vec<Relation>,
    names: Vec<String>,
    /// Whether a sweep of the dictionary must look at the runs of all indexes, because rules may put values there.
    pub lists_runs: bool,
    /// Whether messages between processes must carry the contents of their symbols and records. That is so on a
    /// cluster, if the rules look into such values or make them.
    pub sends_values: bool,
}

impl ProgramInfo {
    pub fn new(program: &Program, is_spread: bool) -> ProgramInfo {
        let sends_values = is_spread && program.calls(Functor::needs_dictionary);
        ProgramInfo {
            inputs: program.inputs().collect(),
            names: program.relations.iter().map(|declared| declared.name.clone()).collect(),
            // A containment's operator holds values outside of any run.
            lists_runs: (sends_values || program.calls(Functor::makes_values)) && program.containments.is_empty(),
            sends_values,
        }
    }
}

/// One worker's part of the state, once the open epochs are complete.
#[derive(Default)]
pub(crate) struct Report {
    pub rows: BTreeMap<Relation, TraceRuns>,
    pub rounds: BTreeMap<Relation, TraceRuns>,
    /// `((rule, kind, epoch), change)`
    pub faults: Vec<((usize, Fault, u64), i64)>,
}

#[derive(Default)]
pub(crate) struct TraceRuns {
    pub all: Vec<SortedRun>,
    /// How many of the runs end before the open epochs. They come first.
    pub old: usize,
}

pub(crate) struct Worker<'a> {
    timely: &'a mut timely::worker::Worker,
    stop: &'a StopSignal,
    info: &'a ProgramInfo,
    context: Rc<Context>,
    inputs: BTreeMap<Relation, Input>,
    exports: Exports,
    dataflows: BTreeMap<usize, (Arc<Plan>, Dataflow)>,
    open: Range<u64>,
}

impl<'a> Worker<'a> {
    pub fn new(
        timely: &'a mut timely::worker::Worker,
        info: &'a ProgramInfo,
        context: Context,
        stop: &'a StopSignal,
    ) -> Self {
        thread_state::open(&context.meter, info.lists_runs);
        let context = Rc::new(context);
        if info.sends_values {
            thread_state::send_values_from(&context);
        }
        let (mut inputs, mut exports) = (BTreeMap::new(), Exports::default());
        for &relation in &info.inputs {
            let (input, trace) = Input::new();
            inputs.insert(relation, input);
            exports.rows.insert(relation, trace);
        }
        Worker { timely, stop, info, context, inputs, exports, dataflows: BTreeMap::new(), open: 0..0 }
    }

    pub fn execute(&mut self, command: Command) -> Option<Reply> {
        match command {
            Command::Feed(feed) => {
                self.feed(feed);
                return Some(self.settle());
            }
            Command::Render(stratum, plan) => {
                let since = self.open.start.saturating_sub(1);
                let dataflow = self
                    .timely
                    .dataflow(|scope| Dataflow::render(scope, &plan, since, &mut self.exports, self.context.clone()));
                self.dataflows.insert(stratum, (plan, dataflow));
                return Some(self.settle());
            }
            Command::Drop(stratum) => {
                for relation in self.dataflows.remove(&stratum).iter().flat_map(|(plan, _)| plan.stores()) {
                    self.exports.rows.remove(&relation);
                    self.exports.rounds.remove(&relation);
                    self.exports.graphs.remove(&relation);
                }
            }
            Command::Compact => self.compact(),
            Command::Gauges => return Some(Reply::Gauges(self.gauges())),
            Command::Sample(home, rate) => {
                let runs = self.exports.rows.get(&home).map(|trace| runs_of(trace, 0).all).unwrap_or_default();
                return Some(Reply::Sample(sample(runs.iter(), rate)));
            }
            Command::Runs => return Some(Reply::Runs(thread_state::listed_runs())),
            Command::Adopt(dictionary) => drop(self.context.dictionary.replace(dictionary)),
            Command::Subs { whole_routes, wholes } => {
                let graph = self.exports.graphs.get(&whole_routes).map(|graph| graph.borrow());
                let subs = graph.iter().flat_map(|graph| wholes.iter().map(|&whole| graph.subs_of(whole as u32)));
                return Some(Reply::Subs(subs.collect()));
            }
        }
        None
    }

    fn feed(&mut self, feed: Arc<Feed>) {
        merging::begin_commit(feed.facts.iter().flat_map(|facts| facts.values()).map(Updates::len).sum());
        self.open = feed.epochs.clone();
        let (index, workers) = (self.timely.index(), self.timely.peers());
        for (relation, input) in &mut self.inputs {
            let mut requested = Updates::default();
            for (epoch, facts) in self.open.clone().zip(&feed.facts) {
                let updates = facts.get(relation).into_iter().flat_map(Updates::iter);
                for update in updates.filter(|update| owner(update.row, workers) == index) {
                    requested.push(update.row, Time::new(epoch, 0), update.diff);
                }
            }
            input.write(&self.exports.rows[relation], requested, self.open.start, feed.closed_until[relation]);
        }
    }

    fn settle(&mut self) -> Reply {
        while self.dataflows.values().any(|(_, dataflow)| dataflow.probe.less_than(&self.open.end)) {
            if self.stop.is_raised() {
                return Reply::Failed(EngineError::Stopped("another worker stopped".into()));
            }
            self.timely.step_or_park(None);
            if !self.context.check() {
                break;
            }
        }
        self.context.check();
        if let Err(overrun) = self.context.meter.result(|| self.unfinished()) {
            return Reply::Failed(overrun);
        }
        if overflowed() {
            return Reply::Failed(EngineError::Stopped(
                "a fact has over 2^31 derivations, or a recursion over 2^24 rounds".into(),
            ));
        }
        let mut faults = Vec::new();
        self.dataflows.values().for_each(|(_, dataflow)| faults.extend(dataflow.faults.borrow().clone()));
        let (rows, rounds) = (runs(&self.exports.rows, self.open.start), runs(&self.exports.rounds, self.open.start));
        Reply::Report(Report { rows, rounds, faults })
    }

    /// Names the relations of the lowest stratum that is still at work, for the message about an overrun.
    fn unfinished(&self) -> String {
        let busy = self.dataflows.values().find(|(_, dataflow)| dataflow.probe.less_than(&self.open.end));
        while_deriving(busy.iter().flat_map(|(plan, _)| plan.stores()).map(|own| &*self.info.names[own.0]))
    }

    fn gauges(&self) -> Vec<(usize, RowsId, i64, Duration)> {
        let mut all = Vec::new();
        for (&stratum, (_, dataflow)) in &self.dataflows {
            let gauges = dataflow.gauges.borrow();
            all.extend(gauges.iter().map(|(stream, gauge)| (stratum, *stream, gauge.rows.get(), gauge.time.get())));
        }
        all
    }

    fn compact(&mut self) {
        // The last complete epoch stays apart from the next, so that a stratum rendered later can tell what it changed.
        let (last, end) = (self.open.end - 1, self.open.end);
        compact(&mut self.exports.rows, last, &[end]);
        // A loop's spans end in a round after the first, so no epoch's start would ever let them merge.
        compact(&mut self.exports.rounds, last, &[]);
        self.exports.graphs.values().for_each(|graph| graph.borrow_mut().sweep());
        for (_, dataflow) in self.dataflows.values() {
            let faults = &mut *dataflow.faults.borrow_mut();
            for ((rule, fault, _), change) in std::mem::take(faults) {
                *faults.entry((rule, fault, 0)).or_default() += change;
            }
        }
    }
}

fn runs<T: Clock>(traces: &BTreeMap<Relation, Trace<T>>, first_open: u64) -> BTreeMap<Relation, TraceRuns> {
    traces.iter().map(|(&relation, trace)| (relation, runs_of(trace, first_open))).collect()
}

fn runs_of<T: Clock>(trace: &Trace<T>, first_open: u64) -> TraceRuns {
    let mut runs = TraceRuns::default();
    trace.map_spans(|span| {
        if let Some(batch) = &span.inner {
            runs.all.push(batch.run().clone());
            runs.old += usize::from(span.upper().less_equal(&T::to_inner(first_open)));
        }
    });
    runs
}

fn compact<T: Clock>(traces: &mut BTreeMap<Relation, Trace<T>>, epoch: u64, merge_up_to: &[T]) {
    for trace in traces.values_mut() {
        trace.set_logical_compaction(AntichainRef::new(&[T::to_inner(epoch)]));
        trace.set_physical_compaction(AntichainRef::new(merge_up_to));
    }
}
