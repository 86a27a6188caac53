//! Finds the wholes around a set, 512 at a time.
//!
//! Each whole has a *place*: a bit in a block of wholes of one size. Each member lists the blocks that have it, with
//! the bits of the wholes that do. So the wholes around `{a, b}` are the bits that the lists of `a` and `b` share.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

const WORDS: usize = 8;
const PLACES: usize = 64 * WORDS;

/// An id and a kind.
pub(super) type Key = [u32; 2];

/// A bit for each place of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Bits([u64; WORDS]);

impl Bits {
    #[inline]
    fn with(self, other: &Bits, combine: impl Fn(u64, u64) -> u64) -> Bits {
        Bits(std::array::from_fn(|at| combine(self.0[at], other.0[at])))
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn flip(&mut self, place: u32) {
        self.0[place as usize % PLACES / 64] ^= 1 << (place % 64);
    }

    fn ones(self) -> impl Iterator<Item = usize> {
        (0..WORDS).flat_map(move |at| {
            let rests = std::iter::successors(Some(self.0[at]), |word| Some(word & word.wrapping_sub(1)));
            rests.take_while(|&word| word != 0).map(move |word| 64 * at + word.trailing_zeros() as usize)
        })
    }
}

/// Some wholes: ascending blocks, each with at least one bit.
pub(super) type Wholes = Vec<(u32, Bits)>;

#[derive(Default)]
pub(super) struct Bitmaps {
    /// By place.
    wholes: Vec<u32>,
    /// By block: how many members its wholes have.
    sizes: Vec<usize>,
    /// The free places, by size.
    free: BTreeMap<usize, Vec<u32>>,
    by_member: FxHashMap<Key, Wholes>,
}

impl Bitmaps {
    /// Gives the whole's place.
    pub fn insert(&mut self, whole: u32, kind: u32, members: &[u32]) -> u32 {
        let free = self.free.entry(members.len()).or_default();
        let place = free.pop().unwrap_or_else(|| {
            let first = self.wholes.len() as u32;
            free.extend((first + 1..first + PLACES as u32).rev());
            self.wholes.resize(self.wholes.len() + PLACES, 0);
            self.sizes.push(members.len());
            first
        });
        self.wholes[place as usize] = whole;
        members.iter().for_each(|&member| self.flip([member, kind], place));
        place
    }

    pub fn remove(&mut self, place: u32, kind: u32, members: &[u32]) {
        members.iter().for_each(|&member| self.flip([member, kind], place));
        self.free.entry(members.len()).or_default().push(place);
    }

    fn flip(&mut self, member: Key, place: u32) {
        let (list, block) = (self.by_member.entry(member).or_default(), place / PLACES as u32);
        let at = list.binary_search_by_key(&block, |own| own.0).unwrap_or_else(|at| {
            list.insert(at, (block, Bits::default()));
            at
        });
        list[at].1.flip(place);
        if list[at].1.is_empty() {
            list.remove(at);
        }
        if list.is_empty() {
            self.by_member.remove(&member);
        }
    }

    /// The bits of these distinct places, for each block.
    pub fn mask(&self, places: impl Iterator<Item = u32>) -> Vec<Bits> {
        let mut mask = vec![Bits::default(); self.sizes.len()];
        places.for_each(|place| mask[place as usize / PLACES].flip(place));
        mask
    }

    /// Finds the wholes of the mask that have all the members. With the id of the `set` that has just those, only the
    /// larger wholes count, and none that has that set as a member.
    pub fn around(&self, kind: u32, members: &[u32], set: Option<u32>, mask: Option<&[Bits]>, found: &mut Wholes) {
        let list = |member: u32| self.by_member.get(&[member, kind]).map_or(&[][..], Vec::as_slice);
        let least = members.len() + usize::from(set.is_some());
        let first = list(members[0]).iter().filter(|(block, _)| self.sizes[*block as usize] >= least);
        let masked = first.map(|&(block, bits)| {
            (block, mask.map_or(bits, |mask| bits.with(&mask[block as usize], |own, other| own & other)))
        });
        found.clear();
        found.extend(masked.filter(|(_, bits)| !bits.is_empty()));
        for &member in &members[1..] {
            if found.is_empty() {
                return;
            }
            narrow(found, list(member), |own, other| own & other);
        }
        if let Some(holders) = set.map(list).filter(|holders| !holders.is_empty()) {
            narrow(found, holders, |own, other| own & !other);
        }
    }

    pub fn wholes<'a>(&'a self, found: &'a Wholes) -> impl Iterator<Item = u32> {
        found
            .iter()
            .flat_map(move |&(block, bits)| bits.ones().map(move |at| self.wholes[block as usize * PLACES + at]))
    }

    /// Visits each whole that has a count, with it.
    pub fn visit_counts(&self, counters: &Counters, mut visit: impl FnMut(u32, u32)) {
        for (planes, wholes) in counters.0.iter().zip(self.wholes.chunks(PLACES)) {
            for at in planes.iter().fold(Bits::default(), |all, plane| all.with(plane, |a, b| a | b)).ones() {
                let digits = planes.iter().rev().map(|plane| (plane.0[at / 64] >> (at % 64) & 1) as u32);
                visit(wholes[at], digits.fold(0, |count, digit| count << 1 | digit));
            }
        }
    }
}

#[inline]
fn narrow(found: &mut Wholes, others: &[(u32, Bits)], combine: impl Fn(u64, u64) -> u64 + Copy) {
    let (mut kept, mut next) = (0, 0);
    for at in 0..found.len() {
        let (block, own) = found[at];
        while others.get(next).is_some_and(|other| other.0 < block) {
            next += 1;
        }
        let other = others.get(next).filter(|other| other.0 == block).map_or(&Bits([0; WORDS]), |other| &other.1);
        let bits = own.with(other, combine);
        found[kept] = (block, bits);
        kept += usize::from(!bits.is_empty());
    }
    found.truncate(kept);
}

/// A count for each place. A block has one [`Bits`] for each binary digit, so an addition works on all its places at once.
#[derive(Default)]
pub(super) struct Counters(Vec<Vec<Bits>>);

impl Counters {
    pub fn add_one(&mut self, wholes: &Wholes) {
        for &(block, mut carry) in wholes {
            let planes = super::history::grown(&mut self.0, block);
            for plane in planes.iter_mut() {
                (*plane, carry) = (plane.with(&carry, |a, b| a ^ b), plane.with(&carry, |a, b| a & b));
                if carry.is_empty() {
                    break;
                }
            }
            planes.extend((!carry.is_empty()).then_some(carry));
        }
    }
}
