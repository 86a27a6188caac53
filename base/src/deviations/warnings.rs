//! Warns of requirements that may not see what they were meant to. One with a misspelt name finds nothing, and looks met.

use std::collections::{BTreeMap, BTreeSet};

use corollary_model::{Name, Requirement, RequirementPattern, limits, quoted, suggestion};
use rustc_hash::FxHashMap;

use crate::catalog::Events;
use crate::view::View;

/// What an event of one name is expected to have: each attribute, with who expects it.
type Expected<'a> = BTreeMap<&'a Name, &'a Name>;

pub(crate) fn warnings(view: &View) -> Vec<String> {
    let (events, mut warnings) = (&view.catalog.events, Vec::new());
    if events.requirements.is_empty() && view.monitored.monitors.is_empty() {
        return vec!["there is no requirement to check".into()];
    } else if events.by_case.is_empty() {
        return vec!["there are no events".into()];
    }
    let mut named = BTreeMap::<&Name, (&Name, bool, Expected)>::new();
    for requirement in events.requirements.values() {
        let keys =
            requirement.same.iter().chain(&requirement.attribute).chain(requirement.filter.iter().map(|(key, _)| key));
        // A target that never comes is either what is wanted, or shows as a violation.
        let may_lack_target = requirement.pattern != Some(RequirementPattern::Separation);
        for (name, may_lack) in [(&requirement.when, false), (&requirement.target, may_lack_target)] {
            let Some(name) = name else { continue };
            let entry = named.entry(name).or_insert((&requirement.name, may_lack, Expected::new()));
            entry.2.extend(keys.clone().map(|key| (key, &requirement.name)));
        }
    }
    for effect in events.effects.values() {
        let keys = effect.arguments.iter().chain(&effect.value_of).chain(effect.filter.iter().map(|(key, _)| key));
        named
            .entry(&effect.when)
            .or_insert((&effect.name, true, Expected::new()))
            .2
            .extend(keys.map(|key| (key, &effect.name)));
    }

    let mut samples = FxHashMap::default();
    let mut settled = rustc_hash::FxHashSet::default();
    for event in events.all() {
        if settled.len() == named.len() {
            break;
        }
        samples.entry(&event.record.name).or_insert(&event.record);
        if let Some((.., expected)) = named.get_mut(&event.record.name) {
            expected.retain(|key, _| event.record.value(key).is_none());
            settled.extend(expected.is_empty().then_some(&event.record.name));
        }
    }
    for (name, (user, may_lack, expected)) in named {
        let Some(sample) = samples.get(name) else {
            let hint = suggestion(name, BTreeSet::from_iter(samples.keys().map(|known| &***known)));
            let warning = format!("{}: no event is named {}{hint}", quoted(user), quoted(name));
            warnings.extend((!may_lack || !hint.is_empty()).then_some(warning));
            continue;
        };
        warnings.extend(expected.into_iter().map(|(key, user)| {
            let hint = suggestion(key, sample.attributes.iter().map(|(known, _)| &**known));
            format!("{}: no {} has the attribute {}{hint}", quoted(user), quoted(name), quoted(key))
        }));
    }
    warnings.extend(events.requirements.values().filter_map(|requirement| unit_warning(events, requirement)));
    // Each can cost a pass over the events.
    for requirement in events.requirements.values().filter(|own| !own.filter.is_empty()).take(limits::PROBLEMS) {
        if !events.all().any(|event| event.record.fits(&requirement.filter)) {
            warnings.push(format!("{}: no event fits its `where`", quoted(&requirement.name)));
        }
    }
    warnings.truncate(limits::PROBLEMS);
    warnings
}

/// For a base that has events.
pub(crate) fn unit_warning(events: &Events, requirement: &Requirement) -> Option<String> {
    let within = requirement.within.filter(|within| within.ticks > 0)?;
    let why = match within.has_unit {
        true if !events.has_any_date() => format!("the times are integers, and {within} is {} of them", within.ticks),
        false if events.latest_integer().is_none() => {
            format!("the times are dates, and {within} counts as milliseconds")
        }
        _ => return None,
    };
    Some(format!("{}: {why}", quoted(&requirement.name)))
}
