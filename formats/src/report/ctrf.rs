//! The Common Test Report Format: a flat list of tests in JSON, and a summary.

use serde_json::Value;

use super::file_report::{Fate, FileReport};
use super::values::{list, number, string};
use super::{names, times};
use crate::located::InputError;

/// Early reporters write no `reportFormat`.
pub(super) fn is_report(json: &Value) -> bool {
    let results = &json["results"];
    json["reportFormat"] == "CTRF" || results["tests"].is_array() || results["summary"].get("tests").is_some()
}

pub(super) fn read(file: &mut FileReport, json: &Value) -> Result<(), InputError> {
    let (start, results) = (file.tally(), &json["results"]);
    let tests = results["tests"].as_array().ok_or_else(|| file.text.fault(None, "this CTRF has no list of `tests`"))?;
    for test in tests {
        // The suite is one name, or a list of them from the outermost.
        let parts = [&test["suite"]].into_iter().chain(list(&test["suite"])).chain([&test["name"]]);
        let parts = parts.map(string).filter(|part| !part.is_empty());
        file.test(None, &parts.fold(String::new(), |group, part| names::qualified(&group, part)), fate(test));
    }

    let summary = &results["summary"];
    let count = |key: &str| number(&summary[key]).unwrap_or_default() as usize;
    file.expect_failures(None, count("failed"), start);
    file.expect_tests(None, count("tests"), start);
    // The `timestamp` is that of the file, which may have been converted or merged long after the run.
    let ran = ["stop", "start"].iter().find_map(|&key| times::since_epoch(number(&summary[key])?));
    file.ran_at(ran.or_else(|| times::parse(string(&json["timestamp"]))));
    Ok(())
}

fn fate(test: &Value) -> Fate {
    let was_retried = test["flaky"] == true || number(&test["retries"]).is_some_and(|retries| retries > 0.0);
    match &*string(&test["status"]).to_lowercase() {
        "failed" => Fate::Failed,
        // Playwright's reporter gives a test that was interrupted as skipped.
        _ if test["rawStatus"] == "interrupted" => Fate::Unfinished("was interrupted".into()),
        // pytest's gives it as passed, with a start and no end.
        "passed" if test["stop"] == 0 && number(&test["start"]) > Some(0.0) => {
            Fate::Unfinished("started and never ended".into())
        }
        "passed" if was_retried => Fate::Flaky,
        "passed" => Fate::Passed,
        "skipped" | "pending" => Fate::Skipped,
        "other" if test["rawStatus"] == "todo" => Fate::Skipped,
        _ => Fate::unclear(string(&test["status"])),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::testing::{assert_cleared, assert_unknown, read, refusal, says};

    fn ctrf(summary: Value, status: &str) -> String {
        let pays = json!({"name": "pays", "suite": ["Shop", "Till"], "status": status, "filePath": "/tmp/x/a.js"});
        let adds = json!({"name": "adds", "suite": "Cart", "status": "passed", "retries": 1});
        json!({"results": {"summary": summary, "tests": [adds, pays]}}).to_string()
    }

    #[test]
    fn a_test_is_named_with_its_suites() {
        assert_cleared(
            &ctrf(json!({"failed": 1}), "failed"),
            &["Shop.Till.pays"],
            &ctrf(json!({"tests": 2}), "passed"),
        );
        let report = read(&ctrf(json!({"start": 0, "stop": 1_700_000_000_000u64}), "pending"));
        assert!(says(&report.notices, "`Cart.adds` is flaky"));
        assert_eq!([report.passed, report.skipped], [["Cart.adds"], ["Shop.Till.pays"]]);
        assert_eq!(report.time, "2023-11-14T22:13:20Z".parse().ok());
    }

    #[test]
    fn a_run_that_is_not_whole_is_no_pass() {
        assert_unknown(&ctrf(json!({"failed": 1}), "passed"), "counts failures");
        assert_unknown(&ctrf(json!({"tests": 3}), "passed"), "counts 3 tests");
        assert_unknown(&ctrf(json!({}), "other"), "`other`");
        let pays_with = |fields| ctrf(json!({}), "passed").replace(r#""name":"pays""#, fields);
        assert_unknown(&pays_with(r#""start":1700000000000,"stop":0"#), "never ended");
        assert_unknown(&pays_with(r#""rawStatus":"interrupted""#), "was interrupted");
        assert!(refusal(r#"{"reportFormat": "CTRF", "results": {}}"#).contains("no list of `tests`"));
    }
}
