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

use super::bitmaps::{Bitmaps, Counters, Key, Wholes};
use super::history::grown;
use super::set::is_subset;
use crate::dataflow::updates::checked;

/// A member, or a set that does not order its members.
#[derive(Clone, Copy)]
pub(super) struct DenseSub<'a> {
    pub key: Key,
    pub is_set: bool,
    pub members: &'a [u32],
}

/// The first 64 members have a bit of the first word each. All others share the bits of the second.
type Signature = [u64; 2];

#[derive(Clone, Copy)]
struct Entry {
    signature: Signature,
    id: u32,
    /// The fewest members that a whole of it has.
    least: u32,
}

/// It lies within nothing.
impl Default for Entry {
    fn default() -> Entry {
        Entry { signature: [u64::MAX; 2], id: 0, least: u32::MAX }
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

    pub fn add_sub(&mut self, node: u32, DenseSub { key: [id, kind], is_set, members }: DenseSub) {
        for &member in members {
            if let next @ ..64 = self.own_bits.len() {
                self.own_bits.entry([member, kind]).or_insert(next as u32);
            }
        }
        let least = members.len() as u32 + u32::from(is_set);
        *grown(&mut self.subs, node) = Entry { signature: self.signature(kind, members), id, least };
    }

    pub fn remove_sub(&mut self, node: u32) {
        *grown(&mut self.subs, node) = Entry::default();
    }

    pub fn subs_of<'a>(&self, kind: u32, members: &[u32], sub: impl Fn(u32) -> Option<DenseSub<'a>>) -> Vec<u32> {
        let [own, shared] = self.signature(kind, members);
        let fitting = (0..).zip(&self.subs).filter(|(_, entry)| {
            entry.signature[0] & !own | entry.signature[1] & !shared == 0 && entry.least as usize <= members.len()
        });
        let is_sub = |&(node, entry): &(u32, &Entry)| {
            let is_member = entry.least > 1 && members.binary_search(&entry.id).is_ok();
            let is_exact = || sub(node).is_some_and(|sub| sub.key[1] == kind && is_subset(sub.members, members));
            !is_member && (entry.signature[1] == 0 || is_exact())
        };
        fitting.filter(is_sub).map(|(node, _)| node).collect()
    }

    pub fn wholes_of(&self, sub: DenseSub) -> Vec<u32> {
        let mut found = Wholes::new();
        self.wholes.around(sub.key[1], sub.members, sub.is_set.then_some(sub.key[0]), None, &mut found);
        self.wholes.wholes(&found).collect()
    }

    /// Gives each whole `weight` for each of these subs that it has. With `places`, only those wholes count.
    pub fn sum_up<'a>(
        &self,
        (subs, weight): (impl Iterator<Item = DenseSub<'a>>, i32),
        places: Option<&[u32]>,
        add: &mut dyn FnMut(u32, i32),
    ) {
        let mask = places.map(|places| self.wholes.mask(places.iter().copied()));
        let (mut counters, mut found) = (Counters::default(), Wholes::new());
        for DenseSub { key: [id, kind], is_set, members } in subs {
            self.wholes.around(kind, members, is_set.then_some(id), mask.as_deref(), &mut found);
            counters.add_one(&found);
        }
        self.wholes.visit_counts(&counters, |whole, count| add(whole, checked(weight.checked_mul(count as i32))));
    }

    /// Gives each of the subs `weight` for each whole at these places that it lies within.
    pub fn sum_down<'a>(
        &self,
        (places, weight): (&[u32], i32),
        subs: impl Iterator<Item = (u32, DenseSub<'a>)>,
        add: &mut dyn FnMut(u32, i32),
    ) {
        let (mask, mut found) = (self.wholes.mask(places.iter().copied()), Wholes::new());
        for (node, DenseSub { key: [id, kind], is_set, members }) in subs.take_while(|_| !places.is_empty()) {
            self.wholes.around(kind, members, is_set.then_some(id), Some(&mask), &mut found);
            if !found.is_empty() {
                add(node, checked(weight.checked_mul(found.iter().map(|(_, bits)| bits.count() as i32).sum())));
            }
        }
    }
}
