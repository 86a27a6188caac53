//! Picks runs one by one, each for the cost that it is expected to save after the runs before it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use corollary_model::{Plan, PlannedRun, RunKey, Status};
use rustc_hash::FxHashMap;

use super::context::PlanContext;
use super::depth::depths;
use super::goal::{Cell, Goal};
use super::graph::{Node, Touched};
use super::notes::Notes;
use super::outlook::Outlook;
use crate::error::Error;
use crate::space::Models;

/// A run outside the goal must be expected to save more than itself.
const WORTHWHILE: f64 = 1.05;
/// A run is ready if the runs before it leave its own cell this likely to be unknown, and this much of its value.
const STILL_UNKNOWN: f32 = 0.8;
const STILL_VALUABLE: f64 = 0.6;
/// A run that has been inconclusive may be so again.
const SECOND_TRY: f64 = 0.5;
/// A value is the cost that a run saves, in thousandths of its own. It is rounded, so that the order of a sum decides no tie.
const UNIT: f64 = 1000.0;

/// The best is the greatest: by depth, then value, then cost, then the rank that `wholes` gave it, then text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate<'a> {
    depth: Reverse<u32>,
    value: u64,
    cost: Reverse<u64>,
    rank: Reverse<usize>,
    names: Reverse<(&'a str, &'a str)>,
    cell: usize,
    first_value: u64,
    was_tried: bool,
    /// How many runs of its group had been taken when its value was worked out.
    after: usize,
}

struct Chooser<'a> {
    context: &'a PlanContext<'a>,
    outlook: Outlook<'a>,
    ranks: &'a FxHashMap<Cell, usize>,
    models: Models<'a>,
    /// How many runs have been taken, by group of related properties.
    taken: [usize; 64],
    /// The depth and the first value of each run, and its place in `savings`. Few ever come near the top.
    waiting: BinaryHeap<(Reverse<u32>, u64, u32)>,
    savings: Vec<(usize, f64)>,
    candidates: BinaryHeap<Candidate<'a>>,
}

fn value(saved: f64, was_tried: bool, cost: f64) -> u64 {
    (UNIT * if was_tried { SECOND_TRY } else { 1.0 } * saved / cost + 0.5) as u64
}

pub(super) fn extend(
    plan: &mut Plan,
    (context, goal): (&PlanContext, &Goal),
    (Notes { graph, estimates, gains, .. }, touched): (&mut Notes, Touched),
    ranks: &FxHashMap<Cell, usize>,
    limit: usize,
) -> Result<(), Error> {
    let (graph, depths, catalog) = (&*graph, depths(context, goal), &context.engine.view().catalog);
    let of_property = |id| Some((Reverse(*depths.get(id)? as u32), context.property(*id).cost));
    let properties = Vec::from_iter(graph.properties.iter().map(of_property));
    let is_wanted = |node: &Node, property: usize| {
        properties[property].is_some()
            && (!context.question.whole || goal.targets.contains_key(&node.id))
            && (!node.is_fragment || goal.cells.binary_search_by_key(&node.id, |cell| cell.0).is_ok())
    };
    let (scales, savings) = estimates.update((context, goal), (graph, touched), gains, is_wanted);

    let cell_of =
        |run: &RunKey| graph.find(catalog.known.id(run.combination.as_str())?, catalog.property(&run.property)?.0);
    let is_unknown = |cell: &usize| graph.statuses[*cell] == Status::Unknown;
    let mut taken = Vec::from_iter(context.in_hand.iter().filter_map(cell_of).filter(is_unknown));
    plan.in_hand = plan.in_hand.max(taken.len());
    taken.extend(plan.items.iter().filter_map(|item| cell_of(&item.run())));
    taken.sort_unstable();

    let waiting = (0..).zip(&savings).filter(|(_, own)| taken.binary_search(&own.0).is_err());
    let waiting = waiting.filter_map(|(at, &(cell, saved))| {
        properties[graph.split(cell).1].map(|(depth, cost)| (depth, value(saved, false, cost), at))
    });
    let (waiting, stop) = (waiting.collect(), &|| context.cancellation.is_cancelled());
    let costs = graph.properties.iter().map(|&id| context.property(id).cost).collect();
    let (models, outlook, candidates) =
        (Models::new(catalog, stop), Outlook::new(scales, costs, gains), BinaryHeap::new());
    let mut chooser = Chooser { context, outlook, ranks, models, taken: [0; 64], waiting, savings, candidates };
    taken.iter().for_each(|&cell| _ = chooser.take(cell));

    while plan.items.len() < limit
        && let Some(best) = chooser.best()?
    {
        let ready = chooser.outlook.unknown(best.cell) >= STILL_UNKNOWN
            && best.value as f64 >= STILL_VALUABLE * best.first_value as f64;
        let [decides, advances] = chooser.take(best.cell);
        if ready || !context.question.ready {
            plan.items.push(PlannedRun { decides, advances, ready, ..goal.planned(context, graph.ids(best.cell)) });
        }
    }
    Ok(())
}

impl<'a> Chooser<'a> {
    /// Values only fall, so one that is up to date and beats the others' old values is the best.
    fn best(&mut self) -> Result<Option<Candidate<'a>>, Error> {
        loop {
            self.context.cancellation.check()?;
            while let Some(&(depth, value, at)) = self.waiting.peek()
                && self.candidates.peek().is_none_or(|best| (depth, value) >= (best.depth, best.value))
            {
                self.waiting.pop();
                self.admit(depth, self.savings[at as usize])?;
            }
            let Some(mut best) = self.candidates.pop() else { return Ok(None) };
            let is_worthwhile = self.outlook.scales.worth[best.cell] > 0.0 || best.value as f64 > WORTHWHILE * UNIT;
            if !is_worthwhile || (self.context.question.ready && self.outlook.unknown(best.cell) < STILL_UNKNOWN) {
                continue;
            } else if best.after == self.taken[self.group(best.cell)] {
                return Ok(Some(best));
            }
            let (saved, taken) = (self.outlook.saved(best.cell), self.taken[self.group(best.cell)]);
            (best.value, best.after) = (value(saved, best.was_tried, f64::from_bits(best.cost.0)), taken);
            self.candidates.push(best);
        }
    }

    fn admit(&mut self, depth: Reverse<u32>, (cell, saved): (usize, f64)) -> Result<(), Error> {
        let (context, graph) = (self.context, self.outlook.scales.graph);
        let (ids @ (combination, property), node) = (graph.ids(cell), &graph.nodes[graph.split(cell).0 as usize]);
        let tried = context.was_tried(combination, property);
        let (combination, property) = (context.combination(combination), context.property(property));
        if tried != Some(true) && (!node.is_fragment || self.models.allow(combination)?) {
            let value = value(saved, tried.is_some(), property.cost);
            self.candidates.push(Candidate {
                depth,
                value,
                cost: Reverse(property.cost.to_bits()),
                rank: Reverse(self.ranks.get(&ids).copied().unwrap_or(usize::MAX)),
                names: Reverse((&property.name, combination.as_str())),
                cell,
                first_value: value,
                was_tried: tried.is_some(),
                after: 0,
            });
        }
        Ok(())
    }

    fn group(&self, cell: usize) -> usize {
        let scales = &self.outlook.scales;
        scales.groups[scales.graph.split(cell).1].trailing_zeros() as usize
    }

    fn take(&mut self, cell: usize) -> [usize; 2] {
        self.taken[self.group(cell)] += 1;
        self.outlook.take(cell)
    }
}
