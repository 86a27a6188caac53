//! The edges of wholes that have too many subs to list them.
//!
//! Among the builds of one product, the pairs that lie within each other grow with the square of their number. Lists
//! would take most of the time and the memory. So once a graph has met many crowded wholes, it leaves the edges of
//! further ones *implicit*, and works them out when they are needed. A rule usually needs only the sum that reaches each
//! target, and [`Bitmaps`] give that for hundreds of pairs at a time.
//!
//! An implicit edge exists for as long as both its nodes are in the graph, even if they were never alive together. Such
//! an edge carries nothing in the end, but the operators must see it from both of its ends.

use rustc_hash::FxHashMap;

use super::bitmaps::{Bitmaps, DenseSub, Key};
use super::bits::{Bits, Counters, PLACES};
use super::history::grown;
use super::set::{Members, is_subset};
use crate::dataflow::updates::checked;

/// The first 64 members have a bit of the first word each. All others share the bits of the second.
type Signature = [u64; 2];

#[derive(Clone, Copy)]
struct Entry {
    signature: Signature,
    id: u32,
    /// The fewest members that a whole of it has.
    least: u32,
    /// Whether the signature tells all: it has no ranks, and no member that shares a bit.
    is_exact: bool,
}

/// It lies within nothing.
impl Default for Entry {
    fn default() -> Entry {
        Entry { signature: [u64::MAX; 2], id: 0, least: u32::MAX, is_exact: false }
    }
}

#[derive(Default)]
pub(super) struct Dense {
    pub wholes: Bitmaps,
    /// By node.
    subs: Vec<Entry>,
    own_bits: FxHashMap<Key, u32>,
}

impl Dense {
    fn signature(&self, kind: u32, members: &[u32]) -> Signature {
        members.iter().fold([0; 2], |[own, shared], &member| match self.own_bits.get(&[member, kind]) {
            Some(bit) => [own | 1 << bit, shared],
            None => [own, shared | 1 << (member.wrapping_mul(0x9E37_79B9) >> 26)],
        })
    }

    pub fn add_sub(&mut self, node: u32, DenseSub { key: [id, kind], set, members }: DenseSub) {
        for &member in members {
            if let next @ ..64 = self.own_bits.len() {
                self.own_bits.entry([member, kind]).or_insert(next as u32);
            }
        }
        let (least, signature) = (members.len() as u32 + u32::from(set.is_some()), self.signature(kind, members));
        let is_exact = signature[1] == 0 && !set.is_some_and(Members::has_ranks);
        *grown(&mut self.subs, node) = Entry { signature, id, least, is_exact };
    }

    pub fn remove_sub(&mut self, node: u32) {
        *grown(&mut self.subs, node) = Entry::default();
    }

    pub fn subs_of<'a>(&self, kind: u32, whole: &Members, sub: impl Fn(u32) -> Option<DenseSub<'a>>) -> Vec<u32> {
        let ([own, shared], size) = (self.signature(kind, &whole.ids), whole.ids.len());
        let fitting = (0..).zip(&self.subs).filter(|(_, entry)| {
            entry.signature[0] & !own | entry.signature[1] & !shared == 0 && entry.least as usize <= size
        });
        let lies_within = |DenseSub { key, set, members }| {
            key[1] == kind && is_subset(members, &whole.ids) && set.is_none_or(|set| set.keeps_order_in(whole))
        };
        let is_sub = |&(node, entry): &(u32, &Entry)| {
            let is_member = entry.least > 1 && whole.has(entry.id);
            !is_member && (entry.is_exact || sub(node).is_some_and(lies_within))
        };
        fitting.filter(is_sub).map(|(node, _)| node).collect()
    }

    pub fn wholes_of(&self, sub: DenseSub) -> Vec<u32> {
        let places = |&(block, bits): &(u32, Bits)| bits.ones().map(move |at| block as usize * PLACES + at);
        self.wholes.search().around(sub, None).iter().flat_map(places).map(|place| self.wholes.whole(place)).collect()
    }

    /// Visits each whole of the mask, or of all, with how many of these subs it has. Those with none are left out.
    pub fn count_subs(&self, subs: &[DenseSub], mask: Option<&[Bits]>, mut visit: impl FnMut(u32, u32)) {
        let (mut counters, mut search) = (Counters::default(), self.wholes.search());
        for &sub in subs {
            search.around(sub, mask).iter().for_each(|&found| counters.add_one(found));
        }
        counters.visit(|place, count| visit(self.wholes.whole(place), count));
    }

    /// The same, with how many of its members those subs span.
    ///
    /// A whole leaves the search once they span all. Small subs lie within the most wholes, so they come first.
    pub fn count_members(&self, subs: &mut [DenseSub], mask: &[Bits], mut visit: impl FnMut(u32, u32)) {
        let (mut counters, mut search, mut open) = (Counters::default(), self.wholes.search(), mask.to_vec());
        let mut spanned = FxHashMap::<[u32; 2], Bits>::default();
        subs.sort_by_key(|sub| sub.members.len());
        for &sub in &*subs {
            for &(block, bits) in search.around(sub, Some(&open)) {
                for &member in sub.members {
                    let spanned = spanned.entry([member, block]).or_default();
                    counters.add_one((block, bits.without(spanned)));
                    *spanned = spanned.with(&bits, |own, other| own | other);
                }
                let full = counters.full((block, bits), self.wholes.size(block));
                open[block as usize] = open[block as usize].without(&full);
            }
        }
        counters.visit(|place, count| visit(self.wholes.whole(place), count));
    }

    /// Gives each of the subs `weight` for each whole at these places that it lies within.
    pub fn sum_down<'a>(
        &self,
        (places, weight): (&[u32], i32),
        subs: impl Iterator<Item = (u32, DenseSub<'a>)>,
        add: &mut dyn FnMut(u32, i32),
    ) {
        let (mask, mut search) = (self.wholes.mask(places.iter().copied()), self.wholes.search());
        for (node, sub) in subs.take_while(|_| !places.is_empty()) {
            let found = search.around(sub, Some(&mask));
            if !found.is_empty() {
                add(node, checked(weight.checked_mul(found.iter().map(|(_, bits)| bits.count() as i32).sum())));
            }
        }
    }
}
