//! `waive` and `waiver`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::NonEmptyStringValueParser as NonEmpty;

use corollary_rules::{Combination, Key, Name, Record, WaiverRow, Waivers};
use jiff::{Timestamp, Unit};

use crate::arguments::{Globals, examples};
use crate::output::{Progress, Table, listed};
use crate::{Exit, base, values};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("end").required(true).args(["lasting", "until"]))]
pub struct Waive {
    /// The application's name
    application: Name,

    /// The property that it need not pass
    property: Name,

    /// Why not
    #[arg(long, value_name = "TEXT")]
    reason: Name,

    /// For how long, such as `7d`
    #[arg(long = "for", value_name = "DURATION", value_parser = values::duration)]
    lasting: Option<Duration>,

    /// Until when, as in RFC 3339
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    until: Option<Timestamp>,

    /// Exit 2 unless the application is this combination
    #[arg(long, value_name = "COMBINATION")]
    expect: Option<Combination>,
}

impl Waive {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let now = Timestamp::now();
        let after = || now.checked_add(self.lasting.unwrap_or_default())?.round(Unit::Second);
        let expires = self.until.map_or_else(after, Ok).ok().context("that is too far ahead")?;
        ensure!(expires > now, "{expires} is in the past");
        let done = format!("the waiver of {} for {} holds until {expires}", self.property, self.application);
        let mut waiver = corollary_rules::Waiver::new(self.application, self.property, self.reason, expires);
        waiver.combination = self.expect;
        store(globals, Record::Waiver(Arc::new(waiver)), &done)
    }
}

fn store(globals: &Globals, record: Record, done: &str) -> Result<Exit> {
    let progress = Progress::spinner("opening the base");
    let receipt = base::writing(globals, false, |base| base::store(base, vec![record.clone()], &progress))?;
    drop(progress);
    globals.format.print_receipt(&receipt, done).map(|()| Exit::Done)
}

#[derive(clap::Subcommand)]
pub enum Waiver {
    /// List the waivers, expired ones too
    #[command(after_help = examples(&["corollary waiver list acme/shop"]))]
    List {
        /// Only this application's
        #[arg(value_parser = NonEmpty::new())]
        application: Option<String>,
        /// Answer as of this revision
        #[arg(long, value_name = "REVISION")]
        at: Option<u64>,
    },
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
            Waiver::List { application, at } => {
                let mut question = Waivers::default();
                (question.target, question.at) = (application, at);
                let list = base::ask(globals, &question)?;
                let closing = listed(list.items.len(), "waiver", "waivers", list.revision);
                globals.format.print_list(&list, &list.items, table(&list.items), &closing).map(|()| Exit::Done)
            }
            Waiver::Remove { application, property } => {
                let done = format!("the waiver of {property} for {application} is removed");
                store(globals, Record::Retraction(Key::Waiver { application, property }), &done)
            }
        }
    }
}

fn table(rows: &[WaiverRow]) -> Table<'_> {
    Table::of(&["application", "property", "expires", "in_force", "reason"], rows, |row| {
        let (expires, in_force) = (row.expires.to_string().into(), row.in_force.to_string().into());
        vec![(*row.application).into(), (*row.property).into(), expires, in_force, (*row.reason).into()]
    })
}
