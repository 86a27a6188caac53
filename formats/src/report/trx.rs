//! TRX, as `dotnet test` and Visual Studio write it.
//!
//! A result has only a test's short name, and its class is in a definition elsewhere in the file. If the test host
//! crashes, the results so far may all be green, and only the `ResultSummary` tells.

use corollary_model::quoted;
use rustc_hash::FxHashMap;

use super::elements::Element;
use super::file_report::{Fate, FileReport};
use super::{names, times};

/// The counters of tests that neither passed nor were skipped.
const BAD_COUNTERS: [&str; 9] = [
    "failed",
    "error",
    "timeout",
    "aborted",
    "passedButRunAborted",
    "notRunnable",
    "disconnected",
    "inProgress",
    "pending",
];

pub(super) fn read(file: &mut FileReport, run: &Element) {
    let start = file.tally();
    for stamps in run.children.iter().filter(|child| child.tag == "times") {
        ["creation", "start", "finish"].iter().for_each(|name| file.ran_at(times::parse(stamps.attribute(name))));
    }
    let classes = FxHashMap::from_iter(run.descendants().filter_map(|definition| {
        // The class may be followed by its assembly and that one's version.
        let class = definition.child("testmethod")?.attribute("className").split(',').next()?;
        Some((definition.attribute("id"), class))
    }));
    let mut results = 0;
    for list in run.children.iter().filter(|child| child.tag == "results") {
        results += read_results(file, list, &classes, "");
    }

    let Some(summary) = run.child("resultsummary") else { return };
    let outcome = summary.attribute("outcome");
    let error = summary.descendants().find(|each| each.tag == "runinfo" && each.attribute("outcome") == "Error");
    // xUnit logs each failed test as an error of the run.
    if file.since(start).failures == 0 {
        if let Some(error) = error {
            let message = error.child("text").map_or("", |text| text.text.trim());
            file.breakdown(error.line, format!("the run had an error: {}", quoted(message)));
        } else if !["completed", "passed", "warning"].contains(&&*outcome.to_lowercase()) {
            file.breakdown(summary.line, format!("the run ended as {}, but no test failed", quoted(outcome)));
        }
    }
    if let Some(counters) = summary.child("counters") {
        file.expect_failures(counters.line, counters.count(&BAD_COUNTERS), start);
        let parents = results - file.since(start).tests;
        file.expect_tests(counters.line, counters.count(&["total"]).saturating_sub(parents), start);
    }
}

/// Returns how many results there are, at any depth.
fn read_results(file: &mut FileReport, list: &Element, classes: &FxHashMap<&str, &str>, outer_class: &str) -> usize {
    let mut count = list.children.len();
    for result in &list.children {
        let class = classes.get(result.attribute("testId")).copied().unwrap_or(outer_class);
        let name = names::qualified(class, result.attribute("testName"));
        let fate = match &*result.attribute("outcome").to_lowercase() {
            "passed" => Fate::Passed,
            "failed" | "error" | "timeout" => Fate::Failed,
            "notexecuted" | "inconclusive" => Fate::Skipped,
            _ => Fate::unclear(result.attribute("outcome")),
        };
        file.ran_at(times::parse(result.attribute("endTime")));
        // A data-driven test has a result for each row.
        match result.child("innerresults").filter(|rows| !rows.children.is_empty()) {
            Some(rows) => {
                let start = file.tally();
                count += read_results(file, rows, classes, class);
                file.group(result.line, &name, fate, start);
            }
            None => file.test(result.line, &name, fate),
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use crate::report::testing::{assert_cleared, assert_unknown, read};

    fn trx(results: &str, summary: &str) -> String {
        format!(
            "<TestRun xmlns='urn:x'><Times start='2024-05-01T10:00:00+02:00' finish='2024-05-01T10:05:00+02:00'/>
             <Results><UnitTestResult testId='1' testName='Adds' outcome='Passed'/>{results}</Results>
             <TestDefinitions><UnitTest id='1'><TestMethod className='Shop.Cart, Shop, Version=1.0'/></UnitTest>
             <UnitTest id='2'><TestMethod className='Shop.Till'/></UnitTest></TestDefinitions>{summary}</TestRun>"
        )
    }

    #[test]
    fn a_test_is_named_with_its_class() {
        let pays =
            |outcome| trx(&format!("<UnitTestResult testId='2' testName='Shop.Till.Pays' outcome='{outcome}'/>"), "");
        assert_cleared(&pays("Timeout"), &["Shop.Till.Pays"], &pays("Passed"));
        let report = read(&pays("NotExecuted"));
        assert_eq!([report.passed, report.skipped], [["Shop.Cart.Adds"], ["Shop.Till.Pays"]]);
        assert_eq!(report.time, "2024-05-01T08:05:00Z".parse().ok());
    }

    #[test]
    fn the_rows_of_a_data_driven_test_are_the_tests() {
        let rows = |parent, row| {
            let inner = format!("<InnerResults><UnitTestResult testName='Pays (1)' outcome='{row}'/></InnerResults>");
            let result =
                format!("<UnitTestResult testId='2' testName='Pays' outcome='{parent}'>{inner}</UnitTestResult>");
            trx(&result, "<ResultSummary outcome='Completed'><Counters total='3'/></ResultSummary>")
        };
        assert_cleared(&rows("Failed", "Failed"), &["Shop.Till.Pays (1)"], &rows("Passed", "Passed"));
        assert_cleared(&rows("Failed", "Passed"), &["Shop.Till.Pays"], &rows("Passed", "Passed"));
    }

    #[test]
    fn a_run_that_was_aborted_is_no_pass() {
        assert_unknown(&trx("<UnitTestResult testName='Pays' outcome='Aborted'/>", ""), "`Aborted`");
        assert_unknown(&trx("<UnitTestResult testName='Pays'/>", ""), "has no status");
        assert_unknown(&trx("", "<ResultSummary outcome='Failed'/>"), "ended as `Failed`");
        for (inner, reason) in [
            ("<Counters total='1' timeout='1'/>", "counts failures"),
            ("<Counters total='2'/>", "counts 2 tests"),
            ("<RunInfos><RunInfo outcome='Error'><Text>Host crashed</Text></RunInfo></RunInfos>", "Host crashed"),
        ] {
            assert_unknown(&trx("", &format!("<ResultSummary outcome='Completed'>{inner}</ResultSummary>")), reason);
        }
    }
}
