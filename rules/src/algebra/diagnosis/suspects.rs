//! The small sets of components that best explain the observed failures. They are guesses, and are never stored.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use roaring::{MultiOps, RoaringBitmap};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::itemsets::{Holders, Search};
use crate::algebra::combination::{Combination, leaves_of};
use crate::algebra::status::{Outcome, Pattern};
use crate::base::KnowledgeBase;
use crate::error::Error;
use crate::name::{Name, quoted};
use crate::question::Question;
use crate::records::RunResult;
use crate::scope::Scope;

const DEFAULT_SIZE: u8 = 4;
const MOST_SIZE: u8 = 8;
const DEFAULT_ROWS: u32 = 20;
const MOST_ROWS: u32 = 200;
/// A suspect that sometimes passes must newly explain more than this many failures for each pass.
const PENALTY: u64 = 2;

/// Asks which components may be to blame for a property's failures.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Suspects {
    /// The property's name.
    pub property: String,
    /// Only results that have these components, which are then in each suspect.
    #[serde(default)]
    #[param(required = false)]
    pub holding: Vec<String>,
    /// The most components in a suspect: 4 by default.
    #[param(minimum = 1, maximum = 8)]
    pub size: Option<u8>,
    /// The most suspects: 20 by default, and never more than 200.
    pub limit: Option<u32>,
}

/// Components that may be at fault together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Suspect {
    /// Their `set`. A result holds it if it has them all, under any pattern.
    pub combination: Combination,
    /// How many observed results that hold it failed.
    pub failed: u64,
    /// How many passed.
    pub passed: u64,
    /// How many of those failures no suspect above explains.
    pub explains: u64,
    /// The other components that all these results have and some others lack. The data cannot clear them.
    pub always_with: Vec<Combination>,
}

/// Those never seen passing come first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct SuspectList {
    /// The revision that it reflects.
    pub revision: u64,
    /// The property's name.
    pub property: Name,
    /// How many observed results failed.
    pub failures: u64,
    /// How many of them hold none of the suspects.
    pub unexplained: u64,
    /// The suspects.
    pub items: Vec<Suspect>,
}

impl Question for Suspects {
    type Answer = SuspectList;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<SuspectList, Error> {
        let (view, size) = (base.view_at(None)?, self.size.unwrap_or(DEFAULT_SIZE));
        if !(1..=MOST_SIZE).contains(&size) {
            return Err(Error::Invalid(format!("a suspect has 1 to {MOST_SIZE} components")));
        }
        let ((id, property), sight) = (view.property(&self.property)?, scope.sight(&view.catalog));
        let held: Vec<_> =
            self.holding.iter().map(|name| Combination::set([name])).try_collect().map_err(Error::Invalid)?;
        let results = view.catalog.results().filter(|&(_, of, _)| of == id).map(|(.., live)| &*live.record);
        let evidence = Evidence::new(results.filter(|result| sight.may_name(&result.combination)), &held);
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
        let (mut sets, mut unexplained) = evidence.explain(size, limit.max(DEFAULT_ROWS as usize), u64::MAX);
        if !unexplained.is_empty() {
            sets = evidence.explain(size, limit, PENALTY).0;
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
    fn explain(&self, size: usize, limit: usize, penalty: u64) -> (Vec<(Vec<usize>, Holders)>, RoaringBitmap) {
        let (mut sets, mut unexplained) = (Vec::new(), self.failures.clone());
        while sets.len() < limit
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
