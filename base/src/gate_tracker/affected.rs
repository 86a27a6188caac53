//! Which gates can have changed between two moments. Naming too many only costs time.

use std::sync::Arc;

use corollary_engine::{Snapshot, Value};
use corollary_model::{Combination, Name, Outcome, Scope, Waiver};
use corollary_rules::algebra::ALGEBRA;
use corollary_rules::rule_sets::DENY;
use corollary_rules::values::{Id, id};
use imbl::ordset::DiffItem;
use itertools::Itertools;

use super::GateMoment;
use super::components::ComponentIndex;
use crate::catalog::sides;
use crate::deviations::Outdated;
use crate::error::Error;
use crate::reader::Reader;
use crate::view::View;

/// With more new or withdrawn failures, asking all gates is quicker than searching for those that hold them.
const FAILURES: usize = 32;

pub(super) enum Affected {
    None,
    Some {
        applications: Vec<Name>,
        /// Whose cells or results have changed.
        combinations: Vec<Id>,
        /// A derived pass is not trusted while it holds the components of a failure.
        failures: Vec<Combination>,
    },
    All,
}

/// The rows of each policy in one place. `None` if it is stopped.
#[derive(Default)]
pub(super) struct Denials(Vec<Option<Snapshot>>);

impl Denials {
    pub fn of(reader: &Reader) -> Result<Denials, Error> {
        let (rule_sets, all) = (reader.rule_sets()?, reader.view()?.catalog.rule_sets.values());
        Ok(Denials(
            all.filter(|rules| rules.is_policy()).map(|rules| rule_sets.snapshot(Some(rules), &[]).ok()).collect(),
        ))
    }

    /// The applications whose rows differ. `None` if that cannot be told.
    fn changed_since(&self, old: &Denials) -> Option<Vec<Name>> {
        let mut names = Vec::new();
        for pair in self.0.iter().zip_longest(&old.0) {
            match pair.both()? {
                (None, None) => {}
                (Some(new), Some(old)) => new.visit_difference(old, new.program().relation(DENY)?, |row, _| {
                    if let Value::Symbol(name) = &row[0] {
                        names.push(Name::unchecked(name.clone()));
                    }
                }),
                _ => return None,
            }
        }
        Some(names)
    }
}

/// Whether something has changed that any gate may rest on.
fn concerns_all(old: &View, new: &View) -> bool {
    let (before, after) = (&old.catalog, &new.catalog);
    let rule_sets = |view: &View| view.catalog.rule_sets.values().map(Arc::as_ptr).collect_vec();
    let outdated = |view: &View| Outdated::all(view).iter().map(|own| own.sentence(&Scope::ALL)).collect_vec();
    !before.properties().eq(after.properties())
        || before.relations.diff(&after.relations).next().is_some()
        || before.events.requirements.diff(&after.events.requirements).next().is_some()
        || rule_sets(old) != rule_sets(new)
        || !old.monitored.stopped().map(|(name, _)| name).eq(new.monitored.stopped().map(|(name, _)| name))
        || outdated(old) != outdated(new)
}

impl Affected {
    pub fn between(old: &GateMoment, new: &GateMoment) -> Affected {
        let (before, after, is_same_view) = (&old.view.catalog, &new.view.catalog, Arc::ptr_eq(&old.view, &new.view));
        let has_lapsed = |waiver: &&Arc<Waiver>| (old.time < waiver.expires) != (new.time < waiver.expires);
        let mut applications =
            after.waivers.values().filter(has_lapsed).map(|own| own.application.clone()).collect_vec();
        // The gates that a requirement is tied to depend on any event, and with `max_silence` on the clock.
        let links = after.events.requirements.values().filter(|link| !is_same_view || link.max_silence.is_some());
        applications.extend(links.filter_map(|link| link.application.clone()));
        if is_same_view {
            let (combinations, failures) = Default::default();
            return if applications.is_empty() {
                Affected::None
            } else {
                Affected::Some { applications, combinations, failures }
            };
        } else if concerns_all(&old.view, &new.view) {
            return Affected::All;
        }
        applications
            .extend(sides(&before.waivers, &after.waivers).into_iter().flatten().map(|own| own.application.clone()));
        let results =
            sides(&before.results, &after.results).into_iter().flatten().map(|live| &live.record).collect_vec();
        let failures = results.iter().filter(|own| own.status == Outcome::Failed).map(|own| own.combination.clone());
        let failures = failures.unique().take(FAILURES + 1).collect_vec();
        if failures.len() > FAILURES {
            return Affected::All;
        }
        let mut combinations = results.iter().filter_map(|own| after.known.id(own.combination.as_str())).collect_vec();
        new.view.derived.visit_difference(&old.view.derived, ALGEBRA.status, |row, _| combinations.push(id(&row[0])));
        combinations.sort_unstable();
        combinations.dedup();
        Affected::Some { applications, combinations, failures }
    }

    /// Those of one place, or `None` for all. `old` is the stored view, and `new` that of the place. The index is of the
    /// old applications.
    pub fn applications(
        &self,
        (old, old_denials): (&View, &Denials),
        (new, denials): (&View, &Denials),
        index: &ComponentIndex,
    ) -> Option<Vec<Name>> {
        let Affected::Some { applications, combinations, failures } = self else { return None };
        let (before, before_by_combination) = match new.environment() {
            Some(name) => old.catalog.environments.get(name).map(|own| (&own.applications, &own.by_combination))?,
            None => (&old.catalog.applications, &old.catalog.applications_by_combination),
        };
        let (after, mut names) = (&new.catalog, denials.changed_since(old_denials)?);
        names.extend(
            applications.iter().chain(combinations.iter().flat_map(|&own| after.applications_with(own))).cloned(),
        );
        names.extend(sides(before, &after.applications).into_iter().flatten().map(|own| own.name.clone()));
        // A combination that went and came back has another id.
        let renumbered = before_by_combination.diff(&after.applications_by_combination);
        names.extend(renumbered.map(|(DiffItem::Add(own) | DiffItem::Remove(own))| own.1.clone()));
        for failure in failures {
            names.extend(index.around(failure).cloned());
        }
        Some(names)
    }
}
