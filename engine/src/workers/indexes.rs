//! Finds a snapshot's rows by any columns, with indexes that are made on demand.
//!
//! A run is sorted by its first columns only, and keeping other orders up to date would slow every commit. But a run
//! never changes. So an index on it is made when a reader first needs it, and serves every snapshot that has the run.
//! After a small commit, only the small new run has to be indexed.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::shard::{StoredRelation, present};
use crate::containment::{Set, SetSearch, Signatures};
use crate::dataflow::batch::{SortedRun, consolidate};
use crate::dataflow::updates::Updates;

/// Scanning this many updates is quicker than making an index.
const FEW: usize = 256;
/// The most orders that are kept for a run. Each takes four bytes a row, and queries can ask for any.
const INDEXES_OF_A_RUN: usize = 8;

/// The places of a run's updates, sorted by some of their words.
type Permutation = Arc<OnceLock<Vec<u32>>>;

/// The indexes that have been made for one run.
struct RunIndexes {
    /// It keeps the run's address from being used again.
    run: Weak<Updates>,
    permutations: Vec<(Vec<usize>, Permutation)>,
    signatures: Arc<OnceLock<Signatures>>,
}

/// The indexes of all runs that are still in use, by the address of the run.
#[derive(Default)]
pub(crate) struct IndexCache(Mutex<FxHashMap<usize, RunIndexes>>);

impl IndexCache {
    /// The lock is held only to find an index's place. The caller fills that, so other readers need not wait.
    fn with<T>(&self, run: &SortedRun, find: impl FnOnce(&mut RunIndexes) -> T) -> T {
        let (mut runs, address) = (self.0.lock(), Arc::as_ptr(run).addr());
        if !runs.contains_key(&address) {
            runs.retain(|_, indexes| indexes.run.strong_count() > 0);
        }
        let new = || RunIndexes { run: Arc::downgrade(run), permutations: Vec::new(), signatures: Arc::default() };
        find(runs.entry(address).or_insert_with(new))
    }

    /// Those of the last of these runs, which are one trace's from its start.
    pub fn with_signatures<T>(&self, runs: &[SortedRun], read: impl FnOnce(&Signatures) -> T) -> T {
        let (run, earlier) = runs.split_last().expect("there is a run");
        read(self.with(run, |indexes| indexes.signatures.clone()).get_or_init(|| Signatures::new(run, earlier)))
    }

    fn of(&self, run: &SortedRun, offsets: &[usize]) -> Permutation {
        self.with(run, |RunIndexes { permutations, .. }| {
            if let Some((_, permutation)) = permutations.iter().find(|(known, _)| known == offsets) {
                return permutation.clone();
            }
            permutations.truncate(INDEXES_OF_A_RUN - 1);
            permutations.insert(0, (offsets.to_vec(), Permutation::default()));
            permutations[0].1.clone()
        })
    }
}

/// How many of the offsets are 0, 1, 2, … and so form a prefix of the row.
pub(crate) fn prefix_length(offsets: &[usize]) -> usize {
    offsets.iter().enumerate().take_while(|&(at, &offset)| at == offset).count()
}

impl<'a> StoredRelation<'a> {
    /// Searches the sets of a relation of members. All rows of a set are on one worker, since they begin with its id.
    pub fn search_sets(self, search: &SetSearch) -> Updates {
        let (mut found, mut rows) = (Updates::default(), Vec::new());
        for runs in self.runs_by_worker() {
            let mut ids = Vec::new();
            for end in 1..=runs.len() {
                self.shard.indexes.with_signatures(&runs[..end], |own| own.candidates(search, &mut ids));
            }
            ids.sort();
            ids.dedup();
            let mut cursors = vec![0; runs.len()];
            for id in ids {
                let key = [id];
                for (run, cursor) in runs.iter().zip(&mut cursors) {
                    *cursor = run.seek(*cursor, &key);
                    let seen = run.group(*cursor, &key).filter(|update| update.time.epoch() <= self.epoch);
                    rows.extend(seen.map(|update| (update.row, update.diff)));
                }
                consolidate(&mut rows);
                if let Some(set) = Set::of_rows(rows.iter().map(|&(row, _)| row)) {
                    search.answer(id, &set, &mut found);
                }
                rows.clear();
            }
        }
        found.sort();
        found
    }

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
            let permutation = self.shard.indexes.of(run, offsets);
            let permutation = permutation.get_or_init(|| {
                let mut places = Vec::from_iter(0..run.len() as u32);
                places.sort_by(|&one, &other| words(one as usize).cmp(words(other as usize)));
                places
            });
            let first = permutation.partition_point(|&at| words(at as usize).lt(key.iter().copied()));
            found.extend(permutation[first..].iter().map(|&at| at as usize).take_while(fits).map(|at| run.get(at)));
        }
        present(found.into_iter().filter(|update| update.time.epoch() <= self.epoch))
    }
}
