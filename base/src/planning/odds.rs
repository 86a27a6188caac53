//! How likely a run is to fail, learned from the results of its property on combinations of its size.

use corollary_rules::values::Id;

use crate::catalog::Catalog;

/// Before any result: the chance that one component breaks a combination, and how many results that guess is worth.
const PER_COMPONENT: f32 = 0.01;
const MOST_GUESSED: f32 = 0.15;
const WEIGHT_OF_GUESS: f32 = 4.0;
/// For a combination around a failed sub, where no rule says that it fails.
pub(super) const AROUND_A_FAILURE: f32 = 0.9;

pub(super) fn of_failure(catalog: &Catalog, size: usize, property: Id) -> f32 {
    let (passed, failed) = catalog.verdicts.get(&(property, size)).copied().unwrap_or_default();
    let guess = (PER_COMPONENT * size as f32).min(MOST_GUESSED);
    (failed as f32 + WEIGHT_OF_GUESS * guess) / ((passed + failed) as f32 + WEIGHT_OF_GUESS)
}
