//! Orders the runs of whole applications, where the axioms cannot save any.
//!
//! The configurations of one product all have the same parameters, so none lies within another, and each run decides
//! one cell. The order still matters: it says how soon a fault is met and explained, and with a `risk`, how soon a
//! sample can pass the rest. `corollary-spaces` chooses it. This module says for which properties, and takes those out
//! of the goal that the rest of the planner sees.

use corollary_model::canonical::{leaves_of, parts_of};
use corollary_model::{Attribute, Outcome, Pattern, Plan, PlannedRun, Record, RunKey};
use corollary_rules::values::Id;
use corollary_spaces::{Bits, Purpose, Standing};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::context::PlanContext;
use super::goal::{Cell, Goal};
use super::sampling::Samples;
use crate::error::Error;
use crate::space::{Diagnosis, Models, Space, observed};
use crate::visibility::Visibility;

/// Fewer targets than this are all run soon anyway, and are listed by name.
const FEWEST_TARGETS: usize = 8;

/// What the search has to add to a plan.
#[derive(Default)]
pub(super) struct Wholes {
    /// For the properties that stay in the goal: the order among runs that are worth the same.
    pub ranks: FxHashMap<Cell, usize>,
    items: Vec<PlannedRun>,
    round: Option<usize>,
    in_hand: usize,
    culprits: Vec<RunKey>,
    unshrunk: usize,
    draws: Vec<Record>,
    /// The properties whose runs are all among `items`, and those whose failures are narrowed down here.
    led: Vec<Id>,
    shrunk: Vec<Id>,
}

/// What the search does for one property.
#[derive(Clone, Copy)]
struct Role {
    property: Id,
    /// No run of a whole decides another.
    is_flat: bool,
    samples: bool,
    shrinks: bool,
}

pub(super) fn take_over(context: &PlanContext, goal: &mut Goal, limit: usize) -> Result<Wholes, Error> {
    let (mut wholes, roles, catalog) = (Wholes::default(), roles(context, goal), &context.engine.view().catalog);
    if roles.is_empty() {
        return Ok(wholes);
    }
    // Other applications can test a suspect too, so without them it could seem that no test is left.
    let applications = context.real.catalog.applications.values().filter(|own| context.scope.sees(own));
    let others = applications
        .take_while(|_| !is_of_everything(context))
        .filter_map(|own| catalog.known.id(own.combination.as_str()));
    let (ids, visibility) =
        (goal.targets.keys().copied().chain(others).collect_vec(), Visibility::new(context.scope, catalog));
    let properties = roles.iter().map(|role| role.property).collect_vec();
    // A space that is too large to search is planned like any other goal.
    let Ok(space) = Space::new(catalog, &ids, &properties, |own| visibility.may_name(own)) else { return Ok(wholes) };
    for role in roles {
        context.cancellation.check()?;
        wholes.search(context, goal, &space, role, limit)?;
    }
    goal.properties.retain(|property| !wholes.led.contains(property));
    goal.unknown.retain(|cell| !wholes.led.contains(&cell.1));
    goal.failed.retain(|cell| !wholes.shrunk.contains(&cell.1));
    Ok(wholes)
}

/// Whether the targets are all the applications as they are declared, of every tenant.
fn is_of_everything(context: &PlanContext) -> bool {
    context.question.target.is_none() && context.question.environment.is_none() && context.scope.is_all()
}

/// The cheapest property comes first, and of two alike the one with fewer results, so that they take turns.
fn roles(context: &PlanContext, goal: &Goal) -> Vec<Role> {
    let (question, catalog) = (context.question, &context.engine.view().catalog);
    let is_many = goal.targets.len() >= FEWEST_TARGETS && question.sub_combinations.is_none();
    if !is_many && !question.shrink {
        return Vec::new();
    }
    let targets = || goal.targets.keys().map(|&id| context.combination(id));
    let models = Models::new(catalog, &|| false);
    let only_wholes = std::cell::LazyCell::new(|| question.whole || targets().all(|own| models.is_configuration(own)));
    let none_nests = std::cell::LazyCell::new(|| targets().map(|own| parts_of(own.as_str()).count()).all_equal());
    let are_options =
        std::cell::LazyCell::new(|| targets().all(|own| leaves_of(own.as_str()).iter().all(|leaf| leaf.contains('='))));
    let mut open = FxHashMap::<Id, usize>::default();
    goal.unknown.iter().for_each(|cell| *open.entry(cell.1).or_default() += 1);

    let role = |&id: &Id| {
        let property = context.property(id);
        let attributes = || Pattern::ALL.iter().flat_map(|&pattern| property.attributes.of(pattern));
        let is_flat = is_many
            && catalog.related([id]).len() == 1
            && (attributes().next().is_none()
                || (attributes().all(|&own| own == Attribute::AnyFail) && *only_wholes && *none_nests));
        let samples = is_many && property.risk.is_some() && is_of_everything(context);
        let shrinks = question.shrink && (is_flat || *only_wholes);
        let has_work = open.contains_key(&id) || goal.failed.iter().any(|cell| cell.1 == id);
        let is_wanted = has_work && (is_flat || samples || shrinks || (is_many && *are_options));
        is_wanted.then_some(Role { property: id, is_flat, samples, shrinks })
    };
    let order = |role: &Role| {
        let own = context.property(role.property);
        (own.cost.to_bits(), std::cmp::Reverse(open.get(&role.property).copied()), own.name.clone())
    };
    goal.properties.iter().filter_map(role).sorted_by_cached_key(order).collect()
}

