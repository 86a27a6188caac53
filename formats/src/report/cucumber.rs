//! Cucumber's JSON: a list of features, each with scenarios. A scenario is a test.
//!
//! A scenario has no result of its own. It is as bad as the worst of its steps, its hooks, and the steps of the background
//! that stands just before it. Each row of an outline is a scenario, and only its line tells it from the other rows. Lines
//! move, so the rows share one name unless the outline's title has a placeholder.

use serde_json::Value;

use super::file_report::{Fate, FileReport};
use super::values::{list, string};
use super::{names, times};
use crate::located::InputError;

/// A run that found no feature writes `[]`.
pub(super) fn is_report(json: &Value) -> bool {
    let is_feature = |each: &Value| each.get("elements").is_some() || each.get("keyword").is_some();
    json.as_array().is_some_and(|features| features.is_empty() || features.iter().any(is_feature))
}

pub(super) fn read(file: &mut FileReport, json: &Value) -> Result<(), InputError> {
    for feature in list(json) {
        if !feature.is_object() || !(feature["elements"].is_array() || feature["elements"].is_null()) {
            return Err(file.text.fault(None, "this Cucumber JSON is broken: a feature has no list of `elements`"));
        }
        read_feature(file, feature);
    }
    Ok(())
}

fn read_feature(file: &mut FileReport, feature: &Value) {
    let (start, title) = (file.tally(), string(&feature["name"]));
    let mut background = None;
    for element in list(&feature["elements"]) {
        file.ran_at(times::parse(string(&element["start_timestamp"])));
        let has_results = list(&element["steps"]).iter().any(|step| step.get("result").is_some());
        match string(&element["type"]) {
            // Without results it is only a template, and the scenarios repeat its steps.
            "background" | "scenario_outline" if !has_results => {}
            "background" => background = background.max(fate(element)),
            _ => {
                // behave puts the number of the row after the title.
                let name = string(&element["name"]).split(" -- @").next().unwrap_or_default();
                let fate = fate(element).unwrap_or(Fate::Skipped).max(background.take().unwrap_or(Fate::Passed));
                file.test(None, &names::qualified(title, name), fate);
            }
        }
    }
    // Only behave gives a feature a status.
    let own = feature.get("status").map(stated).max(background).filter(|fate| *fate == Fate::Failed);
    file.group(None, title, own.unwrap_or(Fate::Passed), start);
}

/// `None` if it has no steps and nothing went wrong.
fn fate(element: &Value) -> Option<Fate> {
    // cucumber-js lists its hooks as hidden steps.
    let (hidden, steps): (Vec<_>, Vec<_>) = list(&element["steps"]).iter().partition(|step| step["hidden"] == true);
    let owners = steps.iter().copied().chain([element]);
    let hooks = owners.flat_map(|owner| list(&owner["before"]).iter().chain(list(&owner["after"]))).chain(hidden);
    // behave gives the scenario a status, and gives no result to a step that it did not reach.
    let own = element.get("status").map(stated);
    let of_steps = steps.iter().map(|step| match step.get("result") {
        None if own.as_ref().is_some_and(|own| *own != Fate::Passed) => Fate::Skipped,
        _ => stated(&step["result"]["status"]),
    });
    let of_hooks = hooks.map(|hook| stated(&hook["result"]["status"])).filter(|fate| *fate > Fate::Skipped);
    of_steps.chain(of_hooks).chain(own.clone().filter(|own| *own != Fate::Passed)).max()
}

fn stated(status: &Value) -> Fate {
    match &*string(status).to_lowercase() {
        "passed" => Fate::Passed,
        "skipped" => Fate::Skipped,
        "failed" | "ambiguous" | "error" | "hook_error" | "cleanup_error" => Fate::Failed,
        "undefined" => Fate::Unfinished("has a step that is undefined".into()),
        "pending" => Fate::Unfinished("has a step that is pending".into()),
        other => Fate::unclear(other),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::testing::{assert_cleared, assert_unknown, read};

    fn steps(statuses: &[&str]) -> Value {
        statuses.iter().map(|status| json!({"result": {"status": status}})).collect()
    }

    fn feature(elements: &[Value]) -> String {
        let adds = json!({"name": "adds", "steps": steps(&["passed"]), "start_timestamp": "2024-05-01T10:00:00.000Z"});
        json!([{"name": "Cart", "uri": "/tmp/x/a.feature", "elements": ([elements, &[adds]].concat())}]).to_string()
    }

    fn pays(statuses: &[&str]) -> Value {
        json!({"name": "pays", "type": "scenario", "steps": steps(statuses)})
    }

    #[test]
    fn a_step_a_hook_or_the_background_fails_a_scenario() {
        let (passed, failed) = (steps(&["passed"]), steps(&["failed"]));
        for red in [
            vec![pays(&["passed", "failed", "skipped"])],
            vec![pays(&["ambiguous"])],
            vec![json!({"name": "pays", "before": failed, "steps": steps(&["skipped"])})],
            vec![json!({"name": "pays", "steps": passed, "after": failed})],
            vec![json!({"name": "pays", "steps": [{"result": {"status": "passed"}, "after": failed}]})],
            vec![json!({"name": "pays", "steps": [passed[0], {"hidden": true, "result": {"status": "failed"}}]})],
            vec![json!({"type": "background", "steps": failed}), pays(&["skipped"])],
            vec![json!({"name": "pays -- @1.2 Cards", "status": "failed", "steps": [{}]})],
            vec![json!({"type": "scenario_outline", "steps": [{}]}), pays(&["failed"]), pays(&["passed"])],
        ] {
            assert_cleared(&feature(&red), &["Cart.pays"], &feature(&[pays(&["passed"])]));
        }
        let background_alone = json!([{"name": "Cart", "elements": [{"type": "background", "steps": failed}]}]);
        assert_cleared(&background_alone.to_string(), &["Cart"], &feature(&[]));
    }

    #[test]
    fn a_scenario_passes_only_if_all_of_its_steps_did() {
        assert_unknown(&feature(&[pays(&["undefined", "skipped"])]), "is undefined");
        assert_unknown(&feature(&[pays(&["passed", "pending"])]), "is pending");
        assert_unknown(&feature(&[json!({"name": "pays", "steps": [{}]})]), "has no status");
        for scenario in [pays(&["passed", "skipped"]), json!({"name": "pays", "before": steps(&["passed"])})] {
            let report = read(&feature(&[json!({"type": "background", "steps": steps(&["passed"])}), scenario]));
            assert_eq!([report.passed, report.skipped], [["Cart.adds"], ["Cart.pays"]]);
            assert_eq!(report.time, "2024-05-01T10:00:00Z".parse().ok());
        }
    }
}
