//! Finds the sets within or around a given set in a snapshot, which has rows of members but no graph.
//!
//! The graph belongs to the workers and changes with each commit, so a reader of a snapshot cannot use it. Comparing
//! the given set with every stored set would be too slow. So each set gets a *signature*: 128 bits, of which each
//! member sets one. A subset's bits are among those of its superset, so a test of the bits rules out most sets, and
//! only the few that remain are read from the rows and compared exactly.
//!
//! For example, let the members 1, 2 and 3 have the bits `001`, `010` and `100`, and let 4 and 9 have `001` too. The
//! search for the subsets of `{1, 2, 9}` rules out `{2, 3}` by its bits. It reads `{1, 2}` and `{2, 4}`, and keeps the
//! first.
//!
//! The signatures are made for one run of updates, when a reader first needs them, and serve every snapshot that has
//! the run. A run holds changes and not whole sets, so it gets a signature for each state in which it leaves a set,
//! worked out with the help of the runs before it. A set's state in any snapshot was left by some run, so it is found.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::set::Set;
use crate::dataflow::batch::{SortedRun, consolidate};
use crate::dataflow::updates::{Update, Updates};

/// A question about the stored sets. Each process answers it for the sets that it holds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum SetSearch {
    /// Gives `(id, member)` for each member of each set that lies within this one.
    Subsets(Set),
    /// Gives `(id, kind, size)` for each set that this one lies within.
    Supersets(Set),
    /// Gives `(id, kind, size)` for each set that has this member.
    WithMember(u32),
}

impl SetSearch {
    /// Adds the rows that one stored set contributes to the answer, if any.
    pub fn answer(&self, id: u32, stored: &Set, rows: &mut Updates) {
        let mut add = |row: &[u32]| rows.push(row, Default::default(), 1);
        let description = [id, stored.kind, stored.members().len() as u32];
        match self {
            SetSearch::Subsets(set) if stored.lies_within(set) => stored.members().iter().for_each(|&m| add(&[id, m])),
            SetSearch::Supersets(set) if set.lies_within(stored) => add(&description),
            SetSearch::WithMember(member) if stored.has(*member) => add(&description),
            _ => {}
        }
    }
}

/// Two words and not a `u128`, whose alignment would make an [`Entry`] a third larger.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Signature([u64; 2]);

impl Signature {
    fn of(members: &[u32]) -> Signature {
        let bits = members.iter().fold(0u128, |bits, member| bits | 1 << (member.wrapping_mul(0x9E37_79B9) >> 25));
        Signature([bits as u64, (bits >> 64) as u64])
    }

    fn is_within(self, other: Signature) -> bool {
        self.0[0] & !other.0[0] | self.0[1] & !other.0[1] == 0
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    signature: Signature,
    id: u32,
    /// A set of hundreds of members has nearly all bits. Its subsets are then told by this member instead.
    least_member: u32,
}

/// The signatures of the sets that one run changes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Signatures {
    /// By kind and size.
    entries: BTreeMap<(u32, usize), Vec<Entry>>,
    /// Of any of those sets, ascending. One bit rules out too few sets, and most sets are members of none.
    members: Vec<u32>,
}

impl Signatures {
    /// The rows are `(id, kind, rank, member)`. `earlier` is all the runs of the same trace that precede `run`.
    pub fn new(run: &Updates, earlier: &[SortedRun]) -> Signatures {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        let (mut cursors, mut own, mut times, mut rows) = (vec![0; earlier.len()], Vec::new(), Vec::new(), Vec::new());
        let (mut start, mut members) = (0, FxHashSet::<u32>::default());
        while start < run.len() {
            let id = run.get(start).row[0];
            own.clear();
            own.extend(run.group(start, &[id]));
            start += own.len();
            for (run, cursor) in earlier.iter().zip(&mut cursors) {
                *cursor = run.seek(*cursor, &[id]);
                rows.extend(run.group(*cursor, &[id]).map(|update| (update.row, update.diff)));
            }
            times.extend(own.iter().map(|update: &Update| update.time));
            times.sort_unstable();
            times.dedup();
            for time in times.drain(..) {
                rows.extend(own.iter().filter(|update| update.time == time).map(|update| (update.row, update.diff)));
                consolidate(&mut rows);
                if let Some(set) = Set::of_rows(rows.iter().map(|&(row, _)| row)) {
                    let entry = Entry { signature: Signature::of(set.members()), id, least_member: set.members()[0] };
                    members.extend(set.members());
                    entries.entry((set.kind, set.members().len())).or_default().push(entry);
                }
            }
            rows.clear();
        }
        entries.values_mut().for_each(Vec::shrink_to_fit);
        Signatures { entries, members: members.into_iter().sorted_unstable().collect() }
    }

