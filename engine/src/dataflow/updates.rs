//! The one container of the dataflow: `(row, time, diff)` triples, laid end to end in one list of words.
//!
//! The diff says how the row's count changes at that time: 1 for an insert, and -1 for a retraction. For example,
//! adding the row `(7, 8)` takes five words: 7, 8, two for the time, and 1.

use std::cell::Cell;
use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::thread_state;
use super::time::Time;
use crate::budget::Charge;
use crate::gallop::gallop;
use crate::radix;

/// The words after the row: two of time, one of diff.
const TRAILER: usize = 3;

thread_local! {
    static OVERFLOWED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a diff on this thread has ever left its 32 bits. If so, its results cannot be trusted.
pub(crate) fn overflowed() -> bool {
    OVERFLOWED.get()
}

#[inline]
pub(crate) fn checked(diff: Option<i32>) -> i32 {
    diff.unwrap_or_else(|| {
        OVERFLOWED.set(true);
        0
    })
}

#[inline]
pub(crate) fn add(sum: &mut i32, diff: i32) {
    *sum = checked(sum.checked_add(diff));
}

/// Rows are a few words long, where a plain loop beats a call to `memcmp`.
#[inline]
pub(crate) fn compare(left: &[u32], right: &[u32]) -> Ordering {
    left.iter().zip(right).map(|(left, right)| left.cmp(right)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Update<'a> {
    pub row: &'a [u32],
    pub time: Time,
    pub diff: i32,
}

impl<'a> Update<'a> {
    #[inline]
    fn read(words: &'a [u32]) -> Self {
        let (row, &[high, low, diff]) = words.split_last_chunk().expect("an update ends with its trailer");
        Update { row, time: Time::from_words([high, low]), diff: diff as i32 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Updates {
    width: usize,
    len: usize,
    words: Vec<u32>,
    #[serde(skip)]
    charge: Charge,
}

impl Updates {
    pub fn with_capacity(width: usize, updates: usize) -> Self {
        Updates::from_words(width, Vec::with_capacity(updates * (width + TRAILER)))
    }

    /// Rows with their diffs, whose time does not matter.
    pub fn of_rows<'a>(rows: impl IntoIterator<Item = (&'a [u32], i32)>) -> Self {
        let mut all = Updates::default();
        rows.into_iter().for_each(|(row, diff)| all.push(row, Time::default(), diff));
        all
    }

    /// Counts what it holds now against this thread's budget, until it is dropped.
    pub fn charge(&mut self) {
        thread_state::charge(&mut self.charge, self.len, size_of_val(&*self.words));
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn stride(&self) -> usize {
        self.width + TRAILER
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn shrink_to_fit(&mut self) {
        self.words.shrink_to_fit();
    }

    /// All rows of a container must have one width.
    #[inline]
    pub fn push(&mut self, row: &[u32], time: Time, diff: i32) {
        self.push_words(row.iter().copied(), time, diff);
    }

    #[inline]
    pub fn push_words(&mut self, row: impl ExactSizeIterator<Item = u32>, time: Time, diff: i32) {
        self.width = row.len();
        self.len += 1;
        self.words.reserve(self.stride());
        self.words.extend(row);
        let [high, low] = time.words();
        self.words.extend_from_slice(&[high, low, diff as u32]);
    }

    pub fn append(&mut self, other: &mut Updates) {
        if self.is_empty() {
            std::mem::swap(self, other);
        } else {
            self.len += std::mem::take(&mut other.len);
            self.words.append(&mut other.words);
            other.charge = Charge::default();
        }
        self.charge();
    }

    #[inline]
    pub fn get(&self, at: usize) -> Update<'_> {
        Update::read(&self.words[at * self.stride()..][..self.stride()])
    }

    /// One word of the row at this position.
    #[inline]
    pub fn word(&self, at: usize, column: usize) -> u32 {
        self.words[at * self.stride() + column]
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Update<'_>> {
        self.words.chunks_exact(self.stride()).map(Update::read)
    }

    /// Keeps each update for which `keep` gives a time, with that time.
    pub fn retain(&mut self, mut keep: impl FnMut(Update) -> Option<Time>) {
        let stride = self.stride();
        let mut kept = 0;
        for at in 0..self.len {
            if let Some(time) = keep(self.get(at)) {
                if kept != at {
                    self.words.copy_within(at * stride..(at + 1) * stride, kept * stride);
                }
                self.words[kept * stride + self.width..][..2].copy_from_slice(&time.words());
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    fn truncate(&mut self, len: usize) {
        self.len = len;
        self.words.truncate(len * self.stride());
    }

    /// Sorts by row, then time, then diff as an unsigned number.
    pub fn sort(&mut self) {
        // The stable sort finds and merges sorted runs, which most inputs are made of.
        fn sort_as<const STRIDE: usize>(words: &mut [u32]) {
            // One wide comparison decides nearly every pair, without a branch for each word.
            let head = |words: &[u32; STRIDE]| words[..4].iter().fold(0, |head, &word| head << 32 | u128::from(word));
            let order = |left: &[u32; STRIDE], right: &[u32; STRIDE]| {
                head(left).cmp(&head(right)).then_with(|| left[4..].cmp(&right[4..]))
            };
            words.as_chunks_mut::<STRIDE>().0.sort_by(order);
        }
        let words = &mut self.words;
        match self.width + TRAILER {
            4 => sort_as::<4>(words),
            5 => sort_as::<5>(words),
            6 => sort_as::<6>(words),
            7 => sort_as::<7>(words),
            8 => sort_as::<8>(words),
            9 => sort_as::<9>(words),
            10 => sort_as::<10>(words),
            11 => sort_as::<11>(words),
            13 => sort_as::<13>(words),
            stride => {
                let mut updates: Vec<&[u32]> = words.chunks_exact(stride).collect();
                updates.sort();
                *words = updates.concat();
            }
        }
    }

    /// Sorts, sums the diffs of equal rows at equal times, and drops what cancels.
    pub fn consolidate(&mut self) {
        let stride = self.stride();
        if !radix::sort(&mut self.words, stride, stride - 1, true) {
            self.sort();
        }
        let (mut kept, mut at) = (0, 0);
        while at < self.len {
            let first = at * stride;
            let mut sum = self.words[first + stride - 1] as i32;
            at += 1;
            while at < self.len && compare(&self.words[first..][..stride - 1], &self.words[at * stride..]).is_eq() {
                add(&mut sum, self.words[(at + 1) * stride - 1] as i32);
                at += 1;
            }
            if sum != 0 {
                if kept * stride != first {
                    self.words.copy_within(first..first + stride, kept * stride);
                }
                kept += 1;
                self.words[kept * stride - 1] = sum as u32;
            }
        }
        self.truncate(kept);
    }

    /// In sorted updates, the first position from `start` on whose row begins with `key` or with something greater.
    #[inline]
    pub fn seek(&self, start: usize, key: &[u32]) -> usize {
        gallop(start, 1, |end| end <= self.len && compare(&self.words[(end - 1) * self.stride()..], key).is_lt())
    }

    /// The updates from `start` on, for as long as their rows begin with `key`.
    #[inline]
    pub fn group<'a>(&'a self, start: usize, key: &[u32]) -> impl Iterator<Item = Update<'a>> {
        (start..self.len).map(|at| self.get(at)).take_while(move |update| compare(update.row, key).is_eq())
    }

    pub fn as_words(&self) -> &[u32] {
        &self.words
    }

    pub fn from_words(width: usize, words: Vec<u32>) -> Self {
        Updates { width, len: words.len() / (width + TRAILER), words, charge: Charge::default() }
    }
}