impl Wholes {
    fn search(
        &mut self,
        context: &PlanContext,
        goal: &Goal,
        space: &Space,
        role: Role,
        limit: usize,
    ) -> Result<(), Error> {
        let (view, id, property) = (context.engine.view(), role.property, context.property(role.property));
        let results = observed(view, id, &|own| context.cells(own));
        let diagnosis = Diagnosis::new(space, view, &results, (context.scope, context.cancellation))?;
        let (space, causes, mut search) = (&*diagnosis.space, &diagnosis.causes, diagnosis.search());

        let in_hand = context.in_hand.iter().filter(|run| run.property == property.name).collect_vec();
        // A model's configuration that is no application has a row, and no id.
        let pending = in_hand.iter().map(|run| run.combination.as_str()).filter_map(|text| {
            view.catalog.known.id(text).and_then(|own| space.row(own)).or_else(|| space.table.find(&leaves_of(text)))
        });
        search.pending = Bits::of(space.table.size(), pending).and(&search.possible);
        let inconclusive = view.catalog.results().filter(|own| own.1 == id && own.2.record.status == Outcome::Unknown);
        let tried = space.rows(inconclusive.map(|own| own.0).filter(|&own| context.was_tried(own, id) == Some(true)));
        let unknown = space.rows(goal.unknown.iter().filter(|cell| cell.1 == id).map(|cell| cell.0));
        let free = search.possible.minus(&search.pending).minus(&tried);
        search.wanted = unknown.and(&free);
        if role.shrinks {
            search.spare = free;
            self.unshrunk += causes.iter().filter(|cause| cause.standing == Standing::Suspected).count();
            self.shrunk.push(id);
        }
        let confirmed = causes.iter().filter(|cause| cause.standing == Standing::Confirmed);
        let confirmed = confirmed.map(|cause| space.set(&cause.suspicion.components));
        self.culprits.extend(confirmed.map(|combination| RunKey { combination, property: property.name.clone() }));

        let samples = role.samples.then(|| Samples::new(context, space, id)).flatten();
        let room = limit.saturating_sub(self.items.len());
        let mut advice = search.advise(causes, samples.as_ref().map(|own| &own.sampling), room);
        // A branch cannot have a sample of its own.
        if let Some((samples, excluded)) = samples.zip(advice.draw).filter(|_| context.real.lens.is_none()) {
            self.draws.push(samples.record(space, &search, &excluded));
        }
        let id_of = |row: usize| view.catalog.known.id(space.combinations[row].as_str());
        if role.is_flat || advice.may_spare {
            self.led.push(id);
            self.in_hand += if role.shrinks { in_hand.len() } else { search.pending.count() };
        } else {
            let ranked = advice.runs.iter().enumerate().filter_map(|(rank, run)| Some(((id_of(run.0)?, id), rank)));
            self.ranks.extend(ranked);
            self.in_hand += if role.shrinks { in_hand.len() - search.pending.and(&unknown).count() } else { 0 };
            advice.runs.retain(|run| !unknown.contains(run.0));
        }
        self.round = self.round.or((advice.runs.len() > advice.round).then_some(self.items.len() + advice.round));
        for (row, purpose) in advice.runs {
            let application = id_of(row).and_then(|own| goal.targets.get(&own).cloned().flatten());
            let (shrinks, purpose) = match purpose {
                Purpose::Covers { strength, count } => {
                    let kind = ["component", "pair", "triple"][strength - 1];
                    (None, Some(format!("{count} new {kind}{}", if count == 1 { "" } else { "s" })))
                }
                Purpose::Tests(at) => {
                    let suspicion = &causes[at].suspicion;
                    let failure = role.shrinks.then(|| space.combinations[suspicion.failure].clone());
                    (failure, Some(format!("tests {}", space.set(&suspicion.components))))
                }
                Purpose::Pilot => (None, Some("pilot".into())),
                Purpose::Sample => (None, Some("sample".into())),
                Purpose::Itself => (None, None),
            };
            let (decides, planned) = (unknown.contains(row).into(), context.planned_as(&space.combinations[row], id));
            self.items.push(PlannedRun { application, decides, shrinks, purpose, ..planned });
        }
        Ok(())
    }

    /// Its runs come after the plan's own, as each decides only itself.
    pub fn add_to(self, plan: &mut Plan, limit: usize) {
        plan.round = self.round.map(|round| plan.items.len() + round).filter(|&round| round < limit);
        let listed = rustc_hash::FxHashSet::from_iter(plan.items.iter().map(PlannedRun::run));
        let room = limit.saturating_sub(plan.items.len());
        plan.items.extend(self.items.into_iter().filter(|item| !listed.contains(&item.run())).take(room));
        plan.in_hand += self.in_hand;
        plan.culprits.extend(self.culprits);
        plan.unshrunk += self.unshrunk;
        plan.draws = self.draws;
    }
}
