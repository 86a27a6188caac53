//! `load --target`: other tools' reports, as one result.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_formats::{FailOn, Report};
use corollary_model::{Name, Record, RunResult};

use crate::base::Update;
use crate::input;
use crate::output::Progress;

const REPORTS: &str = "Reports of tests and scans";

#[derive(clap::Args)]
pub struct ReportOptions {
    /// What the reports are about: an application's name, or else a combination
    #[arg(long, requires = "property", conflicts_with = "outcome", group = "sourced", help_heading = REPORTS)]
    #[arg(value_parser = NonEmpty::new())]
    pub target: Option<String>,

    /// The property that they verify
    #[arg(long, requires = "target", help_heading = REPORTS)]
    property: Option<Name>,

    /// Exit 2 unless the target is still this combination
    #[arg(long, value_name = "COMBINATION", requires = "target", help_heading = REPORTS)]
    #[arg(value_parser = NonEmpty::new())]
    expect: Option<String>,

    /// Where to read more
    #[arg(long, requires = "target", help_heading = REPORTS)]
    url: Option<Name>,

    /// The lowest level of a scanner's finding that fails: error, warning or note [default: a warning is unknown]
    #[arg(long, value_name = "LEVEL", requires = "target", help_heading = REPORTS)]
    fail_on: Option<FailOn>,
}

impl ReportOptions {
    pub fn read(&self, paths: &[PathBuf], progress: &Progress) -> Result<Report> {
        input::reports(paths, self.fail_on, progress)
    }
    pub fn result(&self, update: &Update, report: &Report, source: Option<&Name>) -> Result<Record> {
        let property = self.property.clone().context("a report needs `--property`")?;
        let mut result = RunResult::new(
            update.resolve(self.target.as_deref().unwrap_or_default(), self.expect.clone())?.combination,
            property,
            report.outcome(),
        );
        (result.source, result.url) = (source.cloned().unwrap_or(result.source), self.url.clone());
        Ok(Record::Result(Arc::new(result)))
    }
}
