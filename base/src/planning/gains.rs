//! The effects of the runs that plans weigh again and again, listed once.
//!
//! After each run that it takes, a plan weighs the best of the others again. Those are mostly the same few hundred, and
//! each reaches thousands of cells. So their effects are kept for as long as their savings hold.

use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::reach::Effect;

/// By the cell of a run.
#[derive(Default)]
pub(super) struct KeptGains {
    pub lists: FxHashMap<usize, Gains>,
    /// The [`room`] that their places are by.
    pub room: usize,
}

/// The places of one property. They stay the same while a few nodes are added.
pub(super) fn room(graph: &Graph) -> usize {
    graph.nodes.len().next_power_of_two()
}

/// A cell's number by property, then node, so that the cells that one run reaches are close together.
pub(super) fn place(graph: &Graph, cell: usize) -> usize {
    let (node, property) = graph.split(cell);
    property * room(graph) + node as usize
}

/// An effect, with the chance that it counts.
pub(super) struct Gain {
    pub place: u32,
    pub share: f32,
    pub chance: f32,
}

/// The effects of both outcomes of one run.
#[derive(Default)]
pub(super) struct Gains {
    /// The number of the plan that worked out its saving.
    pub plan: u32,
    pub in_goal: Vec<Gain>,
    pub others: Vec<Gain>,
    /// The most cells of the goal that an outcome decides, and advances.
    pub most: [usize; 2],
}

impl Gains {
    pub fn add_outcome(&mut self, (graph, worth): (&Graph, &[f64]), effects: &[Effect], chance: f32) {
        let mut counts = [0; 2];
        self.in_goal.reserve_exact(effects.len());
        for effect in effects {
            let gain =
                Gain { place: place(graph, effect.cell) as u32, share: effect.share, chance: effect.chance(chance) };
            if worth[effect.cell] > 0.0 {
                counts[usize::from(effect.share != 1.0)] += 1;
                self.in_goal.push(gain);
            } else {
                self.others.push(gain);
            }
        }
        self.most = [0, 1].map(|at| self.most[at].max(counts[at]));
    }
}
