//! The operator that keeps the graph in step with the relation of members.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use differential_dataflow::operators::arrange::Arranged;
use rustc_hash::FxHashMap;
use timely::container::NoopBuilder;
use timely::dataflow::Stream;
use timely::dataflow::operators::CapabilitySet;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::progress::operate::FrontierInterest;

use super::graph::{Graph, Key, SharedGraph};
use super::set::{Member, Members};
use crate::dataflow::batch::{Run, Trace};
use crate::dataflow::broadcast;
use crate::dataflow::exchange::owner;
use crate::dataflow::time::{Frontier, Time};
use crate::dataflow::updates::Updates;

/// Takes `(whole, kind, rank, member)`, and gives the routes of subs and of wholes. Earlier times count as `floor`.
pub(crate) fn maintain<'s>(
    members: &Arranged<'s, Trace<u64>>,
    floor: Time,
) -> (SharedGraph, [Stream<'s, u64, Updates>; 2]) {
    let scope = members.stream.scope();
    let workers = scope.peers();
    let shared = Rc::new(RefCell::new(Graph::new(scope.index(), scope.peers())));
    let mut builder = OperatorBuilder::new("Containment".into(), scope);
    let mut input = builder.new_input(broadcast::copies(members), broadcast::pact());
    builder.set_notify_for(0, FrontierInterest::IfCapability);
    let [(subs, sub_routes), (wholes, whole_routes)] = [builder.new_output(), builder.new_output()];
    let mut outputs =
        [subs, wholes].map(|output| (OutputBuilder::<_, NoopBuilder<Updates>>::from(output), CapabilitySet::new()));

    let (graph, mut stash, mut outranked) = (shared.clone(), Waiting::new(), Outranked::default());
    builder.build(|_| {
        move |frontiers| {
            input.for_each(|capability, copies| {
                for (port, (_, held)) in outputs.iter_mut().enumerate() {
                    capability.retain_stamp(port).iter().for_each(|capability| held.insert(capability.clone()));
                }
                wait(&mut stash, std::mem::take(&mut copies.run), floor, workers);
            });
            let open = Frontier::of(&frontiers[0].frontier());
            let graph = &mut *graph.borrow_mut();
            while let Some(due) = stash.first_entry().filter(|due| !open.is_open(*due.key())) {
                let (time, runs) = due.remove_entry();
                let changed = runs.into_values().flat_map(|runs| sets(graph, &mut outranked, &merged(runs))).collect();
                graph.replace(changed);
                for ((output, held), routes) in outputs.iter_mut().zip([&mut graph.sub_routes, &mut graph.whole_routes])
                {
                    let mut updates = Updates::default();
                    std::mem::take(routes).iter().for_each(|(route, diff)| updates.push(route, time, *diff));
                    if !updates.is_empty() {
                        output.activate().session_with_builder(&*held).give_container(&mut updates);
                    }
                }
            }
            outputs.iter_mut().for_each(|(_, held)| held.downgrade(stash.keys().next().map(|time| time.epoch())));
        }
    });
    (shared, [sub_routes, whole_routes])
}

/// By time, then by the worker that sent them, who has all the rows of its wholes.
type Waiting = BTreeMap<Time, BTreeMap<usize, Vec<Run>>>;

fn wait(waiting: &mut Waiting, run: Run, floor: Time, workers: usize) {
    let (sender, first) = (owner(run.get(0).row, workers), run.get(0).time);
    let mut add = |time: Time, run| waiting.entry(time.join(floor)).or_default().entry(sender).or_default().push(run);
    if run.iter().all(|update| update.time == first) {
        return add(first, run);
    }
    let mut by_time = BTreeMap::<Time, Updates>::new();
    run.iter().for_each(|update| by_time.entry(update.time).or_default().push(update.row, update.time, update.diff));
    by_time.into_iter().for_each(|(time, updates)| add(time, updates.into()));
}

fn merged(mut runs: Vec<Run>) -> Run {
    if runs.len() == 1 {
        return runs.remove(0);
    }
    let mut all = Updates::default();
    runs.iter().flat_map(|run| run.iter()).for_each(|update| all.push(update.row, Time::default(), update.diff));
    all.consolidate();
    all.into()
}

/// A whole has one kind: its rows' least. Those of other kinds wait here, by whole.
type Outranked = FxHashMap<u32, Vec<(u32, Member)>>;

/// What the updates make of each set that they touch.
fn sets(graph: &Graph, outranked: &mut Outranked, updates: &Updates) -> Vec<(Key, Members)> {
    let mut changed = Vec::new();
    let (mut rows, mut removed) = (Vec::new(), Vec::new());
    let mut at = 0;
    while at < updates.len() {
        let id = updates.get(at).row[0];
        rows.extend(outranked.remove(&id).unwrap_or_default());
        if let Some((kind, members)) = graph.get(id) {
            rows.extend(members.rows().into_iter().map(|member| (kind, member)));
        }
        for update in updates.group(at, &[id]) {
            let row = (update.row[1], (update.row[3], update.row[2] as i32));
            if update.diff > 0 {
                rows.push(row)
            } else {
                removed.push(row)
            }
            at += 1;
        }
        removed.sort_unstable();
        rows.retain(|row| removed.binary_search(row).is_err());
        removed.clear();

        let kind = rows.iter().map(|row| row.0).min_by_key(|&kind| kind as i32).unwrap_or_default();
        rows.extract_if(.., |row| row.0 != kind).for_each(|row| outranked.entry(id).or_default().push(row));
        changed.push(([id, kind], Members::new(rows.drain(..).map(|row| row.1).collect())));
    }
    changed
}
