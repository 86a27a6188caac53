//! Finds the small set of components that explains the most failures, by branch and bound.

use std::cmp::Reverse;

use itertools::Itertools;
use roaring::RoaringBitmap;

/// Intersections in one search. Smaller sets are searched first, so it is the largest that may be missed.
const EFFORT: usize = 400_000;

/// The places of the results that have a component.
#[derive(Clone, Default)]
pub(super) struct Holders {
    pub failed: RoaringBitmap,
    pub passed: RoaringBitmap,
}

pub(super) struct Search<'a> {
    components: &'a [Holders],
    /// How many explained failures one pass takes back.
    penalty: u64,
    effort: usize,
    best: Vec<usize>,
    score: u64,
}

impl<'a> Search<'a> {
    /// Of equally good sets, one of the smallest. Empty if none explains anything.
    pub fn best(components: &'a [Holders], unexplained: &RoaringBitmap, most: usize, penalty: u64) -> Vec<usize> {
        let mut search = Search { components, penalty, effort: EFFORT + components.len(), best: Vec::new(), score: 0 };
        for size in 1..=most {
            search.extend(&mut Vec::new(), size, (unexplained, None), &(0..components.len()).rev().collect_vec());
        }
        search.best
    }

    fn extend(
        &mut self,
        set: &mut Vec<usize>,
        more: usize,
        (failed, passed): (&RoaringBitmap, Option<&RoaringBitmap>),
        choices: &[usize],
    ) {
        let Some(effort) = self.effort.checked_sub(choices.len()) else { return };
        self.effort = effort;
        let counted = choices.iter().map(|&choice| (failed.intersection_len(&self.components[choice].failed), choice));
        let (counts, choices): (Vec<_>, Vec<_>) =
            counted.filter(|&(count, _)| count > self.score).sorted_by_key(|&(count, _)| Reverse(count)).unzip();
        for (at, (&count, &choice)) in counts.iter().zip(&choices).enumerate() {
            // A larger set explains no more failures.
            if count <= self.score {
                break;
            }
            let holders = &self.components[choice];
            let passes = passed.map_or(holders.passed.len(), |passed| passed.intersection_len(&holders.passed));
            let score = count.saturating_sub(passes.saturating_mul(self.penalty));
            set.push(choice);
            if score > self.score {
                (self.score, self.best) = (score, set.clone());
            }
            if more > 1 && passes > 0 && passed.is_none_or(|passed| passes < passed.len()) {
                let passed = passed.map_or_else(|| holders.passed.clone(), |passed| passed & &holders.passed);
                self.extend(set, more - 1, (&(failed & &holders.failed), Some(&passed)), &choices[at + 1..]);
            }
            set.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_pair_that_fails_only_together() {
        // Result `n` has component `c` if bit `c` of `n` is set, and fails if it has both 1 and 3.
        let fails = |n: &u32| n & 0b1010 == 0b1010;
        let holders = |bit: u32| {
            let (failed, passed) = (0..32).filter(|n| n >> bit & 1 == 1).partition(fails);
            Holders { failed, passed }
        };
        let best = Search::best(&Vec::from_iter((0..5).map(holders)), &(0..32).filter(fails).collect(), 4, u64::MAX);
        assert_eq!(best.into_iter().sorted().collect_vec(), [1, 3]);
    }
}
