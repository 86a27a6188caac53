//! The moves of a graph that did not reduce.

use std::sync::Arc;

use super::blocks::Branch;
use super::{Move, Net, Place, Purpose, Requirement, Role, Wait};
use crate::graph::{Gate, Kind, Region};

impl Net<'_> {
    pub(super) fn region(&mut self, Region { nodes, edges, .. }: &Region, to: Place) -> Place {
        let (mut ins, mut outs) = (vec![Vec::new(); nodes.len()], vec![Vec::new(); nodes.len()]);
        for (number, edge) in edges.iter().enumerate() {
            outs[edge.from].push(number);
            ins[edge.to].push(number);
        }
        let is_log = self.purpose == Purpose::Log;
        let has_drain = nodes.iter().any(|node| matches!(node.kind, Kind::Drain));
        let running = (has_drain && !is_log).then(|| self.flow("in", &nodes[0].at));
        let entry = self.area(|net, area| {
            // A join that waits has a place for each edge. Any other node has one for all.
            let mut shared = vec![None; nodes.len()];
            let ends = Vec::from_iter(edges.iter().map(|edge| {
                let (node, is_join) = (&nodes[edge.to], ins[edge.to].len() > 1);
                let role = if is_join { Role::Merge } else { Role::Waiting(Wait::Branch) };
                match node.kind {
                    Kind::Exit => to,
                    Kind::Gate(Gate::Parallel | Gate::Inclusive) | Kind::Drain => {
                        net.place(Role::Waiting(Wait::Join), &node.at)
                    }
                    _ => *shared[edge.to].get_or_insert_with(|| net.place(role, &node.at)),
                }
            }));
            let entries = Vec::from_iter(edges.iter().zip(&ends).map(|(edge, &end)| net.enter(edge.arm.body, end)));

            for (number, node) in nodes.iter().enumerate() {
                let branches = Vec::from_iter(
                    outs[number].iter().map(|&out| Branch { arm: &edges[out].arm, entry: entries[out] }),
                );
                let mut takes = Vec::from_iter(ins[number].iter().map(|&edge| ends[edge]));
                // What no edge enters never runs.
                takes.extend(takes.is_empty().then(|| net.flow("at", &node.at)));
                match &node.kind {
                    Kind::Entry | Kind::Exit | Kind::Nowhere => {}
                    Kind::Drain if is_log => {
                        takes
                            .into_iter()
                            .for_each(|from| net.add(Move { clears: Some(area), ..Move::new([from], [to]) }));
                    }
                    Kind::Drain => {
                        takes.into_iter().for_each(|from| net.add(Move::new([from], [])));
                        net.add(Move {
                            requires: Requirement::Drained(area),
                            ..Move::new(Vec::from_iter(running), [to])
                        });
                    }
                    Kind::Gate(gate @ (Gate::Exclusive | Gate::Race)) => net.choose(takes[0], *gate, &branches),
                    Kind::Gate(Gate::Parallel) => {
                        net.add(Move::new(takes, Vec::from_iter(branches.iter().map(|branch| branch.entry))));
                    }
                    Kind::Gate(Gate::Inclusive) => {
                        let next = match &branches[..] {
                            [only] if only.arm.guard.version.is_empty() => only.entry,
                            _ => net.choose_some(&node.at, &branches, &[]),
                        };
                        let takes = Arc::<[Place]>::from(takes);
                        for &from in takes.iter() {
                            let requires =
                                if takes.len() > 1 { Requirement::Gathered(takes.clone()) } else { Requirement::None };
                            net.add(Move { requires, ..Move::new([from], [next]) });
                        }
                    }
                    Kind::Bounded(body, handlers) => {
                        let (mut ways_on, mut done) = (vec![None; handlers.len()], to);
                        for &out in &outs[number] {
                            match edges[out].handler {
                                Some(handler) => ways_on[handler] = Some(entries[out]),
                                None => done = entries[out],
                            }
                        }
                        let entry = net.handled(&node.at, (*body, None, done), handlers, &ways_on);
                        net.add(Move::new([takes[0]], [entry]));
                    }
                }
            }
            entries[0]
        });
        match running {
            Some(running) => self.leading_to("entering", &nodes[0].at, Move::new([], [running, entry])),
            None => entry,
        }
    }
}
