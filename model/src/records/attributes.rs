//! A property's attributes, by pattern.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::event_attributes::EventAttributes;
use crate::name::{Name, quoted};
use crate::status::{Attribute, Pattern};

/// Written as a list for all patterns, or as a map from patterns to lists, with `*` for the patterns not listed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    listed: BTreeMap<Pattern, BTreeSet<Attribute>>,
    others: BTreeSet<Attribute>,
}

impl Attributes {
    /// Those that apply to a combination of this pattern.
    pub fn of(&self, pattern: Pattern) -> &BTreeSet<Attribute> {
        self.listed.get(&pattern).unwrap_or(&self.others)
    }
}

impl FromIterator<Attribute> for Attributes {
    fn from_iter<I: IntoIterator<Item = Attribute>>(for_all: I) -> Self {
        Attributes { listed: BTreeMap::new(), others: for_all.into_iter().collect() }
    }
}

impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.listed.is_empty() {
            return self.others.serialize(serializer);
        }
        let listed = self.listed.iter().map(|(pattern, attributes)| (pattern.word(), attributes));
        serializer.collect_map(listed.chain([("*", &self.others)]))
    }
}

impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Written::deserialize(deserializer)?.of_property().map_err(Error::custom)
    }
}

/// The field `attributes`, before it is known whether it is a property's or an event's.
pub(super) enum Written {
    List(BTreeSet<Attribute>),
    Map(Vec<(Name, Written)>),
    Text(Arc<str>),
    Float(f64),
    Null,
}

impl Written {
    pub fn of_property(&self) -> Result<Attributes, String> {
        let refusal = || "expected a list of attributes, or a map from patterns to such lists".to_string();
        let entries = match self {
            Written::List(for_all) => return Ok(for_all.iter().copied().collect()),
            Written::Map(entries) => entries,
            _ => return Err(refusal()),
        };
        let (mut listed, mut others) = (BTreeMap::new(), None);
        for (key, value) in entries {
            let Written::List(attributes) = value else { return Err(refusal()) };
            let earlier = match &**key {
                "*" => others.replace(attributes.clone()),
                pattern => listed.insert(pattern.parse()?, attributes.clone()),
            };
            if earlier.is_some() {
                return Err(format!("{} is given twice", quoted(key)));
            }
        }
        Ok(Attributes { listed, others: others.unwrap_or_default() })
    }

    pub fn of_event(self) -> Result<EventAttributes, String> {
        let Written::Map(entries) = self else { return Err("expected a map from names to values".into()) };
        let pairs = entries.into_iter().filter_map(|(key, value)| match value {
            Written::Null => None,
            Written::Text(text) => Some(Ok((key, text))),
            Written::Float(number) => Some(Ok((key, number.to_string().into()))),
            _ => Some(Err(format!("{} must be text, a number, true or false", quoted(&key)))),
        });
        EventAttributes::new(pairs.collect::<Result<_, _>>()?)
    }
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyShape)
    }
}

struct AnyShape;

macro_rules! as_text {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E: Error>(self, value: $type) -> Result<Written, E> {
            Ok(Written::Text(value.to_string().into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyShape {
    type Value = Written;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("attributes")
    }

    as_text!(visit_bool: bool, visit_i64: i64, visit_u64: u64);

    fn visit_f64<E: Error>(self, value: f64) -> Result<Written, E> {
        Ok(Written::Float(value))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Written, E> {
        Ok(Written::Text(text.into()))
    }

    fn visit_unit<E: Error>(self) -> Result<Written, E> {
        Ok(Written::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Written, A::Error> {
        BTreeSet::deserialize(SeqAccessDeserializer::new(list)).map(Written::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Written, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Written::Map)
    }
}
