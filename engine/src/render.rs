//! Builds the dataflow of one stratum's plan, on one worker.
//!
//! Each stratum is a dataflow of its own. It imports the traces of the relations that it reads, and exports those that
//! it derives. So one stratum can be replaced while the engine runs, and catches up from the traces below it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use differential_dataflow::Collection;
use differential_dataflow::operators::arrange::arrangement::arrange_core;
use differential_dataflow::operators::arrange::{Arranged, ShutdownButton};
use differential_dataflow::operators::iterate::Variable;
use differential_dataflow::operators::join::join_with_tactic;
use differential_dataflow::operators::reduce::reduce_with_tactic;
use differential_dataflow::trace::TraceReader;
use differential_dataflow::trace::wrappers::enter::TraceEnter;
use timely::container::NoopBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::generic::operator::empty;
use timely::dataflow::operators::{CapabilitySet, Concatenate, Operator, Probe};
use timely::dataflow::{ProbeHandle, Scope, Stream};
use timely::order::Product;
use timely::progress::frontier::AntichainRef;

use crate::containment::{self, SharedGraph};
use crate::dataflow::batch::{HasRun, Trace, UpdateBatcher};
use crate::dataflow::best::Best;
use crate::dataflow::distinct::distinct;
use crate::dataflow::exchange::Route;
use crate::dataflow::join::MergeJoin;
use crate::dataflow::mapper::{Faults, PIECE, Sink};
use crate::dataflow::multiway;
use crate::dataflow::reduce::Reduce;
use crate::dataflow::thread_state::Gauge;
use crate::dataflow::time::{Clock, Iteration, Time};
use crate::dataflow::updates::Updates;
use crate::expr::Context;
use crate::plan::{Definition, Index, IndexId, Mapper, Plan, Reducer, Rows, RowsId, RulesPlan, Source};
use crate::program::{Containment, Dominance, Relation};

/// One worker's part of the relations and graphs that the dataflows export.
#[derive(Default)]
pub(crate) struct Exports {
    pub rows: BTreeMap<Relation, Trace<u64>>,
    /// A recursive relation as its loop sees it. The round in which a row first appears orders its proofs.
    pub rounds: BTreeMap<Relation, Trace<Iteration>>,
    /// The containment graphs, each under the relation of its whole routes.
    pub graphs: BTreeMap<Relation, SharedGraph>,
}

/// A running dataflow. It shuts down when this is dropped.
pub(crate) struct Dataflow {
    pub probe: ProbeHandle<u64>,
    pub faults: Faults,
    pub gauges: RefCell<Vec<(RowsId, Rc<Gauge>)>>,
    context: Rc<Context>,
    floor: Time,
    imports: Vec<ShutdownButton<CapabilitySet<u64>>>,
}

impl Drop for Dataflow {
    fn drop(&mut self) {
        self.imports.iter_mut().for_each(ShutdownButton::press);
    }
}

type Local<'s, T> = Arranged<'s, Trace<T>>;

impl Dataflow {
    /// Builds the dataflow. Its results are right from the epoch `since` on.
    pub fn render(scope: Scope<u64>, plan: &Plan, since: u64, exports: &mut Exports, context: Rc<Context>) -> Dataflow {
        let (probe, faults, gauges, imports) = Default::default();
        let mut dataflow = Dataflow { probe, faults, gauges, context, floor: Time::new(since, 0), imports };
        let mut imports = BTreeMap::new();
        for (&relation, trace) in exports.rows.iter_mut().filter(|(relation, _)| plan.reads(**relation)) {
            let (arranged, button) = trace.import_core(scope, "Import");
            dataflow.imports.push(button);
            imports.insert(relation, arranged);
        }
        let stored = match plan {
            Plan::Containment(containment) => {
                dataflow.containment(containment, &imports[&containment.members], exports)
            }
            Plan::Rules(rules) if plan.is_recursive() => dataflow.recursive(scope, rules, imports, exports),
            Plan::Rules(rules) => {
                let stored = imports.into_iter().map(|(relation, arranged)| (relation, Arrangement::Local(arranged)));
                let mut renderer = Renderer::new(scope, rules, &dataflow, exports, stored.collect());
                rules.definitions.iter().map(|own| dataflow.store(own, renderer.rows(own.derivations))).collect()
            }
        };
        for (relation, arranged) in plan.stores().into_iter().zip(stored) {
            arranged.stream.probe_with(&dataflow.probe);
            exports.rows.insert(relation, arranged.trace);
        }
        dataflow
    }

