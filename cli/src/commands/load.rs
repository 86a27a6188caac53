//! `load` and `retract`.

use std::path::PathBuf;

use anyhow::Result;
use corollary_formats::{Intent, Matrix, OutcomeColumn};
use corollary_rules::Name;

use crate::arguments::Globals;
use crate::output::{self, Format, Progress, Table, counted};
use crate::{Exit, base, input};

const TABLES: &str = "Configuration matrices";

#[derive(clap::Args)]
pub struct Load {
    /// JSON Lines, JSON, YAML or CSV, or a folder of the first three; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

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
        let receipt = base::commit(globals, records, intent, &progress)?;
        drop(progress);

        output::print(|out| match globals.format {
            Format::Table => {
                let (records, statuses) =
                    (counted(count, "record", "records"), counted(receipt.changed, "status", "statuses"));
                writeln!(out, "revision {}: {records}, {statuses} changed", receipt.revision)
            }
            format => {
                let table = Table::new(
                    &["revision", "changed"],
                    [vec![receipt.revision.to_string().into(), receipt.changed.to_string().into()]],
                );
                format.write(out, &receipt, std::slice::from_ref(&receipt), || table)
            }
        })?;
        Ok(Exit::Done)
    }
}
