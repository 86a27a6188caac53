//! `deviations`, `fluents`, `timeline` and `expire`.

use std::borrow::Cow;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_rules::{Deviation, DeviationState, Interval, Moment, Period, Time};
use itertools::Itertools;

use crate::Exit;
use crate::arguments::Globals;
use crate::base::{self, Base};
use crate::output::{self, Format, Table, counted};

fn shown(time: Option<Time>) -> Cow<'static, str> {
    time.map(|time| time.to_string().into()).unwrap_or_default()
}

#[derive(clap::Args)]
pub struct Deviations {
    /// Only those of these requirements or rule sets
    #[arg(value_parser = NonEmpty::new())]
    requirement: Vec<String>,

    /// Only those of this case
    #[arg(long, value_parser = NonEmpty::new())]
    case: Option<String>,

    /// Only those that are tied to this application
    #[arg(long, value_parser = NonEmpty::new())]
    application: Option<String>,

    /// Only those that are `violated`, or `pending`
    #[arg(long)]
    state: Option<DeviationState>,

    /// Judge the deadlines by this time, in place of the clock: RFC 3339, or an integer
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    now: Option<Time>,

    /// Show the events that each rests on
    #[arg(long)]
    why: bool,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Deviations {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut question = corollary_rules::Deviations::default();
        (question.requirement, question.case, question.application) = (self.requirement, self.case, self.application);
        (question.state, question.now) = (self.state, self.now.map(|now| now.to_string()));
        (question.why, question.at) = (self.why, self.at);
        let page = base::ask(globals, &question)?;
        page.stopped.iter().chain(&page.warnings).for_each(|warning| output::warning(warning));
        let closing = format!("{} violated and {} pending at revision {}", page.violated, page.pending, page.revision);
        if self.why && globals.format == Format::Table {
            output::print(|out| {
                page.items
                    .iter()
                    .try_for_each(|each| output::write_deviation(out, each).and_then(|()| writeln!(out)))?;
                writeln!(out, "{closing}")
            })?;
        } else {
            let header = ["requirement", "case", "time", "state", "event", "deadline", "reason"];
            let table = Table::of(
                &header,
                &page.items,
                |Deviation { requirement, case, time, state, event, deadline, reason, .. }| {
                    vec![
                        requirement.into(),
                        case.into(),
                        shown(*time),
                        state.word().into(),
                        event.into(),
                        shown(*deadline),
                        reason.into(),
                    ]
                },
            );
            globals.format.print_list(&page, &page.items, table, &[0, 1, 2, 3, 6], &closing)?;
        }
        Ok(match (page.violated, page.pending + page.stopped.len()) {
            (0, 0) => Exit::Done,
            (0, _) => Exit::Unknown,
            _ => Exit::Failed,
        })
    }
}

#[derive(clap::Args)]
pub struct Fluents {
    /// Only this fluent: a name, or a name with its arguments, as in 'available(veh2)'
    #[arg(value_parser = NonEmpty::new())]
    fluent: Option<String>,

    /// Only what is so at this time: RFC 3339, or an integer
    #[arg(long, allow_negative_numbers = true)]
    time: Option<Time>,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Fluents {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut question = corollary_rules::Fluents::default();
        (question.fluent, question.time, question.at) = (self.fluent, self.time.map(|time| time.to_string()), self.at);
        let list = base::ask(globals, &question)?;
        let header = ["fluent", "subject", "value", "from", "to", "rules"];
        let none = if globals.format == Format::Table { "(does not hold)" } else { "" };
        let rows = list.items.iter().map(|Interval { fluent, subject, value, from, to, rules, .. }| {
            let (value, rules) = (value.as_deref().unwrap_or(none), rules.as_deref().unwrap_or_default());
            vec![fluent.into(), subject.into(), value.into(), shown(*from), shown(*to), rules.into()]
        });
        let table = Table::new(&header, rows);
        let columns = if list.items.iter().any(|each| each.rules.is_some()) { 6 } else { 5 };
        let closing = format!(
            "{} at revision {}; all else is unknown",
            counted(list.items.len(), "interval", "intervals"),
            list.revision
        );
        globals.format.print_list(&list, &list.items, table, &Vec::from_iter(0..columns), &closing)?;
        Ok(Exit::Done)
    }
}

#[derive(clap::Args)]
pub struct Timeline {
    /// The case's name
    #[arg(value_parser = NonEmpty::new())]
    case: String,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Timeline {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut question = corollary_rules::Timeline::default();
        (question.case, question.at) = (self.case, self.at);
        let case = base::ask(globals, &question)?;
        let by_event = case.deviations.iter().into_group_map_by(|each| &*each.event);
        let rows = case.items.iter().map(|Moment { event, effects, .. }| {
            let offences = by_event
                .get(&*event.id)
                .into_iter()
                .flatten()
                .map(|each| format!("{} {}", each.requirement, each.state));
            let texts = [output::attributes(event), effects.join("; "), offences.format("; ").to_string()];
            [shown(Some(event.time)), (*event.name).into(), (*event.id).into()]
                .into_iter()
                .chain(texts.map(Into::into))
                .collect()
        });
        let table = Table::new(&["time", "event", "id", "attributes", "effects", "deviations"], rows);
        let (name, state) = (output::printable(&case.case), if case.closed { "closed" } else { "open" });
        let closing = format!(
            "{name} is {state}, with {} at revision {}",
            counted(case.deviations.len(), "deviation", "deviations"),
            case.revision
        );
        globals.format.print_list(&case, &case.items, table, &[0, 1, 5, 4, 3], &closing)?;
        Ok(Exit::Done)
    }
}

#[derive(clap::Args)]
pub struct Expire {
    /// The events of this last period all stay: such as `30d`, or an integer of the log's own
    #[arg(long, value_name = "PERIOD")]
    keep: Period,
}

impl Expire {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let expired = base::writing(globals, false, |base| match base {
            Base::Embedded(base) => Ok(base.expire(&self.keep.into())?),
            Base::Served(client) => Ok(client.expire(&self.keep.into())?),
        })?;
        let dropped = counted(expired.dropped, "old event is", "old events are");
        let sentence = format!("revision {}: {dropped} dropped, and {} still needed", expired.revision, expired.kept);
        globals.format.print_one(&expired, &sentence).map(|()| Exit::Done)
    }
}
