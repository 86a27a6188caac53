//! Decides which certifiers fit a component.
//!
//! A certifier describes itself with a context, such as `{mpi: MPICH2, max_time: 30}`. A component states what it needs
//! in a contract, such as `{mpi: MPI, max_time: 60}`. The context fits if each of its types is the wanted type or a
//! subtype of it, and each of its numbers is within the wanted limits. A tactic chooses its platforms in the same way.
//!
//! This module reads contexts and contracts and turns them into facts. `theory/contracts.dl` derives the demands that
//! are not met, and we put each of those into words.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use corollary_engine::Value;
use corollary_engine::theory::Facts;
use corollary_model::{Name, Period, quoted};
use itertools::Itertools;
use serde_json::Value as Json;

use crate::theory::{CONTRACTS, derive};

/// The parameter that states a certifier's time, in each of its spellings.
const TIME: [&str; 4] = ["max_verification_time", "max-verification-time", "max_time", "max-time"];

/// Parameters with their arguments, as the catalog has them.
pub(crate) type Arguments = BTreeMap<Name, Json>;

/// A double's sign and the bits of its size. These are ordered as the doubles are, and the rules' floats would round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Amount(i64);

#[derive(Clone, Debug)]
pub(crate) enum Argument {
    Types(Vec<String>),
    Number(Amount),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Demand {
    Type(String),
    AtLeast(Amount),
    AtMost(Amount),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Context(pub BTreeMap<Name, Argument>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Contract(Vec<(Name, Demand)>);

/// What a bare number is, where its parameter's name starts with neither `min` nor `max`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BareNumber {
    Floor,
    Ceiling,
}

/// A bare number is seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let with_unit = |text: &str| text.parse().ok().and_then(Period::duration);
    let duration = with_unit(text).or_else(|| with_unit(&format!("{text}s"))).filter(|each| !each.is_zero());
    duration.ok_or_else(|| format!("{} is not a length of time, like `90s`, `10m` or `1h 30m`", quoted(text)))
}

impl Amount {
    pub fn new(number: f64) -> Option<Amount> {
        (number.abs() <= 1e15).then(|| Amount(number.signum() as i64 * number.abs().to_bits() as i64))
    }

    /// `None` if it is not meant as a number.
    fn read(parameter: &str, written: &Json) -> Result<Option<Amount>, String> {
        let number = match written {
            Json::String(text) if TIME.contains(&parameter) => duration(text)?.as_millis() as f64 / 1000.0,
            Json::Number(number) => number.as_f64().unwrap_or(f64::NAN),
            _ => return Ok(None),
        };
        Amount::new(number).map(Some).ok_or_else(|| format!("the number for {} is beyond 10^15", quoted(parameter)))
    }

    fn number(self) -> f64 {
        f64::from_bits(self.0.unsigned_abs()).copysign(self.0 as f64)
    }
}

fn types(parameter: &str, written: &Json) -> Result<Vec<String>, String> {
    let one = |written: &Json| match written {
        Json::String(name) => Some(name.clone()),
        Json::Bool(flag) => Some(flag.to_string()),
        _ => None,
    };
    let all = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    let names = all.iter().map(one).collect::<Option<Vec<_>>>().filter(|names| !names.is_empty());
    names.ok_or_else(|| format!("{} needs a type, a list of types or a number", quoted(parameter)))
}

impl Context {
    pub fn read(written: &Arguments) -> Result<Context, String> {
        let argument = |(parameter, written): (&Name, &Json)| match Amount::read(parameter, written)? {
            Some(amount) => Ok((parameter.clone(), Argument::Number(amount))),
            None => Ok((parameter.clone(), Argument::Types(types(parameter, written)?))),
        };
        written.iter().map(argument).collect::<Result<_, String>>().map(Context)
    }

    pub fn stated_seconds(&self) -> Option<f64> {
        TIME.iter().find_map(|parameter| match self.0.get(*parameter)? {
            Argument::Number(amount) => Some(amount.number()),
            Argument::Types(_) => None,
        })
    }

    fn objection(&self, (parameter, demand): &(Name, Demand)) -> String {
        let wanted = match demand {
            Demand::Type(name) => quoted(name),
            Demand::AtLeast(limit) => format!("at least {}", limit.number()),
            Demand::AtMost(limit) => format!("at most {}", limit.number()),
        };
        let parameter_shown = quoted(parameter);
        match self.0.get(parameter) {
            None => format!("{parameter_shown} must be {wanted}, and is not stated"),
            Some(Argument::Number(amount)) => format!("{parameter_shown} is {}, not {wanted}", amount.number()),
            Some(Argument::Types(names)) => {
                format!("{parameter_shown} is {}, not {wanted}", names.iter().map(|name| quoted(name)).join(" and "))
            }
        }
    }
}

impl Contract {
    pub fn read(written: &Arguments, bare: BareNumber) -> Result<Contract, String> {
        let mut demands = Vec::new();
        for (parameter, written) in written {
            let mut demand = |demand| demands.push((parameter.clone(), demand));
            let unclear = || format!("the limits of {} are written like `{{min: 1, max: 8}}`", quoted(parameter));
            let is_floor = parameter.starts_with("min") || (bare == BareNumber::Floor && !parameter.starts_with("max"));
            match (written, Amount::read(parameter, written)?) {
                (Json::Object(limits), _) if limits.is_empty() => return Err(unclear()),
                (Json::Object(limits), _) => {
                    for (side, limit) in limits {
                        match (&**side, Amount::read(parameter, limit)?) {
                            ("min", Some(limit)) => demand(Demand::AtLeast(limit)),
                            ("max", Some(limit)) => demand(Demand::AtMost(limit)),
                            _ => return Err(unclear()),
                        }
                    }
                }
                (_, Some(limit)) => demand(if is_floor { Demand::AtLeast(limit) } else { Demand::AtMost(limit) }),
                (_, None) => types(parameter, written)?.into_iter().map(Demand::Type).for_each(demand),
            }
        }
        Ok(Contract(demands))
    }
}

/// Each subtype with one of its supertypes.
#[derive(Default)]
pub(crate) struct Types(Vec<(Name, String)>);

impl Types {
    pub fn read(written: &Arguments) -> Result<Types, String> {
        let mut pairs = Vec::new();
        for (sub, supers) in written {
            let supers =
                types(sub, supers).map_err(|_| format!("{} needs a supertype, or a list of them", quoted(sub)));
            pairs.extend(supers?.into_iter().map(|each| (sub.clone(), each)));
        }
        Ok(Types(pairs))
    }