    /// Adds the ids of the sets that may answer the search. Some will not, and an id may come twice.
    pub fn candidates(&self, search: &SetSearch, ids: &mut Vec<u32>) {
        match search {
            SetSearch::Subsets(set) => {
                let given = Signature::of(set.members());
                let smaller =
                    self.entries.range((set.kind, 0)..(set.kind, set.members().len())).flat_map(|(_, all)| all);
                let fitting = smaller.filter(|entry| entry.signature.is_within(given) && set.has(entry.least_member));
                ids.extend(fitting.map(|entry| entry.id));
            }
            SetSearch::Supersets(set) => {
                let larger = self.entries.range((set.kind, set.members().len() + 1)..=(set.kind, usize::MAX));
                ids.extend(around(set.members(), larger.flat_map(|(_, all)| all)));
            }
            SetSearch::WithMember(member) if self.members.binary_search(member).is_err() => {}
            SetSearch::WithMember(member) => ids.extend(around(&[*member], self.entries.values().flatten())),
        }
    }
}

fn around<'a, I: Iterator<Item = &'a Entry>>(members: &[u32], entries: I) -> impl Iterator<Item = u32> + use<'a, I> {
    let (given, least) = (Signature::of(members), members[0]);
    entries.filter(move |entry| given.is_within(entry.signature) && entry.least_member <= least).map(|entry| entry.id)
}

#[cfg(test)]
mod tests {
    use super::{Set, SetSearch, Signatures, SortedRun, Updates};
    use crate::dataflow::time::Time;

    /// Each update is an id, a member, an epoch and a diff.
    fn run(updates: impl IntoIterator<Item = (u32, u32, u64, i32)>) -> SortedRun {
        let mut run = Updates::default();
        for (id, member, epoch, diff) in updates {
            run.push(&[id, 0, 0, member], Time::new(epoch, 0), diff);
        }
        run.consolidate();
        run.into()
    }

    fn candidates(signatures: &Signatures, search: fn(Set) -> SetSearch, members: &[u32]) -> Vec<u32> {
        let (rows, mut ids) = (Vec::from_iter(members.iter().map(|&member| [0, 0, 0, member])), Vec::new());
        signatures.candidates(&search(Set::of_rows(rows.iter().map(|row| &row[..])).unwrap()), &mut ids);
        ids
    }

    #[test]
    fn a_run_has_each_state_in_which_it_leaves_a_set() {
        // The set is {1, 2, 3}, then {1, 2} at epoch 1, and then {1, 2, 4, 5} at epoch 2.
        let earlier = [run([1, 2, 3].map(|member| (7, member, 0, 1)))];
        let signatures = Signatures::new(&run([(7, 3, 1, -1), (7, 4, 2, 1), (7, 5, 2, 1)]), &earlier);
        assert_eq!(candidates(&signatures, SetSearch::Subsets, &[1, 2, 9]), [7]);
        assert_eq!(candidates(&signatures, SetSearch::Supersets, &[1, 2, 5]), [7]);
    }

    #[test]
    fn few_sets_that_are_not_subsets_remain_to_be_read() {
        let pairs = itertools::iproduct!(0..100, 0..100).filter(|(a, b)| a < b);
        let all = run(pairs.flat_map(|(a, b)| [a, b].map(|member| (100 * a + b, member, 0, 1))));
        let members = [3, 11, 18, 25, 40, 47, 62, 70, 81, 99];
        let found = candidates(&Signatures::new(&all, &[]), SetSearch::Subsets, &members);
        let subsets = found.iter().filter(|&id| members.contains(&(id / 100)) && members.contains(&(id % 100)));
        assert_eq!(subsets.count(), 45);
        assert!(found.len() < 90, "{} of 4950", found.len());
    }
}
