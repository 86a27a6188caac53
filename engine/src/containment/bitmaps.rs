//! Finds the wholes around a set, 512 at a time.
//!
//! Each whole has a *place*: a bit in a block of wholes of one size. Each member lists the blocks that have it, with
//! the bits of the wholes that do. So the wholes around `{a, b}` are the bits that the lists of `a` and `b` share.
//!
//! For ordered wholes, a member also has such a list for each binary digit of its position. Comparing those digit by
//! digit gives the wholes in which `a` comes before `b`.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::bits::{Bits, PLACES, Wholes, narrow};
use super::set::Members;

/// A search forgets the orders that it has worked out once they have this many blocks.
const KEPT_BLOCKS: usize = 1 << 18;

/// An id and a kind.
pub(super) type Key = [u32; 2];

/// What a sub of these wholes can be.
#[derive(Clone, Copy)]
pub(super) struct DenseSub<'a> {
    pub key: Key,
    /// `None` for a member.
    pub set: Option<&'a Members>,
    /// Those of a whole that it spans.
    pub members: &'a [u32],
}

/// A member, and a digit of its position. Without a digit, the list is of all the wholes that have the member.
type ListKey = (Key, Option<u8>);

#[derive(Default)]
pub(super) struct Bitmaps {
    /// By place.
    wholes: Vec<u32>,
    /// By block: how many members its wholes have.
    sizes: Vec<usize>,
    /// The free places, by size.
    free: BTreeMap<usize, Vec<u32>>,
    lists: FxHashMap<ListKey, Wholes>,
}

impl Bitmaps {
    /// Gives the whole's place.
    pub fn insert(&mut self, whole: u32, kind: u32, members: &Members) -> u32 {
        let free = self.free.entry(members.ids.len()).or_default();
        let place = free.pop().unwrap_or_else(|| {
            let first = self.wholes.len() as u32;
            free.extend((first + 1..first + PLACES as u32).rev());
            self.wholes.resize(self.wholes.len() + PLACES, 0);
            self.sizes.push(members.ids.len());
            first
        });
        self.wholes[place as usize] = whole;
        self.flip_whole(place, kind, members);
        place
    }

    pub fn remove(&mut self, place: u32, kind: u32, members: &Members) {
        self.flip_whole(place, kind, members);
        self.free.entry(members.ids.len()).or_default().push(place);
    }

    fn flip_whole(&mut self, place: u32, kind: u32, members: &Members) {
        members.ids.iter().for_each(|&member| self.flip(([member, kind], None), place));
        for (position, alike) in members.in_order().chunk_by(|a, b| a.1 == b.1).enumerate() {
            for digit in (0..digits(position)).filter(|&digit| position >> digit & 1 == 1) {
                alike.iter().for_each(|&(member, _)| self.flip(([member, kind], Some(digit)), place));
            }
        }
    }

    fn flip(&mut self, key: ListKey, place: u32) {
        let (list, block) = (self.lists.entry(key).or_default(), place / PLACES as u32);
        let at = list.binary_search_by_key(&block, |own| own.0).unwrap_or_else(|at| {
            list.insert(at, (block, Bits::NONE));
            at
        });
        list[at].1.flip(place);
        if list[at].1.is_empty() {
            list.remove(at);
        }
        if list.is_empty() {
            self.lists.remove(&key);
        }
    }

    #[inline]
    fn list(&self, key: ListKey) -> &[(u32, Bits)] {
        self.lists.get(&key).map_or(&[], Vec::as_slice)
    }

