//! `load` and `retract`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use corollary_formats::{Intent, Matrix, OutcomeColumn};
use corollary_rules::{Name, Receipt};

use crate::arguments::Globals;
use crate::output::{Progress, counted};
use crate::{Exit, base, input};

const TABLES: &str = "Configuration matrices";

#[derive(clap::Args)]
pub struct Load {
    /// JSON Lines, JSON, YAML or CSV, or a folder of the first three; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Store nothing if these records were stored under this key before, as by an earlier try of a CI job
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<Name>,

    /// The column that has a property's results; repeatable
    #[arg(long, value_name = "COLUMN=PROPERTY", help_heading = TABLES)]
    outcome: Vec<OutcomeColumn>,

    /// The column that names the rows [default: a digest of each row's components]
    #[arg(long, value_name = "COLUMN", requires = "outcome", help_heading = TABLES)]
    name: Option<String>,

    /// A column that is not part of the configuration; repeatable
    #[arg(long, value_name = "COLUMN", requires = "outcome", help_heading = TABLES)]
    ignore: Vec<String>,

    /// The source of the results [default: default]
    #[arg(long, requires = "outcome", help_heading = TABLES)]
    source: Option<Name>,
}

impl Load {
    pub fn run(self, globals: &Globals, intent: Intent) -> Result<Exit> {
        let mut matrix = Matrix::default();
        (matrix.outcomes, matrix.name, matrix.ignored, matrix.source) =
            (self.outcome, self.name, self.ignore, self.source);
        let files = input::record_files(&self.files)?;

        let progress = Progress::bar(files.len() + 2);
        let records =
            input::read(&files, Some(&matrix).filter(|matrix| !matrix.outcomes.is_empty()), intent, &progress)?;
        let count = records.records.len();
        progress.step("opening the base");
        let key = self.idempotency_key.as_ref();
        let receipt =
            base::writing(globals, intent == Intent::Load, |base| base::commit_to(base, &records, key, &progress))?;
        drop(progress);
        let (records, statuses) = (counted(count, "record", "records"), counted(receipt.changed, "status", "statuses"));
        print_receipt(globals, &receipt, &format!("{records}, {statuses} changed"))
    }
}

pub(super) fn print_receipt(globals: &Globals, receipt: &Receipt, what: &str) -> Result<Exit> {
    let printed = globals.format.print_one(receipt, &format!("revision {}: {what}", receipt.revision));
    printed.with_context(|| format!("revision {} is stored", receipt.revision)).map(|()| Exit::Done)
}
