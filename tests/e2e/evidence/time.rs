//! Which combination a report is about, clocks that are wrong, and passes that go stale.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{SHOP, compact, expect_gates, hours_ago, junit, put, result, shop, upload};
use crate::service::harness::Server;
use crate::support::{CommandOutput, Sandbox, eventually, with_enough_seconds};

/// A base whose revisions arrived at these times.
fn restored(revisions: &[(Timestamp, Value)]) -> Sandbox {
    let mut export = format!("{}\n", json!({"corollary_export": 1, "first": 1, "last": revisions.len()}));
    for (revision, (time, records)) in (1..).zip(revisions) {
        let lines = [json!({"time": time.to_string()})].into_iter().chain(records.as_array().unwrap().clone());
        let entry = String::from_iter(lines.map(|line| format!("{line}\n")));
        let mut checksum = flate2::Crc::new();
        checksum.update(entry.as_bytes());
        export += &format!(
            "{}\n{entry}",
            json!({"revision": revision, "lines": entry.lines().count(), "crc32": checksum.sum()})
        );
    }
    let base = Sandbox::new();
    base.pipe("restore -", &export).exits(0);
    base
}

fn shop_of(combination: &str) -> Value {
    json!([{"type": "property", "name": "tests"}, {"type": "application", "name": "shop", "combination": combination}])
}

fn dated(tests: &str, hours: i64) -> String {
    junit(tests).replace("<testsuite>", &format!("<testsuite timestamp='{:.0}'>", hours_ago(hours)))
}

fn upload_dated(base: &Sandbox, tests: &str, hours: i64) -> CommandOutput {
    base.pipe("load - --target shop --property tests", &dated(tests, hours))
}

#[test]
fn a_report_for_an_application_that_has_just_changed_must_say_what_was_tested() {
    let (other, same) =
        ("type: application, name: shop, combination: pay@2", format!("type: application, name: shop, {SHOP}"));
    for changes in [&[other][..], &[other, &same], &["type: application, name: shop, retract: true", other]] {
        let base = shop("");
        let digest = || base.run("check shop --format json").json()["items"][0]["digest"].as_str().unwrap().to_owned();
        put(&base, &[&same]);
        upload(&base, "a", "--dry-run").exits(0);
        changes.iter().for_each(|change| _ = put(&base, &[change]));
        compact(&base);
        upload(&base, "a", "").exits(2).says("say what was tested with `--expect`");
        upload(&base, "a", "--expect 0123456789ab").exits(2).says(&format!("with the digest {}", digest()));
        base.run("status").prints(&digest());
        expect_gates(&base, &[("a", &format!("--expect {}", digest()), 0)]);
    }
}

#[test]
fn an_old_report_is_dated_so_and_is_refused_if_the_application_has_changed_since() {
    let base = restored(&[(hours_ago(200), shop_of("pay@1")), (hours_ago(100), shop_of("pay@2"))]);
    upload_dated(&base, "a", 150).exits(2).says("was another combination until");
    expect_gates(&base, &[("a!", "", 1)]);
    upload_dated(&base, "a", 50).exits(0).says("is older than the live one");
    base.run("check shop").exits(1);
    upload_dated(&base, "a", 12).exits(0);
    base.run("check shop").exits(0);
}

#[test]
fn a_wrong_clock_on_a_runner_hides_no_failure() {
    let at = |status: &str, time: Timestamp| result(&format!("status: {status}, time: '{time}'"));
    for (hours, code) in [(1, 1), (23, 1), (-500, 1), (25, 0)] {
        let (base, pass) = (shop(""), at("passed", Timestamp::now()));
        for record in [&pass, &at("failed", hours_ago(hours)), &pass] {
            put(&base, &[record]);
        }
        assert_eq!(base.run("check shop").code, code, "{hours}");
    }
    let (base, failure, pass) = (shop(""), at("failed", hours_ago(2)), at("passed", hours_ago(1)));
    for _ in 0..2 {
        put(&base, &[&failure, &pass]);
        base.run("check shop").exits(0);
    }
}

