//! The deviations: what is violated, and what is still pending.

use std::num::NonZeroUsize;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::doubts::doubts;
use super::reasons::{behind, reason};
use super::timeline::{EventRow, check_case, view_of_events};
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::catalog::SOURCE;
use crate::cursor;
use crate::datalog::questions::FactStep;
use crate::error::Error;
use crate::events::Shift;
use crate::events::ledger::{Offence, Standing};
use crate::events::theory::{FOREVER, START};
use crate::name::{Name, quoted, suggestion, words};
use crate::question::Question;
use crate::records::{Requirement, Time};
use crate::scope::Scope;

/// For each requirement in the proof of a status. The latest few make the point.
const SHOWN: usize = 3;

words! {
    /// Whether an event can still meet a requirement in time.
    #[non_exhaustive]
    pub enum DeviationState("state") {
        Pending = "pending",
        Violated = "violated",
    }
}

/// Asks for a row for each offending event.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Deviations {
    /// Only those of these requirements or rule sets.
    pub requirement: Vec<String>,
    /// Only those of this case.
    pub case: Option<String>,
    /// Only those that are tied to this application.
    pub application: Option<String>,
    /// Only those in this state.
    pub state: Option<DeviationState>,
    /// Judge the deadlines by this time, in place of the clock: RFC 3339, or an integer.
    pub now: Option<String>,
    /// Give each the events that it rests on.
    pub why: bool,
    /// Answer as of this revision.
    pub at: Option<u64>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most rows on a page.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroUsize>,
}

/// An event that does not meet a requirement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Deviation {
    /// The name of the requirement.
    pub requirement: String,
    /// The event's case.
    pub case: String,
    /// The event's time. Null for a case without events.
    pub time: Option<Time>,
    /// Whether it can still be met in time.
    pub state: DeviationState,
    /// The event's id.
    pub event: String,
    /// The last time at which it is pending, if the clock decides that.
    pub deadline: Option<Time>,
    /// The rule set that derives it. Null for a pattern.
    pub rules: Option<Name>,
    /// What is amiss, as a sentence.
    pub reason: String,
    /// With `why`: the events that it rests on, in order of time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<EventRow>,
    /// With `why`, for a rule set: its proof, which starts at the first step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<FactStep>,
}

/// Deviations in order of their requirement, time and case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DeviationPage {
    /// The revision that the rows reflect.
    pub revision: u64,
    /// How many are violated, on all pages.
    pub violated: usize,
    /// How many are pending, on all pages.
    pub pending: usize,
    /// The rows.
    pub items: Vec<Deviation>,
    /// The cursor of the next page, or null on the last.
    pub next: Option<String>,
    /// Why each monitor that is stopped is so. Its rows may be missing or outdated.
    pub stopped: Vec<String>,
    /// On the first page: why a requirement or an effect may not see what it was meant to.
    pub warnings: Vec<String>,
}

/// A deviation has come, gone or changed its state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DeviationChange {
    /// The revision that changed it.
    pub revision: u64,
    /// The name of the requirement.
    pub requirement: String,
    /// The event's case.
    pub case: String,
    /// The event's time. Null for a case without events.
    pub time: Option<Time>,
    /// The event's id.
    pub event: String,
    /// The rule set that derives it. Null for a pattern.
    pub rules: Option<Name>,
    /// Null if it is new.
    pub from: Option<DeviationState>,
    /// Null if it is met or withdrawn.
    pub to: Option<DeviationState>,
}

pub(super) fn time(ticks: i64, is_date: bool) -> Option<Time> {
    (ticks != START && ticks != FOREVER).then_some(Time { ticks, is_date })
}

impl Shift {
    pub fn in_revision(&self, revision: u64) -> DeviationChange {
        let Offence { requirement, case, event, rules, .. } = &*self.offence;
        let [requirement, case, event] = [requirement, case, event].map(|text| text.to_string());
        let (time, rules) = (time(self.offence.time, self.is_date), rules.clone());
        DeviationChange { revision, requirement, case, time, event, rules, from: self.from, to: self.to }
    }
}

impl Offence {
    pub fn is_of(&self, name: &str) -> bool {
        *self.requirement == *name || self.rules.as_deref() == Some(name)
    }

    fn falls_under(&self, requirement: &Requirement) -> bool {
        self.rules == requirement.rules && (self.rules.is_some() || *self.requirement == *requirement.name)
    }

