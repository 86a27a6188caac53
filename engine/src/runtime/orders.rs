//! Finds a snapshot's rows by any columns.
//!
//! A run never changes, so an index on it is made when it is first wanted, and serves every snapshot that has the run.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::share::{Stored, present};
use crate::dataflow::batch::Run;
use crate::dataflow::updates::Updates;

/// This many updates are read sooner than an index is made.
const FEW: usize = 256;
/// Each takes four bytes a row, and queries choose them.
const INDEXES_OF_A_RUN: usize = 8;

/// The places of a run's updates, sorted by some of their words.
type Order = Arc<OnceLock<Vec<u32>>>;
type ByOffsets = Vec<(Vec<usize>, Order)>;

/// By the address of a run, which its `Weak` keeps from being used again.
#[derive(Default)]
pub(crate) struct Orders(Mutex<FxHashMap<usize, (Weak<Updates>, ByOffsets)>>);

impl Orders {
    fn of(&self, run: &Run, offsets: &[usize]) -> Order {
        let (mut runs, address) = (self.0.lock(), Arc::as_ptr(run).addr());
        if !runs.contains_key(&address) {
            runs.retain(|_, (run, _)| run.strong_count() > 0);
        }
        let (_, orders) = runs.entry(address).or_insert_with(|| (Arc::downgrade(run), Vec::new()));
        if !orders.iter().any(|(known, _)| known == offsets) {
            orders.truncate(INDEXES_OF_A_RUN - 1);
            orders.insert(0, (offsets.to_vec(), Order::default()));
        }
        orders.iter().find(|(known, _)| known == offsets).map_or_else(Order::default, |(_, order)| order.clone())
    }
}

/// How many of the offsets are a row's first.
pub(crate) fn prefix_length(offsets: &[usize]) -> usize {
    offsets.iter().enumerate().take_while(|&(at, &offset)| at == offset).count()
}

impl<'a> Stored<'a> {
    /// The rows that have the key's words at the offsets, sorted.
    pub(super) fn lookup(self, key: &[u32], offsets: &[usize]) -> Vec<&'a [u32]> {
        let (prefix, mut found) = (&key[..prefix_length(offsets)], Vec::new());
        for run in self.runs(prefix) {
            let words = |at: usize| offsets.iter().map(move |&offset| run.get(at).row[offset]);
            let fits = |at: &usize| words(*at).eq(key.iter().copied());
            let is_within = |at: &usize| *at < run.len() && run.get(*at).row.starts_with(prefix);
            let start = run.seek(0, prefix);
            if prefix.len() == key.len() || !is_within(&(start + FEW)) {
                found.extend((start..).take_while(is_within).filter(fits).map(|at| run.get(at)));
                continue;
            }
            let order = self.share.orders.of(run, offsets);
            let order = order.get_or_init(|| {
                let mut places = Vec::from_iter(0..run.len() as u32);
                places.sort_by(|&one, &other| words(one as usize).cmp(words(other as usize)));
                places
            });
            let first = order.partition_point(|&at| words(at as usize).lt(key.iter().copied()));
            found.extend(order[first..].iter().map(|&at| at as usize).take_while(fits).map(|at| run.get(at)));
        }
        present(found.into_iter().filter(|update| update.time.epoch() <= self.epoch))
    }
}
