//! The chance that each cell is still unknown after the runs that a plan has taken so far.

use rustc_hash::FxHashMap;

use super::estimates::Scales;
use super::gains::{Gains, KeptGains, place};
use super::reach::Workspace;

/// Beyond this many effects for each cell of the graph, no more lists are kept. An effect takes twelve bytes.
const KEPT_FOR_A_CELL: usize = 16;
/// A small graph may keep this many.
const KEPT_ANYWAY: usize = 1 << 22;

pub(super) struct Outlook<'a> {
    pub scales: Scales<'a>,
    /// By property.
    costs: Vec<f64>,
    /// By [`place`].
    unknown: Vec<f32>,
    /// Those of the last plan that this one has not used yet, and those that it has.
    earlier: FxHashMap<usize, Gains>,
    kept: &'a mut KeptGains,
    kept_effects: usize,
    workspace: Workspace,
}

impl<'a> Outlook<'a> {
    pub fn new(scales: Scales<'a>, costs: Vec<f64>, kept: &'a mut KeptGains) -> Outlook<'a> {
        let (unknown, earlier) = (vec![1.0; kept.room * costs.len()], std::mem::take(&mut kept.lists));
        Outlook { scales, costs, unknown, earlier, kept, kept_effects: 0, workspace: Workspace::default() }
    }

    pub fn unknown(&self, cell: usize) -> f32 {
        self.unknown[place(self.scales.graph, cell)]
    }

    fn with_gains<T>(&mut self, cell: usize, read: impl FnOnce(&Gains, &[f64], &mut [f32]) -> T) -> T {
        let Outlook { scales, costs, unknown, earlier, kept, kept_effects, workspace } = self;
        if let Some(own) = kept.lists.get(&cell) {
            return read(own, costs, unknown);
        }
        let plan = scales.weighed_in(cell);
        let own = earlier.remove(&cell).filter(|own| Some(own.plan) == plan).unwrap_or_else(|| {
            let mut own = Gains { plan: plan.unwrap_or(0), ..Gains::default() };
            scales.outcomes(cell, workspace, |all, chance| own.add_outcome((scales.graph, scales.worth), all, chance));
            own
        });
        let outcome = read(&own, costs, unknown);
        if *kept_effects < KEPT_ANYWAY.max(KEPT_FOR_A_CELL * scales.graph.statuses.len()) {
            *kept_effects += own.in_goal.len() + own.others.len();
            kept.lists.insert(cell, own);
        }
        outcome
    }

    /// The cost that a run is expected to save now.
    pub fn saved(&mut self, cell: usize) -> f64 {
        let shift = self.kept.room.trailing_zeros();
        self.with_gains(cell, |gains, costs, unknown| {
            let each = gains.in_goal.iter().map(|own| {
                costs[own.place as usize >> shift] * f64::from(own.share.min(unknown[own.place as usize]) * own.chance)
            });
            each.sum()
        })
    }

    /// Counts on the run from now on. Gives the most cells of the goal that an outcome decides, and advances.
    pub fn take(&mut self, cell: usize) -> [usize; 2] {
        self.with_gains(cell, |gains, _, unknown| {
            let all = || gains.in_goal.iter().chain(&gains.others);
            let reliefs = Vec::from_iter(all().map(|own| own.share.min(unknown[own.place as usize]) * own.chance));
            for (own, relief) in all().zip(reliefs) {
                unknown[own.place as usize] = (unknown[own.place as usize] - relief).max(0.0);
            }
            gains.most
        })
    }
}
