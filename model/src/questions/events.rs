//! The events of a case, and the fluents that events set.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::deviations::Deviation;
use crate::name::Name;
use crate::records::{EventAttributes, Time};
use crate::request;

/// Asks for a case's events.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Timeline {
    /// The case's name.
    pub case: String,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// A live event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EventRow {
    /// Its key.
    pub id: Name,
    /// The run of a process that it belongs to.
    pub case: Name,
    /// What happened.
    pub name: Name,
    /// Its own, or its arrival.
    pub time: Time,
    /// What else is known of it.
    pub attributes: EventAttributes,
}

/// An event of a timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Moment {
    /// The event.
    #[serde(flatten)]
    pub event: EventRow,
    /// Such as `initiates available(veh2) = no`.
    pub effects: Vec<String>,
}

/// A case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CaseTimeline {
    /// The revision that it reflects.
    pub revision: u64,
    /// Its name.
    pub case: String,
    /// Whether it has ended.
    pub closed: bool,
    /// Its events, in order of time.
    pub items: Vec<Moment>,
    /// Its deviations.
    pub deviations: Vec<Deviation>,
}

/// Asks for the intervals in which fluents have one value.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Fluents {
    /// Only this fluent: a name, or a name with its arguments, as in `available(veh2)`.
    pub fluent: Option<String>,
    /// Only the intervals that have this time in them: RFC 3339, or an integer.
    pub time: Option<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most rows on a page.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroUsize>,
}

/// A maximal interval. Outside all of its intervals, a fluent is unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Interval {
    /// The fluent's name.
    pub fluent: String,
    /// Its arguments, with commas between them.
    pub subject: String,
    /// Null where it is known not to hold.
    pub value: Option<String>,
    /// The interval starts just after this. Null is from the start.
    pub from: Option<Time>,
    /// The last time in it. Null if it has not ended.
    pub to: Option<Time>,
    /// The rule set that gives it effects of its own.
    pub rules: Option<Name>,
}

/// Intervals in order of their fluent, subject, rule set and time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FluentList {
    /// The revision that the rows reflect.
    pub revision: u64,
    /// The rows.
    pub items: Vec<Interval>,
    /// The cursor of the next page, or null on the last.
    pub next: Option<String>,
}

request!("timeline": Timeline -> CaseTimeline, at);
request!("fluents": Fluents -> FluentList, paged);
