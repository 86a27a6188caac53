//! The small sets of components that best explain the observed failures. They are guesses, and are never stored.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use corollary_model::canonical::leaves_of;
use corollary_model::{Combination, Outcome, Pattern, RunResult, Suspect, SuspectList, Suspects, quoted};
use itertools::Itertools;
use roaring::{MultiOps, RoaringBitmap};

use super::itemsets::{Holders, Search};
use crate::cancellation::Cancellation;
use crate::error::Error;
use crate::questions::Question;
use crate::reader::Reader;
use crate::visibility::Visibility;

const DEFAULT_SIZE: u8 = 4;
const MOST_SIZE: u8 = 8;
const DEFAULT_ROWS: u32 = 20;
const MOST_ROWS: u32 = 200;
/// A suspect that sometimes passes must newly explain more than this many failures for each pass.
const PENALTY: u64 = 2;

impl Question for Suspects {
    fn answer(&self, reader: &Reader) -> Result<SuspectList, Error> {
        let scope = &reader.scope;
        let (view, size) = (reader.view()?, self.size.unwrap_or(DEFAULT_SIZE));
        if !(1..=MOST_SIZE).contains(&size) {
            return Err(Error::Invalid(format!("a suspect has 1 to {MOST_SIZE} components")));
        }
        let ((id, property), visibility) = (view.property(&self.property)?, Visibility::new(scope, &view.catalog));
        let held: Vec<_> =
            self.holding.iter().map(|name| Combination::set([name])).try_collect().map_err(Error::Invalid)?;
        let results = view.catalog.results().filter(|&(_, of, _)| of == id).map(|(.., live)| &*live.record);
        let evidence = Evidence::new(results.filter(|result| visibility.may_name(&result.combination)), &held);
        if !held.is_empty() && evidence.results == 0 {
            let names = self.holding.iter().map(|name| quoted(name)).join(" and ");
            return Err(Error::NotFound(format!(
                "no passed or failed result of {} has {names}",
                quoted(&property.name)
            )));
        }
        let size = usize::from(size).saturating_sub(held.len()).max(1);

        // Where some failures come and go, lucky slices of their cause never pass either, and would crowd it out.
        let limit = self.limit.unwrap_or(DEFAULT_ROWS).min(MOST_ROWS) as usize;
        let (mut sets, mut unexplained) =
            evidence.explain(size, limit.max(DEFAULT_ROWS as usize), u64::MAX, &reader.cancellation);
        if !unexplained.is_empty() {
            sets = evidence.explain(size, limit, PENALTY, &reader.cancellation).0;
        }
        let mut items = Vec::new();
        unexplained = evidence.failures.clone();
        while items.len() < limit {
            let rank = |(_, held): &(Vec<usize>, Holders)| {
                (!held.passed.is_empty(), Reverse(held.failed.intersection_len(&unexplained)))
            };
            let Some(best) = sets.iter().map(rank).position_min() else { break };
            let (set, held) = sets.remove(best);
            items.push(evidence.suspect(&set, &held, held.failed.intersection_len(&unexplained)));
            unexplained -= held.failed;
        }
        items.retain(|suspect| suspect.explains > 0);
        let (failures, unexplained) = (evidence.failures.len(), unexplained.len());
        Ok(SuspectList { revision: view.revision, property: property.name.clone(), failures, unexplained, items })
    }
}

struct Evidence<'a> {
    /// Ascending.
    names: Vec<&'a str>,
    components: Vec<Holders>,
    failures: RoaringBitmap,
    results: u64,
    held: &'a [Combination],
}

impl<'a> Evidence<'a> {
    fn new(results: impl Iterator<Item = &'a RunResult>, held: &'a [Combination]) -> Self {
        let results = results.filter(|result| matches!(result.status, Outcome::Passed | Outcome::Failed));
        let (mut holders, mut place) = (BTreeMap::<&str, Holders>::new(), 0);
        for (status, components) in results.map(|result| (result.status, leaves_of(result.combination.as_str()))) {
            if held.iter().all(|each| components.contains(&each.as_str())) {
                for component in components {
                    let Holders { failed, passed } = holders.entry(component).or_default();
                    if status == Outcome::Failed { failed } else { passed }.insert(place);
                }
                place += 1;
            }
        }
        let (names, components): (Vec<_>, Vec<_>) =
            holders.into_iter().filter(|(_, holders)| !holders.failed.is_empty()).unzip();
        let failures = components.iter().map(|holders| &holders.failed).union();
        Evidence { names, components, failures, results: place.into(), held }
    }

    /// Takes the best set again and again. Also gives the failures that are left.
    fn explain(
        &self,
        size: usize,
        limit: usize,
        penalty: u64,
        cancellation: &Cancellation,
    ) -> (Vec<(Vec<usize>, Holders)>, RoaringBitmap) {
        let (mut sets, mut unexplained) = (Vec::new(), self.failures.clone());
        while sets.len() < limit
            && !cancellation.is_cancelled()
            && let set @ [_, ..] = &Search::best(&self.components, &unexplained, size, penalty)[..]
        {
            let members = || set.iter().map(|&member| &self.components[member]);
            let failed = members().map(|holders| &holders.failed).intersection();
            unexplained -= &failed;
            sets.push((
                set.to_vec(),
                Holders { failed, passed: members().map(|holders| &holders.passed).intersection() },
            ));
        }
        (sets, unexplained)
    }

    fn suspect(&self, set: &[usize], Holders { failed, passed }: &Holders, explains: u64) -> Suspect {
        let is_always_there = |&(at, other): &(usize, &Holders)| {
            let is_everywhere = other.failed.len() + other.passed.len() == self.results;
            !set.contains(&at) && !is_everywhere && failed.is_subset(&other.failed) && passed.is_subset(&other.passed)
        };
        let others = self.components.iter().enumerate().filter(is_always_there);
        let members = set.iter().map(|&member| self.names[member]).chain(self.held.iter().map(Combination::as_str));
        Suspect {
            combination: Combination::of_parts(Pattern::Set, &members.sorted().dedup().collect_vec()),
            failed: failed.len(),
            passed: passed.len(),
            explains,
            always_with: others.map(|(at, _)| Combination::from_canonical(self.names[at])).collect(),
        }
    }
}
