//! What each run would save if it were the first, kept from plan to plan.
//!
//! A run's effects go down to what lies within its combination, or up to what lies around it. So when a node changes,
//! only the runs above and below it are weighed again, and only for the properties that relations link to the change. The
//! few runs whose effects turn from one way to the other are weighed again after any change to those properties.

use corollary_model::{Attribute, Status, Verdict};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::context::PlanContext;
use super::gains::{Gains, KeptGains, room};
use super::goal::Goal;
use super::graph::{Graph, Node, Touched};
use super::odds::{self, AROUND_A_FAILURE};
use super::reach::{Effect, Rules, Shortfalls, Workspace};
use crate::catalog::Catalog;

const CELLS_PER_TASK: usize = 1024;

/// A bit for each group of related properties. Beyond 64, groups share a bit.
type Groups = u64;

#[derive(Clone, Copy)]
struct Saving {
    cost: f64,
    /// The odds that it was worked out with.
    odds: f32,
    has_turned: bool,
    /// The number of the plan that worked it out.
    plan: u32,
}

/// Each flat list has an element for each cell of the graph.
#[derive(Default)]
pub(super) struct Estimates {
    /// The cost of running the cell, if it is in the goal.
    worth: Vec<f64>,
    shortfalls: Shortfalls,
    savings: Vec<Option<Saving>>,
    plans: u32,
}

/// Weighs runs on one graph.
pub(super) struct Scales<'a> {
    pub graph: &'a Graph,
    pub worth: &'a [f64],
    rules: Rules<'a>,
    catalog: &'a Catalog,
    shortfalls: &'a Shortfalls,
    savings: &'a [Option<Saving>],
    /// By property. No run has an effect outside its group.
    pub groups: Vec<Groups>,
}

