//! Reads the reports in some files and folders.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use corollary_formats::{Fault, Report};
use corollary_model::FailOn;
use itertools::Itertools;

use super::{bytes, files_in, with_text};
use crate::output::{self, Progress};

/// Of each kind.
const REMARKS: usize = 5;

/// Reads them as one report, and names each file that it leaves out.
///
/// A path to a file must be a report, or by its content a runner's side file. A folder must have a report in it. If the
/// runner `has_crashed`, these are no errors, and only rule out a pass.
pub fn reports(paths: &[PathBuf], fail_on: Option<FailOn>, has_crashed: bool, progress: &Progress) -> Result<Report> {
    let mut report = Report::new(fail_on);
    let tolerate = |report: &mut Report, path: &Path, outcome: Result<()>| match outcome {
        Err(error) if has_crashed => {
            note_unreadable(report, path, &error);
            Ok(())
        }
        outcome => outcome,
    };
    for path in paths {
        if !path.is_dir() {
            let outcome = with_text(path, progress, |text| Ok(report.read(text)?));
            tolerate(&mut report, path, outcome)?;
            continue;
        }
        progress.step(&format!("reading {}", path.display()));
        let before = report.files();
        for file in files_in(path) {
            let outcome = file.map_err(Into::into).and_then(|file| read_found(&mut report, &file, progress));
            tolerate(&mut report, path, outcome)?;
        }
        ensure!(has_crashed || report.files() > before, "{} has no report", path.display());
    }
    ensure!(
        has_crashed || report.files() > 0,
        "there is no report in {}",
        paths.iter().map(|path| path.display()).join(", ")
    );
    Ok(report)
}

/// Likewise, for the files that a runner has just written. One that cannot be read rules out a pass.
pub fn found_reports(files: &[PathBuf], fail_on: Option<FailOn>, progress: &Progress) -> Report {
    let mut report = Report::new(fail_on);
    for file in files {
        if let Err(error) = read_found(&mut report, file, progress) {
            note_unreadable(&mut report, file, &error);
        }
    }
    report
}

fn read_found(report: &mut Report, file: &Path, progress: &Progress) -> Result<()> {
    let name = file.to_string_lossy();
    if !report.read_found(&name, &bytes(file)?)? {
        progress.suspend(|| output::notice(&format!("{name} is left out: it is not a report in a known format")));
    }
    Ok(())
}

fn note_unreadable(report: &mut Report, path: &Path, error: &anyhow::Error) {
    report.note_unreadable(&path.to_string_lossy(), format!("a report is missing or broken: {error:#}"));
}

/// Prints the first few failures, breakdowns and notices.
pub fn tell_remarks(report: &Report) {
    [&report.failures, &report.breakdowns, &report.notices].into_iter().for_each(|remarks| tell(remarks));
}

fn tell(remarks: &[Fault]) {
    remarks.iter().take(REMARKS).for_each(|remark| output::notice(&remark.to_string()));
    if remarks.len() > REMARKS {
        output::notice(&format!("and {} more like those", remarks.len() - REMARKS));
    }
}
