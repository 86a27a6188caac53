//! Tells what lies within some combinations, whether or not the rules know it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::combination::{Combination, parts_of};

#[derive(Default)]
pub(crate) struct Within {
    /// The combinations, and their parts at every depth.
    nodes: FxHashSet<Combination>,
    wholes_of: FxHashMap<Combination, Vec<Combination>>,
}

impl<'a> FromIterator<&'a Combination> for Within {
    fn from_iter<I: IntoIterator<Item = &'a Combination>>(combinations: I) -> Self {
        let mut within = Within::default();
        combinations.into_iter().for_each(|combination| within.insert(combination));
        within
    }
}

impl Within {
    pub fn insert(&mut self, combination: &Combination) {
        if self.nodes.insert(combination.clone()) {
            for part in combination.parts() {
                self.insert(&part);
                self.wholes_of.entry(part).or_default().push(combination.clone());
            }
        }
    }

    /// In no order.
    pub fn nodes(&self) -> impl Iterator<Item = &Combination> {
        self.nodes.iter()
    }

    /// Whether it is a node, or a sub of one.
    pub fn contains(&self, inner: &Combination) -> bool {
        let wholes_of = |part| self.wholes_of.get(part).map_or(&[][..], Vec::as_slice);
        let candidates = parts_of(inner.as_str()).map(wholes_of).min_by_key(|wholes| wholes.len()).unwrap_or_default();
        // Unordered parts are sorted, so under any pattern a sub's parts are a subsequence of its whole's.
        let is_sub_of = |whole: &Combination| {
            let mut parts = parts_of(whole.as_str());
            whole.pattern() == inner.pattern() && parts_of(inner.as_str()).all(|part| parts.any(|each| each == part))
        };
        self.nodes.contains(inner) || candidates.iter().any(is_sub_of)
    }
}
