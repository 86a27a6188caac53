//! `load --target`: other tools' reports, as one result.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_formats::{Fault, Report};
use corollary_rules::{Check, Combination, Name, Outcome, Record, RunResult};

use crate::base::Base;
use crate::input;
use crate::output::{self, Progress};

const REPORTS: &str = "JUnit XML and SARIF reports";
/// Of each kind.
const REMARKS: usize = 5;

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
}

pub fn read(paths: &[PathBuf], progress: &Progress) -> Result<Report> {
    let mut report = Report::default();
    for path in progress.suspend(|| input::report_files(paths))? {
        input::with_text(&path, progress, |text| Ok(report.read(text)?))?;
    }
    progress.suspend(|| {
        [&report.failures, &report.breakdowns, &report.notices].into_iter().for_each(|remarks| tell(remarks));
        if report.outcome() == Outcome::Unknown && report.breakdowns.is_empty() {
            output::notice("no test ran, so the result is unknown");
        }
    });
    Ok(report)
}

fn tell(remarks: &[Fault]) {
    remarks.iter().take(REMARKS).for_each(|remark| output::notice(&remark.to_string()));
    if remarks.len() > REMARKS {
        output::notice(&format!("and {} more like those", remarks.len() - REMARKS));
    }
}

impl ReportOptions {
    pub fn result(&self, base: Base, report: &Report, source: Option<&Name>) -> Result<Record> {
        let property = self.property.clone().context("a report needs `--property`")?;
        let mut result = RunResult::new(self.combination(base, &property)?, property, report.outcome());
        (result.source, result.url) = (source.cloned().unwrap_or(result.source), self.url.clone());
        Ok(Record::Result(Arc::new(result)))
    }

    /// The gate resolves a target and holds it to `expect` in just the same way.
    fn combination(&self, base: Base, property: &Name) -> Result<Combination> {
        let mut question = Check::default();
        (question.target, question.property, question.expect) =
            (self.target.clone().unwrap_or_default(), vec![property.to_string()], self.expect.clone());
        let gate = base.ask(&question)?;
        Ok(gate.items.into_iter().next().context("the gate has no row")?.combination)
    }
}
