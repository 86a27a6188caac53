//! Failed tests, shards, and reports that are too small.

use serde_json::json;

use super::{compact, expect_gates, junit, put, result, shop, upload};
use crate::service::harness::{Server, token};

#[test]
fn a_failure_stands_until_each_of_its_tests_has_passed() {
    let base = shop("");
    expect_gates(&base, &[("a! b! c", "", 1), ("c", "", 1), ("a b? c", "", 1), ("a c d", "--source other", 4)]);
    base.run("check shop").prints("tests failed on set(pay@1, web@1) from default: b\n");
    base.run("why shop tests").prints("tests: 1 passed, 2 failed, 0 skipped\n").prints("failed: b\n");
    put(&base, &[&result("status: passed")]).says("`b` has not passed since it failed");
    compact(&base);
    expect_gates(&base, &[("a b b? c", "", 4), ("a c! d", "", 4), ("a c d", "", 4), ("a b c", "", 0)]);
    base.run("check shop --at 7").exits(4);
}

#[test]
fn complete_answers_for_a_test_that_is_gone_but_not_for_one_that_is_skipped() {
    let base = shop("");
    expect_gates(&base, &[("old! b", "", 1), ("new b", "", 1), ("old? b", "--complete", 1)]);
    expect_gates(&base, &[("old? b", "--complete --run 1 --shard 1/2", 1), ("c", "--complete --run 1 --shard 2/2", 1)]);
    expect_gates(&base, &[("new b", "--complete", 0), ("a! b", "", 1), ("a a? b", "--complete", 0)]);
}

#[test]
fn a_pass_needs_every_shard_of_one_run() {
    let base = shop("");
    expect_gates(
        &base,
        &[("a", "--run 7 --shard 1/2", 3), ("a", "--run 7 --shard 1/2", 3), ("b", "--run 8 --shard 2/2", 3)],
    );
    base.run("check shop").says("1 of the 2 shards of run `8` passed so far, and 1/2 has not");
    compact(&base);
    expect_gates(
        &base,
        &[("b", "--run 7 --shard 2/2", 0), ("b", "--run 7 --shard 2/2", 0), ("a!", "--run 8 --shard 1/2", 1)],
    );
    // A repeat of the earlier run answers nothing, and nor does the other shard of this one.
    expect_gates(
        &base,
        &[("a", "--run 7 --shard 1/2", 1), ("b", "--run 8 --shard 2/2", 1), ("a", "--run 8 --shard 1/2", 0)],
    );
    expect_gates(
        &base,
        &[("a", "--run 7 --shard 1/2 --exit-code 137", 0), ("b", "--run 8 --shard 2/2 --exit-code 137", 3)],
    );
    expect_gates(&base, &[("a", "--run 8 --shard 1/2", 3), ("a b", "--run 8", 3), ("a b", "--run 9", 0)]);
    upload(&base, "a", "--shard 1/2").exits(2).says("--run");
    upload(&base, "a", "--run 1 --shard 0/2").exits(2).says("K is from 1 to N");
}

#[test]
fn a_report_that_is_much_smaller_than_the_last_pass_is_unknown_even_after_an_upgrade() {
    let base = shop("");
    expect_gates(&base, &[("a b c d e f g h", "", 0), ("a b c d e f? g? h?", "", 3), ("a b c d e f", "", 0)]);
    base.run("upgrade pay@1 pay@2").exits(0);
    compact(&base);
    let new = "--expect 'set(pay@2, web@1)'";
    upload(&base, "a b c d", new).exits(0).says("has 4 of the 6 tests").prints("passed but counted as unknown");
    base.pipe("load - --target 'set(pay@2, web@1)' --property tests", &junit("a b c d")).says("has 4 of the 6 tests");
    base.run("check shop").exits(3);
    let complete = format!("{new} --complete");
    expect_gates(
        &base,
        &[("a b", &complete, 0), ("a b", new, 0), ("a b c? d? e?", new, 3), ("a b c? d? e?", &complete, 0)],
    );
}

#[test]
fn a_rerun_of_the_failed_tests_does_not_stand_for_a_run_that_was_killed() {
    expect_gates(&shop(""), &[("a b c!", "--exit-code 137", 1), ("c", "", 1), ("a b c d", "", 0)]);
}

#[test]
fn a_runner_that_failed_takes_the_last_pass_away_whatever_it_left_behind() {
    let base = shop("");
    base.write("cut.xml", "<testsuite><testcase").write("red.xml", junit("a!"));
    for files in ["missing.xml", "cut.xml"] {
        expect_gates(&base, &[("a", "--exit-code 0", 0)]);
        let load = format!("load {files} --target shop --property tests");
        base.run(&load).exits(2);
        base.run(&format!("{load} --exit-code 2")).exits(0);
        base.run("check shop").exits(3).says("the runner's exit code was 2");
    }
    base.run("load cut.xml red.xml --target shop --property tests --exit-code 1").exits(0);
    base.run("check shop").exits(1);
}

