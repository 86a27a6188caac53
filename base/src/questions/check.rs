//! The deploy gate.

use corollary_model::{
    Attribute, Basis, Check, Combination, Decision, Gate, Name, Objection, Property, Scope, Status, StatusRow,
    WaiverRow, Warning, quoted,
};
use corollary_rules::values::Id;
use itertools::Itertools;

use super::Question;
use super::policy::objections;
use crate::deviations::unit_warning;
use crate::error::Error;
use crate::reader::Reader;
use crate::target::{Target, gated};
use crate::view::View;
use crate::visibility::Visibility;

/// For each property. The first few make the point.
const WARNINGS: usize = 5;

impl Question for Check {
    fn answer(&self, reader: &Reader) -> Result<Gate, Error> {
        let target = reader.target(&self.target)?;
        target.expect(&self.target, self.expect.as_deref())?;
        decide(self, reader, &target)
    }
}

fn failures_within(
    view: &View,
    visibility: &Visibility,
    passed: &Combination,
    id: Id,
    property: &Property,
) -> Vec<Warning> {
    // Under `any-pass`, a whole that passes around a failed sub is the normal case.
    if passed.pattern().is_some_and(|pattern| property.attributes.of(pattern).contains(&Attribute::AnyPass)) {
        return Vec::new();
    }
    let mut failed: Vec<_> =
        view.catalog.failures_within(passed, id).iter().map(|result| &result.record.combination).collect();
    failed.sort_unstable_by_key(|combination| (combination.as_str().len(), *combination));
    let warning = |failed: Option<&Combination>| Warning {
        property: property.name.clone(),
        combination: failed.cloned(),
        message: format!(
            "the pass of {} is derived, yet {} failed it, and all its components are here",
            quoted(&property.name),
            failed.map_or("another combination", Combination::as_str)
        ),
    };
    failed
        .into_iter()
        .map(|failed| Some(failed).filter(|failed| visibility.may_name(failed)))
        .unique()
        .take(WARNINGS)
        .map(warning)
        .collect()
}

pub(super) fn decide(check: &Check, reader: &Reader, target: &Target) -> Result<Gate, Error> {
    let (view, scope) = (&*reader.view_with(&target.combination)?, &reader.scope);
    let properties = gated(view, target, &check.property)?;
    if properties.is_empty() {
        return Err(Error::Mismatch(format!(
            "no property is required of {}, so there is nothing to check",
            quoted(&check.target)
        )));
    }
    let cells = view.cells_of(target.combination.as_str());
    let (visibility, now) = (Visibility::new(scope, &view.catalog), reader.now()?);
    let mut gate = Gate {
        revision: view.revision,
        decision: Decision::Passed,
        items: vec![],
        warnings: vec![],
        waivers: vec![],
        objections: vec![],
    };
    for (id, property) in properties {
        let (status, basis) = cells.get(id);
        let is_derived_pass = (status, basis) == (Status::Passed, Some(Basis::Derived));
        let decision = match status {
            Status::Passed if check.observed && is_derived_pass => Decision::Unknown,
            Status::Passed => Decision::Passed,
            Status::Failed | Status::Infeasible => Decision::Failed,
            Status::Conflict => Decision::Conflict,
            Status::Irrelevant | Status::Unknown => Decision::Unknown,
        };
        let waiver = target.name().and_then(|name| view.catalog.waiver(&name, &property.name));
        let waiver = waiver.filter(|_| decision != Decision::Passed).map(|waiver| WaiverRow::new(waiver, now));
        if !waiver.as_ref().is_some_and(|waiver| waiver.in_force) {
            gate.decision = gate.decision.max(decision);
        }
        gate.waivers.extend(waiver);
        if is_derived_pass {
            gate.warnings.extend(failures_within(view, &visibility, &target.combination, id, property));
        }
        let (application, combination) = (target.name(), target.combination.clone());
        gate.items.push(StatusRow { application, combination, property: property.name.clone(), status, basis });
    }
    if let Some(application) = target.name() {
        gate.objections = objections(reader, &application)?;
        gate.decision = gate.objections.iter().map(|each| each.decision).fold(gate.decision, Decision::max);
    }
    heed_monitors(&mut gate, view, target.name().as_ref(), scope);
    Ok(gate)
}

/// A violation spreads beyond its own application, so one that may be missing keeps every gate of its property shut.
fn heed_monitors(gate: &mut Gate, view: &View, application: Option<&Name>, scope: &Scope) {
    let catalog = &view.catalog;
    for (name, why) in view.monitored.stopped() {
        let linked = catalog.gate_links_of(name).filter_map(|link| Some(catalog.property(link.property.as_ref()?)?.0));
        let related = catalog.related(linked);
        if gate.items.iter().filter_map(|row| catalog.property(&row.property)).any(|(id, _)| related.contains(&id)) {
            let rules = scope.is_all().then(|| name.clone());
            let message = rules.as_ref().map_or("a monitor that could fail it is stopped".into(), |name| {
                format!("the monitor {}, which could fail it, is stopped: {why}", quoted(name))
            });
            gate.decision = gate.decision.max(Decision::Unknown);
            gate.objections.push(Objection { rules, decision: Decision::Unknown, reason: None, message });
        }
    }
    let Some(application) = application.filter(|_| scope.is_all() && !catalog.events.by_case.is_empty()) else {
        return;
    };
    for link in catalog.gate_links_to(application) {
        let warning = link.property.clone().zip(unit_warning(&catalog.events, link));
        gate.warnings.extend(warning.map(|(property, message)| Warning { property, combination: None, message }));
    }
}
