//! What a transaction may hold. Each rule here closes a way to a wrong pass.

use crate::support::Sandbox;

fn base() -> Sandbox {
    let base = Sandbox::new();
    base.load("- {type: property, name: builds}\n- {type: application, name: shop, combination: [a, b], tenant: acme}")
        .exits(0);
    base
}

fn result(status: &str, rest: &str) -> String {
    format!("- {{type: result, combination: [a, b], property: builds, status: {status}, {rest}}}\n")
}

fn in_minutes(minutes: i64) -> String {
    format!("time: '{}'", jiff::Timestamp::now() + jiff::SignedDuration::from_mins(minutes))
}

#[test]
fn only_a_pass_or_a_failure_replaces_a_failure() {
    let base = base();
    base.load(&result("failed", "")).exits(0);
    for status in ["unknown", "irrelevant"] {
        base.load(&result(status, ""))
            .exits(0)
            .says("stdin:1: ")
            .says("cannot clear a failure")
            .prints("0 statuses changed");
        assert_eq!(base.cell("shop", "builds"), "failed/observed");
    }
    base.load(&result("passed", "")).exits(0).says("replaces a failure").prints("1 status changed");
    assert_eq!(base.cell("shop", "builds"), "passed/observed");
    base.load(&result("unknown", "")).exits(0);
    assert_eq!(base.cell("shop", "builds"), "unknown");
    base.run("why shop builds").prints("was inconclusive");
}

#[test]
fn an_older_result_does_not_replace_the_live_one() {
    let base = base();
    base.load(&result("failed", "time: '2026-03-01T10:00:00Z'")).exits(0);
    base.load(&result("passed", "time: '2026-03-01T10:30:00+01:00'")).exits(0).says("is older than the live one");
    assert_eq!(base.cell("shop", "builds"), "failed/observed");
    base.load(&result("passed", "time: '2026-03-01T11:00:00+01:00'")).exits(0);
    assert_eq!(base.cell("shop", "builds"), "passed/observed");
}

#[test]
fn a_failure_stamped_in_whole_seconds_replaces_a_pass_of_the_same_second() {
    let base = base();
    base.load(&result("passed", "time: '2026-03-01T10:00:00.4Z'")).exits(0);
    base.load(&result("failed", "time: '2026-02-28T09:59:59Z'")).exits(0).says("is older than the live one");
    base.load(&result("failed", "time: '2026-03-01T10:00:00Z'")).exits(0);
    assert_eq!(base.cell("shop", "builds"), "failed/observed");
}

#[test]
fn a_clock_that_is_ahead_cannot_hold_off_later_results() {
    let base = base();
    base.load(&result("passed", &in_minutes(7))).exits(2).says("more than five minutes ahead");
    base.load(&result("passed", &in_minutes(4))).exits(0);
    base.load(&result("failed", "")).exits(0);
    assert_eq!(base.cell("shop", "builds"), "failed/observed");
}

#[test]
fn sources_that_disagree_make_a_conflict() {
    let base = base();
    base.load(&(result("failed", "source: nightly") + &result("passed", ""))).exits(0);
    assert_eq!(base.cell("shop", "builds"), "conflict");
    base.pipe("retract -", "- {type: result, combination: 'set(b, a)', property: builds, source: default}").exits(0);
    assert_eq!(base.cell("shop", "builds"), "failed/observed");
}

#[test]
fn a_result_on_an_applications_name_is_refused_unless_that_is_a_component() {
    let (base, record) = (base(), "- {type: result, combination: shop, property: builds, status: failed}\n");
    base.load(record).exits(2).says("stdin:1: `shop` is an application's name");
    base.load(&format!("{record}- {{type: application, name: mall, combination: 'loop(set(shop, c))'}}")).exits(0);
}

#[test]
fn a_result_on_a_component_of_no_application_gets_a_notice() {
    let record = "- {type: result, combination: [a, bb, cc], property: builds, status: failed}";
    base().load(record).exits(0).says("stdin:1: `bb` has a result but is in no application (and 1 more like it)");
    base().load("- {type: infeasible, components: [a, bb]}").exits(0).says("`bb` is declared infeasible but is in no");
}

#[test]
fn an_application_does_not_move_between_tenants() {
    let base = base();
    base.load("- {type: application, name: shop, combination: c, tenant: globex}").exits(2).says("belongs to `acme`");
    base.load("- {type: application, name: shop, combination: c}").exits(2).says("to no tenant");
    base.load("- {type: application, name: shop, combination: c, tenant: acme}").exits(0);
}

