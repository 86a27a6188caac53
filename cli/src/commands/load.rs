//! `load` and `retract`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use corollary_formats::{Intent, Located, Matrix, OutcomeColumn};
use corollary_rules::{Name, Preview, Receipt};

use super::facts::FactOptions;
use super::log_options::LogOptions;
use super::report::{self, ReportOptions};
use crate::arguments::Globals;
use crate::base::Base;
use crate::output::{self, Progress, Table, counted};
use crate::{Exit, base, input};

const TABLES: &str = "Configuration matrices";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("sourced").multiple(true))]
pub struct Load {
    /// Records as JSON Lines, JSON or YAML, rule sets, workflows, event logs, a CSV matrix, facts, or reports; a folder of records or reports; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Show what would change, and store nothing
    #[arg(long)]
    dry_run: bool,

    /// Store nothing if these records were stored under this key before, as by an earlier try of a CI job
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<Name>,

    /// The source of a matrix's or a report's results [default: default]
    #[arg(long, requires = "sourced")]
    source: Option<Name>,

    /// The column that has a property's results; repeatable
    #[arg(long, value_name = "COLUMN=PROPERTY", group = "sourced", help_heading = TABLES)]
    outcome: Vec<OutcomeColumn>,

    /// A workflow's name [default: its file's]; for a matrix, the column that names the rows [default: a digest of each]
    #[arg(long, conflicts_with_all = ["target", "relation"])]
    name: Option<Name>,

    /// The tenant of the workflows
    #[arg(long, conflicts_with_all = ["target", "relation"])]
    tenant: Option<Name>,

    /// A column that is not part of the configuration; repeatable
    #[arg(long, value_name = "COLUMN", requires = "outcome", help_heading = TABLES)]
    ignore: Vec<String>,

    #[command(flatten)]
    report: ReportOptions,

    #[command(flatten)]
    facts: FactOptions,

    #[command(flatten)]
    log: LogOptions,
}

impl Load {
    pub fn run(self, globals: &Globals, intent: Intent) -> Result<Exit> {
        let (progress, mut report, mut located) = (Progress::bar(self.files.len() + 2), None, Located::default());
        if self.report.target.is_some() {
            ensure!(intent == Intent::Load, "a report cannot be retracted; retract its result as a record");
            report = Some(report::read(&self.files, &progress)?);
        } else if let Some(facts) = self.facts.read(globals, &self.files, intent, &progress)? {
            located = facts;
        } else {
            located = self.read_records(intent, &progress)?;
        }
        let count = located.records.len();
        let what = report
            .as_ref()
            .map_or_else(|| counted(count, "record", "records"), |report| format!("1 result, {}", report.outcome()));
        let complete = |base: Base, located: &mut Located| {
            let result = report.as_ref().map(|report| self.report.result(base, report, self.source.as_ref()));
            result.transpose().map(|result| result.into_iter().for_each(|result| located.records = vec![result]))
        };

        progress.step("opening the base");
        if self.dry_run {
            let preview = base::reading_or_empty(globals, |base| {
                complete(base, &mut located)?;
                base::preview(base, &located, &progress)
            })?;
            drop(progress);
            return print_preview(globals, &preview, &what);
        }
        let receipt = base::writing(globals, intent == Intent::Load && report.is_none(), |base| {
            complete(base, &mut located)?;
            base::commit_to(base, &located, self.idempotency_key.as_ref(), &progress)
        })?;
        drop(progress);
        print_receipt(globals, &receipt, &format!("{what}, {} changed", counted(receipt.changed, "status", "statuses")))
    }

    fn read_records(&self, intent: Intent, progress: &Progress) -> Result<Located> {
        let mut matrix = Matrix::default();
        (matrix.outcomes, matrix.name) = (self.outcome.clone(), self.name.as_deref().map(String::from));
        (matrix.ignored, matrix.source) = (self.ignore.clone(), self.source.clone());
        let files = progress.suspend(|| input::record_files(&self.files))?;
        let mut readers = input::Readers { log: self.log.log(), ..input::Readers::default() };
        readers.workflows.name = self.name.clone().filter(|_| matrix.outcomes.is_empty());
        readers.workflows.tenant = self.tenant.clone();
        readers.matrix = Some(matrix).filter(|matrix| !matrix.outcomes.is_empty());
        input::read(&files, &readers, intent, progress)
    }
}

pub(super) fn print_receipt(globals: &Globals, receipt: &Receipt, what: &str) -> Result<Exit> {
    let printed = globals.format.print_one(receipt, &format!("revision {}: {what}", receipt.revision));
    printed.with_context(|| format!("revision {} is stored", receipt.revision)).map(|()| Exit::Done)
}

fn print_preview(globals: &Globals, preview: &Preview, what: &str) -> Result<Exit> {
    let table = Table::of(
        &["application", "combination", "property", "from", "to", "basis"],
        &preview.items,
        super::watch::cells,
    );
    if preview.items.len() < preview.changed {
        output::notice(&format!("only the first {} changes are listed", preview.items.len()));
    }
    let statuses = counted(preview.changed, "status", "statuses");
    let deviations = Some(preview.deviations.len()).filter(|&count| count > 0);
    let deviations =
        deviations.map(|count| format!(" and {}", counted(count, "deviation", "deviations"))).unwrap_or_default();
    let closing = format!("dry run at revision {}: {what}, {statuses}{deviations} would change", preview.revision);
    globals.format.print_list(preview, &preview.items, table, &[0, 2, 3, 4, 5], &closing)?;
    Ok(Exit::Done)
}
