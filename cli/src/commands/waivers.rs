//! `waive` and `waivers`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_formats::Located;
use corollary_rules::{Combination, Key, Name, Record, Waiver, WaiverRow};
use jiff::{Timestamp, Unit};

use crate::arguments::Globals;
use crate::output::{self, Progress, Table};
use crate::{Exit, base, values};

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

    /// End the waiver now
    #[arg(long, conflicts_with_all = ["reason", "expect"])]
    withdraw: bool,
}

impl Waive {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (application, property, now) = (self.application, self.property, Timestamp::now());
        let subject = format!("the waiver of {property} for {application}");
        let (record, outcome) = match self.reason {
            None => (Record::Retraction(Key::Waiver { application, property }), "is withdrawn".into()),
            Some(reason) => {
                let after = || now.checked_add(self.lasting.unwrap_or_default())?.round(Unit::Second);
                let expires = self.until.map_or_else(after, Ok).ok().context("that is too far ahead")?;
                ensure!(expires > now, "{expires} is in the past");
                let mut waiver = Waiver::new(application, property, reason, expires);
                waiver.combination = self.expect;
                (Record::Waiver(Arc::new(waiver)), format!("holds until {expires}"))
            }
        };
        let (mut located, progress) = (Located::default(), Progress::spinner("opening the base"));
        located.records.push(record);
        let receipt = base::writing(globals, false, |base| base::commit_to(base, &located, None, &progress))?;
        drop(progress);
        super::load::print_receipt(globals, &receipt, &format!("{subject} {outcome}"))
    }
}

#[derive(clap::Args)]
pub struct Waivers {
    /// Only this application's
    #[arg(value_parser = NonEmpty::new())]
    application: Option<String>,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Waivers {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut question = corollary_rules::Waivers::default();
        (question.target, question.at) = (self.application, self.at);
        let list = base::ask(globals, &question)?;
        let rows = list.items.iter().map(|WaiverRow { application, property, reason, expires, in_force, .. }| {
            let (expires, in_force) = (expires.to_string().into(), in_force.to_string().into());
            vec![(**application).into(), (**property).into(), expires, in_force, (**reason).into()]
        });
        let table = || Table::new(&["application", "property", "expires", "in_force", "reason"], rows);
        output::print(|out| globals.format.write(out, &list, &list.items, table))?;
        Ok(Exit::Done)
    }
}
