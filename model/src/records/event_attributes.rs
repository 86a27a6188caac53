//! An event's attributes.

use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::openapi::schema::{ObjectBuilder, Type};
use utoipa::openapi::{RefOr, Schema};

use super::attributes::Written;
use crate::limits;
use crate::name::{Name, quoted};

/// Names with their values. A value is text, so the number `7` equals `"7"`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventAttributes(Box<[(Name, Arc<str>)]>);

impl EventAttributes {
    /// No name may come twice.
    pub fn new(mut pairs: Vec<(Name, Arc<str>)>) -> Result<Self, String> {
        pairs.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        if let Some(pair) = pairs.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(format!("{} is given twice", quoted(&pair[0].0)));
        } else if let Some((key, _)) = pairs.iter().find(|(_, value)| value.len() > limits::RULES_BYTES) {
            return Err(format!("{} has over {} MiB", quoted(key), limits::RULES_BYTES >> 20));
        }
        Ok(EventAttributes(pairs.into()))
    }

    /// The value of one.
    pub fn get(&self, key: &str) -> Option<&Arc<str>> {
        self.0.binary_search_by(|(own, _)| (**own).cmp(key)).ok().map(|at| &self.0[at].1)
    }

    /// In order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Arc<str>)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for EventAttributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for EventAttributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Written::deserialize(deserializer)?;
        if let Written::Map(entries) = &written
            && let Some((key, _)) = entries.iter().find(|(_, value)| matches!(value, Written::Float(_)))
        {
            return Err(D::Error::custom(format!(
                "put the value of {} in quotes, or `1.10` would be `1.1`",
                quoted(key)
            )));
        }
        written.of_event().map_err(D::Error::custom)
    }
}

impl utoipa::PartialSchema for EventAttributes {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new().additional_properties(Some(ObjectBuilder::new().schema_type(Type::String))).into()
    }
}

impl utoipa::ToSchema for EventAttributes {}
