//! A property's attributes, by pattern.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use crate::algebra::status::{Attribute, Pattern};
use crate::name::quoted;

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
        deserializer.deserialize_any(ListOrMap)
    }
}

struct ListOrMap;

impl<'de> Visitor<'de> for ListOrMap {
    type Value = Attributes;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of attributes, or a map from patterns to such lists")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Attributes, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Attributes::from_iter)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Attributes, A::Error> {
        let (mut listed, mut others) = (BTreeMap::new(), None);
        while let Some((key, attributes)) = map.next_entry::<String, BTreeSet<Attribute>>()? {
            let earlier = match key.as_str() {
                "*" => others.replace(attributes),
                pattern => listed.insert(pattern.parse().map_err(Error::custom)?, attributes),
            };
            if earlier.is_some() {
                return Err(Error::custom(format!("{} is given twice", quoted(&key))));
            }
        }
        Ok(Attributes { listed, others: others.unwrap_or_default() })
    }
}
