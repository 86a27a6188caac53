//! `status`.

use std::borrow::Cow;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_model::{StatusRow, Statuses, Summarize, SummaryRow};

use crate::base;
use crate::commands::deployment_options::InEnvironment;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Format, Table, listed};

#[derive(clap::Args)]
pub struct Status {
    /// An application's name, or else a combination [default: all applications]
    #[arg(value_parser = NonEmpty::new())]
    target: Option<String>,

    /// Only this property; repeatable
    #[arg(long, value_name = "PROPERTY", value_parser = NonEmpty::new())]
    property: Vec<String>,

    /// Only this status; repeatable
    #[arg(long, value_parser = crate::values::Words(corollary_model::Status::ALL, corollary_model::Status::word))]
    status: Vec<corollary_model::Status>,

    /// A row for each known combination; with a target, for it and its parts
    #[arg(long)]
    all: bool,

    /// Count the rows, by property and status
    #[arg(long)]
    summary: bool,

    #[command(flatten)]
    place: InEnvironment,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Status {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (format, filters) = (globals.format, (self.target, self.property, self.status, self.all, self.at));
        if self.summary {
            let mut question = Summarize { environment: self.place.environment, ..Summarize::default() };
            (question.target, question.property, question.status, question.all, question.at) = filters;
            let summary = base::ask(globals, &question)?;
            summary.stopped.iter().for_each(|why| output::warning(why));
            let closing = listed(summary.items.len(), "property", "properties", summary.revision);
            format.print_list(&summary, &summary.items, summary_table(&summary.items), &closing)?;
        } else {
            let mut question = Statuses { environment: self.place.environment, ..Statuses::default() };
            (question.target, question.property, question.status, question.all, question.at) = filters;
            let page = base::ask(globals, &question)?;
            page.stopped.iter().for_each(|why| output::warning(why));
            let closing = listed(page.items.len(), "status", "statuses", page.revision);
            format.print_list(&page, &page.items, table(&page.items, format), &closing)?;
            // The process ends next, and need not free a million rows one by one.
            std::mem::forget(page);
        }
        Ok(Exit::Done)
    }
}

pub(super) fn table(rows: &[StatusRow], format: Format) -> Table<'_> {
    fn cells(row: &StatusRow) -> Vec<Cow<'_, str>> {
        let (application, basis) =
            (row.application.as_deref().unwrap_or_default(), row.basis.map_or("", |basis| basis.word()));
        [application, row.combination.as_str(), &row.property, row.status.word(), basis].map(Into::into).into()
    }
    let header = ["application", "combination", "property", "status", "basis", "digest"];
    // Programs read CSV by the places of its columns, so that has no digest.
    if format != Format::Table {
        return Table::of(&header[..5], rows, cells);
    }
    let table = Table::of(&header, rows, |row| [cells(row), vec![row.digest.to_string().into()]].concat());
    // On a screen the combination goes last, where its length pushes nothing else aside.
    table.showing("application? property status basis digest combination")
}

fn summary_table(rows: &[SummaryRow]) -> Table<'_> {
    let header =
        ["property", "passed", "failed", "conflict", "infeasible", "irrelevant", "unknown", "derived", "sampled"];
    let columns = header.len() - usize::from(rows.iter().all(|row| row.sampled == 0));
    let cells = rows.iter().map(|row| {
        let counts = [
            row.passed,
            row.failed,
            row.conflict,
            row.infeasible,
            row.irrelevant,
            row.unknown,
            row.derived,
            row.sampled,
        ];
        [(*row.property).into()].into_iter().chain(counts.map(|count| count.to_string().into())).take(columns).collect()
    });
    Table::new(&header[..columns], cells)
}
