//! SARIF 2.1.0. The section numbers are those of the OASIS standard. A run counts as one test, named after its tool.
//!
//! Tools disagree on levels. One gives a leaked key no level at all, and another calls a long line a warning. The standard
//! makes both a `warning`, and neither passing nor failing all warnings would be right. So an error fails, as does a
//! `security-severity` of 7 or more, and a warning leaves the scan undecided until a [`FailOn`] says which it is.

use corollary_model::{FailOn, quoted};
use serde_json::Value;

use super::file_report::FileReport;
use super::values::{list, number, string};
use super::{names, times};
use crate::located::InputError;

/// Where "high" begins on the scale of CVSS.
const FAILING_SEVERITY: f64 = 7.0;

enum Verdict {
    Passes,
    Undecided,
    Fails,
}

fn is(value: &Value, word: &str) -> bool {
    string(value).eq_ignore_ascii_case(word)
}

/// An index is -1 where there is none.
fn at<'a>(items: &'a Value, index: &Value) -> Option<&'a Value> {
    list(items).get(usize::try_from(index.as_u64()?).ok()?)
}

pub(super) fn is_log(json: &Value) -> bool {
    string(&json["$schema"]).contains("sarif")
        || (json.get("runs").is_some() && json.get("version").is_some())
        || json["runs"][0].get("tool").is_some()
}

pub(super) fn read(file: &mut FileReport, log: &Value, fail_on: Option<FailOn>) -> Result<(), InputError> {
    if !string(&log["version"]).starts_with("2.1") || log.get("runs").is_none() {
        return Err(file.text.fault(None, "this is not SARIF 2.1, which has `version` and `runs`"));
    }
    if list(&log["runs"]).is_empty() {
        file.breakdown(None, "the tool did not get to start a run");
    }
    list(&log["runs"]).iter().try_for_each(|run| read_run(file, run, fail_on))
}

fn read_run(file: &mut FileReport, run: &Value, fail_on: Option<FailOn>) -> Result<(), InputError> {
    // §3.17.3: the id is a category and then one run's own part. A clean scan of one category clears no other.
    let category = string(&run["automationDetails"]["id"]).rsplit_once('/').map_or("", |(category, _)| category);
    let driver = run["tool"]["driver"]["name"].as_str().unwrap_or("the tool");
    let (start, name) = (file.tally(), names::tidy(format!("{driver} {category}").trim()));
    let tool = quoted(&name);
    for invocation in list(&run["invocations"]) {
        ["startTimeUtc", "endTimeUtc"].iter().for_each(|&key| file.ran_at(times::parse(string(&invocation[key]))));
    }
    if let Some(what) = breakdown(run) {
        file.breakdown(None, format!("{tool} {what}"));
    }
    let mut undecided = Vec::new();
    for (number, finding) in (1..).zip(list(&run["results"])) {
        let refuse = |cause: &str| file.text.fault(None, format!("in finding {number} of {tool}: {cause}"));
        match verdict(run, finding, fail_on).map_err(refuse)? {
            _ if is_suppressed(finding) || is(&finding["baselineState"], "absent") => {}
            Verdict::Fails => file.failure(None, format!("{tool} found {}", describe(run, finding))),
            Verdict::Undecided => undecided.push(finding),
            Verdict::Passes => {}
        }
    }
    if file.since(start).failures > 0 {
        file.failed.push(name);
    } else if let Some(first) = undecided.first() {
        let (count, first) = (undecided.len(), describe(run, first));
        let what = format!("{tool} has {count} warning(s) or finding(s) without a level, such as {first}");
        file.breakdown(
            None,
            format!("{what}; `--fail-on warning` makes them fail, and `--fail-on error` lets them pass"),
        );
    } else if file.since(start).breakdowns == 0 {
        file.passed.push(name);
    }
    Ok(())
}

