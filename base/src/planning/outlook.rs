//! The chance that each cell is still unknown after the runs that a plan has taken so far.
//!
//! After each run that it takes, a plan weighs the best of the others again. Those are mostly the same few hundred, and
//! each reaches thousands of cells. So what a run reaches is listed once, and kept for as long as its saving holds.

use rustc_hash::FxHashMap;

use super::estimates::Scales;
use super::reach::Workspace;

/// Beyond this many effects in all, no more lists are kept. Each takes twelve bytes.
const KEPT_EFFECTS: usize = 1 << 23;

/// An effect on a cell of the goal.
struct Gain {
    /// In [`Outlook::unknown`].
    place: u32,
    share: f32,
    /// The cell's worth, times the chance that the effect counts.
    weight: f32,
}

#[derive(Default)]
pub(super) struct Gains {
    /// By the cell of a run: the number of the plan that worked out its saving, and its gains.
    lists: FxHashMap<usize, (u32, Vec<Gain>)>,
    /// The places that each property had.
    room: usize,
}

pub(super) struct Outlook<'a> {
    pub scales: Scales<'a>,
    /// By property, then node, so that the cells that one run reaches are close together.
    unknown: Vec<f32>,
    /// Those of the last plan that this one has not used yet, and those that it has.
    earlier: Gains,
    gains: &'a mut Gains,
    kept_effects: usize,
    workspace: Workspace,
}

impl<'a> Outlook<'a> {
    pub fn new(scales: Scales<'a>, gains: &'a mut Gains) -> Outlook<'a> {
        let fresh = Gains { room: room(&scales), ..Gains::default() };
        let earlier = Some(std::mem::replace(gains, fresh)).filter(|own| own.room == gains.room).unwrap_or_default();
        let unknown = vec![1.0; gains.room * scales.graph.properties.len()];
        Outlook { scales, unknown, earlier, gains, kept_effects: 0, workspace: Workspace::default() }
    }

    pub fn unknown(&self, cell: usize) -> f32 {
        self.unknown[place(&self.scales, cell)]
    }

    /// The cost that a run is expected to save now.
    pub fn saved(&mut self, cell: usize) -> f64 {
        let Outlook { scales, unknown, earlier, gains, kept_effects, workspace } = self;
        let total = |gains: &[Gain]| {
            gains.iter().map(|own| f64::from(own.share.min(unknown[own.place as usize])) * f64::from(own.weight)).sum()
        };
        if let Some((_, own)) = gains.lists.get(&cell) {
            return total(own);
        }
        let since = scales.weighed_in(cell);
        let (_, own) = earlier.lists.remove(&cell).filter(|own| own.0 == since).unwrap_or_else(|| {
            let mut own = Vec::new();
            scales.outcomes(cell, workspace, |effects, chance| {
                own.extend(effects.iter().filter(|effect| scales.worth[effect.cell] > 0.0).map(|effect| Gain {
                    place: place(scales, effect.cell) as u32,
                    share: effect.share,
                    weight: scales.worth[effect.cell] as f32 * effect.chance(chance),
                }));
            });
            (since, own)
        });
        let saved = total(&own);
        if *kept_effects < KEPT_EFFECTS {
            *kept_effects += own.len();
            gains.lists.insert(cell, (since, own));
        }
        saved
    }

    /// Counts on the run from now on. Gives the most cells of the goal that an outcome decides, and advances.
    pub fn take(&mut self, cell: usize) -> [usize; 2] {
        let (Outlook { scales, unknown, workspace, .. }, mut reliefs, mut most) = (self, Vec::new(), [0; 2]);
        scales.outcomes(cell, workspace, |effects, chance| {
            let mut counts = [0; 2];
            for effect in effects {
                let place = place(scales, effect.cell);
                reliefs.push((place, effect.share.min(unknown[place]) * effect.chance(chance)));
                counts[usize::from(effect.share != 1.0)] += usize::from(scales.worth[effect.cell] > 0.0);
            }
            most = [0, 1].map(|at| most[at].max(counts[at]));
        });
        reliefs.into_iter().for_each(|(place, relief)| unknown[place] = (unknown[place] - relief).max(0.0));
        most
    }
}

/// The places of one property. They stay the same while a few nodes are added.
fn room(scales: &Scales) -> usize {
    scales.graph.nodes.len().next_power_of_two()
}

fn place(scales: &Scales, cell: usize) -> usize {
    let (node, property) = scales.graph.split(cell);
    property * room(scales) + node as usize
}
