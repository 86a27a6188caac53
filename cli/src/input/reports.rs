//! Reads the reports in some files and folders.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use corollary_formats::{FailOn, Fault, Report};
use itertools::Itertools;

use super::{bytes, files_in, with_text};
use crate::output::{self, Progress};

/// Of each kind.
const REMARKS: usize = 5;

/// Reads them as one report, and prints its failures, breakdowns and notices, and each file that it left out.
///
/// A path to a file must be a report, or by its content a runner's side file. A folder must have a report in it.
pub fn reports(paths: &[PathBuf], fail_on: Option<FailOn>, progress: &Progress) -> Result<Report> {
    let mut report = Report::new(fail_on);
    for path in paths {
        if !path.is_dir() {
            with_text(path, progress, |text| Ok(report.read(text)?))?;
            continue;
        }
        progress.step(&format!("reading {}", path.display()));
        let before = report.files();
        for file in files_in(path) {
            let file = file?;
            let name = file.to_string_lossy();
            if !report.read_found(&name, &bytes(&file)?)? {
                progress
                    .suspend(|| output::notice(&format!("{name} is left out: it is not a report in a known format")));
            }
        }
        ensure!(report.files() > before, "{} has no report", path.display());
    }
    ensure!(report.files() > 0, "there is no report in {}", paths.iter().map(|path| path.display()).join(", "));
    progress.suspend(|| [&report.failures, &report.breakdowns, &report.notices].map(|remarks| tell(remarks)));
    Ok(report)
}

fn tell(remarks: &[Fault]) {
    remarks.iter().take(REMARKS).for_each(|remark| output::notice(&remark.to_string()));
    if remarks.len() > REMARKS {
        output::notice(&format!("and {} more like those", remarks.len() - REMARKS));
    }
}