    pub(super) fn row(&self, view: &View, standing: &Standing, why: bool) -> Result<Deviation, Error> {
        let (events, steps) = why.then(|| behind(view, self, standing.deadlines[0])).transpose()?.unwrap_or_default();
        Ok(Deviation {
            requirement: self.requirement.to_string(),
            case: self.case.to_string(),
            time: time(self.time, standing.is_date),
            state: standing.state,
            event: self.event.to_string(),
            deadline: time(standing.deadlines[0], standing.is_date),
            rules: self.rules.clone(),
            reason: reason(view, self),
            events: events.into_iter().map(EventRow::from).collect(),
            steps,
        })
    }
}

/// The latest violations that a result of this source stands for.
pub(crate) fn violations_behind(view: &View, source: &str) -> Result<Vec<Deviation>, Error> {
    let Some(tie) = source.strip_prefix(SOURCE).and_then(|name| view.catalog.events.requirements.get(name)) else {
        return Ok(Vec::new());
    };
    let counts = |(offence, standing): &(&Arc<Offence>, &Standing)| {
        let is_recent = tie.since.is_none_or(|since| since.ticks <= offence.time);
        standing.state == DeviationState::Violated && is_recent && offence.falls_under(tie)
    };
    let latest = view.monitored.ledger.all.iter().rev().filter(counts).take(SHOWN);
    latest.map(|(offence, standing)| offence.row(view, standing, true)).collect()
}

impl Deviations {
    /// A typo must not come back as no deviation. Returns the requirements that are tied to the application.
    fn check_names<'a>(&self, view: &'a View) -> Result<Option<Vec<&'a Arc<Requirement>>>, Error> {
        let (requirements, monitors) = (&view.catalog.events.requirements, &view.monitored.monitors);
        for name in self
            .requirement
            .iter()
            .filter(|name| !requirements.contains_key(&***name) && !monitors.contains_key(&***name))
        {
            // A rule set names its requirements as it goes, but it has to spell them out.
            let spells = |rules: &Name| view.catalog.rule_sets[rules].record.text.contains(&format!("\"{name}\""));
            if !monitors.keys().any(spells) && !view.monitored.ledger.all.keys().any(|offence| offence.is_of(name)) {
                let hint = suggestion(name, requirements.keys().chain(monitors.keys()).map(|known| &**known));
                return Err(Error::NotFound(format!("unknown requirement {}{hint}", quoted(name))));
            }
        }
        self.case.iter().try_for_each(|case| check_case(view, case))?;
        let tied = |name: &String| {
            let ties = requirements.values().filter(|tie| tie.application.as_deref() == Some(name));
            view.application(name, &Scope::ALL).map(|_| ties.collect())
        };
        self.application.as_ref().map(tied).transpose()
    }
}

impl Question for Deviations {
    type Answer = DeviationPage;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<DeviationPage, Error> {
        let now: Option<Time> = self.now.as_deref().map(str::parse).transpose().map_err(Error::Invalid)?;
        let (view, last) = (view_of_events(base, scope, self.at)?, cursor::decode::<Offence>(self.cursor.as_deref())?);
        let ties = self.check_names(&view)?;
        let mut page = DeviationPage {
            revision: view.revision,
            violated: 0,
            pending: 0,
            items: Vec::new(),
            next: None,
            stopped: Vec::from_iter(
                view.monitored.stopped().map(|(name, why)| format!("the rule set {} is stopped: {why}", quoted(name))),
            ),
            warnings: if last.is_none() { doubts(&view) } else { Vec::new() },
        };
        let mut listed = None;
        for (offence, standing) in &view.monitored.ledger.all {
            let state = now.map_or(standing.state, |now| standing.state_at(now.ticks));
            let is_wanted = self.state.is_none_or(|wanted| wanted == state)
                && self.case.as_ref().is_none_or(|case| **case == *offence.case)
                && (self.requirement.is_empty() || self.requirement.iter().any(|name| offence.is_of(name)))
                && ties.as_ref().is_none_or(|ties| ties.iter().any(|tie| offence.falls_under(tie)));
            *if state == DeviationState::Violated { &mut page.violated } else { &mut page.pending } +=
                usize::from(is_wanted);
            if !is_wanted || page.next.is_some() || last.as_ref().is_some_and(|last| **offence <= *last) {
                continue;
            } else if self.limit.is_some_and(|limit| page.items.len() == limit.get()) {
                page.next = listed.map(cursor::encode);
                base.keep(&view);
            } else {
                page.items.push(Deviation { state, ..offence.row(&view, standing, self.why)? });
                listed = Some(offence);
            }
        }
        Ok(page)
    }
}