    fn sink(&self, mapper: &Mapper) -> Sink {
        Sink::new(mapper, &self.faults, &self.context, self.floor)
    }

    /// Keeps each derived row once, if the relation's order admits it.
    fn store<'s, T: Clock>(&self, definition: &Definition, derivations: Stream<'s, T, Updates>) -> Local<'s, T> {
        match &definition.order {
            Some((key_words, order)) => self.best(arrange(derivations, Route::ToOwner), *key_words, order),
            None => distinct(derivations, definition.width),
        }
    }

    fn best<'s, T: Clock>(&self, input: Local<'s, T>, key_words: usize, order: &Dominance) -> Local<'s, T> {
        reduce_with_tactic(input, "Best", Best::new(key_words, order, &self.context))
    }

    fn copy<'s, T: Clock>(&self, arranged: &Local<'s, T>, width: usize) -> Stream<'s, T, Updates> {
        let identity = Mapper { steps: Vec::new(), output: (0..width).collect(), negated: false, rule: None };
        scan(arranged, self.sink(&identity))
    }

    fn containment<'s>(
        &self,
        of: &Containment,
        members: &Local<'s, u64>,
        exports: &mut Exports,
    ) -> Vec<Local<'s, u64>> {
        let (graph, routes) = containment::maintain(members, self.floor);
        exports.graphs.insert(of.whole_routes, graph);
        routes.map(|routes| arrange(routes, Route::ToOwner)).into()
    }

    fn recursive<'s>(
        &self,
        outer: Scope<'s, u64>,
        plan: &RulesPlan,
        imports: BTreeMap<Relation, Local<'s, u64>>,
        exports: &mut Exports,
    ) -> Vec<Local<'s, u64>> {
        outer.iterative::<u32, _, _>(|scope| {
            let entered =
                imports.into_iter().map(|(relation, import)| (relation, Arrangement::Entered(import.enter(scope))));
            let mut stored: BTreeMap<_, _> = entered.collect();
            let (mut variables, mut results) = (Vec::new(), Vec::new());
            // Feeding back before `store` lets every rule read the index that it keeps anyway.
            for definition @ &Definition { relation, width, .. } in &plan.definitions {
                let (variable, derivations) = Variable::<_, Updates>::new(scope, Product::new(0, 1));
                let rows = self.store(definition, derivations.inner);
                let left = Collection::new(self.copy(&rows, width)).leave(outer).inner;
                results.push(arrange_core(left, Pipeline, "Export", |_, _| UpdateBatcher::default()));
                // Allow all runs to merge. Otherwise each round would keep its own, and a deep recursion would read
                // them all in every round.
                let mut rounds = rows.trace.clone();
                rounds.set_physical_compaction(AntichainRef::new(&[]));
                exports.rounds.insert(relation, rounds);
                stored.insert(relation, Arrangement::Local(rows));
                variables.push(variable);
            }
            let mut renderer = Renderer::new(scope, plan, self, exports, stored);
            for (variable, definition) in variables.into_iter().zip(&plan.definitions) {
                variable.set(Collection::new(renderer.rows(definition.derivations)));
            }
            results
        })
    }
}

