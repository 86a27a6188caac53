//! A combination, held as its canonical text. That is compact, and its parts are slices of it.

pub mod canonical;
pub(crate) mod digest;
mod notation;
mod subs;
pub(crate) mod within;

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::canonical::{component_name, leaves_of, parts_of, pattern_of};
use crate::status::Pattern;

/// One component, or a pattern over parts: `sequence(login, parallel(pay, stock))`. Equal ones have equal text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[schema(value_type = String)]
pub struct Combination(Arc<str>);

impl Combination {
    /// The `set` of these components.
    pub fn set(components: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, String> {
        notation::set(&Vec::from_iter(components)).map(|text| Combination(text.into()))
    }

    /// The canonical text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` for a single component.
    pub fn pattern(&self) -> Option<Pattern> {
        pattern_of(&self.0)
    }

    /// The direct parts. A component has none.
    pub fn parts(&self) -> Vec<Combination> {
        parts_of(&self.0).map(Combination::from_canonical).collect()
    }

    /// The names of the components at every depth, each once, in order of their text.
    pub fn components(&self) -> Vec<Cow<'_, str>> {
        leaves_of(&self.0).into_iter().map(component_name).collect()
    }

    /// Takes the text as it is. It must be a slice that [`canonical`] gave.
    pub fn from_canonical(text: &str) -> Self {
        Combination(text.into())
    }

    /// A pattern over canonical parts that are already in order, and do not have that pattern themselves.
    pub fn of_parts(pattern: Pattern, parts: &[&str]) -> Self {
        Combination(if let [only] = parts { (*only).into() } else { format!("{pattern}({})", parts.join(", ")).into() })
    }
}

impl FromStr for Combination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        notation::canonical(text).map(|text| Combination(text.into()))
    }
}

impl Borrow<str> for Combination {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Combination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl<'de> Deserialize<'de> for Combination {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrList)
    }
}

struct TextOrList;

#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for TextOrList {
    type Value = Combination;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a combination's text, or a list of components")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Combination, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Combination, A::Error> {
        let mut names = Vec::with_capacity(16);
        while names.len() <= crate::limits::COMPONENTS
            && let Some(Borrowed(name)) = list.next_element()?
        {
            names.push(name);
        }
        // YAML cuts `[parallel(pay, db), ship]` at every comma.
        let is_cut = |name: &&Cow<str>| {
            let starts_as_pattern = name.split_once('(').is_some_and(|(word, _)| word.parse::<Pattern>().is_ok());
            starts_as_pattern && name.matches('(').count() > name.matches(')').count()
        };
        if let Some(cut) = names.iter().find(is_cut) {
            let advice = "a list has only components, so write a nested combination as one quoted text";
            return Err(de::Error::custom(format!("{} is a piece of a pattern; {advice}", crate::name::quoted(cut))));
        }
        Combination::set(names).map_err(de::Error::custom)
    }
}
