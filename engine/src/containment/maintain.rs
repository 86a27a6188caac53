//! The operator that keeps the graph in step with the relation of members.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use differential_dataflow::operators::arrange::Arranged;
use rustc_hash::FxHashSet;
use timely::container::NoopBuilder;
use timely::dataflow::Stream;
use timely::dataflow::operators::CapabilitySet;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::progress::operate::FrontierInterest;

use super::bitmaps::Key;
use super::gather::{Changed, gather};
use super::graph::{Graph, SharedGraph};
use super::set::Members;
use crate::dataflow::batch::Trace;
use crate::dataflow::broadcast;
use crate::dataflow::time::{Frontier, Time};
use crate::dataflow::updates::Updates;

/// Takes `(whole, kind, rank, member)`, and gives the routes of subs and of wholes. Earlier times count as `floor`.
pub(crate) fn maintain<'s>(
    members: &Arranged<'s, Trace<u64>>,
    floor: Time,
) -> (SharedGraph, [Stream<'s, u64, Updates>; 2]) {
    let scope = members.stream.scope();
    let shared = Rc::new(RefCell::new(Graph::new(scope.index(), scope.peers())));
    let mut builder = OperatorBuilder::new("Containment".into(), scope);
    let mut input = builder.new_input(gather(members, floor), broadcast::pact());
    builder.set_notify_for(0, FrontierInterest::IfCapability);
    let [(subs, sub_routes), (wholes, whole_routes)] = [builder.new_output(), builder.new_output()];
    let mut outputs =
        [subs, wholes].map(|output| (OutputBuilder::<_, NoopBuilder<Updates>>::from(output), CapabilitySet::new()));

    let (graph, mut stash) = (shared.clone(), BTreeMap::<Time, Vec<Arc<Changed>>>::new());
    builder.build(|_| {
        move |frontiers| {
            input.for_each(|capability, copies| {
                for (port, (_, held)) in outputs.iter_mut().enumerate() {
                    capability.retain_stamp(port).iter().for_each(|capability| held.insert(capability.clone()));
                }
                let changed = std::mem::take(copies).value;
                stash.entry(Time::new(changed.epoch, 0)).or_default().push(changed);
            });
            let open = Frontier::of(&frontiers[0].frontier());
            let graph = &mut *graph.borrow_mut();
            while let Some(due) = stash.first_entry().filter(|due| !open.is_open(*due.key())) {
                let (time, messages) = due.remove_entry();
                graph.replace(last_changes(messages));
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

/// Each set's last change, in an order that does not depend on how the messages crossed.
fn last_changes(mut messages: Vec<Arc<Changed>>) -> Vec<(Key, Members)> {
    messages.sort_by_key(|message| message.sender);
    let all = messages.iter().flat_map(|message| &message.sets);
    let mut seen = FxHashSet::default();
    let mut last = Vec::from_iter(all.rev().filter(|(key, _)| seen.insert(key[0])).cloned());
    last.reverse();
    last
}
