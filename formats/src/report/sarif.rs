//! SARIF 2.1.0. The section numbers are those of the OASIS standard.

use corollary_rules::quoted;
use serde_json::Value;

use super::Report;
use crate::located::InputError;
use crate::text::Text;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
}

/// An index is -1 where there is none.
fn at<'a>(items: &'a Value, index: &Value) -> Option<&'a Value> {
    list(items).get(usize::try_from(index.as_u64()?).ok()?)
}

pub(super) fn read(text: &Text, report: &mut Report) -> Result<(), InputError> {
    let log: Value = serde_json::from_str(text.as_str()).map_err(|error| {
        text.fault(Some(error.line()), format!("this SARIF is broken or cut short: {}", crate::json::cause(&error)))
    })?;
    if !log["version"].as_str().is_some_and(|version| version.starts_with("2.1")) || log.get("runs").is_none() {
        return Err(text.fault(None, "this is not SARIF 2.1, which has `version` and `runs`"));
    }
    if !log["runs"].is_array() {
        report.breakdowns.push(text.remark(None, "the tool did not get to start a run"));
    }
    for run in list(&log["runs"]) {
        let tool = quoted(run["tool"]["driver"]["name"].as_str().unwrap_or("the tool"));
        match breakdown(run) {
            Some(what) => report.breakdowns.push(text.remark(None, format!("{tool} {what}"))),
            None => report.ran += 1,
        }
        for (number, finding) in (1..).zip(list(&run["results"])) {
            let refuse = |cause: &str| text.fault(None, format!("in finding {number} of {tool}: {cause}"));
            if is_error(run, finding).map_err(refuse)?
                && !is_suppressed(finding)
                && !is(&finding["baselineState"], "absent")
            {
                let rule = rule_id(finding).or_else(|| rule(run, finding)?["id"].as_str()).unwrap_or("an error");
                let file = finding["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str();
                let place = file.map(|file| format!(" in {}", quoted(file))).unwrap_or_default();
                report.failures.push(text.remark(None, format!("{tool} found {}{place}", quoted(rule))));
            }
        }
    }
    Ok(())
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

/// §3.27.10: its own level, else its invocation's for its rule, else its rule's, else `warning`.
fn is_error(run: &Value, finding: &Value) -> Result<bool, &'static str> {
    let configured = || {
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
    };
    let is_failure = finding["kind"].is_null() || is(&finding["kind"], "fail");
    match Some(&finding["level"]).filter(|level| !level.is_null()).or_else(|| is_failure.then(configured).flatten()) {
        _ if !finding.is_object() => Err("it is not an object"),
        Some(level) if is(level, "error") => Ok(true),
        Some(level) if !["warning", "note", "none"].iter().any(|word| is(level, word)) => {
            Err("its level is not error, warning, note or none")
        }
        _ => Ok(false),
    }
}
