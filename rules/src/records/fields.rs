//! Reads a record's fields, in any order, and checks that they make a record.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU64;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, Visitor};

use super::datalog::Seconds;
use super::{
    Application, Attributes, Component, Datum, Document, Fact, Infeasible, Key, Property, Record, RecordType, Relation,
    RuleSet, RunResult, Waiver, default_source,
};
use crate::algebra::combination::Combination;
use crate::algebra::status::{Outcome, Verdict};
use crate::limits;
use crate::name::{Name, not_one_of, quoted};

macro_rules! fields {
    ($($word:literal => $field:ident: $type:ty,)*) => {
        /// A record as it was written, before it is known whether it is to be stored or retracted.
        #[derive(Default)]
        pub struct RecordFields {
            $($field: Option<$type>,)*
            given: Vec<&'static str>,
            unknown: Option<String>,
        }

        impl RecordFields {
            fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
                match key {
                    $($word if !self.given.contains(&$word) => {
                        self.given.push($word);
                        self.$field = map.next_value().map_err(|cause| Error::custom(format!("in `{key}`: {cause}")))?;
                    })*
                    $($word)|* => return Err(Error::custom(format!("the field `{key}` is given twice"))),
                    _ => {
                        self.unknown.get_or_insert_with(|| key.into());
                        map.next_value::<serde::de::IgnoredAny>()?;
                    }
                }
                Ok(())
            }
        }
    };
}

fields! {
    "type" => of_type: RecordType,
    "retract" => retract: bool,
    "name" => name: Name,
    "combination" => combination: Combination,
    "property" => property: Name,
    "status" => status: Outcome,
    "source" => source: Name,
    "url" => url: Name,
    "time" => time: Rfc3339,
    "tenant" => tenant: Name,
    "requires" => requires: Vec<Name>,
    "amend" => amend: bool,
    "replaces" => replaces: Combination,
    "cost" => cost: Cost,
    "attributes" => attributes: Attributes,
    "strength" => strength: Strength,
    "contrapositive" => contrapositive: bool,
    "required" => required: bool,
    "if_absent" => if_absent: bool,
    "if" => premises: Verdicts,
    "then" => conclusions: Verdicts,
    "kind" => kind: Name,
    "components" => components: Vec<Name>,
    "application" => application: Name,
    "reason" => reason: Name,
    "expires" => expires: Rfc3339,
    "text" => text: Arc<str>,
    "max_seconds" => max_seconds: Seconds,
    "max_rows" => max_rows: NonZeroU64,
    "max_megabytes" => max_megabytes: NonZeroU64,
    "rules" => rules: Name,
    "relation" => relation: Name,
    "row" => row: Arc<[Datum]>,
}

impl RecordFields {
    /// The record that these fields make.
    pub fn into_record(self) -> Result<Record, String> {
        if self.retract == Some(true) {
            return self.into_retraction();
        }
        let of_type = self.checked_type()?;
        let need = |field| missing(of_type, field);
        Ok(match self.key(of_type)? {
            Key::Property { name } => {
                let default = Property::new(name);
                Record::Property(Arc::new(Property {
                    attributes: self.attributes.unwrap_or_default(),
                    contrapositive: self.contrapositive.unwrap_or(default.contrapositive),
                    required: self.required.unwrap_or(default.required),
                    cost: self.cost.map_or(default.cost, |cost| cost.0),
                    if_absent: self.if_absent.unwrap_or(default.if_absent),
                    strength: self.strength.map_or(default.strength, |strength| strength.0),
                    ..default
                }))
            }
            Key::Relation { name } => Record::Relation(Arc::new(Relation {
                name,
                premises: self.premises.ok_or_else(|| need("if"))?.0,
                conclusions: self.conclusions.ok_or_else(|| need("then"))?.0,
                contrapositive: self.contrapositive.unwrap_or(true),
            })),
            Key::Component { name } => Record::Component(Arc::new(Component { name, kind: self.kind })),
            Key::Application { name } => Record::Application(Arc::new(Application {
                name,
                combination: self.combination.ok_or_else(|| need("combination"))?,
                tenant: self.tenant,
                requires: self.requires,
                amend: self.amend.unwrap_or(false),
                replaces: self.replaces,
            })),
            Key::Infeasible(infeasible) => Record::Infeasible(infeasible),
            Key::Result { combination, property, source } => Record::Result(Arc::new(RunResult {
                combination,
                property,
                source,
                status: self.status.ok_or_else(|| need("status"))?,
                url: self.url,
                time: self.time.map(|time| time.0),
            })),
            Key::Waiver { application, property } => Record::Waiver(Arc::new(Waiver {
                application,
                property,
                reason: self.reason.ok_or_else(|| need("reason"))?,
                expires: self.expires.ok_or_else(|| need("expires"))?.0,
                combination: self.combination,
            })),
            Key::Rules { name } => {
                let mut rules = RuleSet::new(name, self.text.ok_or_else(|| need("text"))?);
                rules.max_seconds = self.max_seconds.map_or(rules.max_seconds, |seconds| seconds.0);
                rules.max_rows = self.max_rows.map_or(rules.max_rows, NonZeroU64::get);
                rules.max_megabytes = self.max_megabytes.map_or(rules.max_megabytes, NonZeroU64::get);
                rules.check_limits().map(|()| Record::Rules(Arc::new(rules)))?
            }
            Key::Document { kind, name, source } => Record::Document(Arc::new(Document {
                kind,
                name,
                source,
                text: self.text.ok_or_else(|| need("text"))?,
            })),
            Key::Fact { rules, relation, row } => {
                Record::Fact(Arc::new(Fact { rules, relation, row: row.ok_or_else(|| need("row"))? }))
            }
        })
    }

