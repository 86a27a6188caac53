//! One case: its events, with what each did and what each offends.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::deviations::Deviation;
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::catalog::LiveEvent;
use crate::error::Error;
use crate::events::theory::{layers, relation, text};
use crate::name::{Name, quoted, suggestion};
use crate::question::Question;
use crate::records::{Event, EventAttributes, Time};
use crate::scope::Scope;

/// Asks for a case's events.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Timeline {
    /// The case's name.
    pub case: String,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// A live event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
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

impl From<&LiveEvent> for EventRow {
    fn from(LiveEvent { record, time }: &LiveEvent) -> EventRow {
        let Event { id, case, name, attributes, .. } = Event::clone(record);
        EventRow { id, case, name, time: *time, attributes }
    }
}

/// An event of a timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Moment {
    /// The event.
    #[serde(flatten)]
    pub event: EventRow,
    /// Such as `initiates available(veh2) = no`.
    pub effects: Vec<String>,
}

/// A case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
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

/// Events belong to no tenant.
pub(super) fn view_of_events(base: &KnowledgeBase, scope: &Scope, at: Option<u64>) -> Result<Arc<View>, Error> {
    if scope.is_all() { base.view_at(at) } else { Err(Error::Invalid("a tenant cannot read events".into())) }
}

pub(super) fn check_case(view: &View, case: &str) -> Result<(), Error> {
    let events = &view.catalog.events;
    let is_derived = || view.monitored.ledger.all.keys().any(|offence| *offence.case == *case);
    if events.of_case(case).next().is_some() || events.closed.contains(case) || is_derived() {
        return Ok(());
    }
    let hint = suggestion(case, events.all().map(|event| &*event.record.case).dedup());
    Err(Error::NotFound(format!("unknown case {}{hint}", quoted(case))))
}

impl Question for Timeline {
    type Answer = CaseTimeline;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<CaseTimeline, Error> {
        let view = view_of_events(base, scope, self.at)?;
        check_case(&view, &self.case)?;
        let (mut inputs, mut closed) = (Vec::new(), view.catalog.events.closed.contains(&*self.case));
        for (_, snapshot) in view.monitored.snapshots() {
            let program = snapshot.program();
            closed |= !snapshot.rows(relation(program, "closed"), &[self.case.as_str().into()]).is_empty();
            for (layer, (part, verb)) in layers(program).flat_map(|layer| {
                [("initiates", "initiates"), ("terminates", "terminates"), ("terminates_value", "terminates")]
                    .map(|part| (layer, part))
            }) {
                inputs.push((snapshot, relation(program, &format!("{layer}.{part}")), verb));
            }
        }
        let moment = |event: &LiveEvent| {
            let effects = inputs.iter().flat_map(|&(snapshot, input, verb)| {
                let mut pattern = vec![None; snapshot.program().columns(input).len() - 1];
                pattern.push(Some((&event.record.id).into()));
                snapshot.matching(input, &pattern).into_iter().map(move |row| {
                    let subject = Some(text(&row[0])).filter(|own| !own.is_empty()).map(|own| format!("({own})"));
                    let value = (row.len() == 5)
                        .then(|| text(&row[3]))
                        .filter(|own| &**own != "true")
                        .map(|own| format!(" = {own}"));
                    format!("{verb} {}{}{}", text(&row[1]), subject.unwrap_or_default(), value.unwrap_or_default())
                })
            });
            Moment { event: event.into(), effects: effects.sorted_unstable().dedup().collect() }
        };
        let offences = view.monitored.ledger.all.iter().filter(|(offence, _)| *offence.case == *self.case);
        Ok(CaseTimeline {
            revision: view.revision,
            case: self.case.clone(),
            closed,
            items: view.catalog.events.of_case(&self.case).map(moment).collect(),
            deviations: offences
                .map(|(offence, standing)| offence.row(&view, standing, false))
                .collect::<Result<_, _>>()?,
        })
    }
}
