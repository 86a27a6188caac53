//! Tests each assumption against a property's own results: hide some, derive them from the rest, and compare.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::trials::{Assumptions, Trials};
use crate::algebra::combination::Combination;
use crate::algebra::status::{Attribute, Outcome, Pattern, Status};
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::error::Error;
use crate::name::{Name, quoted, words};
use crate::question::Question;
use crate::records::{Property, RunResult};
use crate::scope::Scope;

const DEFAULT_FOLDS: u8 = 5;
const DEFAULT_MISTAKES: u32 = 3;

/// Asks whether a property's attributes and relations, and those that it could have, hold of its results.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Backtest {
    /// The property's name.
    pub property: String,
    /// The results are hidden in this many turns: 5 by default.
    #[param(minimum = 2, maximum = 20)]
    pub folds: Option<u8>,
    /// How many wrong verdicts to list for each assumption: 3 by default.
    pub mistakes: Option<u32>,
}

words! {
    /// What the results say of an assumption. The worst comes first.
    #[non_exhaustive]
    pub enum Finding("finding") {
        Unsafe = "unsafe",
        Wrong = "wrong",
        Held = "held",
        Untested = "untested",
    }
}

/// A hidden result that was derived the other way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Mistake {
    /// What was verified.
    pub combination: Combination,
    /// An application that is this combination, if there is one.
    pub application: Option<Name>,
    /// What the assumption made of it.
    pub derived: Status,
    /// What its run said.
    pub observed: Status,
}

/// How one assumption did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct BacktestRow {
    /// An attribute, two of them, `relation NAME`, or `as declared` for all that the base assumes.
    pub assumption: String,
    /// Whether the base assumes it now, for any pattern.
    pub declared: bool,
    /// `unsafe` with a wrong pass, `wrong` with a wrong failure or a conflict, and `untested` if it derived nothing.
    pub finding: Finding,
    /// Failures that it derived as passed.
    pub wrong_passes: usize,
    /// Passes that it derived as failed.
    pub wrong_failures: usize,
    /// Results that it derived both ways.
    pub conflicts: usize,
    /// Results that it derived rightly, and whose runs it would have saved.
    pub saved: usize,
    /// The first few wrong verdicts, wrong passes first.
    pub mistakes: Vec<Mistake>,
}

/// A row for each assumption, the one with the most wrong passes first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct BacktestReport {
    /// The revision that it reflects.
    pub revision: u64,
    /// The property's name.
    pub property: Name,
    /// How many combinations have an observed verdict. Each was hidden once.
    pub results: usize,
    /// The assumptions.
    pub items: Vec<BacktestRow>,
}

impl Question for Backtest {
    type Answer = BacktestReport;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<BacktestReport, Error> {
        let (view, folds) = (base.view_at(None)?, self.folds.unwrap_or(DEFAULT_FOLDS));
        if !(2..=20).contains(&folds) {
            return Err(Error::Invalid("a backtest has 2 to 20 folds".into()));
        }
        let ((id, property), sight) = (view.property(&self.property)?, scope.sight(&view.catalog));
        let related = view.catalog.related([id]);
        let results = view.catalog.results().filter(|(_, of, _)| related.contains(of)).map(|(.., live)| &*live.record);
        let is_verdict = |result: &&RunResult| matches!(result.status, Outcome::Passed | Outcome::Failed);
        let results = results.filter(is_verdict).filter(|result| sight.may_name(&result.combination)).collect_vec();

        // Where sources disagree, there is no verdict to compare with.
        let mut observed = BTreeMap::new();
        for result in results.iter().filter(|result| result.property == property.name) {
            let status = observed.entry(&result.combination).or_insert(Status::from(result.status));
            *status = if *status == result.status.into() { *status } else { Status::Conflict };
        }
        observed.retain(|_, status| *status != Status::Conflict);
        let hidden = observed.keys().copied().collect_vec();
        if hidden.is_empty() {
            return Err(Error::Mismatch(format!(
                "{} has no passed or failed result to test against",
                quoted(&property.name)
            )));
        }

        let mut items = base.with_room_for_an_engine(|placement| {
            let infeasible = view.catalog.infeasible.iter().cloned();
            let mut trials = Trials::new((&property.name, &hidden, folds.into()), &results, infeasible, placement)?;
            let row = |(assumption, declared, assumed): (String, bool, Assumptions)| {
                Ok(self.compare((&view, scope), (assumption, declared), &observed, trials.derive(&assumed)?))
            };
            assumptions(&view, property, &related).into_iter().map(row).collect::<Result<Vec<_>, Error>>()
        })?;
        items.sort_by_key(|row| (row.finding, Reverse((row.wrong_passes, row.wrong_failures, row.saved))));
        Ok(BacktestReport { revision: view.revision, property: property.name.clone(), results: hidden.len(), items })
    }
}

