//! What is derived without being asked for, and the derived passes that a gate does not trust.

use super::{compact, put, shop};
use crate::support::Sandbox;

fn on(combination: &str, fields: &str) -> String {
    format!("type: result, combination: '{combination}', {fields}")
}

const PASS: &str = "property: tests, status: passed";

#[test]
fn any_fail_alone_passes_nothing_and_the_gate_says_what_would() {
    let base = shop("attributes: [any-fail]");
    assert_eq!(base.run("check shop").exits(3).err, "");
    put(&base, &[&on("sequence(login, set(cache, pay@1, web@1))", PASS)]);
    base.run("check shop").exits(3).says("would be passed if it had `contrapositive: true`");
    base.run("check 'set(cache, pay@1)'").exits(3).says("`contrapositive: true`");
    base.run("why shop tests").prints("`contrapositive: true` on the property");
    put(&base, &["type: property, name: tests, attributes: [any-fail], contrapositive: false"]);
    assert_eq!(base.run("check shop").exits(3).err, "");
    put(&base, &["type: property, name: tests, attributes: [any-fail], contrapositive: true"]);
    base.run("check shop").exits(0);

    put(
        &base,
        &[
            "type: property, name: other, attributes: [any-pass]",
            &on("set(pay@1, web@1)", "property: other, status: failed"),
        ],
    );
    assert_eq!(base.cell("pay@1", "other"), "failed/derived");
}

#[test]
fn a_derived_pass_around_a_failure_closes_the_gate_until_it_is_run() {
    let base = shop("attributes: [cover], required: false");
    let relation = "type: relation, name: follows, if: {tests: passed}, then: {safe: passed}";
    put(&base, &["type: property, name: safe", relation, &on("web@1", PASS), &on("pay@1", PASS)]);
    base.run("check shop").exits(0);
    put(&base, &[&on("sequence(web@1, pay@1)", "property: tests, status: failed")]);
    base.run("check shop").exits(3).says("sequence(web@1, pay@1) failed `tests`");
    base.run("check shop --property tests --junit gate.xml").exits(3).prints("it takes a run of this very combination");
    assert!(std::fs::read_to_string(base.path("gate.xml")).unwrap().contains("errors=\"1\""));
    base.run("waive shop safe --for 1d --reason known").exits(0);
    base.run("check shop").exits(0);
    base.run("verify --property tests --with true").exits(0).prints("1 run made");
    base.run("check shop --property tests").exits(0);
    base.run("check 'set(web@1, pay@1)'").exits(0);
}

#[test]
fn a_failed_audit_stops_each_kind_of_assumption_from_passing_until_it_is_taken_back() {
    let relation = |from: &str, to: &str| format!("type: relation, name: r, if: {{{from}}}, then: {{{to}}}");
    let of_other =
        |property: &str, status: &str| on("set(pay@1, web@1)", &format!("property: {property}, status: {status}"));
    let parts = || vec![on("web@1", PASS), on("pay@1", PASS)];
    for (fields, by, evidence) in [
        ("attributes: [any-pass]", "any-pass", parts()),
        ("attributes: [cover]", "cover", parts()),
        ("attributes: [all-agree], strength: 1", "all-agree", parts()),
        ("attributes: [any-fail], contrapositive: true", "any-fail", vec![on("set(cache, pay@1, web@1)", PASS)]),
        ("", "r", vec![relation("p: passed", "tests: passed"), of_other("p", "passed")]),
        (
            "",
            "r",
            vec![relation("p: passed, q: passed", "tests: passed"), of_other("p", "passed"), of_other("q", "passed")],
        ),
        ("", "r", vec![relation("tests: failed", "p: failed"), of_other("p", "passed")]),
        (
            "",
            "r",
            vec![relation("tests: failed, q: passed", "p: failed"), of_other("p", "passed"), of_other("q", "passed")],
        ),
    ] {
        let base = shop(fields);
        let others = ["p", "q"].map(|name| format!("type: property, name: {name}, required: false"));
        put(&base, &Vec::from_iter(others.iter().chain(&evidence).map(String::as_str)));
        assert_eq!(audited_by(&base), [by]);
        let audit =
            on("elsewhere", &format!("property: tests, status: failed, audit: [{{property: tests, by: {by}}}]"));
        put(&base, &[&audit, &on("elsewhere", PASS)]);
        compact(&base);
        base.run("check shop").exits(3).says(&format!("`{by}` derives no pass of `tests` any more"));
        put(&base, &[&on("elsewhere", "property: tests, retract: true")]);
        base.run("check shop").exits(0);
        put(&base, &[&audit]);
        put(&base, &[&format!("type: property, name: tests, {fields}")]).says("may derive passes of `tests` again");
        compact(&base);
        base.run("check shop").exits(0);
    }
}

fn audited_by(base: &Sandbox) -> Vec<String> {
    let server = crate::service::harness::Server::start(base);
    let audit = server.get("/v1/plan?rerun=audits").ok()["items"][0]["audit"].take();
    audit.as_array().unwrap().iter().map(|each| each["by"].as_str().unwrap().into()).collect()
}
