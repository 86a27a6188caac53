//! `report`.

use super::{junit, shop};
use crate::service::harness::Server;
use crate::support::{CommandOutput, Sandbox, binary};

fn report(base: &Sandbox, script: &str) -> CommandOutput {
    base.write("green", junit("a b")).write("red", junit("a! b")).write("script", script);
    base.run("report shop --property tests --files 'out/**/*.xml' -- /bin/sh script")
}

const GREEN: &str = "mkdir -p out/deep; cp green out/deep/1.xml";

#[test]
fn it_exits_as_the_command_did_and_only_a_fresh_green_report_with_exit_0_passes() {
    for is_served in [false, true] {
        let base = shop("");
        let _server = is_served.then(|| Server::start(&base));
        for (script, code, gate, message) in [
            (&*format!("{GREEN}; exit 7"), 7, 3, "the runner's exit code was 7"),
            (&format!("{GREEN}; kill -9 $$"), 137, 3, "the runner's exit code was 137"),
            ("true", 0, 3, "1.xml is left out: the command did not write it"),
            (&format!("{GREEN}; head -c 20 green > out/2.xml"), 0, 3, "missing or broken"),
            ("cp red out/2.xml", 0, 1, "the test `a` failed"),
        ] {
            report(&base, GREEN).exits(0);
            base.run("check shop").exits(0);
            report(&base, script).exits(code).says(message);
            base.run("check shop").exits(gate);
        }
    }
}

#[test]
fn the_result_is_of_the_combination_that_was_noted_and_the_base_is_free_meanwhile() {
    let base = shop("");
    report(&base, &format!("'{}' upgrade pay@1 pay@2 && {GREEN}", binary().display())).exits(0);
    base.run("check shop").exits(3);
    base.run("check 'set(pay@1, web@1)'").exits(0);
    report(&base, GREEN).exits(0);
    base.run("check shop").exits(0);
}

#[test]
fn a_pass_does_not_replace_a_failure_that_came_while_it_ran() {
    let base = shop("");
    let script = format!("'{}' load red --target shop --property tests && {GREEN}", binary().display());
    report(&base, &script).exits(0).says("is older than the live one");
    base.run("check shop").exits(1);
}

#[test]
fn a_slip_is_found_before_the_tests_run() {
    let base = shop("");
    for (arguments, message) in [
        ("shp --property tests --files a", "did you mean `shop`"),
        ("shop --property test --files a", "did you mean `tests`"),
        ("shop --property tests --files a --expect pay@1", "is now set(pay@1, web@1)"),
        ("shop --property tests --files 'a**'", "in the pattern `a**`"),
    ] {
        base.run(&format!("report {arguments} -- /bin/sh -c ': > ran'")).exits(2).says(message);
    }
    assert!(!base.path("ran").exists());
    base.run("report shop --property tests --files a -- ./missing").exits(127).says("cannot run ./missing");
}

#[test]
fn each_of_the_files_must_be_written() {
    let base = shop("");
    base.write("green", junit("a"));
    base.run("report shop --property tests --files a.xml --files b.xml -- /bin/cp green a.xml").exits(0);
    base.run("check shop").exits(3).says("the command wrote no file for `b.xml`");
}

#[test]
fn a_green_run_opens_the_gate_after_a_cancelled_job_and_under_the_name_of_an_earlier_run() {
    let base = shop("");
    let cancelled = format!("'{}' load missing --target shop --property tests --exit-code 130", binary().display());
    report(&base, &format!("{cancelled} && {GREEN}")).exits(0);
    base.run("check shop").exits(0);
    for (run, file, code) in [(7, "red", 1), (8, "red", 1), (7, "green", 0)] {
        base.run(&format!("report shop --property tests --run {run} --files {run}.xml -- /bin/cp {file} {run}.xml"))
            .exits(0);
        base.run("check shop").exits(code);
    }
}
