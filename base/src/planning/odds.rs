//! How likely a run is to fail, learned from the results of its property on combinations of its size.

use corollary_model::{Combination, Outcome};
use corollary_rules::values::Id;
use rustc_hash::FxHashMap;

use crate::catalog::Catalog;

/// Before any result: the chance that one component breaks a combination, and how many results that guess is worth.
const PER_COMPONENT: f32 = 0.01;
const MOST_GUESSED: f32 = 0.15;
const WEIGHT_OF_GUESS: f32 = 4.0;
/// For a combination around a failed sub, where no rule says that it fails.
pub(super) const AROUND_A_FAILURE: f32 = 0.9;

/// How many passed and failed, by property and size.
pub(super) struct Odds(FxHashMap<(Id, usize), [f32; 2]>);

impl Odds {
    pub fn new(catalog: &Catalog) -> Odds {
        let mut counts = FxHashMap::<_, [f32; 2]>::default();
        for (_, property, live) in catalog.results() {
            if let verdict @ (Outcome::Passed | Outcome::Failed) = live.record.status {
                counts.entry((property, live.record.combination.size())).or_default()[verdict as usize] += 1.0;
            }
        }
        Odds(counts)
    }

    pub fn of_failure(&self, combination: &Combination, property: Id) -> f32 {
        let size = combination.size();
        let [passed, failed] = self.0.get(&(property, size)).copied().unwrap_or_default();
        let guess = (PER_COMPONENT * size as f32).min(MOST_GUESSED);
        (failed + WEIGHT_OF_GUESS * guess) / (passed + failed + WEIGHT_OF_GUESS)
    }
}
