//! The rows of the built-in relations, as the difference between two revisions.

use std::sync::Arc;

use corollary_engine::{Changes, EngineError, Relation, Value};
use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use imbl::ordset;
use itertools::Itertools;

use super::BUILT_IN;
use crate::algebra::combination::{component_name, leaves_of};
use crate::algebra::status::{Basis, Status};
use crate::algebra::theory::{THEORY, id, variants};
use crate::base::view::View;
use crate::catalog::Catalog;
use crate::name::Name;
use crate::records::Application;

type Done = Result<(), EngineError>;

fn symbol(name: &Name) -> Value {
    Value::Symbol(name.0.clone())
}

/// The old value, if any, and then the new one. So a row that both have stays.
fn differences<'a, K: Ord + Clone, V: PartialEq + Clone>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> impl Iterator<Item = (&'a V, bool)> {
    let (mut gone, mut come) = (Vec::new(), Vec::new());
    for item in old.diff(new) {
        match item {
            DiffItem::Add(_, value) => come.push(value),
            DiffItem::Remove(_, value) => gone.push(value),
            DiffItem::Update { old, new } => (gone.push(old.1), come.push(new.1)).0,
        }
    }
    gone.into_iter().map(|value| (value, false)).chain(come.into_iter().map(|value| (value, true)))
}

/// Whether a record is gone or replaced, which may be the one that a rule set choked on.
pub(super) fn has_lost_records(old: &Catalog, new: &Catalog) -> bool {
    differences(&old.applications, &new.applications).any(|(_, is_new)| !is_new)
        || differences(&old.components, &new.components).any(|(_, is_new)| !is_new)
        || old.results.diff(&new.results).any(|item| matches!(item, DiffItem::Remove(..)))
}

/// Sets what differs in one relation. With no `old` view, that is all its rows.
pub(super) fn feed(relation: Relation, old: Option<&View>, new: &View, changes: &mut Changes) -> Done {
    let (nothing, statuses) = (Catalog::default(), variants(&BUILT_IN, Status::ALL));
    let (before, after) = (old.map_or(&nothing, |view| &view.catalog), &new.catalog);
    let mut set = |row: &[Value], present: bool| changes.set(relation, row, present);
    let applications = || differences(&before.applications, &after.applications);
    match BUILT_IN.name(relation) {
        "application" => {
            applications().try_for_each(|(each, is)| set(&[symbol(&each.name), each.combination.as_str().into()], is))
        }
        "tenant" => applications().try_for_each(|(each, is)| {
            each.tenant.iter().try_for_each(|tenant| set(&[symbol(&each.name), symbol(tenant)], is))
        }),
        "uses" => applications().try_for_each(|(each, is)| {
            let mut row = [symbol(&each.name), 0.into()];
            leaves_of(each.combination.as_str()).into_iter().try_for_each(|leaf| {
                row[1] = (*component_name(leaf)).into();
                set(&row, is)
            })
        }),
        "property" => [(before, false), (after, true)]
            .into_iter()
            .try_for_each(|(side, is)| side.properties().try_for_each(|(_, each)| set(&[symbol(&each.name)], is))),
        "component" => differences(&before.components, &after.components)
            .try_for_each(|(each, is)| set(&[symbol(&each.name), each.kind.as_ref().map_or("".into(), symbol)], is)),
        "result" => differences(&before.results, &after.results).try_for_each(|(live, is)| {
            let (result, time) = (&live.record, live.time.as_millisecond().into());
            let status = statuses[Status::from(result.status) as usize].clone();
            set(
                &[result.combination.as_str().into(), symbol(&result.property), status, symbol(&result.source), time],
                is,
            )
        }),
        "waiver" => differences(&before.waivers, &after.waivers).try_for_each(|(each, is)| {
            set(&[symbol(&each.application), symbol(&each.property), each.expires.as_millisecond().into()], is)
        }),
        "required" => cells(old, new, false, &mut |view, application, is| {
            let defaults = view.catalog.properties().filter(|(_, each)| each.required).map(|(_, each)| &each.name);
            let required =
                application.requires.as_ref().map_or_else(|| defaults.collect_vec(), |own| own.iter().collect());
            required.into_iter().try_for_each(|property| set(&[symbol(&application.name), symbol(property)], is))
        }),
        _ => {
            let bases = [variants(&BUILT_IN, Basis::ALL), Vec::from_iter(BUILT_IN.variant("NoBasis").map(Value::from))]
                .concat();
            cells(old, new, true, &mut |view, application, is| {
                let cells = view.cells_of(application.combination.as_str());
                view.catalog.properties().try_for_each(|(id, property)| {
                    let (status, basis) = cells.get(id);
                    let (status, basis) =
                        (&statuses[status as usize], &bases[basis.map_or(Basis::ALL.len(), |own| own as usize)]);
                    set(&[symbol(&application.name), symbol(&property.name), status.clone(), basis.clone()], is)
                })
            })
        }
    }
}

/// Visits both sides of each application whose properties, or with `statuses` whose statuses, may differ.
fn cells(
    old: Option<&View>,
    new: &View,
    statuses: bool,
    visit: &mut dyn FnMut(&View, &Arc<Application>, bool) -> Done,
) -> Done {
    let Some(old) = old.filter(|old| old.catalog.properties().eq(new.catalog.properties())) else {
        let mut sides = old.map(|old| (old, false)).into_iter().chain([(new, true)]);
        return sides
            .try_for_each(|(view, is)| view.catalog.applications.values().try_for_each(|each| visit(view, each, is)));
    };
    let mut names =
        differences(&old.catalog.applications, &new.catalog.applications).map(|(each, _)| &each.name).collect_vec();
    if statuses {
        let mut combinations = Vec::new();
        new.derived.visit_difference(&old.derived, THEORY.status, |row, _| combinations.push(id(&row[0])));
        names.extend(
            combinations.into_iter().sorted_unstable().dedup().flat_map(|id| new.catalog.applications_with(id)),
        );
        // A combination that went and came back has another id.
        let renumbered = old.catalog.applications_by_combination.diff(&new.catalog.applications_by_combination);
        names.extend(
            renumbered.filter_map(|item| if let ordset::DiffItem::Add((_, name)) = item { Some(name) } else { None }),
        );
    }
    names.into_iter().sorted_unstable().dedup().try_for_each(|name| {
        let mut sides = [(old, false), (new, true)].into_iter();
        sides
            .try_for_each(|(view, is)| view.catalog.applications.get(name).map_or(Ok(()), |each| visit(view, each, is)))
    })
}
