//! The operator that carries facts along the graph's edges.
//!
//! It acts as a join of facts with the edges, without a row for each edge. A fact comes addressed to a node, with a
//! *payload*: the values of the variables that the rest of the rule needs. The nodes at the far ends of its edges are
//! its *targets*. For example, in `ok(c, p) :- ok(s, p), sub(s, c, _)` the fact goes to the node of `s`, its payload is
//! `p`, and its targets are the wholes `c`.
//!
//! The operator works through the complete times in order, and hands each to a [`Kernel`], which makes the output.

use timely::container::NoopBuilder;
use timely::dataflow::Stream;
use timely::dataflow::operators::CapabilitySet;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::progress::operate::FrontierInterest;

use super::count::Count;
use super::graph::{Graph, SharedGraph};
use super::history::{History, Stash};
use super::spread::Spread;
use crate::dataflow::exchange::Route;
use crate::dataflow::mapper::Sink;
use crate::dataflow::time::{Clock, Frontier, Time};
use crate::dataflow::updates::Updates;
use crate::plan::{Expand, Extra};

/// What a [`Kernel`] works with at one time.
pub(super) struct KernelContext<'a> {
    pub time: Time,
    pub graph: &'a Graph,
    pub history: &'a History,
    pub sink: &'a mut Sink,
}

pub(super) trait Kernel {
    /// These targets began or ended, in ascending order. The history has facts, but not this time's yet.
    fn targets_changed(&mut self, context: &mut KernelContext, targets: &[(u32, i32)]);

    /// Takes this time's facts as `(payload, node, diff)`, sorted by node. The history has them.
    fn facts_changed(&mut self, context: &mut KernelContext, facts: Vec<(u32, u32, i32)>);

    /// The times at which the kernel has work even without input, in ascending order.
    fn scheduled(&self) -> Vec<Time> {
        Vec::new()
    }
}

struct Expansion {
    graph: SharedGraph,
    kernel: Box<dyn Kernel>,
    history: History,
    sink: Sink,
    /// Facts, then targets.
    stashes: [Stash; 2],
}

impl Expansion {
    fn waiting(&self) -> impl Iterator<Item = Time> {
        self.stashes.iter().flat_map(Stash::times).chain(self.kernel.scheduled())
    }

    /// Returns the times that still have work.
    fn work(&mut self, open: &Frontier, send: &mut dyn FnMut(Updates)) -> Frontier {
        let graph = self.graph.clone();
        let graph = &*graph.borrow();
        while let Some(time) = self.waiting().filter(|&time| !open.is_open(time)).min() {
            let [facts, targets] = self.stashes.each_mut().map(|stash| stash.take(time));
            let targets = Vec::from_iter(targets.iter().map(|update| (update.row[1], update.diff)));
            targets.iter().for_each(|&(target, diff)| self.history.record_lifetime(target, time.epoch(), diff));
            if !targets.is_empty() && self.history.has_facts() {
                let mut context = KernelContext { time, graph, history: &self.history, sink: &mut self.sink };
                self.kernel.targets_changed(&mut context, &targets);
            }
            let facts = self.history.record_facts(&facts);
            self.kernel
                .facts_changed(&mut KernelContext { time, graph, history: &self.history, sink: &mut self.sink }, facts);
            self.sink.take().into_iter().for_each(&mut *send);
        }
        if let Some(epoch) = open.first_epoch() {
            self.history.compact(epoch.saturating_sub(1));
        }
        let mut waiting = Frontier::default();
        waiting.extend(self.waiting());
        waiting
    }
}

pub(crate) fn expand<'s, T: Clock>(
    facts: Stream<'s, T, Updates>,
    targets: Stream<'s, T, Updates>,
    graph: SharedGraph,
    plan: &Expand,
    sink: Sink,
) -> Stream<'s, T, Updates> {
    let kernel: Box<dyn Kernel> = match plan.extra {
        Extra::Nothing | Extra::Member => Box::new(Spread::new(plan.direction, plan.extra == Extra::Member)),
        Extra::CountOfSubs | Extra::CountOfMembers => Box::new(Count::new(plan.extra == Extra::CountOfMembers)),
    };
    let mut expansion = Expansion { graph, kernel, history: History::default(), sink, stashes: Default::default() };

    let mut builder = OperatorBuilder::new("Expand".into(), facts.scope());
    let mut inputs = [facts, targets].map(|stream| builder.new_input(stream, Route::AsAddressed.pact()));
    (0..2).for_each(|input| builder.set_notify_for(input, FrontierInterest::IfCapability));
    let (output, stream) = builder.new_output();
    let mut output = OutputBuilder::<_, NoopBuilder<Updates>>::from(output);
    let mut held = CapabilitySet::new();
    builder.build(|_| {
        move |frontiers| {
            for (input, stash) in inputs.iter_mut().zip(&mut expansion.stashes) {
                input.for_each(|capability, updates| {
                    capability.retain_stamp(0).iter().for_each(|capability| held.insert(capability.clone()));
                    stash.add(updates);
                });
            }
            let mut open = Frontier::default();
            frontiers.iter().for_each(|frontier| open.extend(frontier.frontier().iter().map(Clock::time)));
            let waiting = expansion.work(&open, &mut |mut updates| {
                output.activate().session_with_builder(&held).give_container(&mut updates);
            });
            held.downgrade(waiting.antichain::<T>());
        }
    });
    stream
}
