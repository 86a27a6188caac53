//! The files that runners write beside their reports. They hold no test that the reports lack, so they are passed over.
//!
//! Two of them sum up the run. If one of Maven's forked processes dies, the tests that it was running get no report, and
//! only `failsafe-summary.xml` tells. So a summary that counts failures is a breakdown.

use super::elements::{self, Element};
use super::file_report::FileReport;
use crate::located::InputError;
use crate::syntax::has_ending;

/// Cobertura and Clover, JaCoCo, OpenCover, TestNG's list of tests to rerun, and Visual Studio's coverage.
const ROOTS: [&str; 5] = ["coverage", "report", "coveragesession", "suite", "coveragedspriv"];
const RUNNER_ENDINGS: [&str; 6] = ["-output.txt", ".dump", ".dumpstream", "results.bin", "output.bin", ".bin.idx"];
const COVERAGE_ENDINGS: [&str; 14] = [
    ".coverage",
    ".exec",
    ".gcda",
    ".gcno",
    ".gcov",
    ".lcov",
    ".profdata",
    ".profraw",
    "cover.out",
    "coverage-final.json",
    "coverage-summary.json",
    "coverage.json",
    "coverage.out",
    "lcov.info",
];
const ATTACHMENT_ENDINGS: [&str; 13] =
    [".css", ".gif", ".htm", ".html", ".ico", ".jpeg", ".jpg", ".js", ".mp4", ".png", ".svg", ".webm", ".webp"];

/// For a file whose content is no report.
pub(super) fn is_side_file(name: &str, bytes: &[u8]) -> bool {
    let second_line = bytes.split(|&byte| byte == b'\n').nth(1).unwrap_or_default();
    let is_surefire_summary = second_line.starts_with(b"Test set: ");
    is_surefire_summary
        || [&RUNNER_ENDINGS[..], &COVERAGE_ENDINGS, &ATTACHMENT_ENDINGS].iter().any(|endings| has_ending(name, endings))
}

/// Whether XML with this root is a side file.
pub(super) fn read_xml(file: &mut FileReport, root: &str) -> Result<bool, InputError> {
    if !["failsafe-summary", "testng-results"].contains(&root) {
        // Names such as `report` are common, and a file with test cases must not be left out in silence.
        return Ok(ROOTS.contains(&root) && !file.text.as_str().contains("<testcase"));
    }
    for summary in elements::parse(file.text)?.iter().filter(|summary| tells_of_failure(summary)) {
        file.breakdown(summary.line, "this summary says that the run failed or timed out");
    }
    Ok(true)
}

fn tells_of_failure(summary: &Element) -> bool {
    let text_of = |tag| summary.child(tag).map_or("", |child| &child.text);
    // Failsafe's result is 255 for a failure, and 254 for a module without tests.
    summary.attribute("result") == "255"
        || summary.attribute("timeout") == "true"
        || summary.count(&["failed"]) > 0
        || ["errors", "failures"].into_iter().any(|tag| elements::count(text_of(tag)) > 0)
        || !text_of("failuremessage").is_empty()
}

#[cfg(test)]
mod tests {
    use corollary_model::Outcome;

    use crate::report::testing::read_all;

    #[test]
    fn a_summary_that_tells_of_a_failure_allows_no_pass() {
        for (summary, expected) in [
            ("<failsafe-summary result='254' timeout='false'><failureMessage/></failsafe-summary>", Outcome::Passed),
            ("<failsafe-summary result='255'/>", Outcome::Unknown),
            ("<failsafe-summary timeout='true'/>", Outcome::Unknown),
            ("<failsafe-summary><errors>1</errors></failsafe-summary>", Outcome::Unknown),
            ("<failsafe-summary><failureMessage>The VM died</failureMessage></failsafe-summary>", Outcome::Unknown),
            ("<testng-results failed='1'/>", Outcome::Unknown),
        ] {
            assert_eq!(read_all(&[summary, "1..1\nok"]).outcome(), expected, "{summary}");
        }
        assert_eq!(read_all(&["<failsafe-summary/>"]).files(), 0);
    }
}