    fn facts(&self) -> Facts {
        let mut facts = CONTRACTS.facts();
        facts.add("subtype", self.0.iter().map(|(sub, of)| [&**sub, &**of]));
        facts
    }

    /// Each type that is named, with all its supertypes.
    pub fn ancestry(&self) -> Result<BTreeMap<String, BTreeSet<String>>, String> {
        let mut ancestry = BTreeMap::<String, BTreeSet<String>>::new();
        for row in derive(self.facts()).rows("is_a") {
            let [sub, of] = [row.text(0), row.text(1)];
            if sub == of {
                return Err(format!("{} is a subtype of itself", quoted(sub)));
            }
            ancestry.entry(of.into()).or_default();
            ancestry.entry(sub.into()).or_default().insert(of.into());
        }
        Ok(ancestry)
    }

    /// For each contract and each candidate, the arguments that rule it out.
    pub fn objections(&self, contracts: &[&Contract], candidates: &[&Context]) -> Vec<Vec<Vec<String>>> {
        let (mut facts, id) = (self.facts(), |at: usize| Value::Number(at as i64));
        for (at, context) in candidates.iter().enumerate() {
            facts.add("candidate", [[id(at)]]);
            for (parameter, argument) in &context.0 {
                let mut add = |relation, value| facts.add(relation, [[id(at), (&**parameter).into(), value]]);
                match argument {
                    Argument::Types(names) => names.iter().for_each(|name| add("offers", (&**name).into())),
                    Argument::Number(amount) => add("states", amount.0.into()),
                }
            }
        }
        for (at, contract) in contracts.iter().enumerate() {
            for (number, (parameter, demand)) in contract.0.iter().enumerate() {
                let (relation, value) = match demand {
                    Demand::Type(name) => ("wants", (&**name).into()),
                    Demand::AtLeast(limit) => ("at_least", limit.0.into()),
                    Demand::AtMost(limit) => ("at_most", limit.0.into()),
                };
                facts.add("demand", [[id(at), id(number)]]);
                facts.add(relation, [[id(at), id(number), (&**parameter).into(), value]]);
            }
        }
        let mut objections = vec![vec![Vec::new(); candidates.len()]; contracts.len()];
        for row in derive(facts).rows("rules_out").sorted() {
            let [contract, candidate, demand] = [0, 1, 2].map(|column| row.number(column));
            objections[contract][candidate].push(candidates[candidate].objection(&contracts[contract].0[demand]));
        }
        objections
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn arguments(written: Json) -> Arguments {
        serde_json::from_value(written).unwrap()
    }

    #[test]
    fn a_context_fits_by_subtype_and_within_limits() {
        let types = Types::read(&arguments(json!({"MPICH2": "MPICH", "MPICH": "MPI"}))).unwrap();
        let contract =
            Contract::read(&arguments(json!({"mpi": "MPI", "max_time": "1m"})), BareNumber::Ceiling).unwrap();
        let [fitting, slow] = [json!({"mpi": "MPICH2", "max_time": 60}), json!({"max_time": 60.5})]
            .map(|each| Context::read(&arguments(each)).unwrap());
        let expected = ["`max_time` is 60.5, not at most 60", "`mpi` must be `MPI`, and is not stated"];
        assert_eq!(types.objections(&[&contract], &[&fitting, &slow]), [[&[][..], &expected]]);
    }

    #[test]
    fn amounts_are_ordered_as_their_numbers() {
        let amounts = [-2.5, -1.0, 0.0, 1e-9, 16_777_216.0, 16_777_217.0].map(|number| Amount::new(number).unwrap());
        assert!(amounts.is_sorted_by(|one, next| one < next));
        assert_eq!([Amount::new(f64::NAN), Amount::new(1e16)], [None, None]);
    }

    #[test]
    fn a_bare_duration_is_seconds_and_none_is_zero() {
        assert_eq!(["90", "1h 30m"].map(|text| duration(text).unwrap().as_secs()), [90, 5400]);
        assert!(duration("0s").is_err() && duration("soon").is_err());
    }
}
