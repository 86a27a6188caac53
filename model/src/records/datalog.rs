//! The records of users' Datalog: rule sets, and their facts.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::openapi::schema::{ObjectBuilder, SchemaType, Type};
use utoipa::openapi::{RefOr, Schema};

use super::default_source;
use crate::limits;
use crate::name::Name;

/// Datalog that runs on every revision. If it declares `deny`, it is a policy.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RuleSet {
    /// Its key.
    pub name: Name,
    /// Its declarations and rules.
    pub text: Arc<str>,
    /// How long it may take to catch up with a revision.
    pub max_seconds: f64,
    /// How many rows it may hold, in its relations and their indexes.
    pub max_rows: u64,
    /// How many mebibytes those may take.
    pub max_megabytes: u64,
}

impl RuleSet {
    /// With the default budget.
    pub fn new(name: Name, text: Arc<str>) -> Self {
        RuleSet { name, text, max_seconds: 10.0, max_rows: 20_000_000, max_megabytes: 1024 }
    }

    /// Refuses a text or a budget that is out of bounds.
    pub fn check_limits(&self) -> Result<(), String> {
        if self.text.len() > limits::RULES_BYTES {
            Err(format!("a rule set has at most {} MiB of text", limits::RULES_BYTES >> 20))
        } else if self.max_rows == 0 || self.max_megabytes == 0 {
            Err("`max_rows` and `max_megabytes` are at least 1".into())
        } else {
            Seconds::try_from(self.max_seconds).map(drop)
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Seconds(pub f64);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        let refusal = || format!("a rule set's time is above 0 seconds, and at most {}", limits::RULES_SECONDS);
        (seconds > 0.0 && seconds <= limits::RULES_SECONDS).then_some(Seconds(seconds)).ok_or_else(refusal)
    }
}

/// A row of an `.input` of a rule set. All its fields are its key.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fact {
    /// The rule set's name.
    pub rules: Name,
    /// The input's name.
    pub relation: Name,
    /// Who says so. A row holds for as long as any source states it.
    #[serde(skip_serializing_if = "super::is_default_source")]
    pub source: Name,
    /// A value for each column.
    pub row: Arc<[Datum]>,
}

impl Fact {
    /// A fact from the source `default`.
    pub fn new(rules: Name, relation: Name, row: impl IntoIterator<Item = Datum>) -> Self {
        Fact { rules, relation, source: default_source(), row: row.into_iter().collect() }
    }
}

/// One value of a row: in JSON a string, or a number. Two are equal if their texts are.
#[derive(Clone, Debug)]
pub struct Datum {
    text: Arc<str>,
    /// A symbol cannot take one: a reader has made `1.1` of `1.10` by then.
    is_number: bool,
}

impl Datum {
    /// A value that JSON has as a number.
    pub fn number(number: impl ToString) -> Datum {
        Datum { text: number.to_string().into(), is_number: true }
    }

    /// As in a cell of a table.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether JSON has it as a number.
    pub fn is_number(&self) -> bool {
        self.is_number
    }
}

impl<T: Into<Arc<str>>> From<T> for Datum {
    fn from(text: T) -> Datum {
        Datum { text: text.into(), is_number: false }
    }
}

impl PartialEq for Datum {
    fn eq(&self, other: &Datum) -> bool {
        self.text == other.text
    }
}

impl Eq for Datum {}

impl PartialOrd for Datum {
    fn partial_cmp(&self, other: &Datum) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Datum {
    fn cmp(&self, other: &Datum) -> Ordering {
        self.text.cmp(&other.text)
    }
}

impl Hash for Datum {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl Serialize for Datum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The text is part of a key, so it goes as a number only if it is sure to come back the same.
        let number = self.is_number.then(|| serde_json::from_str::<Datum>(&self.text).ok()).flatten();
        match number.filter(|number| number == self).and_then(|_| self.text.parse::<serde_json::Number>().ok()) {
            Some(number) => number.serialize(serializer),
            None => serializer.serialize_str(&self.text),
        }
    }
}

impl<'de> Deserialize<'de> for Datum {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DatumVisitor)
    }
}

struct DatumVisitor;

impl Visitor<'_> for DatumVisitor {
    type Value = Datum;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a number")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Datum, E> {
        Ok(text.into())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Datum, E> {
        Ok(Datum::number(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Datum, E> {
        Ok(Datum::number(number))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Datum, E> {
        Ok(Datum::number(number))
    }
}

impl utoipa::PartialSchema for Datum {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new().schema_type(SchemaType::Array(vec![Type::String, Type::Number])).into()
    }
}

impl utoipa::ToSchema for Datum {}