fn describe(run: &Value, finding: &Value) -> String {
    let rule = rule_id(finding).or_else(|| rule(run, finding)?["id"].as_str()).unwrap_or("a problem");
    let file = finding["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str();
    format!("{}{}", quoted(rule), file.map(|file| format!(" in {}", quoted(file))).unwrap_or_default())
}

/// §3.14.23 and §3.20.21.
fn breakdown(run: &Value) -> Option<&'static str> {
    let has_failed = |invocation: &Value| {
        let notifications =
            ["toolExecutionNotifications", "toolConfigurationNotifications"].map(|kind| list(&invocation[kind]));
        invocation.get("executionSuccessful").is_some_and(|flag| flag != true)
            || notifications.into_iter().flatten().any(|each| is(&each["level"], "error"))
    };
    if list(&run["invocations"]).iter().any(has_failed) {
        Some("did not run to its end")
    } else if !list(&run["externalPropertyFileReferences"]["results"]).is_empty() {
        Some("keeps its findings in other files")
    } else {
        (!run["results"].is_array()).then_some("gives no list of findings")
    }
}

/// §3.35: a suppression that is under review or rejected suppresses nothing, whatever the others say.
fn is_suppressed(finding: &Value) -> bool {
    let suppressions = list(&finding["suppressions"]);
    !suppressions.is_empty()
        && suppressions.iter().all(|each| each["status"].is_null() || is(&each["status"], "accepted"))
}

fn rule_id(finding: &Value) -> Option<&str> {
    finding["ruleId"].as_str().or(finding["rule"]["id"].as_str())
}

/// §3.52.3. A finding's id may go on after its rule's, as in `CA5350/md5`.
fn find_rule<'a>(run: &'a Value, reference: &Value, index: &Value, id: Option<&str>) -> Option<&'a Value> {
    let (tool, component) = (&run["tool"], &reference["toolComponent"]);
    let is_same = |one: &Value, other: &Value, field| !one[field].is_null() && one[field] == other[field];
    let named = || {
        list(&tool["extensions"])
            .iter()
            .find(|each| is_same(each, component, "guid") || is_same(each, component, "name"))
    };
    let rules = &at(&tool["extensions"], &component["index"]).or_else(named).unwrap_or(&tool["driver"])["rules"];
    let everywhere =
        || list(rules).iter().chain(list(&tool["extensions"]).iter().flat_map(|each| list(&each["rules"])));
    let with_id = |id: &str| everywhere().find(|rule| rule["id"] == id);
    (at(rules, index).or_else(|| at(rules, &reference["index"])))
        .or_else(|| list(rules).iter().find(|rule| is_same(rule, reference, "guid")))
        .or_else(|| with_id(id?).or_else(|| with_id(id?.rsplit_once('/')?.0)))
}

fn rule<'a>(run: &'a Value, finding: &Value) -> Option<&'a Value> {
    find_rule(run, &finding["rule"], &finding["ruleIndex"], rule_id(finding))
}

/// §3.27.10: the level that the finding's invocation gives its rule, or else the rule's own.
fn configured_level<'a>(run: &'a Value, finding: &Value) -> Option<&'a Value> {
    let (rule, invocations) = (rule(run, finding), &run["invocations"]);
    let only = list(invocations).first().filter(|_| list(invocations).len() == 1);
    let invocation = at(invocations, &finding["provenance"]["invocationIndex"]).or(only);
    let overrides = invocation.into_iter().flat_map(|invocation| list(&invocation["ruleConfigurationOverrides"]));
    let is_for_it = |each: &&Value| {
        let (reference, id) = (&each["descriptor"], each["descriptor"]["id"].as_str());
        rule.map_or(id.is_some() && id == rule_id(finding), |rule| {
            find_rule(run, reference, &Value::Null, id) == Some(rule)
        })
    };
    let levels = overrides.filter(is_for_it).map(|each| &each["configuration"]["level"]);
    levels.chain(rule.map(|rule| &rule["defaultConfiguration"]["level"])).find(|level| !level.is_null())
}

/// The `security-severity` is GitHub's addition to the standard. It is a score, though some tools write its word.
fn is_severe(owner: &Value) -> bool {
    let severity = &owner["properties"]["security-severity"];
    number(severity).is_some_and(|score| score >= FAILING_SEVERITY) || is(severity, "high") || is(severity, "critical")
}

