//! The XML of xUnit.net, versions 1 to 3. A failure of a fixture's clean-up belongs to no test, and is listed apart.

use corollary_model::quoted;

use super::elements::Element;
use super::file_report::{Fate, FileReport};
use super::{names, times};

pub(super) fn read(file: &mut FileReport, element: &Element) {
    let start = file.tally();
    for child in &element.children {
        match &*child.tag {
            "test" => {
                file.test(child.line, &names::qualified(child.attribute("type"), child.attribute("name")), fate(child))
            }
            "error" | "failure" => {
                let kind = Some(child.attribute("type")).filter(|kind| !kind.is_empty()).unwrap_or("failure");
                file.failure(child.line, format!("the run had an error outside its tests: {}", quoted(kind)));
            }
            _ => read(file, child),
        }
    }
    // The runner adds the total when the assembly has finished.
    if element.tag == "assembly" && element.attribute("total").is_empty() && file.since(start).tests == 0 {
        file.breakdown(element.line, "this assembly did not run to its end");
    }
    file.expect_failures(element.line, element.count(&["failed", "errors"]), start);
    file.expect_tests(element.line, element.count(&["total"]), start);
    // Only the `rtf` times have a zone.
    let without_zone = || times::parse(&format!("{}T{}", element.attribute("run-date"), element.attribute("run-time")));
    let with_zone = ["finish-rtf", "start-rtf"].iter().find_map(|name| times::parse(element.attribute(name)));
    file.ran_at(with_zone.or_else(without_zone));
}

fn fate(test: &Element) -> Fate {
    match &*test.attribute("result").to_lowercase() {
        _ if test.child("failure").is_some() => Fate::Failed,
        "fail" => Fate::Failed,
        "pass" => Fate::Passed,
        // An explicit test is `NotRun` unless it is asked for.
        "skip" | "notrun" => Fate::Skipped,
        _ => Fate::unclear(test.attribute("result")),
    }
}

#[cfg(test)]
mod tests {
    use crate::report::testing::{assert_cleared, assert_unknown, read};

    fn xunit(header: &str, result: &str, errors: &str) -> String {
        format!(
            "<assemblies><assembly name='/tmp/x/Shop.dll' run-date='2024-05-01' run-time='10:00:00' {header}>
             <errors>{errors}</errors><collection><test name='Shop.Cart.Adds' type='Shop.Cart' result='Pass'/>
             <test name='pays by card' type='Shop.Till' result='{result}'/></collection></assembly></assemblies>"
        )
    }

    #[test]
    fn a_test_is_named_with_its_class() {
        assert_cleared(&xunit("failed='1'", "Fail", ""), &["Shop.Till.pays by card"], &xunit("total='2'", "Pass", ""));
        let report = read(&xunit("", "NotRun", ""));
        assert_eq!([report.passed, report.skipped], [["Shop.Cart.Adds"], ["Shop.Till.pays by card"]]);
        assert_eq!(report.time, "2024-05-01T10:00:00Z".parse().ok());
        assert_eq!(
            read(&xunit("finish-rtf='2024-05-01T10:01:00+02:00'", "Pass", "")).time,
            "2024-05-01T08:01:00Z".parse().ok()
        );
    }

    #[test]
    fn an_error_outside_the_tests_fails_without_a_name() {
        let green = xunit("", "Pass", "");
        assert_cleared(&xunit("", "Pass", "<error type='test-class-cleanup'><failure/></error>"), &[], &green);
        assert_cleared("<assembly total='0'><class name='Cart'><failure/></class></assembly>", &[], &green);
    }

    #[test]
    fn a_run_that_is_not_whole_is_no_pass() {
        assert_unknown(&xunit("errors='1'", "Pass", ""), "counts failures");
        assert_unknown(&xunit("total='3'", "Pass", ""), "counts 3 tests");
        assert_unknown(
            &xunit("", "Pass", "").replace("</assemblies>", "<assembly/></assemblies>"),
            "did not run to its end",
        );
    }
}
