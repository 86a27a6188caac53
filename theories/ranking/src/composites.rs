//! The integration level: a combination with slots, filled in every way.

use corollary_model::{Combination, Name, Status, quoted, suggestion};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_SERVICES;

/// A component that stands for any of some services.
#[derive(Clone, Debug)]
pub struct Slot {
    name: Name,
    services: Vec<Name>,
}

impl Slot {
    /// The component, and what can take its place.
    pub fn new(name: Name, services: Vec<Name>) -> Slot {
        Slot { name, services }
    }
}

/// One way to fill the slots.
#[derive(Clone, Debug)]
pub struct Composite {
    /// With services in place of the slots.
    pub combination: Combination,
    /// The service of each slot, in their order.
    pub services: Vec<Name>,
}

/// A composite that is not ranked, because of what the algebra knows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    /// The composite.
    pub combination: Combination,
    /// The property that it is known to fail. Without one, it is infeasible.
    pub failed: Option<Name>,
}

impl LeftOut {
    /// If this status rules a composite out. A conflict does not: it may yet turn out well.
    pub fn of(combination: &Combination, property: &Name, status: Status) -> Option<LeftOut> {
        let failed = (status == Status::Failed).then(|| property.clone());
        (failed.is_some() || status == Status::Infeasible).then(|| LeftOut { combination: combination.clone(), failed })
    }

    pub(crate) fn reason(&self) -> String {
        self.failed.as_ref().map_or("it is infeasible".into(), |property| format!("it is known to fail {property}"))
    }
}

/// Every way to fill the slots of `shape`. Its other components stay.
pub fn compose(shape: &Combination, slots: &[Slot]) -> Result<Vec<Composite>, String> {
    let components = shape.components();
    if let Some(slot) = slots.iter().find(|slot| !components.iter().any(|component| **component == *slot.name)) {
        let hint = suggestion(&slot.name, components.iter().map(|component| &**component));
        return Err(format!("the slot {} is not in {shape}{hint}", quoted(&slot.name)));
    }
    // To the algebra, a name is one component wherever it stands.
    let fixed = components.iter().map(|name| &**name).filter(|&name| slots.iter().all(|slot| *slot.name != *name));
    if let Some(name) =
        fixed.chain(slots.iter().flat_map(|slot| &slot.services).map(|name| &**name)).duplicates().next()
    {
        return Err(format!(
            "{} would stand in two places; give each slot's services names of their own",
            quoted(name)
        ));
    }
    let count = slots.iter().fold(1_usize, |count, slot| count.saturating_mul(slot.services.len()));
    if count > MAX_SERVICES {
        let sizes = slots.iter().map(|slot| slot.services.len()).join(" × ");
        return Err(format!("{sizes} composites are more than {MAX_SERVICES}; rank the slots with a smaller `--top`"));
    }
    let ways = slots.iter().map(|slot| slot.services.iter().cloned()).multi_cartesian_product();
    ways.map(|services| Ok(Composite { combination: filled(shape, slots, &services)?.parse()?, services })).collect()
}

fn filled(shape: &Combination, slots: &[Slot], services: &[Name]) -> Result<String, String> {
    if let Some(pattern) = shape.pattern() {
        let parts: Vec<_> = shape.parts().iter().map(|part| filled(part, slots, services)).try_collect()?;
        return Ok(format!("{pattern}({})", parts.join(", ")));
    }
    match slots.iter().position(|slot| *slot.name == *shape.components()[0]) {
        Some(slot) => Combination::set([&*services[slot]]).map(|service| service.to_string()),
        None => Ok(shape.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn composites(shape: &str, slots: &[(&str, &[&str])]) -> Result<Vec<String>, String> {
        let slot = |(name, services): &(&str, &[&str])| {
            Slot::new(name.parse().unwrap(), services.iter().map(|each| each.parse().unwrap()).collect())
        };
        let all = compose(&shape.parse()?, &Vec::from_iter(slots.iter().map(slot)))?;
        Ok(all.iter().map(|each| each.combination.to_string()).collect())
    }

    #[test]
    fn slots_are_filled_in_every_way_and_other_components_stay() {
        let found = composites("sequence(quote, log, pay)", &[("quote", &["a", "b"]), ("pay", &["x"])]);
        assert_eq!(found.unwrap(), ["sequence(a, log, x)", "sequence(b, log, x)"]);
    }

    #[test]
    fn a_missing_slot_and_a_name_in_two_places_are_refused() {
        assert!(composites("sequence(quote, log)", &[("pay", &["x"])]).unwrap_err().contains("is not in"));
        assert!(composites("sequence(quote, log)", &[("quote", &["log"])]).unwrap_err().contains("two places"));
    }
}
