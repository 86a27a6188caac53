//! Logical time: an epoch of input, and a round of iteration within it.
//!
//! One time precedes another only if both its epoch and its round do. So round 5 of epoch 1 and round 2 of epoch 2 are
//! not ordered, which lets a recursion reuse the rounds of earlier epochs.

use differential_dataflow::lattice::Lattice;
use smallvec::SmallVec;
use timely::order::Product;
use timely::progress::timestamp::Refines;
use timely::progress::{Antichain, Timestamp};

const ROUND_BITS: u32 = 24;
pub(crate) const LAST_ROUND: u32 = (1 << ROUND_BITS) - 1;

/// Times are partially ordered, by [`Time::precedes`]. `Ord` extends that order: by epoch, then round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Time(u64);

impl Time {
    #[inline]
    pub fn new(epoch: u64, round: u32) -> Self {
        Time(epoch << ROUND_BITS | u64::from(round))
    }

    #[inline]
    pub fn from_words([high, low]: [u32; 2]) -> Self {
        Time(u64::from(high) << 32 | u64::from(low))
    }

    #[inline]
    pub fn words(self) -> [u32; 2] {
        [(self.0 >> 32) as u32, self.0 as u32]
    }

    #[inline]
    pub fn epoch(self) -> u64 {
        self.0 >> ROUND_BITS
    }

    #[inline]
    pub fn round(self) -> u32 {
        self.0 as u32 & LAST_ROUND
    }

    /// Reflexive, as `<=` is.
    #[inline]
    pub fn precedes(self, other: Time) -> bool {
        self.epoch() <= other.epoch() && self.round() <= other.round()
    }

    #[inline]
    pub fn join(self, other: Time) -> Time {
        Time::new(self.epoch().max(other.epoch()), self.round().max(other.round()))
    }

    fn meet(self, other: Time) -> Time {
        Time::new(self.epoch().min(other.epoch()), self.round().min(other.round()))
    }
}

/// The timestamp of a scope.
pub(crate) trait Clock: Timestamp + Lattice + Refines<u64> + Copy {
    fn time(&self) -> Time;
    fn from_time(time: Time) -> Self;
}

pub(crate) type Iteration = Product<u64, u32>;

impl Clock for u64 {
    fn time(&self) -> Time {
        Time::new(*self, 0)
    }

    fn from_time(time: Time) -> Self {
        time.epoch()
    }
}

impl Clock for Iteration {
    fn time(&self) -> Time {
        Time::new(self.outer, self.inner)
    }

    fn from_time(time: Time) -> Self {
        Product::new(time.epoch(), time.round())
    }
}

/// The earliest of some times, none of which precedes another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frontier(SmallVec<[Time; 4]>);

impl Frontier {
    pub fn of<T: Clock>(timestamps: &[T]) -> Self {
        Frontier(timestamps.iter().map(Clock::time).collect())
    }

    pub fn antichain<T: Clock>(&self) -> Antichain<T> {
        self.0.iter().map(|&time| T::from_time(time)).collect()
    }

    /// Whether updates may still come at this time.
    #[inline]
    pub fn is_open(&self, time: Time) -> bool {
        self.0.iter().any(|least| least.precedes(time))
    }

    #[inline]
    pub fn insert(&mut self, time: Time) {
        if !self.is_open(time) {
            self.0.retain(|least| !time.precedes(*least));
            self.0.push(time);
        }
    }

    pub fn first_epoch(&self) -> Option<u64> {
        self.0.iter().map(|time| time.epoch()).min()
    }

    /// The latest time that no open time can tell from `time`.
    #[inline]
    pub fn advance(&self, time: Time) -> Time {
        self.0.iter().map(|least| least.join(time)).reduce(Time::meet).unwrap_or(time)
    }
}

impl Extend<Time> for Frontier {
    fn extend<I: IntoIterator<Item = Time>>(&mut self, times: I) {
        times.into_iter().for_each(|time| self.insert(time));
    }
}