/// Each with its name, and whether it is declared.
fn assumptions(view: &View, property: &Property, related: &[u32]) -> Vec<(String, bool, Assumptions)> {
    use Attribute::{AllAgree, AnyFail, AnyPass, Cover};
    let bare = |attributes: &[Attribute]| {
        vec![Property { attributes: attributes.iter().copied().collect(), ..property.clone() }]
    };
    let is_declared = |attributes: &[Attribute]| {
        Pattern::ALL.iter().any(|&pattern| attributes.iter().all(|each| property.attributes.of(pattern).contains(each)))
    };
    // Results on whole applications say nothing of their subs without `any-fail`, so two are also tried with it.
    let choices = [&[AnyPass][..], &[AnyFail], &[AllAgree], &[Cover], &[AllAgree, AnyFail], &[Cover, AnyFail]];
    let mut all = Vec::from_iter(choices.map(|attributes| {
        let subs_of = (attributes == [AllAgree, AnyFail]).then_some(property.strength as usize);
        (
            attributes.iter().join(" + "),
            is_declared(attributes),
            Assumptions { properties: bare(attributes), subs_of, ..Assumptions::default() },
        )
    }));

    let properties = view
        .catalog
        .properties()
        .filter(|(id, _)| related.contains(id))
        .map(|(_, each)| Property::clone(each))
        .collect_vec();
    let mut declared = Assumptions { properties, ..Assumptions::default() };
    for relation in view.catalog.relations.values() {
        let mentions = |name: &Name| relation.premises.contains_key(name) || relation.conclusions.contains_key(name);
        if mentions(&property.name) {
            let alone = Assumptions { properties: bare(&[]), relations: vec![relation.clone()], subs_of: None };
            all.push((format!("relation {}", relation.name), true, alone));
        }
        declared
            .relations
            .extend(declared.properties.iter().any(|each| mentions(&each.name)).then(|| relation.clone()));
    }
    if all.iter().any(|&(_, is_declared, _)| is_declared) {
        all.push(("as declared".into(), true, declared));
    }
    all
}

impl Backtest {
    fn compare(
        &self,
        (view, scope): (&View, &Scope),
        (assumption, declared): (String, bool),
        observed: &BTreeMap<&Combination, Status>,
        derived: Vec<[Status; 2]>,
    ) -> BacktestRow {
        // A result that the others contradict would have been derived the other way, had it been hidden alone.
        let derived = Vec::from_iter(derived.into_iter().zip(observed.values()).map(|statuses| match statuses {
            ([Status::Unknown, Status::Conflict], Status::Failed) => Status::Passed,
            ([Status::Unknown, Status::Conflict], _) => Status::Failed,
            ([while_hidden, _], _) => while_hidden,
        }));
        let pairs = || observed.iter().zip(&derived);
        let wrong =
            |verdict| pairs().filter(move |&((_, &observed), &derived)| derived == verdict && observed != verdict);
        let [wrong_passes, wrong_failures] = [Status::Passed, Status::Failed].map(|verdict| wrong(verdict).count());
        let conflicts = derived.iter().filter(|&&status| status == Status::Conflict).count();
        let saved = pairs().filter(|&((_, observed), derived)| observed == derived).count();
        let finding = match (wrong_passes, wrong_failures + conflicts, saved) {
            (1.., ..) => Finding::Unsafe,
            (0, 1.., _) => Finding::Wrong,
            (0, 0, 1..) => Finding::Held,
            (0, 0, 0) => Finding::Untested,
        };
        let mistake = |((&combination, &observed), &derived): ((&&Combination, _), _)| {
            let names = view
                .catalog
                .known
                .id(combination.as_str())
                .into_iter()
                .flat_map(|id| view.catalog.applications_with(id));
            let application = names.into_iter().find(|&name| scope.sees(&view.catalog.applications[name])).cloned();
            Mistake { combination: combination.clone(), application, derived, observed }
        };
        let shown = self.mistakes.unwrap_or(DEFAULT_MISTAKES) as usize;
        let mistakes = wrong(Status::Passed).chain(wrong(Status::Failed)).take(shown).map(mistake).collect();
        BacktestRow { assumption, declared, finding, wrong_passes, wrong_failures, conflicts, saved, mistakes }
    }
}
