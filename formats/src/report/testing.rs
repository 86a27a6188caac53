//! What the readers' unit tests share.

use corollary_model::Outcome;

use super::Report;
use crate::located::Fault;
use crate::text::Text;

pub fn read_all(files: &[&str]) -> Report {
    let mut report = Report::new(None);
    files.iter().for_each(|file| report.read(&Text::decode("report", file.as_bytes()).unwrap()).unwrap());
    report
}

pub fn read(file: &str) -> Report {
    read_all(&[file])
}

pub fn refusal(file: &str) -> String {
    Report::new(None).read(&Text::decode("report", file.as_bytes()).unwrap()).unwrap_err().to_string()
}

pub fn says(remarks: &[Fault], words: &str) -> bool {
    remarks.iter().any(|remark| remark.message.contains(words))
}

/// The file has a test that passed and none that failed, and is still no pass, for the given reason.
#[track_caller]
pub fn assert_unknown(file: &str, reason: &str) {
    let report = read(file);
    assert_eq!(report.outcome_if_complete(), Outcome::Unknown, "{file}");
    assert!(!report.passed.is_empty() && says(&report.breakdowns, reason), "{file}: {report:#?}");
}

/// The red file fails with these names, and the green file passes and lists each of them.
#[track_caller]
pub fn assert_cleared(red: &str, names: &[&str], green: &str) {
    let (red, green) = (read(red), read(green));
    assert_eq!((red.outcome(), green.outcome()), (Outcome::Failed, Outcome::Passed), "{red:#?} {green:#?}");
    assert_eq!(red.failed, names);
    let lists = |report: &Report, name| report.passed.contains(name) || report.passed_groups.contains(name);
    for name in &red.failed {
        assert!(lists(&green, name) && !red.passed_groups.contains(name), "{name}: {red:#?} {green:#?}");
    }
}
