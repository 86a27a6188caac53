//! The kernel that joins facts with the graph's edges.
//!
//! Many subs of a whole often carry the same payload. The kernel adds up what reaches each target, and emits one update
//! with that sum. So 45 subs with one payload make one row with a count of 45, and not 45 rows.

use super::expand::{Kernel, KernelContext};
use super::graph::Graph;
use super::history::{Fact, grown};
use crate::dataflow::batch::consolidate;
use crate::dataflow::time::Time;
use crate::dataflow::updates::{add, checked};
use crate::plan::Direction;

pub(super) struct Spread {
    direction: Direction,
    by_member: bool,
    /// The sum that has reached each target. All are zero between calls.
    sums: Vec<i32>,
    reached: Vec<u32>,
    gathered: Vec<Fact>,
}

impl Spread {
    pub fn new(direction: Direction, by_member: bool) -> Self {
        Spread { direction, by_member, sums: Vec::new(), reached: Vec::new(), gathered: Vec::new() }
    }

    fn emit(&self, context: &mut KernelContext, payload: u32, [source, target]: [u32; 2], time: Time, diff: i32) {
        let [id, size] = context.graph.describe(target, self.direction);
        let sub = if self.direction == Direction::ToWholes { source } else { target };
        for &member in if self.by_member { context.graph.spanned(sub) } else { &[0] } {
            context.sink.give(context.history.payload(payload), &[id, size, member], time, diff);
        }
    }

    fn emit_while_alive(&self, context: &mut KernelContext, payload: u32, edge: [u32; 2], diff: i32) {
        for (time, sign) in context.history.lifetime(edge[1]).bounds(context.time) {
            self.emit(context, payload, edge, time, checked(diff.checked_mul(sign)));
        }
    }

    fn sums_at_once(&self, graph: &Graph, nodes: usize) -> bool {
        graph.are_many(nodes) && !self.by_member
    }

    /// Gives these targets what the facts so far bring along the implicit edges.
    fn gather_implicit(&self, context: &mut KernelContext, targets: &[(u32, i32)]) {
        let (graph, now, nodes) = (context.graph, context.time, Vec::from_iter(targets.iter().map(|own| own.0)));
        let facts =
            context.history.all_facts().map(|(node, ((payload, at), diff))| ((payload, at.join(now), node), diff));
        let mut facts = Vec::from_iter(facts);
        consolidate(&mut facts);
        for alike in facts.chunk_by(|(one, _), (other, _)| (one.0, one.1) == (other.0, other.1)) {
            let ((payload, time, source), sources) = (alike[0].0, alike.iter().map(|&((.., node), diff)| (node, diff)));
            graph.sum_implicit(sources.collect(), self.direction, Some(&nodes), &mut |target, sum| {
                let sign = targets[nodes.partition_point(|&node| node < target)].1;
                self.emit(context, payload, [source, target], time, checked(sum.checked_mul(sign)));
            });
        }
    }

    fn gather(&mut self, context: &mut KernelContext, (target, sign): (u32, i32), only_listed: bool) {
        let back = if self.direction == Direction::ToWholes { Direction::ToSubs } else { Direction::ToWholes };
        let mut gathered = std::mem::take(&mut self.gathered);
        // A row for each member has to know its sub, so those rows are not summed across sources.
        let at_once = if self.by_member { 1 } else { usize::MAX };
        for sources in context.graph.far_ends(target, back, only_listed).chunks(at_once) {
            let facts = sources.iter().flat_map(|&source| context.history.facts(source));
            gathered.extend(facts.map(|&((payload, time), diff)| ((payload, time.join(context.time)), diff)));
            consolidate(&mut gathered);
            for ((payload, time), diff) in gathered.drain(..) {
                self.emit(context, payload, [sources[0], target], time, checked(diff.checked_mul(sign)));
            }
        }
        self.gathered = gathered;
    }
}

impl Kernel for Spread {
    fn targets_changed(&mut self, context: &mut KernelContext, targets: &[(u32, i32)]) {
        let is_at_once = self.sums_at_once(context.graph, targets.len());
        targets.iter().for_each(|&target| self.gather(context, target, is_at_once));
        if is_at_once {
            self.gather_implicit(context, targets);
        }
    }

    fn facts_changed(&mut self, context: &mut KernelContext, mut facts: Vec<(u32, u32, i32)>) {
        facts.sort_unstable();
        for alike in facts.chunk_by(|a, b| a.0 == b.0 && !self.by_member) {
            let is_at_once = self.sums_at_once(context.graph, alike.len());
            let mut reach = |target: u32, diff: i32| {
                let sum = grown(&mut self.sums, target);
                if *sum == 0 {
                    self.reached.push(target);
                }
                add(sum, diff);
            };
            for &(_, source, diff) in alike {
                context.graph.far_ends(source, self.direction, is_at_once).iter().for_each(|&own| reach(own, diff));
            }
            if is_at_once {
                let sources = alike.iter().map(|&(_, source, diff)| (source, diff)).collect();
                context.graph.sum_implicit(sources, self.direction, None, &mut reach);
            }
            let (payload, source, _) = alike[0];
            self.reached.sort_unstable();
            for &target in &self.reached {
                let sum = std::mem::take(&mut self.sums[target as usize]);
                if sum != 0 {
                    self.emit_while_alive(context, payload, [source, target], sum);
                }
            }
            self.reached.clear();
        }
    }
}
