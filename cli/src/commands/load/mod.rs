//! `load` and `retract`.

mod facts;
mod log_options;

mod report;

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use corollary_client::Client;
use corollary_formats::{Intent, Located, Matrix, OutcomeColumn};
use corollary_model::{Document, Name, Notice, Precondition, Preview, Record, Transaction};

use self::facts::FactOptions;
use self::log_options::LogOptions;
use self::report::ReportOptions;
use super::run_options;
use crate::base::Update;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Progress, Table, counted};
use crate::{base, input};

const TABLES: &str = "Configuration matrices";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("sourced").multiple(true))]
pub struct Load {
    /// Records, workflows, rule sets, event logs, tables or reports, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Show what would change, and store nothing
    #[arg(long)]
    dry_run: bool,

    /// Store nothing if these records were stored under this key before, as by an earlier try of a CI job
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<Name>,

    /// Store nothing, and exit 2, unless this is still the latest revision
    #[arg(long, value_name = "REVISION")]
    if_revision: Option<u64>,

    /// The source of a matrix's or a report's results, or of facts [default: for a report, a reporter's own; else `default`]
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

#[derive(clap::Args)]
#[command(mut_args = hide_what_only_loads)]
pub struct Retract {
    #[command(flatten)]
    files: Load,
}

fn hide_what_only_loads(flag: clap::Arg) -> clap::Arg {
    let only_loads = flag.get_help_heading() == Some(run_options::REPORTS) || flag.get_id() == "replace";
    flag.hide(only_loads)
}

impl Retract {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        self.files.apply(globals, Intent::Retract)
    }
}

impl Load {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        self.apply(globals, Intent::Load)
    }

    fn apply(self, globals: &Globals, intent: Intent) -> Result<Exit> {
        let readers = self.readers();
        let (progress, mut report, mut located) = (Progress::bar(self.files.len() + 2), None, Located::default());
        let mut preconditions = Vec::from_iter(self.if_revision.map(Precondition::Revision));
        if self.report.target.is_some() {
            ensure!(intent == Intent::Load, "a report cannot be retracted; retract its result as a record");
            report = Some(self.report.read(&self.files, &progress)?);
        } else if let Some((facts, rule_set)) =
            self.facts.read(globals, &self.files, self.source.as_ref(), intent, &progress)?
        {
            located = facts;
            preconditions.push(rule_set);
        } else {
            located =
                input::read(&progress.suspend(|| input::record_files(&self.files))?, &readers, intent, &progress)?;
        }
        let result = OnceCell::new();
        let what = |notices: &[Notice]| match result.get() {
            Some(result) => run_options::describe(result, notices),
            None => counted(located.records.len(), "record", "records"),
        };
        let transaction = |update: &Update| {
            let (base, mut records) = (*update.client(), located.records.clone());
            if let Some(report) = &report {
                let own = result
                    .get()
                    .cloned()
                    .map_or_else(|| self.report.result(base, report, self.source.as_ref(), &progress), Ok)?;
                records.push(Record::Result(result.get_or_init(|| own).clone().into()));
            } else if let Some(question) = readers.workflows.pool_question().filter(|_| intent == Intent::Load) {
                let is_application = |name: &str| base.resolve(name).is_ok_and(|target| target.application.is_some());
                let pools =
                    readers.workflows.pool_documents(&update.documents(&question)?.items, &records, is_application);
                let (pools, source) = (pools.map_err(anyhow::Error::msg)?, base.own_source()?);
                let own = |pool: Document| Document { source: source.clone().unwrap_or(pool.source), ..pool };
                records.extend(pools.into_iter().map(|pool| Record::Document(own(pool).into())));
            }
            let (preconditions, key) = (preconditions.clone(), self.idempotency_key.clone());
            anyhow::Ok(Transaction { records, preconditions, key, ..Transaction::default() })
        };

        progress.step("opening the base");
        if self.dry_run {
            let preview = base::reading_or_empty(globals, |base| {
                base.update(|update| base::preview(base, transaction(update)?, &located.places, &progress))
            })?;
            drop(progress);
            return print_preview(globals, &preview, &what(&preview.notices));
        }
        let receipt = base::writing(globals, intent == Intent::Load && report.is_none(), |base| {
            base.update(|update| base::commit_located(update, transaction(update)?, &located.places, &progress))
        })?;
        drop(progress);
        let what = format!("{}, {} changed", what(&receipt.notices), counted(receipt.changed, "status", "statuses"));
        globals.format.print_receipt(&receipt, &what).map(|()| Exit::Done)
    }

    fn readers(&self) -> input::Readers {
        let matrix = Matrix {
            outcomes: self.outcome.clone(),
            name: self.name.as_deref().map(String::from),
            ignored: self.ignore.clone(),
            source: self.source.clone(),
        };
        let mut readers = input::Readers { log: self.log.log(), ..input::Readers::default() };
        readers.workflows.name = self.name.clone().filter(|_| matrix.outcomes.is_empty());
        readers.workflows.tenant = self.tenant.clone();
        readers.matrix = Some(matrix).filter(|matrix| !matrix.outcomes.is_empty());
        readers
    }
}

fn print_preview(globals: &Globals, preview: &Preview, what: &str) -> Result<Exit> {
    let table = Table::of(
        &["application", "combination", "property", "from", "to", "basis"],
        &preview.items,
        output::changes::cells,
    );
    if preview.items.len() < preview.changed {
        output::notice(&format!("only the first {} changes are listed", preview.items.len()));
    }
    let statuses = counted(preview.changed, "status", "statuses");
    let deviations = Some(preview.deviations.len()).filter(|&count| count > 0);
    let deviations =
        deviations.map(|count| format!(" and {}", counted(count, "deviation", "deviations"))).unwrap_or_default();
    let closing = format!("dry run at revision {}: {what}, {statuses}{deviations} would change", preview.revision);
    globals.format.print_list(
        preview,
        &preview.items,
        table.showing("application property from to basis"),
        &closing,
    )?;
    Ok(Exit::Done)
}