    /// The retraction of the record that these fields name. Only those of its key are needed.
    pub fn into_retraction(self) -> Result<Record, String> {
        self.key(self.checked_type()?).map(Record::Retraction)
    }

    fn checked_type(&self) -> Result<RecordType, String> {
        let Some(of_type) = self.of_type else {
            let types: Vec<_> = RecordType::ALL.iter().map(|each| each.word()).collect();
            return Err(format!("a record needs a `type`, one of: {}", types.join(", ")));
        };
        let is_foreign = |field: &&str| !of_type.fields().contains(field) && !["type", "retract"].contains(field);
        match self.unknown.as_deref().or(self.given.iter().copied().find(is_foreign)) {
            Some(field) => {
                Err(not_one_of(&format!("{of_type} field"), field, &[of_type.fields(), &["retract"]].concat()))
            }
            None => Ok(of_type),
        }
    }

    fn key(&self, of_type: RecordType) -> Result<Key, String> {
        let name = || self.name.clone().ok_or_else(|| missing(of_type, "name"));
        Ok(match of_type {
            RecordType::Property => Key::Property { name: name()? },
            RecordType::Relation => Key::Relation { name: name()? },
            RecordType::Component => Key::Component { name: name()? },
            RecordType::Application => Key::Application { name: name()? },
            RecordType::Rules => Key::Rules { name: name()? },
            RecordType::Document => Key::Document {
                kind: self.kind.clone().ok_or_else(|| missing(of_type, "kind"))?,
                name: name()?,
                source: self.source.clone().unwrap_or_else(default_source),
            },
            RecordType::Fact => Key::Fact {
                rules: self.rules.clone().ok_or_else(|| missing(of_type, "rules"))?,
                relation: self.relation.clone().ok_or_else(|| missing(of_type, "relation"))?,
                row: self.row.clone(),
            },
            RecordType::Infeasible => {
                let names = self.components.as_ref().ok_or_else(|| missing(of_type, "components"))?;
                Key::Infeasible(Infeasible { components: Combination::set(names.iter().map(|name| &**name))? })
            }
            RecordType::Result => Key::Result {
                combination: self.combination.clone().ok_or_else(|| missing(of_type, "combination"))?,
                property: self.property.clone().ok_or_else(|| missing(of_type, "property"))?,
                source: self.source.clone().unwrap_or_else(default_source),
            },
            RecordType::Waiver => Key::Waiver {
                application: self.application.clone().ok_or_else(|| missing(of_type, "application"))?,
                property: self.property.clone().ok_or_else(|| missing(of_type, "property"))?,
            },
        })
    }
}

fn missing(of_type: RecordType, field: &str) -> String {
    format!("this {of_type} record needs `{field}`")
}

impl<'de> Deserialize<'de> for RecordFields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RecordVisitor)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        RecordFields::deserialize(deserializer)?.into_record().map_err(Error::custom)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = RecordFields;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<RecordFields, A::Error> {
        let mut fields = RecordFields { given: Vec::with_capacity(8), ..RecordFields::default() };
        while let Some(key) = map.next_key::<String>()? {
            fields.read(&key, &mut map)?;
        }
        Ok(fields)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Cost(f64);

impl TryFrom<f64> for Cost {
    type Error = String;

    fn try_from(cost: f64) -> Result<Self, String> {
        let (least, most) = limits::COST.into_inner();
        limits::COST
            .contains(&cost)
            .then_some(Cost(cost))
            .ok_or_else(|| format!("it is a number from {least} to {most}"))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "u32")]
struct Strength(u32);

impl TryFrom<u32> for Strength {
    type Error = String;

    fn try_from(parts: u32) -> Result<Self, String> {
        let fits = (1..=limits::COMPONENTS).contains(&(parts as usize));
        fits.then_some(Strength(parts))
            .ok_or_else(|| format!("it is a number of parts, from 1 to {}", limits::COMPONENTS))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Rfc3339(Timestamp);

impl TryFrom<String> for Rfc3339 {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let refusal =
            |_| format!("{} is not an RFC 3339 time with its offset, like `2026-03-01T10:00:00Z`", quoted(&text));
        text.parse().map(Rfc3339).map_err(refusal)
    }
}

/// A map in which a repeated key is an error: keeping just one of its values would change the relation.
struct Verdicts(BTreeMap<Name, Verdict>);

impl<'de> Deserialize<'de> for Verdicts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Verdicts(BTreeMap::new()))
    }
}

impl<'de> Visitor<'de> for Verdicts {
    type Value = Verdicts;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map from properties to `passed` or `failed`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Verdicts, A::Error> {
        while let Some((property, verdict)) = map.next_entry::<Name, Verdict>()? {
            if self.0.insert(property.clone(), verdict).is_some() {
                return Err(Error::custom(format!("{} is given twice", quoted(&property))));
            }
        }
        if !(1..=limits::RELATION_ENTRIES).contains(&self.0.len()) {
            return Err(Error::custom(format!(
                "`if` and `then` name 1 to {} properties each",
                limits::RELATION_ENTRIES
            )));
        }
        Ok(self)
    }
}
