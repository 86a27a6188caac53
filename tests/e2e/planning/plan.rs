//! `plan` and `simulate`.

use serde_json::json;

use super::{base_of, rows, sets};
use crate::support::Sandbox;

#[test]
fn under_any_fail_the_whole_comes_first_and_what_it_may_clear_waits() {
    let base = base_of(&["any-fail"], ["set(a, b)", "set(a, b, c, d)", "sequence(c, d)", "set(b, c)"]);
    assert_eq!(
        rows(&base, "plan", &["application", "decides", "ready"]),
        json!([["app-1", 3, true], ["app-2", 1, true], ["app-0", 2, false], ["app-3", 2, false]])
    );
    assert_eq!(rows(&base, "plan app-0", &["combination", "decides"]), json!([["set(a, b)", 1]]));
    base.load("- {type: property, name: builds, attributes: [any-fail], contrapositive: false}").exits(0);
    assert_eq!(rows(&base, "plan --limit 1", &["application", "decides"]), json!([["app-0", 2]]));
}

#[test]
fn a_shared_fragment_comes_first_unless_only_wholes_can_be_run() {
    let base = base_of(&["any-pass"], ["set(a, x)", "set(b, x)", "sequence(c, parallel(d, x))"]);
    assert_eq!(rows(&base, "plan --ready", &["combination", "decides"]), json!([["x", 3]]));
    assert_eq!(
        rows(&base, "plan --whole", &["application"])
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row[0].is_string())
            .count(),
        3
    );
    let matrix = base.run("plan --matrix").exits(0).json();
    assert_eq!(
        matrix,
        json!({"include": [{"combination": "x", "property": "builds", "components": "x", "application": ""}]})
    );
}

#[test]
fn all_agree_runs_the_pairs_only_where_they_are_fewer_than_the_applications() {
    let first = |base: &Sandbox| rows(base, "plan --limit 1", &["application", "decides", "advances"]);
    assert_eq!(first(&base_of(&["all-agree"], sets(9, 4))), json!([[null, 0, 21]]));
    assert_eq!(first(&base_of(&["all-agree"], sets(5, 4))), json!([["app-0", 1, 0]]));
}

#[test]
fn nothing_decided_or_infeasible_is_planned() {
    let base = base_of(&["any-fail"], ["set(a, b)", "set(a, c)", "set(c, d)", "set(e, f)", "set(g, h)"]);
    base.load(
        "- {type: infeasible, components: [a]}
- {type: result, combination: d, property: builds, status: failed}
- {type: result, combination: [g, h], property: builds, status: failed, source: other}
- {type: result, combination: [g, h], property: builds, status: passed}",
    )
    .exits(0);
    assert_eq!(rows(&base, "plan", &["combination"]), json!([["set(e, f)"]]));
    base.run("plan app-0").exits(0).prints("nothing to run");
    base.run("plan").says("1 cell is in conflict");
    base.run("plan --property bulids").exits(2).says("did you mean `builds`");
    base.run("plan ap-0").exits(2).says("did you mean `app-0`");
}

#[test]
fn a_premise_comes_before_its_conclusion_unless_that_is_much_cheaper_and_a_cycle_does_no_harm() {
    let base = base_of(&[], ["a"]);
    let order = || rows(&base, "plan", &["property", "ready"]);
    base.load(
        "- {type: property, name: sound}
- {type: property, name: live}
- {type: property, name: optional, required: false}
- {type: relation, name: r1, if: {sound: passed}, then: {live: passed}}
- {type: relation, name: r2, if: {live: passed}, then: {builds: passed}}
- {type: relation, name: r3, if: {optional: passed}, then: {sound: passed}}",
    )
    .exits(0);
    assert_eq!(order(), json!([["sound", true], ["live", false], ["builds", false]]));
    base.load("- {type: property, name: sound, cost: 1000}").exits(0);
    assert_eq!(order(), json!([["live", true], ["sound", true], ["builds", false]]));
    base.load("- {type: relation, name: r4, if: {builds: passed}, then: {sound: passed}}").exits(0);
    assert_eq!(order(), json!([["builds", true], ["live", false], ["sound", false]]));
    assert_eq!(rows(&base, "plan --property sound", &["property", "cost"]), json!([["sound", 1000.0]]));
    base.load("- {type: property, name: sound, cost: 0}").exits(2).says("in `cost`: it is a number from");
}

#[test]
fn sub_combinations_join_the_goal_without_being_stored() {
    let base = base_of(&[], ["sequence(c, b, parallel(x, y, z))"]);
    let plan = base.run("plan --sub-combinations 2 --format json").json();
    assert_eq!((&plan["goal"], plan["items"].as_array().unwrap().len()), (&json!(1 + 3 + 3), 7));
    base.run("status --all").exits(0).prints("parallel(x, y, z)");
    assert_eq!(base.run("status --all --format jsonl").out.lines().count(), 7);
    let wide = base_of(&[], sets(26, 26));
    wide.run("plan --sub-combinations 20").exits(2).says("the limit is 5000000");
}

#[test]
fn the_simulation_needs_a_fraction_of_the_runs_and_finds_the_truth() {
    let (sandbox, fields) = (Sandbox::new(), ["workload", "failing", "runs", "wrong"]);
    let figures = rows(&sandbox, "simulate --experiment 1 --applications 12 --plot plot.svg", &fields);
    let figures: Vec<[usize; 4]> = serde_json::from_value(figures).unwrap();
    assert!(
        figures.iter().all(|&[workload, _, runs, wrong]| (workload, wrong) == (12 * 837, 0) && runs < workload / 10),
        "{figures:?}"
    );
    assert!(figures.len() == 4 && figures[1][1] > 0, "{figures:?}");
    assert!(std::fs::read_to_string(sandbox.path("plot.svg")).unwrap().contains("all-agree"));

    let figures = rows(&sandbox, "simulate --experiment 2 --applications 10", &["dependent", "runs", "wrong"]);
    for [dependent, runs, wrong] in serde_json::from_value::<Vec<[usize; 3]>>(figures).unwrap() {
        assert!(wrong == 0 && (0..10).contains(&(runs - 10 * (50 - dependent))), "{dependent}: {runs}");
    }
}
