//! `suspects`, `conflicts` and `backtest`.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{base_of, rows, sets};
use crate::service::harness::result;
use crate::support::{Sandbox, outside_data};

fn with_results(attributes: &[&str], combinations: Vec<String>, fails: impl Fn(&str) -> bool) -> Sandbox {
    let base = base_of(attributes, &combinations);
    let verdict = |text: &String| result(text, "builds", if fails(&text["set".len()..]) { "failed" } else { "passed" });
    base.load(&combinations.iter().map(verdict).join("\n")).exits(0);
    base
}

fn has(text: &str, components: &str) -> bool {
    components.chars().all(|component| text.contains(component))
}

const SUSPECT: [&str; 4] = ["combination", "failed", "passed", "explains"];

#[test]
fn suspects_are_the_planted_faults_and_are_not_stored() {
    let base = with_results(&["any-fail"], sets(9, 5).collect(), |text| has(text, "ab") || has(text, "cde"));
    // Of the sets of 5 out of 9, C(7, 3) hold a pair and C(6, 2) a triple. One holds both.
    assert_eq!(
        rows(&base, "suspects builds", &SUSPECT),
        json!([["set(a, b)", 35, 0, 35], ["set(c, d, e)", 15, 0, 14]])
    );
    base.run("suspects builds --size 2").prints("explain 35 of 49");
    assert_eq!((base.revision(), &*base.cell("set(a, b)", "builds")), (2, "unknown"));
    assert_eq!(rows(&base, "suspects builds --holding a", &SUSPECT)[0], json!(["set(a, b)", 35, 0, 35]));
    base.run("suspects builds --holding z").exits(2).says("has `z`");
    base.run("suspects bulids").exits(2).says("did you mean");
}

#[test]
fn a_suspect_that_sometimes_passes_comes_after_those_that_never_do() {
    let is_lucky = |text: &str| text.bytes().map(usize::from).sum::<usize>().is_multiple_of(7);
    let base = with_results(&[], sets(12, 6).collect(), |text| has(text, "cde") || (has(text, "a") && !is_lucky(text)));
    let found = rows(&base, "suspects builds --size 3", &["combination", "passed"]);
    assert_eq!([&found[0][0], &found[1][0], &found[2]], [&json!("set(c, d, e)"), &json!("a"), &Value::Null]);
    assert!(found[0][1] == 0 && found[1][1] != 0);
}

#[test]
fn one_flaky_result_is_named_as_the_cause_of_all_its_conflicts() {
    let base =
        with_results(&["any-fail"], sets(24, 2).map(|set| set.replace("set(", "set(core, ")).collect(), |_| false);
    base.run("conflicts").exits(0).prints("0 cells in conflict");
    base.load(
        "- {type: result, combination: core, property: builds, status: failed, source: flaky, url: 'https://ci.example/7'}
- {type: result, combination: other, property: builds, status: passed, time: '2026-01-01T00:00:00Z'}
- {type: result, combination: other, property: builds, status: failed, source: nightly}",
    )
    .exits(0);
    assert_eq!(
        rows(&base, "conflicts", &["combination", "source", "cells", "applications", "opposed_by"]),
        json!([["core", "flaky", 277, 276, 276], ["other", "nightly", 1, 0, 1]])
    );
    base.run("conflicts")
        .prints("see https://ci.example/7\n  puts 277 cells in conflict [any-fail, any-fail contrapositive]");
}

const TRIAL: [&str; 5] = ["assumption", "finding", "wrong_passes", "wrong_failures", "saved"];

fn trial(report: &Value, assumption: &str) -> Value {
    report.as_array().unwrap().iter().find(|row| row[0] == assumption).unwrap().as_array().unwrap()[1..].into()
}

#[test]
fn a_backtest_clears_the_true_attribute_and_puts_wrong_passes_first() {
    let base = with_results(&["any-fail"], (2..=4).flat_map(|size| sets(7, size)).collect(), |text| {
        has(text, "ab") || has(text, "cde")
    });
    let report = rows(&base, "backtest builds", &TRIAL);
    let [finding, _, _, saved] = &trial(&report, "any-fail").as_array().unwrap().clone()[..] else { panic!() };
    assert!(finding == "held" && saved.as_u64() > Some(45), "{report}");
    assert_eq!(trial(&report, "as declared"), trial(&report, "any-fail"));
    assert!(
        report[0][1] == "unsafe"
            && report.as_array().unwrap().iter().is_sorted_by_key(|row| std::cmp::Reverse(row[2].as_u64()))
    );
    base.run("backtest builds").exits(0).says("`cover` would be unsafe");
    // Each of its pairs passes.
    base.run("backtest builds --mistakes --format csv")
        .prints("all-agree + any-fail,passed,failed,app-46,\"set(c, d, e)\"");
    assert_eq!(base.revision(), 2);
    base_of(&[], ["a"]).run("backtest builds").exits(2).says("no passed or failed result");
}

#[test]
fn a_lone_counterexample_is_found_whichever_folds_it_falls_in() {
    for n in 0..8 {
        let base = with_results(&["any-fail"], vec![format!("set(a, b{n})"), format!("set(a, b{n}, c)")], |text| {
            !has(text, "c")
        });
        assert_eq!(trial(&rows(&base, "backtest builds --folds 2", &TRIAL), "any-fail"), json!(["unsafe", 1, 1, 0]));
    }
}

