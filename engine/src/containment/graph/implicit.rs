//! Keeps the index of the [implicit edges](crate::containment::dense) in step with the graph's nodes.

use std::cell::LazyCell;

use super::{Graph, Sub};
use crate::containment::bitmaps::DenseSub;
use crate::containment::bits::Bits;
use crate::containment::dense::Dense;
use crate::dataflow::updates::checked;
use crate::plan::Direction;

/// For up to this many nodes, following their implicit edges one by one is quicker than working on all at once.
const FEW: usize = 128;

impl Graph {
    /// Whether the implicit edges of so many nodes are best followed all at once.
    pub(in crate::containment) fn are_many(&self, nodes: usize) -> bool {
        self.dense.is_some() && nodes > FEW
    }

    pub(in crate::containment) fn is_implicit(&self, whole: u32) -> bool {
        self.place(whole).is_some()
    }

    pub(in crate::containment) fn has_sub(&self, sub: u32) -> bool {
        self.subs.contains(sub as usize)
    }

    fn place(&self, whole: u32) -> Option<u32> {
        self.sets.get(whole as usize)?.place
    }

    pub(super) fn become_dense(&mut self) {
        self.dense = Some(Dense::default());
        Vec::from_iter(self.subs.iter().map(|(sub, _)| sub as u32)).into_iter().for_each(|sub| self.add_to_dense(sub));
        let live = self.sets.iter().filter(|(_, set)| set.is_alive).map(|(set, _)| set as u32);
        Vec::from_iter(live).into_iter().for_each(|set| self.keep_as_sub(set));
    }

    /// No list tells whether a set lies within a whole whose edges are implicit, so it counts as if it did.
    pub(super) fn keep_as_sub(&mut self, set: u32) {
        let sub = self.set_as_sub(set);
        self.subs[sub as usize].live_wholes += 1;
    }

    fn dense_sub(&self, sub: u32) -> Option<DenseSub<'_>> {
        let Sub { key, set, .. } = self.subs.get(sub as usize)?;
        Some(DenseSub { key: *key, set: set.map(|set| &self.set(set).members), members: self.spanned(sub) })
    }

    pub(super) fn add_to_dense(&mut self, node: u32) {
        if let Some(mut dense) = self.dense.take() {
            self.dense_sub(node).into_iter().for_each(|sub| dense.add_sub(node, sub));
            self.dense = Some(dense);
        }
    }

    pub(super) fn add_implicit(&mut self, whole: u32) {
        let (kind, members) = (self.set(whole).key[1], self.set(whole).members.clone());
        for &member in &*members.ids {
            let sub = self.member_as_sub([member, kind]);
            self.subs[sub as usize].live_wholes += 1;
        }
        self.sets[whole as usize].place = self.dense.as_mut().map(|dense| dense.wholes.insert(whole, kind, &members));
    }

    pub(super) fn implicit(&self, dense: &Dense, node: u32, direction: Direction) -> Vec<u32> {
        let whole = || self.sets.get(node as usize).filter(|set| set.place.is_some());
        match direction {
            Direction::ToWholes => self.dense_sub(node).map(|sub| dense.wholes_of(sub)),
            Direction::ToSubs => whole().map(|set| dense.subs_of(set.key[1], &set.members, |sub| self.dense_sub(sub))),
        }
        .unwrap_or_default()
    }

    /// Carries each source's weight along its implicit edges, to these `targets` or to all. A source comes once, and
    /// `add` may get a target's sum in several parts.
    pub(in crate::containment) fn sum_implicit(
        &self,
        mut sources: Vec<(u32, i32)>,
        direction: Direction,
        targets: Option<&[u32]>,
        add: &mut dyn FnMut(u32, i32),
    ) {
        let Some(dense) = &self.dense else { return };
        let mask = targets.filter(|_| direction == Direction::ToWholes).map(|wholes| self.mask(wholes));
        let all = LazyCell::new(|| Vec::from_iter(self.subs.iter().map(|(sub, _)| sub as u32)));
        sources.sort_by_key(|source| source.1);
        for alike in sources.chunk_by(|one, other| one.1 == other.1) {
            let (nodes, weight) = (alike.iter().map(|source| source.0), alike[0].1);
            if direction == Direction::ToWholes {
                let subs = Vec::from_iter(nodes.filter_map(|sub| self.dense_sub(sub)));
                let weigh = |whole, count| add(whole, checked(weight.checked_mul(count as i32)));
                dense.count_subs(&subs, mask.as_deref(), weigh);
            } else {
                let subs = targets.unwrap_or_else(|| &all).iter().filter_map(|&sub| Some((sub, self.dense_sub(sub)?)));
                dense.sum_down((&Vec::from_iter(nodes.filter_map(|whole| self.place(whole))), weight), subs, add);
            }
        }
    }

    /// Marks those of these distinct wholes whose edges are implicit.
    pub(in crate::containment) fn mask(&self, wholes: &[u32]) -> Vec<Bits> {
        let places = wholes.iter().filter_map(|&whole| self.place(whole));
        self.dense.as_ref().map(|dense| dense.wholes.mask(places)).unwrap_or_default()
    }

    /// Visits each whole of the mask that has any of these distinct subs, with their number or that of the members that
    /// they span.
    pub(in crate::containment) fn count_implicit(
        &self,
        subs: impl Iterator<Item = u32>,
        (mask, of_members): (&[Bits], bool),
        visit: impl FnMut(u32, u32),
    ) {
        let Some(dense) = &self.dense else { return };
        let mut subs = Vec::from_iter(subs.filter_map(|sub| self.dense_sub(sub)));
        if of_members {
            dense.count_members(&mut subs, mask, visit)
        } else {
            dense.count_subs(&subs, Some(mask), visit)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::containment::set::Members;

    #[test]
    fn sums_along_the_edges_count_the_pairs_while_few_of_them_are_listed() {
        let (mut rng, mut graph) = (fastrand::Rng::with_seed(1), Graph::new(0, 1));
        let masks = Vec::from_iter((0..6000).map(|_| rng.u32(1..1 << 11)));
        let members =
            |mask: u32| Members::new((0..11).filter(|bit| mask >> bit & 1 == 1).map(|bit| (bit, 0)).collect());
        graph.replace((100..).zip(&masks).map(|(id, &mask)| ([id, 0], members(mask))).collect());
        let subs_of = |whole: u32| {
            whole.count_ones() as usize + masks.iter().filter(|&&sub| sub & !whole == 0 && sub != whole).count()
        };

        let sources = Vec::from_iter(graph.subs.iter().map(|(sub, _)| (sub as u32, 1)));
        let mut sums = Vec::from_iter(graph.sets.iter().map(|(_, set)| set.subs.len()));
        let listed: usize = sums.iter().sum();
        graph.sum_implicit(sources, Direction::ToWholes, None, &mut |whole, sum| sums[whole as usize] += sum as usize);
        assert_eq!(sums, Vec::from_iter(masks.iter().map(|&mask| subs_of(mask))));
        assert!(2 * listed < sums.iter().sum(), "{listed}");
    }
}