#[test]
fn one_step_forward_of_the_servers_clock_does_not_date_later_commits() {
    let pass = json!([{"type": "result", "combination": "pay@1", "property": "tests", "status": "passed"}]);
    let base = restored(&[(hours_ago(1), shop_of("pay@1")), (hours_ago(-9000), pass)]);
    for (status, code) in [("failed", 1), ("passed", 0)] {
        put(
            &base,
            &[&format!(
                "type: result, combination: pay@1, property: tests, status: {status}, time: '{}'",
                Timestamp::now()
            )],
        );
        base.run("check shop").exits(code);
    }
    let last = base.run("history --since 3 --format json").json()["items"][0]["time"].take();
    assert!(last.as_str().unwrap().parse::<Timestamp>().unwrap() <= Timestamp::now());
}

#[test]
fn a_stale_pass_stops_counting_with_all_that_follows_from_it_and_a_failure_does_not() {
    let base = shop("attributes: [cover]");
    let old = |combination: &str, status: &str| {
        format!(
            "type: result, combination: {combination}, property: tests, status: {status}, time: '{}'",
            hours_ago(100)
        )
    };
    put(&base, &[&old("web@1", "passed"), &old("pay@1", "passed"), &old("db", "failed")]);
    let since = |hours| format!("since: '{}'", hours_ago(hours));
    for (limit, code) in
        [("max_age: 4d", 3), ("max_age: 5d", 0), (&since(99), 3), (&since(101), 0), ("since: 2999-01-01", 3), ("", 0)]
    {
        let property = format!("- {{type: property, name: tests, attributes: [cover], {limit}}}");
        let before = base.run("check shop").code;
        assert_eq!(base.pipe("load - --dry-run --format json", &property).json()["changed"], u8::from(before != code));
        base.load(&property).exits(0);
        assert_eq!(
            (base.run("check shop").code, base.cell("db", "tests")),
            (code, "failed/observed".into()),
            "{limit}"
        );
    }
    put(&base, &["type: property, name: tests, attributes: [cover], max_age: 4d"]);
    base.run("why web@1 tests").prints("does not count under `max_age: 4d`");
    base.run("query 'result(\"web@1\", _, status, _, _)'").prints("$Unknown");
    base.run("verify --with true").exits(0);
    base.run("check shop").exits(0);
    base.load("- {type: property, name: tests, max_age: 30}").exits(2).says("with a unit, like `30d`");
}

#[test]
fn a_pass_goes_stale_without_any_write_and_earlier_revisions_keep_it() {
    for is_served in [false, true] {
        let (base, server, end) = with_enough_seconds(|seconds| {
            let base = shop("max_age: 1h");
            let server = is_served.then(|| Server::start(&base));
            let end = Timestamp::now() + SignedDuration::from_secs(seconds as i64);
            put(&base, &[&result(&format!("status: passed, time: '{}'", end - SignedDuration::from_hours(1)))]);
            (Timestamp::now() < end).then_some((base, server, end))
        });
        if let Some(server) = &server {
            assert!(server.events("since=2", &[]).any(|(_, data)| data["items"][0]["to"] == "unknown"));
        }
        eventually("the end", || (Timestamp::now() > end + SignedDuration::from_millis(2)).then_some(()));
        base.run("check shop").exits(3).prints("at revision 3");
        base.run("check shop --at 2").exits(0);
    }
}

#[test]
fn a_repeated_upload_of_a_green_report_clears_no_later_failure() {
    let base = shop("");
    let [green, red, later] = [("a", 3), ("a!", 2), ("a", 1)].map(|(tests, hours)| dated(tests, hours));
    for (report, code) in [(&green, 0), (&red, 1), (&green, 1), (&later, 0)] {
        base.pipe("load - --target shop --property tests", report).exits(0);
        base.run("check shop").exits(code);
    }
}

#[test]
fn a_checkpoint_after_a_compaction_has_nothing_of_an_application_that_is_long_gone() {
    let application = |name, combination| json!({"type": "application", "name": name, "combination": combination});
    let retraction = |name| json!([{"type": "application", "name": name, "retract": true}]);
    let base = restored(&[
        (hours_ago(72), json!([application("old", "set(a, long-gone)"), application("new", "set(a, just-gone)")])),
        (hours_ago(48), retraction("old")),
        (hours_ago(1), retraction("new")),
    ]);
    let remembered = || {
        let bytes = std::fs::read(base.path(".corollary/checkpoint-3")).unwrap();
        ["long-gone", "just-gone"].map(|name| String::from_utf8_lossy(&bytes).contains(name))
    };
    base.run("status").exits(0);
    assert_eq!(remembered(), [true, true]);
    base.run("compact --horizon 3").exits(0);
    assert_eq!(remembered(), [false, true]);
}
