//! The records of the Event Calculus.

use std::sync::Arc;

use serde::Serialize;

use super::event_attributes::EventAttributes;
use super::time::{Period, Time};
use crate::name::Name;
use crate::words;

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    /// Its key.
    pub id: Name,
    /// The run of a process that it belongs to.
    pub case: Name,
    /// What happened.
    pub name: Name,
    /// When, if not at its arrival.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// What else is known of it.
    #[serde(skip_serializing_if = "EventAttributes::is_empty")]
    pub attributes: EventAttributes,
}

impl Event {
    /// One without attributes.
    pub fn new(id: Name, case: Name, name: Name, time: Option<Time>) -> Self {
        Event { id, case, name, time, attributes: EventAttributes::default() }
    }

    /// An attribute's value. Unless it has one of that name, `case` is its case.
    pub fn value(&self, key: &str) -> Option<&Arc<str>> {
        self.attributes.get(key).or((key == "case").then_some(&self.case.0))
    }

    /// Whether it has each of the filter's attributes, with the same value.
    pub fn fits(&self, filter: &EventAttributes) -> bool {
        filter.iter().all(|(key, wanted)| self.value(key) == Some(wanted))
    }
}

/// Says that a case has ended, so that what is pending in it is violated.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Close {
    /// Its key.
    pub case: Name,
}

impl From<Name> for Close {
    fn from(case: Name) -> Close {
        Close { case }
    }
}

words! {
    /// What a requirement asks of each case.
    pub enum RequirementPattern("pattern") {
        Response = "response",
        Precedence = "precedence",
        NoResponse = "no-response",
        Existence = "existence",
        Absence = "absence",
        Between = "between",
        Separation = "separation",
    }
}

/// What must be so of running cases: a pattern, or else whatever a rule set checks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Requirement {
    /// Its key.
    pub name: Name,
    /// Its pattern.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<RequirementPattern>,
    /// In place of a pattern: the rule set whose deviations it links to an application.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Name>,
    /// The name of the events that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Name>,
    /// The name of the events that it looks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Name>,
    /// How far it looks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Period>,
    /// For `separation`: what they must not share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attribute: Option<Name>,
    /// The attributes on which events must agree to count for each other.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub same: Vec<Name>,
    /// It sees only events with these attributes.
    #[serde(rename = "where", skip_serializing_if = "EventAttributes::is_empty")]
    pub filter: EventAttributes,
    /// A violation is a failed result of this application.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<Name>,
    /// The property that it fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<Name>,
    /// A violation by an earlier event fails nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
}

impl Requirement {
    /// A field that its pattern would ignore is refused: its author expects something of it.
    pub fn check(&self) -> Result<(), String> {
        use RequirementPattern::{Absence, Between, Existence, NoResponse, Precedence, Response, Separation};
        let (needed, optional): (&[&str], &[&str]) = match self.pattern {
            Some(Response | Precedence | NoResponse) => (&["when", "target"], &["within", "same", "where"]),
            Some(Existence | Absence) => (&["target"], &["where"]),
            Some(Between) => (&["when", "target"], &["same", "where"]),
            Some(Separation) => (&["when", "target", "attribute"], &["same", "where"]),
            None if self.rules.is_some() => (&["rules"], &[]),
            None => return Err("this requirement record needs `pattern`, or `rules`".into()),
        };
        let given = [
            ("rules", self.rules.is_some()),
            ("when", self.when.is_some()),
            ("target", self.target.is_some()),
            ("within", self.within.is_some()),
            ("attribute", self.attribute.is_some()),
            ("same", !self.same.is_empty()),
            ("where", !self.filter.is_empty()),
        ];
        let kind =
            self.pattern.map_or("a requirement with `rules`".into(), |pattern| format!("the pattern `{pattern}`"));
        for (field, is_given) in given {
            match (is_given, needed.contains(&field)) {
                (false, true) => return Err(format!("{kind} needs `{field}`")),
                (true, false) if !optional.contains(&field) => return Err(format!("{kind} takes no `{field}`")),
                _ => {}
            }
        }
        if self.pattern == Some(Between) && self.when == self.target {
            Err("no event of one name lies between two successive ones; give `between` another `target`".into())
        } else if self.application.is_some() != self.property.is_some() {
            Err("a violation fails a `property` of an `application`; give both".into())
        } else if self.application.is_none() && (self.since.is_some() || self.rules.is_some()) {
            Err("`since` and `rules` say what fails an `application`; name one, and a `property`".into())
        } else {
            Ok(())
        }
    }
}

/// What each event of a name does: it initiates a fluent, terminates one, or closes its case.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// Its key.
    pub name: Name,
    /// The name of the events.
    pub when: Name,
    /// Only those with these attributes.
    #[serde(rename = "where", skip_serializing_if = "EventAttributes::is_empty")]
    pub filter: EventAttributes,
    /// The fluent that holds from then on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initiates: Option<Name>,
    /// The fluent that holds no longer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminates: Option<Name>,
    /// Whether the case ends.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub closes: bool,
    /// The attributes whose values are the fluent's arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Name>,
    /// The fluent's value. Without one, `true` is initiated, and any is terminated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Name>,
    /// In its place: the attribute that has the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_of: Option<Name>,
}

impl Effect {
    /// Refuses fields that do not go together.
    pub fn check(&self) -> Result<(), String> {
        let has_value = self.value.is_some() || self.value_of.is_some();
        if [self.initiates.is_some(), self.terminates.is_some(), self.closes].into_iter().filter(|&is| is).count() != 1
        {
            Err("an effect has one of `initiates`, `terminates` and `closes`".into())
        } else if self.value.is_some() && self.value_of.is_some() {
            Err("give `value` or `value_of`, not both".into())
        } else if self.closes && (has_value || !self.arguments.is_empty()) {
            Err("an effect that closes a case has no arguments and no value".into())
        } else {
            Ok(())
        }
    }
}

/// How a fluent is before any event.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fluent {
    /// With its arguments, its key.
    pub name: Name,
    /// Their values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Name>,
    /// Whether it holds.
    pub initially: bool,
    /// Its value, if that is not `true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Name>,
}
