//! The conflicts, grouped by the result that most of them rest on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use corollary_engine::Engine;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::algebra::combination::Combination;
use crate::algebra::questions::{Prover, properties};
use crate::algebra::status::Status;
use crate::algebra::theory::{Id, THEORY, id};
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::error::Error;
use crate::limits;
use crate::name::Name;
use crate::question::Question;
use crate::scope::{Scope, Sight};

/// How many opposing results, and how many applications, a cause names.
const NAMED: usize = 5;

/// Asks what causes the conflicts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Conflicts {
    /// Only conflicts in these properties.
    pub property: Vec<String>,
}

/// A live result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CitedResult {
    /// What was verified.
    pub combination: Combination,
    /// What it was verified for.
    pub property: Name,
    /// Passed or failed.
    pub status: Status,
    /// Who reported it.
    pub source: Name,
    /// When it ran.
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    /// Where to read more.
    pub url: Option<Name>,
}

/// A result that one side of some conflicts rests on. It may be right, and those against it or an assumption wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Cause {
    /// The result.
    #[serde(flatten)]
    pub result: CitedResult,
    /// How many cells in conflict rest on it, and on no cause above.
    pub cells: usize,
    /// How many applications those are.
    pub applications: usize,
    /// The first few of them.
    pub examples: Vec<Name>,
    /// How many results the other sides rest on.
    pub opposed_by: usize,
    /// The first few of them.
    pub opposing: Vec<CitedResult>,
    /// The axioms that bring the sides together.
    pub rules: Vec<String>,
}

/// The causes, the one with the most conflicts first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CauseList {
    /// The revision that it reflects.
    pub revision: u64,
    /// How many cells are in conflict. Only the first 100,000 are traced to a cause.
    pub cells: usize,
    /// The causes.
    pub items: Vec<Cause>,
}

struct Conflict {
    combination: Id,
    /// For passed and for failed.
    sides: [BTreeSet<CitedResult>; 2],
    rules: BTreeSet<String>,
}

impl Question for Conflicts {
    type Answer = CauseList;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<CauseList, Error> {
        let view = base.view_at(None)?;
        let (wanted, sight) = (properties(&view, &self.property)?, scope.sight(&view.catalog));
        let mut cells = Vec::new();
        view.derived.visit(THEORY.conflict, &[], |row| {
            let combination = view.catalog.known.combination(id(&row[0])).filter(|text| sight.may_name(text));
            let property = wanted.iter().position(|&(property, _)| property == id(&row[1]));
            cells.extend(combination.zip(property).map(|key| (key, (id(&row[0]), id(&row[1])))));
        });
        cells.sort_unstable();
        let conflicts = base.with_engine_for(&view, cells.len(), |engine| {
            cells
                .iter()
                .take(limits::TRACED)
                .map(|&(_, cell)| trace(&view, engine, &sight, cell))
                .collect::<Result<Vec<_>, _>>()
        })?;
        Ok(CauseList { revision: view.revision, cells: cells.len(), items: causes(&view, scope, &conflicts) })
    }
}

fn trace(view: &View, engine: &Engine, sight: &Sight, (combination, property): (Id, Id)) -> Result<Conflict, Error> {
    let mut prover = Prover::new(view, engine, sight);
    let mut conflict = Conflict { combination, sides: Default::default(), rules: BTreeSet::new() };
    for (side, root) in conflict.sides.iter_mut().zip(prover.prove(combination, property, Status::Conflict)?) {
        let (mut pending, mut seen) = (vec![root], BTreeSet::new());
        while let Some(step) = pending.pop().map(|place| &prover.steps[place]) {
            pending.extend(step.premises.iter().filter(|&&premise| seen.insert(premise)));
            conflict.rules.extend((step.rule != "result").then(|| step.rule.clone()));
            side.extend(step.combination.iter().cartesian_product(&step.results).map(|(combination, result)| {
                CitedResult {
                    combination: combination.clone(),
                    property: step.property.clone(),
                    status: step.status,
                    source: result.source.clone(),
                    time: result.time,
                    url: result.url.clone(),
                }
            }));
        }
    }
    Ok(conflict)
}

/// Takes the result that is in the most conflicts that are left, again and again. Of two alike, the later one.
fn causes(view: &View, scope: &Scope, conflicts: &[Conflict]) -> Vec<Cause> {
    let mut resting = BTreeMap::<&CitedResult, Vec<usize>>::new();
    for (at, Conflict { sides: [passed, failed], .. }) in conflicts.iter().enumerate() {
        passed.union(failed).for_each(|result| resting.entry(result).or_default().push(at));
    }
    let mut ranking = BinaryHeap::from_iter(
        resting.into_iter().map(|(result, on_it)| (on_it.len(), result.time, Reverse(result), on_it)),
    );
    let (mut is_explained, mut causes) = (vec![false; conflicts.len()], Vec::new());
    while let Some((counted, time, Reverse(result), mut on_it)) = ranking.pop() {
        on_it.retain(|&at| !is_explained[at]);
        if on_it.len() < counted {
            ranking.extend((!on_it.is_empty()).then_some((on_it.len(), time, Reverse(result), on_it)));
            continue;
        }
        on_it.iter().for_each(|&at| is_explained[at] = true);
        let own = || on_it.iter().map(|&at| &conflicts[at]);
        let opposing: BTreeSet<_> =
            own().flat_map(|conflict| &conflict.sides).filter(|side| !side.contains(result)).flatten().collect();
        let applications = own().flat_map(|conflict| view.catalog.applications_with(conflict.combination));
        let applications: BTreeSet<_> =
            applications.filter(|&name| scope.sees(&view.catalog.applications[name])).collect();
        causes.push(Cause {
            result: result.clone(),
            cells: on_it.len(),
            applications: applications.len(),
            examples: applications.into_iter().take(NAMED).cloned().collect(),
            opposed_by: opposing.len(),
            opposing: opposing.into_iter().take(NAMED).cloned().collect(),
            rules: own().flat_map(|conflict| &conflict.rules).sorted().dedup().cloned().collect(),
        });
    }
    causes
}