fn verdict(run: &Value, finding: &Value, fail_on: Option<FailOn>) -> Result<Verdict, &'static str> {
    if !finding.is_object() {
        return Err("it is not an object");
    }
    // §3.27.9: these kinds say that there is no problem, while `open` and `review` say that there may be one.
    let is_problem = !["pass", "notApplicable", "informational"].iter().any(|kind| is(&finding["kind"], kind));
    let own = Some(&finding["level"]).filter(|level| !level.is_null());
    let level = match own.or_else(|| configured_level(run, finding).filter(|_| is_problem)) {
        Some(level) => string(level).to_lowercase(),
        None if is_problem => "warning".into(),
        None => "none".into(),
    };
    Ok(match (&*level, fail_on) {
        ("error", _) => Verdict::Fails,
        (level, _) if !["warning", "note", "none"].contains(&level) => {
            return Err("its level is not error, warning, note or none");
        }
        _ if !is_problem => Verdict::Passes,
        _ if is_severe(finding) || rule(run, finding).is_some_and(is_severe) => Verdict::Fails,
        ("warning", None) => Verdict::Undecided,
        ("warning", Some(FailOn::Warning | FailOn::Note)) | ("note", Some(FailOn::Note)) => Verdict::Fails,
        _ => Verdict::Passes,
    })
}

#[cfg(test)]
mod tests {
    use corollary_model::Outcome::{Failed, Passed, Unknown};
    use serde_json::json;

    use super::*;
    use crate::report::Report;
    use crate::report::testing::{assert_cleared, read, read_all, says};
    use crate::text::Text;

    fn scan(findings: &[Value]) -> String {
        let rules = json!([
            {"id": "injection", "properties": {"security-severity": "8.8"}},
            {"id": "style", "defaultConfiguration": {"level": "note"}},
        ]);
        let (tool, invocation) =
            (json!({"driver": {"name": "lint", "rules": rules}}), json!({"endTimeUtc": "2024-05-01T10:00:00Z"}));
        json!({"version": "2.1.0", "runs": [{"tool": tool, "invocations": [invocation], "results": findings}]})
            .to_string()
    }

    #[test]
    fn the_level_the_severity_and_fail_on_decide() {
        let severe = |level, severity: Value| json!({"level": level, "properties": {"security-severity": severity}});
        for (finding, expected) in [
            (json!({"level": "error"}), [Failed; 4]),
            (json!({"level": "warning"}), [Unknown, Passed, Failed, Failed]),
            (json!({"ruleId": "key"}), [Unknown, Passed, Failed, Failed]),
            (json!({"kind": "review"}), [Unknown, Passed, Failed, Failed]),
            (json!({"ruleId": "style"}), [Passed, Passed, Passed, Failed]),
            (json!({"level": "none"}), [Passed; 4]),
            (severe("warning", json!("6.9")), [Unknown, Passed, Failed, Failed]),
            (severe("note", json!(7)), [Failed; 4]),
            (severe("note", json!("HIGH")), [Failed; 4]),
            (json!({"ruleId": "injection", "level": "note"}), [Failed; 4]),
            (json!({"ruleId": "injection", "kind": "pass"}), [Passed; 4]),
            (json!({"ruleId": "injection", "suppressions": [{"kind": "inSource"}]}), [Passed; 4]),
        ] {
            let log = scan(std::slice::from_ref(&finding));
            let outcomes = [None, Some(FailOn::Error), Some(FailOn::Warning), Some(FailOn::Note)].map(|fail_on| {
                let mut report = Report::new(fail_on);
                report.read(&Text::decode("scan", log.as_bytes()).unwrap()).unwrap();
                report.outcome()
            });
            assert_eq!(outcomes, expected, "{finding}");
        }
    }

    #[test]
    fn a_scan_is_one_test_named_after_its_tool() {
        let red = scan(&[json!({"level": "error"}), json!({"ruleId": "injection"})]);
        assert_cleared(&red, &["lint"], &scan(&[]));
        assert_eq!((read(&red).failures.len(), read(&red).time), (2, "2024-05-01T10:00:00Z".parse().ok()));
        let undecided = read(&scan(&[json!({"ruleId": "key"})]));
        assert!(undecided.passed.is_empty() && says(&undecided.breakdowns, "such as `key`; `--fail-on"));
    }

    #[test]
    fn green_tests_do_not_make_up_for_a_scan_that_never_ran() {
        assert_eq!(read_all(&["1..1\nok", r#"{"version": "2.1.0", "runs": []}"#]).outcome(), Unknown);
    }
}