impl Estimates {
    /// Also gives the cost that each unknown cell's run would save, of those that are `wanted`.
    pub fn update<'a>(
        &'a mut self,
        (context, goal): (&'a PlanContext, &Goal),
        (graph, touched): (&'a Graph, Touched),
        kept: &mut KeptGains,
        wanted: impl Fn(&Node, usize) -> bool + Sync,
    ) -> (Scales<'a>, Vec<(usize, f64)>) {
        if touched.is_new {
            *self = Estimates { plans: self.plans, ..Estimates::default() };
        }
        if touched.is_new || kept.room != room(graph) {
            *kept = KeptGains { room: room(graph), ..KeptGains::default() };
        }
        self.plans = self.plans.wrapping_add(1);
        let (catalog, rules) = (&context.engine.view().catalog, Rules::new(context, graph));
        let group = |&id| 1 << (graph.properties.partition_point(|&own| own < catalog.related([id])[0]) % 64);
        let groups: Vec<Groups> = graph.properties.iter().map(group).collect();
        let mut changed = vec![0; graph.nodes.len()];
        touched.nodes.iter().for_each(|&node| changed[node as usize] = Groups::MAX);
        touched.cells.iter().for_each(|&cell| mark(&mut changed, graph, &groups, cell));
        for cell in
            [self.update_shortfalls(graph, &rules, &groups, &changed), self.update_worth(context, goal, graph)].concat()
        {
            mark(&mut changed, graph, &groups, cell);
        }
        let mut below = changed.clone();
        touched.former_subs.iter().for_each(|&sub| below[sub as usize] = Groups::MAX);
        let anywhere = below.iter().fold(0, |all, own| all | own);
        let (above, below) = (spread(graph, changed, Node::wholes), spread(graph, below, Node::subs));

        self.savings.resize(graph.statuses.len(), None);
        let (worth, shortfalls, plan) = (&self.worth, &self.shortfalls, self.plans);
        let scales = Scales { graph, worth, rules, catalog, shortfalls, savings: &[], groups: groups.clone() };
        let relisted = Mutex::new(Vec::new());
        let weigh = |workspace: &mut Workspace, (place, savings): (usize, &mut [Option<Saving>])| {
            let (node, mut found) = (&graph.nodes[place], Vec::new());
            for (property, saving) in savings.iter_mut().enumerate() {
                let cell = graph.cell(place as u32, property);
                if graph.statuses[cell] != Status::Unknown
                    || !wanted(node, property)
                    || context.cancellation.is_cancelled()
                {
                    *saving = None;
                    continue;
                }
                let odds = odds::of_failure(catalog, node.size, graph.properties[property]);
                let near = |own: &Saving| if own.has_turned { anywhere } else { above[place] | below[place] };
                saving.take_if(|own| own.odds != odds || near(own) & groups[property] != 0);
                let own = saving.get_or_insert_with(|| {
                    workspace.has_turned = false;
                    // What the last plan weighed again and again, this one will too.
                    let mut gains = kept.lists.contains_key(&cell).then(|| Gains { plan, ..Gains::default() });
                    let cost = scales.saved(cell, workspace, gains.as_mut());
                    gains.into_iter().for_each(|gains| relisted.lock().push((cell, gains)));
                    Saving { cost, odds, has_turned: workspace.has_turned, plan }
                });
                found.push((cell, own.cost));
            }
            found
        };
        let width = graph.properties.len().max(1);
        let nodes = self.savings.par_chunks_mut(width).enumerate().with_min_len(CELLS_PER_TASK.div_ceil(width));
        let savings = nodes.map_init(Workspace::default, weigh).flatten_iter().collect();
        kept.lists.extend(relisted.into_inner());
        (Scales { savings: &self.savings, ..scales }, savings)
    }

    /// Returns the cells in which they have changed.
    fn update_shortfalls(&mut self, graph: &Graph, rules: &Rules, groups: &[Groups], changed: &[Groups]) -> Vec<usize> {
        let mut outdated = changed.to_vec();
        for (node, &own) in graph.nodes.iter().zip(changed).filter(|(_, own)| **own != 0) {
            node.wholes().for_each(|whole| outdated[whole as usize] |= own);
        }
        self.shortfalls.resize_with(graph.properties.len(), Vec::new);
        let mut cells = Vec::new();
        for (property, all) in self.shortfalls.iter_mut().enumerate().filter(|(at, _)| rules.has_shortfalls(*at)) {
            all.resize_with(graph.nodes.len(), Default::default);
            let nodes = all.par_iter_mut().enumerate().with_min_len(CELLS_PER_TASK);
            cells.par_extend(nodes.filter(|(place, _)| outdated[*place] & groups[property] != 0).filter_map(
                |(place, old)| {
                    let cell = graph.cell(place as u32, property);
                    (std::mem::replace(old, rules.shortfalls(cell)) != *old).then_some(cell)
                },
            ));
        }
        cells
    }

    /// Likewise.
    fn update_worth(&mut self, context: &PlanContext, goal: &Goal, graph: &Graph) -> Vec<usize> {
        let costs = Vec::from_iter(graph.properties.iter().map(|&id| context.property(id).cost));
        self.worth.resize(graph.statuses.len(), 0.0);
        let renew = |(place, all): (usize, &mut [f64])| {
            let node = &graph.nodes[place];
            let from = &goal.unknown[goal.unknown.partition_point(|cell| cell.0 < node.id)..];
            let mut open = from.iter().take_while(|cell| cell.0 == node.id && node.combination.is_some()).peekable();
            let changed = all.iter_mut().enumerate().filter_map(|(property, old)| {
                let new = open.next_if(|cell| cell.1 == graph.properties[property]).map_or(0.0, |_| costs[property]);
                (std::mem::replace(old, new) != new).then(|| graph.cell(place as u32, property))
            });
            Vec::from_iter(changed)
        };
        let nodes = self.worth.par_chunks_mut(graph.properties.len().max(1)).enumerate();
        nodes.with_min_len(CELLS_PER_TASK).flat_map_iter(renew).collect()
    }
}

fn mark(changed: &mut [Groups], graph: &Graph, groups: &[Groups], cell: usize) {
    let (node, property) = graph.split(cell);
    changed[node as usize] |= groups[property];
}

/// Carries each node's groups to all the nodes that can be reached from it.
fn spread<'a, I: Iterator<Item = u32>>(
    graph: &'a Graph,
    mut groups: Vec<Groups>,
    next: fn(&'a Node) -> I,
) -> Vec<Groups> {
    let mut pending = Vec::from_iter((0..groups.len()).filter(|&node| groups[node] != 0));
    while let Some(node) = pending.pop() {
        for other in next(&graph.nodes[node]).map(|other| other as usize) {
            if groups[node] & !groups[other] != 0 {
                groups[other] |= groups[node];
                pending.push(other);
            }
        }
    }
    groups
}

impl Scales<'_> {
    /// Visits the effects of a pass and then those of a failure, each with its chance.
    pub fn outcomes(&self, cell: usize, workspace: &mut Workspace, mut visit: impl FnMut(&[Effect], f32)) {
        let (place, property) = self.graph.split(cell);
        let node = &self.graph.nodes[place as usize];
        let has_failed = |sub: u32| self.graph.statuses[self.graph.cell(sub, property)] == Status::Failed;
        let failure = if !self.rules.has(property, place, Attribute::AnyPass) && node.subs().any(has_failed) {
            AROUND_A_FAILURE
        } else {
            odds::of_failure(self.catalog, node.size, self.graph.properties[property])
        };
        for (verdict, chance) in [(Verdict::Passed, 1.0 - failure), (Verdict::Failed, failure)] {
            self.rules.follow(cell, verdict, self.shortfalls, workspace);
            visit(&workspace.effects, chance);
        }
    }

    /// The number of the plan since which a run's effects have stayed the same.
    pub fn weighed_in(&self, cell: usize) -> Option<u32> {
        self.savings[cell].map(|saving| saving.plan)
    }

    /// The cost that a run is expected to save if it is the first.
    fn saved(&self, cell: usize, workspace: &mut Workspace, mut gains: Option<&mut Gains>) -> f64 {
        let mut saved = 0.0;
        self.outcomes(cell, workspace, |effects, chance| {
            let each = effects.iter().map(|own| self.worth[own.cell] * f64::from(own.share * own.chance(chance)));
            saved += each.sum::<f64>();
            gains.iter_mut().for_each(|gains| gains.add_outcome((self.graph, self.worth), effects, chance));
        });
        saved
    }
}
