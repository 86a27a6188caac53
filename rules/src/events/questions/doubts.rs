//! A requirement with a misspelt name finds nothing, and looks met.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::base::view::View;
use crate::limits;
use crate::name::{Name, quoted, suggestion};
use crate::records::RequirementPattern;

/// What an event of one name is expected to have: each attribute, with who expects it.
type Expected<'a> = BTreeMap<&'a Name, &'a Name>;

pub(super) fn doubts(view: &View) -> Vec<String> {
    let (events, mut doubts) = (&view.catalog.events, Vec::new());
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

    let (mut samples, mut kinds) = (FxHashMap::default(), BTreeSet::new());
    for event in events.all() {
        samples.entry(&event.record.name).or_insert(&event.record);
        kinds.insert(event.time.is_date);
        if let Some((.., expected)) = named.get_mut(&event.record.name) {
            expected.retain(|key, _| event.record.value(key).is_none());
        }
    }
    for (name, (user, may_lack, expected)) in named {
        let Some(sample) = samples.get(name) else {
            let hint = suggestion(name, BTreeSet::from_iter(samples.keys().map(|known| &***known)));
            let doubt = format!("{}: no event is named {}{hint}", quoted(user), quoted(name));
            doubts.extend((!may_lack || !hint.is_empty()).then_some(doubt));
            continue;
        };
        doubts.extend(expected.into_iter().map(|(key, user)| {
            let hint = suggestion(key, sample.attributes.iter().map(|(known, _)| &**known));
            format!("{}: no {} has the attribute {}{hint}", quoted(user), quoted(name), quoted(key))
        }));
    }
    for requirement in events.requirements.values() {
        if let Some(within) = requirement.within.filter(|within| within.ticks > 0 && !kinds.contains(&within.has_unit))
        {
            let why = match within.has_unit {
                true => format!("the times are integers, and {within} is {} of them", within.ticks),
                false => format!("the times are dates, and {within} counts as milliseconds"),
            };
            doubts.push(format!("{}: {why}", quoted(&requirement.name)));
        }
    }
    doubts.truncate(limits::PROBLEMS);
    doubts
}
