//! Tells what lies within some combinations, whether or not the rules know it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Combination;
use super::canonical::parts_of;

/// Some combinations, indexed so that one can ask what lies within them.
#[derive(Default)]
pub struct Within {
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
    fn insert(&mut self, combination: &Combination) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sub_has_the_pattern_and_the_order_of_its_whole() {
        let whole: Combination = "sequence(a, set(b, c, d), e)".parse().unwrap();
        let within = Within::from_iter([&whole]);
        let contains = |text: &str| within.contains(&text.parse().unwrap());
        assert!(["b", "set(d, b)", "sequence(a, e)", "sequence(a, set(b, c, d))"].into_iter().all(contains));
        assert!(!["x", "set(a, e)", "sequence(e, a)", "sequence(a, set(b, c))"].into_iter().any(contains));
    }
}
