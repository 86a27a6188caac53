//! `waive` and `waiver`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_rules::{Combination, Key, Name, Record, WaiverRow, Waivers, quoted, suggestion};
use jiff::{Timestamp, Unit};

use crate::arguments::{Globals, examples};
use crate::base::{self, Base};
use crate::output::{Progress, Table, listed};
use crate::{Exit, values};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("end").required(true).args(["lasting", "until", "withdraw"]))]
pub struct Waive {
    /// The application's name
    application: Name,

    /// The property that it need not pass
    property: Name,

    /// Why not
    #[arg(long, value_name = "TEXT", required_unless_present = "withdraw")]
    reason: Option<Name>,

    /// For how long, such as `7d`
    #[arg(long = "for", value_name = "DURATION", value_parser = values::duration)]
    lasting: Option<Duration>,

    /// Until when, as in RFC 3339
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    until: Option<Timestamp>,

    /// Exit 2 unless the application is this combination
    #[arg(long, value_name = "COMBINATION")]
    expect: Option<Combination>,

    /// The older spelling of `waiver remove`, which scripts use. A waiver that is not there is only a notice
    #[arg(long, hide = true, conflicts_with_all = ["reason", "expect"])]
    withdraw: bool,
}

impl Waive {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let Some(reason) = self.reason else {
            let done = format!("the waiver of {} for {} is withdrawn", self.property, self.application);
            let record = Record::Retraction(Key::Waiver { application: self.application, property: self.property });
            return store(globals, &done, |_| Ok(record.clone()));
        };
        let now = Timestamp::now();
        let after = || now.checked_add(self.lasting.unwrap_or_default())?.round(Unit::Second);
        let expires = self.until.map_or_else(after, Ok).ok().context("that is too far ahead")?;
        ensure!(expires > now, "{expires} is in the past");
        let done = format!("the waiver of {} for {} holds until {expires}", self.property, self.application);
        let mut waiver = corollary_rules::Waiver::new(self.application, self.property, reason, expires);
        waiver.combination = self.expect;
        let record = Record::Waiver(Arc::new(waiver));
        store(globals, &done, |_| Ok(record.clone()))
    }
}

fn store(globals: &Globals, done: &str, record: impl Fn(Base) -> Result<Record>) -> Result<Exit> {
    let progress = Progress::spinner("opening the base");
    let receipt = base::writing(globals, false, |base| base::store(base, vec![record(base)?], &progress))?;
    drop(progress);
    globals.format.print_receipt(&receipt, done).map(|()| Exit::Done)
}

#[derive(clap::Subcommand)]
pub enum Waiver {
    /// List the waivers, expired ones too
    #[command(after_help = examples(&["corollary waiver list acme/shop"]))]
    List(List),
    /// End a waiver now
    #[command(after_help = examples(&["corollary waiver remove acme/shop pci-compliant"]))]
    Remove {
        /// The application's name
        application: Name,
        /// The property that is waived
        property: Name,
    },
}

impl Waiver {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Waiver::List(list) => list.run(globals),
            Waiver::Remove { application, property } => {
                let done = format!("the waiver of {property} for {application} is removed");
                store(globals, &done, |base| retraction(base, application.clone(), property.clone()))
            }
        }
    }
}

#[derive(clap::Args)]
pub struct List {
    /// Only this application's
    #[arg(value_parser = NonEmpty::new())]
    application: Option<String>,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl List {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut question = Waivers::default();
        (question.target, question.at) = (self.application, self.at);
        let list = base::ask(globals, &question)?;
        let closing = listed(list.items.len(), "waiver", "waivers", list.revision);
        globals.format.print_list(&list, &list.items, table(&list.items), &closing).map(|()| Exit::Done)
    }
}

/// After a typo, the waiver would go on while the user thinks that it has ended.
fn retraction(base: Base, application: Name, property: Name) -> Result<Record> {
    let mut question = Waivers::default();
    question.target = Some(application.to_string());
    let waivers = base.ask(&question)?.items;
    let hint = suggestion(&property, waivers.iter().map(|waiver| &*waiver.property));
    let is_waived = waivers.iter().any(|waiver| waiver.property == property);
    ensure!(is_waived, "{} has no waiver of {}{hint}", quoted(&application), quoted(&property));
    Ok(Record::Retraction(Key::Waiver { application, property }))
}

fn table(rows: &[WaiverRow]) -> Table<'_> {
    Table::of(&["application", "property", "expires", "in_force", "reason"], rows, |row| {
        let (expires, in_force) = (row.expires.to_string().into(), row.in_force.to_string().into());
        vec![(*row.application).into(), (*row.property).into(), expires, in_force, (*row.reason).into()]
    })
}
