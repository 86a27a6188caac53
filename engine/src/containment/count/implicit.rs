//! Counts for many wholes with [implicit edges](crate::containment::dense) at once, without visiting each pair.

use std::collections::BTreeMap;

use super::{Count, SIGNS, living_corners};
use crate::containment::classes::Corners;
use crate::containment::expand::KernelContext;
use crate::containment::history::grown;
use crate::dataflow::batch::consolidate;
use crate::plan::Direction;

/// Divides the corners into groups at which the same classes have a payload. One count serves a whole group.
fn alike_corners(classes: &[(Corners, usize)]) -> Vec<Corners> {
    let alike = |corner: u8| {
        classes.iter().fold(0b1111, |alike, &(own, _)| alike & if own >> corner & 1 == 1 { own } else { !own })
    };
    (0..4)
        .map(|corner| (corner, alike(corner)))
        .filter(|&(corner, all)| all % (1 << corner) == 0)
        .map(|own| own.1)
        .collect()
}

impl Count {
    pub(super) fn recount_implicit(&mut self, context: &mut KernelContext, wholes: &[u32]) {
        let KernelContext { time, graph, history, .. } = *context;
        let mut subs_by_class = Vec::<Vec<u32>>::new();
        // The facts of a sub that has been swept sum to nothing.
        for sub in history.nodes_with_facts().filter(|&sub| graph.has_sub(sub)) {
            if let Some(own) = self.classes.of(sub, context) {
                grown(&mut subs_by_class, own.class).push(sub);
            }
        }
        let mut by_payload = BTreeMap::<u32, Vec<(Corners, usize)>>::new();
        for (number, class) in self.classes.all.iter().enumerate() {
            self.later.extend(&class.later);
            class
                .payloads
                .iter()
                .for_each(|&(own, corners)| by_payload.entry(own).or_default().push((corners, number)));
        }

        let sign = |whole: u32, corners: Corners| {
            let living = corners & living_corners(history.lifetime(whole), time);
            (0..4).filter(|corner| living >> corner & 1 == 1).map(|corner| SIGNS[corner]).sum::<i32>()
        };
        let (mut masks, mut counts) = (BTreeMap::new(), Vec::new());
        for (payload, classes) in by_payload {
            for corners in alike_corners(&classes) {
                // Where the signs cancel, the count does not matter.
                let mask = masks.entry(corners).or_insert_with(|| {
                    let own = Vec::from_iter(wholes.iter().copied().filter(|&whole| sign(whole, corners) != 0));
                    (!own.is_empty()).then(|| graph.mask(&own))
                });
                let Some(mask) = mask else { continue };
                let subs = classes.iter().filter(|own| own.0 & corners != 0).flat_map(|own| &subs_by_class[own.1]);
                graph.count_implicit(subs.copied(), (mask, self.of_members), |whole, count| {
                    counts.push(((whole, count), sign(whole, corners)));
                });
            }
            consolidate(&mut counts);
            for ((whole, count), sign) in counts.drain(..) {
                let [id, size] = graph.describe(whole, Direction::ToWholes);
                context.sink.give(history.payload(payload), &[id, size, count], time, sign);
            }
        }

        // Some of these times concern only other wholes. Counting at a time without a change gives nothing.
        self.count_again_later(wholes, history);
    }
}
