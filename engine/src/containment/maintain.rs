//! The operator that keeps the graph in step with the relation of members.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use timely::container::NoopBuilder;
use timely::dataflow::Stream;
use timely::dataflow::operators::CapabilitySet;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::progress::operate::FrontierInterest;

use super::graph::{Graph, SharedGraph};
use super::history::Stash;
use super::set::{Member, Members};
use crate::dataflow::broadcast;
use crate::dataflow::time::Frontier;
use crate::dataflow::updates::Updates;

/// Takes `(whole, kind, rank, member)`, and gives the routes of subs and of wholes.
pub(crate) fn maintain(members: Stream<u64, Updates>) -> (SharedGraph, [Stream<u64, Updates>; 2]) {
    let scope = members.scope();
    let shared = Rc::new(RefCell::new(Graph::new(scope.index(), scope.peers())));
    let mut builder = OperatorBuilder::new("Containment".into(), scope);
    let mut input = builder.new_input(broadcast::copies(members), broadcast::pact());
    builder.set_notify_for(0, FrontierInterest::IfCapability);
    let [(subs, sub_routes), (wholes, whole_routes)] = [builder.new_output(), builder.new_output()];
    let mut outputs =
        [subs, wholes].map(|output| (OutputBuilder::<_, NoopBuilder<Updates>>::from(output), CapabilitySet::new()));

    let (graph, mut stash, mut outranked) = (shared.clone(), Stash::default(), Outranked::default());
    builder.build(|_| {
        move |frontiers| {
            input.for_each(|capability, copies| {
                for (port, (_, held)) in outputs.iter_mut().enumerate() {
                    capability.retain_stamp(port).iter().for_each(|capability| held.insert(capability.clone()));
                }
                stash.add(&mut copies.updates);
            });
            let open = Frontier::of(&frontiers[0].frontier());
            let graph = &mut *graph.borrow_mut();
            while let Some(time) = stash.first_time().filter(|&time| !open.is_open(time)) {
                apply(graph, &mut outranked, &stash.take(time));
                for ((output, held), routes) in outputs.iter_mut().zip([&mut graph.sub_routes, &mut graph.whole_routes])
                {
                    let mut updates = Updates::default();
                    std::mem::take(routes).iter().for_each(|(route, diff)| updates.push(route, time, *diff));
                    if !updates.is_empty() {
                        output.activate().session_with_builder(&*held).give_container(&mut updates);
                    }
                }
            }
            outputs.iter_mut().for_each(|(_, held)| held.downgrade(stash.first_time().map(|time| time.epoch())));
        }
    });
    (shared, [sub_routes, whole_routes])
}

/// A whole has one kind: its rows' least. Those of other kinds wait here, by whole.
type Outranked = FxHashMap<u32, Vec<(u32, Member)>>;

fn apply(graph: &mut Graph, outranked: &mut Outranked, updates: &Updates) {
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
    graph.replace(changed);
}
