//! A set trie, which finds the stored subsets of a given set without looking at the other sets.
//!
//! Each set is a path through the trie, by its members in ascending order. A search follows only the branches whose
//! member the given set has. For example, with `{1, 2}`, `{1, 5}` and `{3, 4}` stored, a search within `{1, 2, 4}`
//! never enters the branch of 3. All sets in one trie have the same size, so the search also stops where too few
//! members remain.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::set::is_subset;

/// A leaf branches only when it outgrows this, so that a set does not cost a node for each member.
const LEAF_SIZE: usize = 4;
/// Bounds the recursion.
const MAX_DEPTH: usize = 1000;

/// A trie that puts off its insertions. The largest sets are often the most numerous and are subsets of nothing, so a
/// set is indexed only once a larger one exists.
#[derive(Default)]
pub(super) struct LazyTrie {
    pub indexed: Trie,
    waiting: FxHashSet<u32>,
}

impl LazyTrie {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.indexed.is_empty()
    }

    pub fn insert(&mut self, set: u32) {
        self.waiting.insert(set);
    }

    pub fn remove(&mut self, set: u32, members: &[u32]) {
        if !self.waiting.remove(&set) {
            self.indexed.remove(set, members);
        }
    }

    pub fn catch_up<'a>(&mut self, members_of: &impl Fn(u32) -> &'a [u32]) {
        std::mem::take(&mut self.waiting).into_iter().for_each(|set| self.indexed.insert(set, 0, members_of));
    }
}

pub(super) enum Trie {
    Leaf(SmallVec<[u32; LEAF_SIZE]>),
    /// Ascending members, and the subtree of each.
    Branch(Box<(Vec<u32>, Vec<Trie>)>),
}

impl Default for Trie {
    fn default() -> Self {
        Trie::Leaf(SmallVec::new())
    }
}

impl Trie {
    fn is_empty(&self) -> bool {
        match self {
            Trie::Leaf(sets) => sets.is_empty(),
            Trie::Branch(branch) => branch.0.is_empty(),
        }
    }

    fn insert<'a>(&mut self, set: u32, depth: usize, members_of: &impl Fn(u32) -> &'a [u32]) {
        let members = members_of(set);
        match self {
            Trie::Leaf(sets) if sets.len() < LEAF_SIZE || depth == members.len().min(MAX_DEPTH) => sets.push(set),
            Trie::Leaf(sets) => {
                let sets = std::mem::take(sets);
                *self = Trie::Branch(Box::default());
                sets.into_iter().chain([set]).for_each(|set| self.insert(set, depth, members_of));
            }
            Trie::Branch(branch) => {
                let (labels, children) = &mut **branch;
                let at = labels.binary_search(&members[depth]).unwrap_or_else(|at| {
                    labels.insert(at, members[depth]);
                    children.insert(at, Trie::default());
                    at
                });
                children[at].insert(set, depth + 1, members_of);
            }
        }
    }

    fn remove(&mut self, set: u32, members: &[u32]) {
        match self {
            Trie::Leaf(sets) => sets.retain(|other| *other != set),
            Trie::Branch(branch) => {
                let (labels, children) = &mut **branch;
                let Ok(at) = labels.binary_search(&members[0]) else { return };
                children[at].remove(set, &members[1..]);
                if children[at].is_empty() {
                    labels.remove(at);
                    children.remove(at);
                }
            }
        }
    }

    /// Adds to `found` the sets whose last `missing` members are all among `within`. It gives up when the `steps` run out.
    pub fn subsets<'a>(
        &self,
        missing: usize,
        within: &[u32],
        members_of: &impl Fn(u32) -> &'a [u32],
        found: &mut Vec<u32>,
        steps: &mut usize,
    ) {
        *steps = steps.saturating_sub(if let Trie::Leaf(sets) = self { sets.len() } else { 1 });
        match self {
            _ if *steps == 0 => {}
            Trie::Leaf(sets) if missing == 0 => found.extend_from_slice(sets),
            Trie::Leaf(sets) => found.extend(sets.iter().filter(|&&set| {
                let members = members_of(set);
                is_subset(&members[members.len() - missing..], within)
            })),
            Trie::Branch(branch) => {
                let (labels, children) = &**branch;
                let next = &within[..(within.len() + 1).saturating_sub(missing)];
                let mut descend = |label: usize, member: usize| {
                    children[label].subsets(missing - 1, &within[member + 1..], members_of, found, steps);
                };
                if labels.len() < next.len() {
                    (0..labels.len())
                        .for_each(|at| next.binary_search(&labels[at]).into_iter().for_each(|m| descend(at, m)));
                } else {
                    (0..next.len())
                        .for_each(|at| labels.binary_search(&next[at]).into_iter().for_each(|l| descend(l, at)));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::LazyTrie;

    #[test]
    fn it_finds_the_subsets_that_comparing_with_each_set_finds() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random_set = |size| Vec::from_iter(BTreeSet::from_iter(rng.choose_multiple(0..12u32, size)));
        for size in 1..5 {
            let sets = Vec::from_iter((0..200).map(|_| random_set(size)));
            let members_of = |set: u32| &sets[set as usize][..];
            let mut trie = LazyTrie::default();
            (0..200).for_each(|set| trie.insert(set));
            // Some sets are removed while they wait, and some once they are indexed.
            (0..200).step_by(4).for_each(|set| trie.remove(set, members_of(set)));
            trie.catch_up(&members_of);
            (1..200).step_by(4).for_each(|set| trie.remove(set, members_of(set)));
            let kept = || (0..200).filter(|set| set % 4 > 1);

            for whole in (0..=12).map(&mut random_set) {
                let mut found = Vec::new();
                trie.indexed.subsets(size, &whole, &members_of, &mut found, &mut { usize::MAX });
                found.sort_unstable();
                let expected = kept().filter(|&set| members_of(set).iter().all(|member| whole.contains(member)));
                assert_eq!(found, Vec::from_iter(expected), "sets of {size} within {whole:?}");
            }
            kept().for_each(|set| trie.remove(set, members_of(set)));
            assert!(trie.is_empty());
        }
    }
}
