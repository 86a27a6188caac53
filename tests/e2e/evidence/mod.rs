//! Ordinary behaviour of pipelines must never open a gate.

mod assumptions;
mod command;
mod failures;
mod gate;
mod runners;
mod simulation;
mod time;
mod tokens;
mod verify;

use jiff::{SignedDuration, Timestamp};

use crate::support::{CommandOutput, Sandbox};

const SHOP: &str = "combination: [web@1, pay@1]";

/// A base with the application `shop`, and the property `tests`, which has these further fields.
fn shop(fields: &str) -> Sandbox {
    let base = Sandbox::new();
    put(&base, &[&format!("type: property, name: tests, {fields}"), &format!("type: application, name: shop, {SHOP}")]);
    base
}

/// Each record is the inside of a YAML map.
#[track_caller]
fn put(base: &Sandbox, records: &[&str]) -> CommandOutput {
    base.load(&String::from_iter(records.iter().map(|record| format!("- {{{record}}}\n")))).exits(0)
}

/// The fields of a result of `tests` on the shop.
fn result(fields: &str) -> String {
    format!("type: result, {SHOP}, property: tests, {fields}")
}

/// The tests are separated by spaces. One that failed is written `a!`, and one that was skipped `a?`.
fn junit(tests: &str) -> String {
    let case = |test: &str| {
        let mark = [('!', "<failure/>"), ('?', "<skipped/>")].into_iter().find(|mark| test.ends_with(mark.0));
        format!("<testcase name='{}'>{}</testcase>", test.trim_end_matches(['!', '?']), mark.map_or("", |mark| mark.1))
    };
    format!("<testsuite>{}</testsuite>", String::from_iter(tests.split_whitespace().map(case)))
}

fn upload(base: &Sandbox, tests: &str, flags: &str) -> CommandOutput {
    base.pipe(&format!("load - --target shop --property tests {flags}"), &junit(tests))
}

/// Uploads each report with its flags, and expects this exit code of the gate after it.
#[track_caller]
fn expect_gates(base: &Sandbox, steps: &[(&str, &str, i32)]) {
    for (tests, flags, code) in steps {
        let (load, gate) = (upload(base, tests, flags).exits(0), base.run("check shop"));
        assert_eq!(gate.code, *code, "after `{tests}` {flags}: {load:#?} {gate:#?}");
    }
}

fn hours_ago(hours: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(hours)
}

/// Replaces the whole history by a baseline, which must carry all that later reports are judged by.
fn compact(base: &Sandbox) {
    put(base, &["type: component, name: filler"]);
    base.run(&format!("compact --horizon {}", base.revision())).exits(0);
}
