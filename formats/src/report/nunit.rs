//! NUnit 2 (`test-results`) and NUnit 3 (`test-run`). Both are a tree of suites, each with a result of its own.
//!
//! A suite can fail while all of its tests pass, as when its tear-down throws, or have no tests because its assembly did
//! not load.

use corollary_model::quoted;

use super::elements::Element;
use super::file_report::{Fate, FileReport};
use super::times;

pub(super) fn read(file: &mut FileReport, run: &Element) {
    for (date, time) in [("date", "time"), ("run-date", "start-time")] {
        file.ran_at(times::parse(&format!("{}T{}", run.attribute(date), run.attribute(time))));
    }
    let start = file.tally();
    read_suite(file, run);
    file.expect_tests(run.line, run.count(&["total"]), start);
}

fn read_suite(file: &mut FileReport, suite: &Element) {
    let start = file.tally();
    ["start-time", "end-time"].iter().for_each(|name| file.ran_at(times::parse(suite.attribute(name))));
    for child in &suite.children {
        match &*child.tag {
            "test-case" => file.test(child.line, name(child), fate(child)),
            "test-suite" | "results" => read_suite(file, child),
            _ => {}
        }
    }
    // An assembly or a project is named by its path, and NUnit 2 gives a suite no full name.
    let is_named = suite.tag == "test-suite"
        && !suite.attribute("fullname").is_empty()
        && !["Assembly", "Project"].contains(&suite.attribute("type"));
    let has_result = ["result", "success"].iter().any(|name| !suite.attribute(name).is_empty());
    match fate(suite) {
        _ if !has_result => {}
        fate @ Fate::Unfinished(_) => file.group(suite.line, name(suite), fate, start),
        // One ignored test marks all suites around it as skipped.
        Fate::Skipped if is_named => file.group(suite.line, name(suite), Fate::Passed, start),
        fate if is_named => file.group(suite.line, name(suite), fate, start),
        Fate::Failed if file.since(start).failures == 0 => {
            file.failure(suite.line, format!("the suite {} failed outside its tests", quoted(name(suite))));
        }
        _ => {}
    }
    file.expect_failures(suite.line, suite.count(&["failed", "failures", "errors", "invalid"]), start);
}

fn name<'a>(element: &'a Element) -> &'a str {
    Some(element.attribute("fullname")).filter(|name| !name.is_empty()).unwrap_or(element.attribute("name"))
}

fn fate(element: &Element) -> Fate {
    let [result, label, success, executed] =
        ["result", "label", "success", "executed"].map(|name| element.attribute(name).to_lowercase());
    // Unity writes `Failed(Child)` and `Skipped:Ignored`.
    match (result.split(['(', ':']).next().unwrap_or_default(), &*label) {
        ("cancelled", _) | (_, "cancelled") => Fate::Unfinished("was cancelled".into()),
        ("failed" | "failure" | "error" | "notrunnable", _) | (_, "invalid") => Fate::Failed,
        ("skipped" | "ignored" | "inconclusive", _) => Fate::Skipped,
        // Before version 2.5 there is no `result`.
        _ if executed == "false" => Fate::Skipped,
        _ if success == "false" => Fate::Failed,
        ("passed" | "success" | "warning", _) => Fate::Passed,
        ("", _) if success == "true" => Fate::Passed,
        _ => Fate::unclear(element.attribute("result")),
    }
}

#[cfg(test)]
mod tests {
    use crate::report::testing::{assert_cleared, assert_unknown, read};

    fn version_3(run: &str, fixture: &str, case: &str) -> String {
        format!(
            "<test-run {run} end-time='2024-05-01 10:00:00Z'><test-suite type='TestFixture' fullname='Shop.Cart' {fixture}>
             <test-case name='Adds' fullname='Shop.Cart.Adds' result='Passed'/>
             <test-case name='Pays' fullname='Shop.Cart.Pays' {case}/></test-suite></test-run>"
        )
    }

    fn version_2(run: &str, fixture: &str, case: &str) -> String {
        format!(
            "<test-results {run} date='2024-05-01' time='10:00:00'><test-suite name='Cart' {fixture}><results>
             <test-case name='Shop.Cart.Adds' executed='True' success='True'/>
             <test-case name='Shop.Cart.Pays' {case}/></results></test-suite></test-results>"
        )
    }

    const PASSED: &str = "result='Passed'";
    const FAILED: &str = "result='Failed'";

    #[test]
    fn both_versions_give_the_same_tests() {
        for report in [version_2, version_3] {
            let green = report("total='2'", PASSED, "result='Success'");
            for case in [FAILED, "result='Error'", "result='NotRunnable' executed='False'", "success='False'"] {
                assert_cleared(&report("", FAILED, case), &["Shop.Cart.Pays"], &green);
            }
            for case in ["result='Skipped'", "result='Inconclusive' success='False'", "executed='False'"] {
                assert_eq!(read(&report("", PASSED, case)).skipped, ["Shop.Cart.Pays"], "{case}");
            }
            assert_eq!(read(&green).time, "2024-05-01T10:00:00Z".parse().ok());
        }
    }

    #[test]
    fn a_suite_can_fail_while_its_tests_pass() {
        let green = version_3(PASSED, "result='Skipped' label='Ignored' site='Child'", "result='Skipped'");
        assert_cleared(&version_3(FAILED, "result='Failed' site='TearDown'", PASSED), &["Shop.Cart"], &green);
        assert_cleared(&version_2("", "result='Failure'", PASSED), &[], &green);
        let unloaded =
            "<test-run><test-suite type='Assembly' fullname='/tmp/a.dll' result='Failed' label='Invalid'/></test-run>";
        assert_cleared(unloaded, &[], &green);
        assert_cleared("<test-suite type='TestFixture' fullname='Shop.Cart' result='Failed'/>", &["Shop.Cart"], &green);
    }

    #[test]
    fn a_run_that_is_not_whole_is_no_pass() {
        for report in [version_2, version_3] {
            assert_unknown(&report("errors='1'", PASSED, PASSED), "counts failures");
            assert_unknown(&report("total='3'", PASSED, PASSED), "counts 3 tests");
            assert_unknown(&report("", "result='Failed' label='Cancelled'", PASSED), "was cancelled");
            assert_unknown(&report("", PASSED, ""), "has no status");
        }
    }
}