    /// The wholes that have `first` before `second`.
    fn with_order(&self, first: Key, second: Key) -> Wholes {
        let mut both = self.list((first, None)).to_vec();
        narrow(&mut both, self.list((second, None)), |own, other| own & other);
        both.retain_mut(|(block, bits)| {
            let digit_of = |member: Key, digit: u8| {
                let list = self.list((member, Some(digit)));
                list.binary_search_by_key(block, |own| own.0).map_or(Bits::NONE, |at| list[at].1)
            };
            // The highest digit that differs decides, so it comes last.
            let is_less = (0..digits(self.size(*block) - 1)).fold(Bits::NONE, |is_less, digit| {
                let (own, other) = (digit_of(first, digit), digit_of(second, digit));
                is_less.without(&own.without(&other)).with(&other.without(&own), |a, b| a | b)
            });
            *bits = bits.with(&is_less, |a, b| a & b);
            !bits.is_empty()
        });
        both
    }

    /// The bits of these distinct places, for each block.
    pub fn mask(&self, places: impl Iterator<Item = u32>) -> Vec<Bits> {
        let mut mask = vec![Bits::NONE; self.sizes.len()];
        places.for_each(|place| mask[place as usize / PLACES].flip(place));
        mask
    }

    /// How many members the wholes of this block have.
    #[inline]
    pub fn size(&self, block: u32) -> usize {
        self.sizes[block as usize]
    }

    #[inline]
    pub fn whole(&self, place: usize) -> u32 {
        self.wholes[place]
    }

    pub fn search(&self) -> Search<'_> {
        Search { bitmaps: self, found: Wholes::new(), orders: FxHashMap::default(), kept_blocks: 0 }
    }
}

/// How many binary digits it has.
fn digits(number: usize) -> u8 {
    (usize::BITS - number.leading_zeros()) as u8
}

/// Finds the wholes around one sub after another.
pub(super) struct Search<'a> {
    bitmaps: &'a Bitmaps,
    found: Wholes,
    /// Many subs ask for the same orders.
    orders: FxHashMap<[Key; 2], Wholes>,
    kept_blocks: usize,
}

impl Search<'_> {
    /// Among the wholes of the mask, or all. For a set only larger wholes count, and none that has it as a member.
    pub fn around(&mut self, sub: DenseSub, mask: Option<&[Bits]>) -> &Wholes {
        let (DenseSub { key: [id, kind], set, members }, bitmaps) = (sub, self.bitmaps);
        let list = |member: u32| bitmaps.list(([member, kind], None));
        let least = members.len() + usize::from(set.is_some());
        let first = list(members[0]).iter().filter(|(block, _)| bitmaps.size(*block) >= least);
        let masked = first.map(|&(block, bits)| {
            (block, mask.map_or(bits, |mask| bits.with(&mask[block as usize], |own, other| own & other)))
        });
        self.found.clear();
        self.found.extend(masked.filter(|(_, bits)| !bits.is_empty()));
        for &member in &members[1..] {
            if self.found.is_empty() {
                break;
            }
            narrow(&mut self.found, list(member), |own, other| own & other);
        }
        if let Some(set) = set.filter(|_| !self.found.is_empty()) {
            if let holders @ [_, ..] = list(id) {
                narrow(&mut self.found, holders, |own, other| own & !other);
            }
            self.keep_order_of(set, kind);
        }
        &self.found
    }

    /// Orders are transitive, so each member is compared only with those that come next.
    fn keep_order_of(&mut self, set: &Members, kind: u32) {
        let members = set.in_order();
        let ranks = || members.chunk_by(|a, b| a.1 == b.1);
        for (first, second) in ranks().zip(ranks().skip(1)).flat_map(|(own, next)| itertools::iproduct!(own, next)) {
            if self.found.is_empty() {
                return;
            } else if self.kept_blocks > KEPT_BLOCKS {
                (self.orders, self.kept_blocks) = Default::default();
            }
            let wholes =
                self.orders.entry([[first.0, kind], [second.0, kind]]).or_insert_with_key(|&[first, second]| {
                    let wholes = self.bitmaps.with_order(first, second);
                    self.kept_blocks += wholes.capacity();
                    wholes
                });
            narrow(&mut self.found, wholes, |own, other| own & other);
        }
    }
}