#[test]
fn a_backtest_never_derives_a_hidden_result_from_itself() {
    let base = with_results(&[], sets(6, 2).collect(), |text| has(text, "a"));
    base.load(
        "- {type: property, name: twin}
- {type: relation, name: there, if: {builds: passed}, then: {twin: passed}}
- {type: relation, name: back, if: {twin: passed}, then: {builds: passed}}
- {type: result, combination: [a, b], property: twin, status: passed}
- {type: result, combination: [b, c], property: twin, status: passed}
- {type: result, combination: [c, d], property: twin, status: failed}",
    )
    .exits(0);
    let report = rows(&base, "backtest builds", &TRIAL);
    assert_eq!(trial(&report, "relation back"), json!(["unsafe", 1, 0, 1]));
    assert_eq!(trial(&report, "relation there"), json!(["wrong", 0, 1, 0]));
    assert_eq!(trial(&report, "as declared"), json!(["unsafe", 1, 1, 1]));
    assert_eq!(trial(&report, "any-fail"), json!(["untested", 0, 0, 0]));
}

#[test]
#[ignore = "needs the JHipster study's data, in COROLLARY_TEST_DATA"]
fn outside_data_of_jhipster_gives_the_studys_faults_and_warns_against_all_agree() {
    let base = Sandbox::new();
    base.run(&format!("load '{}' --outcome Test=builds", outside_data("jhipster/configurations.csv"))).exits(0);
    let found = rows(&base, "suspects builds", &SUSPECT[..3]);
    assert_eq!(found[0], json!(["set(BackEnd=Gradle, DataBaseProd=MariaDB)", 4248, 0]));
    for fault in [
        json!(["set(Application=Monolithic, DataBaseProd=MariaDB, Docker=TRUE, ElasticSearch=FALSE)", 1440, 0]),
        json!(["set(DataBaseType=MongoDB, SocialLogin=TRUE)", 128, 0]),
    ] {
        assert!(found.as_array().unwrap().contains(&fault), "{fault} in {found}");
    }
    // Uaa fails without Docker too, so other pairs with it explain those failures better.
    assert!(
        found
            .as_array()
            .unwrap()
            .iter()
            .any(|row| row[0].as_str().unwrap().contains("Uaa") && row[1].as_u64() > Some(3000))
    );
    let with_docker = rows(&base, "suspects builds --holding Docker=TRUE --size 2", &SUSPECT[..3]);
    assert!(
        with_docker.as_array().unwrap().contains(&json!(["set(Authentication=Uaa, Docker=TRUE)", 2083, 161])),
        "{with_docker}"
    );
    let trial = trial(&rows(&base, "backtest builds", &TRIAL), "all-agree + any-fail");
    assert!(trial[0] == "unsafe" && trial[1].as_u64() > Some(4000), "{trial}");
}

#[test]
#[ignore = "needs the Model Checking Contest's verdicts, in COROLLARY_TEST_DATA"]
fn outside_data_of_petri_nets_clears_two_relations_and_refutes_the_third() {
    let text = std::fs::read_to_string(outside_data("mcc/verdicts-2025.csv")).unwrap();
    let verdicts = text
        .lines()
        .skip(1)
        .map(|line| line.split(',').collect_vec())
        .map(|row| (row[1..4].join("-"), row[4], row[6] == "TRUE"));
    let verdicts = verdicts.collect_vec();
    let properties =
        verdicts.iter().map(|verdict| verdict.1).unique().map(|name| json!({"type": "property", "name": name}));
    let results =
        verdicts.iter().map(|(net, property, holds)| result(net, property, if *holds { "passed" } else { "failed" }));
    let base = Sandbox::new();
    base.load(&properties.chain(results).join("\n")).exits(0);
    base.load(
        "- {type: relation, name: deadlock-is-not-live, if: {ReachabilityDeadlock: passed}, then: {Liveness: failed}}
- {type: relation, name: live-is-quasi-live, if: {Liveness: passed}, then: {QuasiLiveness: passed}}
- {type: relation, name: no-deadlock-is-live, if: {ReachabilityDeadlock: failed}, then: {Liveness: passed}}",
    )
    .exits(0);
    let report = rows(&base, "backtest Liveness", &TRIAL);
    assert!(
        ["deadlock-is-not-live", "live-is-quasi-live"]
            .iter()
            .all(|name| trial(&report, &format!("relation {name}"))[0] == "held")
    );
    assert_eq!(
        report[0].as_array().unwrap()[..3],
        [json!("relation no-deadlock-is-live"), json!("unsafe"), json!(265)]
    );

    let nets_without = |property| {
        BTreeSet::from_iter(verdicts.iter().filter(|each| (each.1, each.2) == (property, false)).map(|each| &*each.0))
    };
    let listed = rows(&base, "backtest Liveness --mistakes", &["mistakes"]);
    let listed = BTreeSet::from_iter(
        listed[0][0].as_array().unwrap().iter().map(|mistake| mistake["combination"].as_str().unwrap()),
    );
    assert_eq!(listed, &nets_without("ReachabilityDeadlock") & &nets_without("Liveness"));
}