#[test]
fn a_changed_application_loses_the_old_combinations_pass() {
    let base = base();
    base.load(&result("passed", "")).exits(0);
    base.load("- {type: application, name: shop, combination: [a, b@2], tenant: acme}")
        .exits(0)
        .prints("1 status changed");
    base.run("check shop").exits(3);
}

#[test]
fn a_popular_component_is_known_for_just_as_long_as_something_holds_it() {
    let (base, applications) =
        (base(), (0..200).map(|n| format!("- {{type: application, name: n{n}, combination: [core, c{n}]}}\n")));
    let applications = Vec::from_iter(applications);
    base.load(&(applications.concat() + &applications[..100].concat())).exits(0);
    base.pipe("retract -", &applications[1..].concat()).exits(0);
    base.run("status core").exits(0);
    base.pipe("retract -", &applications[0]).exits(0);
    base.run("status core").exits(2);
}

#[test]
fn a_property_may_be_declared_anywhere_in_the_transaction() {
    base()
        .load("- {type: result, combination: a, property: safe, status: passed}\n- {type: property, name: safe}")
        .exits(0);
}

#[test]
fn a_property_in_use_cannot_be_retracted() {
    let retraction = "- {type: property, name: builds}\n";
    for user in [
        &*result("unknown", ""),
        "- {type: relation, name: r, if: {builds: passed}, then: {builds: passed}}\n",
        "- {type: application, name: other, combination: a, requires: [builds]}\n",
    ] {
        let base = base();
        base.load(user).exits(0);
        base.pipe("retract -", retraction).exits(2).says("stdin:1: `builds` is still in use");
        base.pipe("retract -", &format!("{retraction}{user}")).exits(0);
        base.pipe("retract -", user).exits(0).says("no such record to retract");
    }
}

#[test]
fn a_bad_record_is_refused_with_its_place_and_nothing_of_its_transaction_is_stored() {
    let base = base();
    let good = r#"{"type":"result","combination":["a","b"],"property":"builds","status":"passed"}"#;
    base.write("good.jsonl", good);
    for (bad, cause) in [
        (good.replace("builds", "biulds"), "unknown property `biulds`; did you mean `builds`?"),
        (good.replace("passed", "pased"), "in `status`: unknown status `pased`; did you mean `passed`?"),
        (
            good.replace("passed", "conflict"),
            "in `status`: unknown status `conflict`; use one of: passed, failed, irrelevant, unknown",
        ),
        (good.replace("result", "reslt"), "in `type`: unknown type of record `reslt`; did you mean `result`?"),
        (good.replace('}', r#","sorce":"ci"}"#), "unknown result field `sorce`; did you mean `source`?"),
        (good.replace('}', r#","tenant":"acme"}"#), "unknown result field `tenant`"),
        (good.replace('}', r#","status":"failed"}"#), "the field `status` is given twice"),
        (good.replace('}', r#","time":"2026-03-01 10:00"}"#), "in `time`: `2026-03-01 10:00` is not an RFC 3339 time"),
        (good.replace(r#","status":"passed""#, ""), "this result record needs `status`"),
        (good.replace(r#""a","b""#, ""), "in `combination`: a combination needs at least one component"),
        (good.replace('}', ""), "the record that starts here is not JSON"),
        ("7".into(), "invalid type: integer `7`, expected a record"),
        (r#"{"name":"x"}"#.into(), "a record needs a `type`"),
        (r#"{"type":"component","name":"a\nb"}"#.into(), r"in `name`: `a\nb` has a line break"),
        (
            r#"{"type":"property","name":"p","attributes":["anyfail"]}"#.into(),
            "in `attributes`: unknown attribute `anyfail`; did you mean `any-fail`?",
        ),
        (
            r#"{"type":"property","name":"p","attributes":{"sets":[]}}"#.into(),
            "in `attributes`: unknown pattern `sets`; did you mean `set`?",
        ),
        (r#"{"type":"property","name":"p","strength":0}"#.into(), "in `strength`: it is a number of parts"),
        (
            r#"{"type":"relation","name":"r","if":{},"then":{"builds":"passed"}}"#.into(),
            "in `if`: `if` and `then` name 1 to 100",
        ),
        (
            r#"{"type":"relation","name":"r","if":{"builds":"unknown"},"then":{}}"#.into(),
            "in `if`: unknown status `unknown`",
        ),
        (
            r#"{"type":"application","name":"x","combination":"a","requires":["build"]}"#.into(),
            "unknown property `build`",
        ),
    ] {
        base.write("bad.jsonl", format!("{good}\n\n{bad}\n{good}\n"));
        base.run("load good.jsonl bad.jsonl").exits(2).says(&format!("error: bad.jsonl:3: {cause}"));
    }
    assert_eq!((base.revision(), &*base.cell("shop", "builds")), (1, "unknown"));
}
