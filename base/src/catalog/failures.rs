//! Finds the failed results whose components are all in a combination.
//!
//! Every gate asks this for each derived pass, so it must not go through all failures. They are sorted by their lists of
//! components, as words are in a dictionary, and a search skips each stretch that starts with a component which the
//! combination lacks. For example, a search within `[1, 4, 7]` that meets `[1, 2, 9]` goes on at `[1, 4]`.

use std::sync::Arc;

use corollary_model::Combination;
use corollary_model::canonical::leaves_of;
use corollary_rules::values::Id;
use itertools::Itertools;

use super::{Catalog, LiveResult, PagedSet, ResultKey, least_name};

/// Each is a property, the ids of the components in ascending order, and the result's key.
pub(super) type Failures = PagedSet<(Id, Arc<[Id]>, ResultKey)>;

impl Catalog {
    /// In ascending order. A component has an id only while some combination with it is held.
    pub(super) fn component_ids(&self, combination: &Combination) -> Arc<[Id]> {
        leaves_of(combination.as_str()).into_iter().filter_map(|leaf| self.known.id(leaf)).sorted_unstable().collect()
    }

    /// The failed results whose components are all in this combination, under whatever pattern. They are in the order
    /// of their first components.
    pub fn failures_within(&self, combination: &Combination, property: Id) -> Vec<&LiveResult> {
        let found = within(&self.failures, property, || self.component_ids(combination));
        let mut found = Vec::from_iter(found.into_iter().filter_map(|key| Some((key, self.results.get(key)?))));
        found.sort_by_cached_key(|&(key, live)| (leaves_of(live.record.combination.as_str())[0], key));
        found.into_iter().map(|(_, live)| live).collect()
    }
}

/// Most properties have no failure, so the components are worked out only if this one has.
fn within(failures: &Failures, property: Id, components: impl FnOnce() -> Arc<[Id]>) -> Vec<&ResultKey> {
    let (components, mut found) = (std::cell::LazyCell::new(components), Vec::new());
    let mut from = Some(Arc::default());
    while let Some(least) = from.take() {
        let later = failures.starting_at((property, least, (0, 0, least_name())));
        for (_, ids, key) in later.take_while(|failure| failure.0 == property) {
            let Some(lacking) = ids.iter().position(|id| components.binary_search(id).is_err()) else {
                found.push(key);
                continue;
            };
            from = (0..=lacking).rev().find_map(|at| {
                let next = components.get(components.partition_point(|&own| own <= ids[at]))?;
                Some(ids[..at].iter().chain([next]).copied().collect())
            });
            break;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_comparing_with_each_failure_finds() {
        let (mut rng, mut failures, mut count) = (fastrand::Rng::with_seed(1), Failures::default(), 0);
        let ids = |mask: u32| Arc::<[Id]>::from_iter((0..10).filter(|bit| mask >> bit & 1 == 1));
        for number in 0..400 {
            let (property, mask) = (rng.u32(1..4), rng.u32(1..1024) & rng.u32(..) | 1 << rng.u32(..10));
            failures.insert((property, ids(mask), (number, property, least_name())));
        }
        for (property, mask) in itertools::iproduct!(0..5, 0..1024) {
            let is_within = |own: &[Id]| own.iter().all(|bit| mask >> bit & 1 == 1);
            let expected = failures.iter().filter(|own| own.0 == property && is_within(&own.1)).map(|own| &own.2);
            let found = within(&failures, property, || ids(mask));
            assert_eq!(found, expected.collect_vec(), "{property}, {mask:b}");
            count += found.len();
        }
        assert!(count > 10_000, "{count}");
    }
}
