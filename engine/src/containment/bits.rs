//! A bit, or a count, for each of 512 wholes, so that one step works on all of them.

use super::history::grown;

const WORDS: usize = 8;
/// How many wholes a block has.
pub(super) const PLACES: usize = 64 * WORDS;

/// A bit for each place of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Bits([u64; WORDS]);

impl Bits {
    pub const NONE: Bits = Bits([0; WORDS]);

    #[inline]
    pub fn with(self, other: &Bits, combine: impl Fn(u64, u64) -> u64) -> Bits {
        Bits(std::array::from_fn(|at| combine(self.0[at], other.0[at])))
    }

    #[inline]
    pub fn without(self, other: &Bits) -> Bits {
        self.with(other, |own, other| own & !other)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn flip(&mut self, place: u32) {
        self.0[place as usize % PLACES / 64] ^= 1 << (place % 64);
    }

    pub fn ones(self) -> impl Iterator<Item = usize> {
        (0..WORDS).flat_map(move |at| {
            let rests = std::iter::successors(Some(self.0[at]), |word| Some(word & word.wrapping_sub(1)));
            rests.take_while(|&word| word != 0).map(move |word| 64 * at + word.trailing_zeros() as usize)
        })
    }
}

/// Some wholes: ascending blocks, each with at least one bit.
pub(super) type Wholes = Vec<(u32, Bits)>;

/// Combines each block of `found` with the same one of `others`, and drops those that become empty.
#[inline]
pub(super) fn narrow(found: &mut Wholes, others: &[(u32, Bits)], combine: impl Fn(u64, u64) -> u64 + Copy) {
    let (mut kept, mut next) = (0, 0);
    for at in 0..found.len() {
        let (block, own) = found[at];
        while others.get(next).is_some_and(|other| other.0 < block) {
            next += 1;
        }
        let other = others.get(next).filter(|other| other.0 == block).map_or(&Bits::NONE, |other| &other.1);
        let bits = own.with(other, combine);
        found[kept] = (block, bits);
        kept += usize::from(!bits.is_empty());
    }
    found.truncate(kept);
}

/// A count for each place. A block has one [`Bits`] for each binary digit, the lowest first.
#[derive(Default)]
pub(super) struct Counters(Vec<Vec<Bits>>);

impl Counters {
    #[inline]
    pub fn add_one(&mut self, (block, mut carry): (u32, Bits)) {
        let digits = grown(&mut self.0, block);
        for digit in digits.iter_mut() {
            (*digit, carry) = (digit.with(&carry, |a, b| a ^ b), digit.with(&carry, |a, b| a & b));
            if carry.is_empty() {
                break;
            }
        }
        digits.extend((!carry.is_empty()).then_some(carry));
    }

    /// Those of these places whose count has reached `most`, which none exceeds.
    pub fn full(&self, (block, bits): (u32, Bits), most: usize) -> Bits {
        let digits = &self.0[block as usize];
        let ones = (0..=most.ilog2() as usize).filter(|digit| most >> digit & 1 == 1);
        ones.fold(bits, |bits, digit| bits.with(digits.get(digit).unwrap_or(&Bits::NONE), |a, b| a & b))
    }

    /// Visits each place that has a count, with it.
    pub fn visit(&self, mut visit: impl FnMut(usize, u32)) {
        for (block, digits) in self.0.iter().enumerate() {
            for at in digits.iter().fold(Bits::NONE, |all, digit| all.with(digit, |a, b| a | b)).ones() {
                let own = digits.iter().rev().map(|digit| (digit.0[at / 64] >> (at % 64) & 1) as u32);
                visit(block * PLACES + at, own.fold(0, |count, digit| count << 1 | digit));
            }
        }
    }
}