#[derive(Clone)]
enum Arrangement<'s, T: Clock> {
    Local(Local<'s, T>),
    Entered(Arranged<'s, TraceEnter<Trace<u64>, T>>),
}

/// Runs the same code on either kind of arrangement.
macro_rules! either {
    ($arrangement:expr, $name:ident => $body:expr) => {
        match $arrangement {
            Arrangement::Local($name) => $body,
            Arrangement::Entered($name) => $body,
        }
    };
}

struct Renderer<'s, 'a, T: Clock> {
    scope: Scope<'s, T>,
    plan: &'a RulesPlan,
    dataflow: &'a Dataflow,
    exports: &'a Exports,
    stored: BTreeMap<Relation, Arrangement<'s, T>>,
    indexes: Vec<Option<Local<'s, T>>>,
    streams: Vec<Option<Stream<'s, T, Updates>>>,
}

impl<'s, 'a, T: Clock> Renderer<'s, 'a, T> {
    fn new(
        scope: Scope<'s, T>,
        plan: &'a RulesPlan,
        dataflow: &'a Dataflow,
        exports: &'a Exports,
        stored: BTreeMap<Relation, Arrangement<'s, T>>,
    ) -> Self {
        let (indexes, streams) = (vec![None; plan.indexes.len()], vec![None; plan.streams.len()]);
        Renderer { scope, plan, dataflow, exports, stored, indexes, streams }
    }

    fn index(&mut self, id: IndexId) -> Arrangement<'s, T> {
        match self.plan.indexes[id.0] {
            Index::Stored(relation) => self.stored[&relation].clone(),
            _ => Arrangement::Local(self.local_index(id)),
        }
    }

    fn local_index(&mut self, id: IndexId) -> Local<'s, T> {
        if let Some(rendered) = &self.indexes[id.0] {
            return rendered.clone();
        }
        let rendered = match self.plan.indexes[id.0] {
            Index::Stored(_) => unreachable!("a stored relation is arranged anew before it is reduced"),
            Index::Arrange { rows, partitioned: true } => arrange(self.rows(rows), Route::ToOwner),
            Index::Arrange { rows, partitioned: false } => arrange(self.rows(rows), Route::ToFirstWorker),
            Index::Reduce { input, key_words, reducer } => reduce(self.local_index(input), key_words, reducer),
            Index::Nearest { input, nearest } => reduce_with_tactic(self.local_index(input), "Nearest", nearest),
            Index::Best { input, key_words, ref order } => {
                self.dataflow.best(self.local_index(input), key_words, order)
            }
        };
        self.indexes[id.0].insert(rendered).clone()
    }

    fn rows(&mut self, id: RowsId) -> Stream<'s, T, Updates> {
        if let Some(rendered) = &self.streams[id.0] {
            return rendered.clone();
        }
        let rendered = match &self.plan.streams[id.0] {
            Rows::Concat(parts) if parts.is_empty() => empty(self.scope),
            Rows::Concat(parts) => {
                let parts: Vec<_> = parts.iter().map(|&part| self.rows(part)).collect();
                self.scope.concatenate(parts)
            }
            Rows::Mapped { source, mapper } => {
                let sink = self.dataflow.sink(mapper);
                self.dataflow.gauges.borrow_mut().push((id, sink.gauge.clone()));
                self.source(source, sink)
            }
        };
        self.streams[id.0].insert(rendered).clone()
    }

    fn source(&mut self, source: &Source, sink: Sink) -> Stream<'s, T, Updates> {
        match *source {
            Source::Scan(index) => either!(self.index(index), arranged => scan(&arranged, sink)),
            Source::Join { left, right, key_words } => {
                let (left, right, tactic) = (self.index(left), self.index(right), MergeJoin { key_words, sink });
                either!(left, left => either!(right, right => join_with_tactic(left, right, "Join", tactic)))
            }
            Source::Multiway(number) => {
                let plan = &self.plan.multiways[number];
                multiway::join(self.scope, plan.inputs.iter().map(|&(rows, _)| self.rows(rows)).collect(), plan, sink)
            }
            Source::Expand(expand) => {
                let graph = self.exports.graphs[&expand.containment.whole_routes].clone();
                containment::expand(self.rows(expand.facts), self.rows(expand.targets), graph, &expand, sink)
            }
        }
    }
}

fn arrange<T: Clock>(rows: Stream<T, Updates>, route: Route) -> Local<T> {
    arrange_core(rows, route.pact(), "Arrange", |_, _| UpdateBatcher::default())
}

fn reduce<T: Clock>(input: Local<T>, key_words: usize, reducer: Reducer) -> Local<T> {
    reduce_with_tactic(input, "Reduce", Reduce::new(key_words, reducer))
}

fn scan<'s, R: TraceReader<Batch: HasRun>>(arranged: &Arranged<'s, R>, mut sink: Sink) -> Stream<'s, R::Time, Updates> {
    arranged.stream.clone().unary::<NoopBuilder<Updates>, _, _, _>(Pipeline, "Scan", |_, _| {
        move |input, output| {
            input.for_each(|capability, spans| {
                sink.timed(|sink| {
                    let mut session = output.session_with_builder(&capability);
                    for batch in spans.drain(..).filter_map(|span| span.inner) {
                        for update in batch.run().iter() {
                            if !sink.context.spend(1) {
                                return;
                            }
                            sink.give(update.row, &[], update.time, update.diff);
                            if sink.output.len() >= PIECE {
                                sink.take().iter_mut().for_each(|piece| session.give_container(piece));
                            }
                        }
                    }
                    sink.take().iter_mut().for_each(|rest| session.give_container(rest));
                })
            });
        }
    })
}