#[test]
fn a_property_says_which_findings_fail_and_a_flag_can_only_be_stricter() {
    let scan = json!({"version": "2.1.0", "runs": [{"results": [{"ruleId": "key", "level": "warning"}]}]}).to_string();
    for (fields, flags, code) in [
        ("", "", 3),
        ("fail_on: error", "", 0),
        ("fail_on: error", "--fail-on warning", 1),
        ("fail_on: warning", "--fail-on error", 1),
    ] {
        let base = shop(fields);
        base.pipe(&format!("load - --target shop --property tests {flags}"), &scan).exits(0);
        assert_eq!(base.run("check shop").code, code, "{fields} {flags}");
    }
}

#[test]
fn records_over_http_follow_the_same_rules_and_a_tenant_sees_only_its_own_tests() {
    let base = shop("attributes: [any-fail]");
    put(&base, &["type: application, name: acme/shop, tenant: acme, combination: [web@1, pay@1, tax]"]);
    let [root, tenant] = ["root --role admin", "acme --role reader --tenant acme"].map(|grant| token(&base, grant));
    let server = Server::start(&base);
    let send = |fields: serde_json::Value| {
        let mut record = json!({"type": "result", "combination": "pay@1", "property": "tests", "status": "passed"});
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        server.bearing(&root).commit(json!([record]))
    };
    send(json!({"failed_tests": ["a"]})).fails(400, "is `failed`, not `passed`");
    send(json!({"shard": "1/2"})).fails(400, "needs the `run`");
    let forged = json!({"runs": [{"run": "7", "of": 2, "passed": [{"shard": 2, "time": "2020-01-01T00:00:00Z"}]}]});
    assert_eq!(send(json!({"run": 7, "shard": "1/2", "progress": forged})).ok()["notices"][0]["kind"], "not-a-pass");
    send(json!({"status": "failed", "failed_tests": ["secret"]})).ok();
    send(json!({"status": "failed", "failed_tests": ["own"], "source": "acme/ci"})).ok();

    let failures = |token: &str| server.bearing(token).get("/v1/check?target=acme/shop").ok()["failures"].take();
    assert_eq!(failures(&root).as_array().unwrap().len(), 2);
    assert_eq!(failures(&tenant)[0]["result"]["failed_tests"], json!(["own"]));
    for question in ["check?target=acme/shop", "why?target=acme/shop&property=tests", "history"] {
        let text = server.bearing(&tenant).get(&format!("/v1/{question}")).text;
        assert!(text.contains("\"own\"") && !text.contains("secret"), "{text}");
    }
}

#[test]
fn a_small_green_report_does_not_follow_a_failed_run_that_left_tests_out() {
    expect_gates(&shop(""), &[("a! b c? d? e?", "", 1), ("a", "", 1), ("a b c d e", "", 0)]);
    let base = shop("");
    let nameless = "status: failed, tests: {passed: 8}";
    put(&base, &[&result(nameless)]);
    expect_gates(&base, &[("z", "", 1), ("a b c d e f g h", "", 0)]);
    base.run("upgrade pay@1 pay@2").exits(0);
    put(&base, &["type: application, name: twin, combination: [pay@2, web@1]"]);
    base.pipe("load - --target twin --property tests", &junit("a")).exits(0).says("has 1 of the 8 tests");
}

#[test]
fn another_sources_pass_does_not_make_up_for_a_run_that_crashed_or_is_not_all_in() {
    let base = shop("");
    expect_gates(&base, &[("a", "--source unit", 0), ("b", "--source e2e --run 1 --shard 1/2", 3)]);
    base.run("check shop").prints("the pass of `tests` is not enough: the run of ");
    expect_gates(
        &base,
        &[
            ("c", "--source e2e --run 1 --shard 2/2", 0),
            ("b", "--source e2e --exit-code 137", 3),
            ("a", "--source unit", 3),
        ],
    );
    put(&base, &[&result("source: e2e, retract: true"), &result("source: verify, status: unknown")]);
    base.run("check shop").exits(0);
}

#[test]
fn a_clean_scan_of_one_category_does_not_clear_a_finding_in_another() {
    let base = shop("");
    for (id, findings, code) in
        [("js/1", json!([{"level": "error"}]), 1), ("py/2", json!([]), 1), ("js/3", json!([]), 0)]
    {
        let scan = json!({"version": "2.1.0", "runs": [{"automationDetails": {"id": id}, "results": findings}]});
        base.pipe("load - --target shop --property tests", &scan.to_string()).exits(0);
        base.run("check shop").exits(code);
    }
}
