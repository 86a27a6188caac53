//! The adapters that need no outside tool.

use super::{edit, read, shell, survivors, trace, with_tactics};
use crate::support::CommandOutput;

#[test]
fn only_exit_0_proves_and_only_exit_1_refutes() {
    for (command, code, reason) in [
        ("true", 0, ""),
        ("echo a leak; exit 1", 1, "exit status 1: a leak"),
        ("exit 2", 3, "exit status 2"),
        ("kill -9 $$", 3, "exit status 137"),
        ("kill -9 $PPID", 3, "it was killed"),
        ("no-such-tool", 3, "install it"),
    ] {
        with_tactics(&[shell("t", command)], "").run("certify part").exits(code).says(reason);
    }
    let sandbox = with_tactics(&[shell("t", r#"trap "exit 0" TERM; sleep 300 & wait"#) + ", timeout: 0.3s"], "");
    sandbox.run("certify part").exits(3).says("it timed out after 300ms");
    assert_eq!(survivors(&sandbox), [""; 0]);
}

#[test]
fn a_report_proves_only_if_something_ran_and_the_tool_ended_well() {
    let sarif =
        |run: &str| format!(r#"{{"version":"2.1.0","runs":[{{"tool":{{"driver":{{"name":"lint"}}}},{run}}}]}}"#);
    let passing = "<testsuite><testcase name='a'/></testsuite>";
    for (adapter, report, command, code, reason) in [
        ("junit", passing.into(), "echo noise >&2; cat r", 0, ""),
        ("junit", passing.into(), "echo noise; cp r $COROLLARY_REPORT", 0, ""),
        ("junit", passing.into(), "cat r; exit 1", 3, "its report has no failure, but exit status 1"),
        ("junit", passing.into(), "true", 3, "this report is empty"),
        ("junit", "<testsuite><testcase name='a'><failure/></testcase></testsuite>".into(), "cat r", 1, "`a`"),
        ("junit", "<testsuite><testcase name='a'><skipped/></testcase></testsuite>".into(), "cat r", 3, "no test ran"),
        ("junit", "<testsuite><testcase name='a'/>".into(), "cat r", 3, "cut short"),
        ("sarif", sarif(r#""results":[{"level":"warning"}]"#), "cat r", 0, ""),
        ("sarif", sarif(r#""results":[{"level":"error","ruleId":"leak"}]"#), "cat r; exit 1", 1, "found `leak`"),
        (
            "sarif",
            sarif(r#""results":[],"invocations":[{"executionSuccessful":false}]"#),
            "cat r",
            3,
            "did not run to its end",
        ),
    ] {
        let sandbox =
            with_tactics(&[format!("name: t, adapter: {adapter}, properties: [p], command: '{command}'")], "");
        sandbox.write("r", report).run("certify part").exits(code).says(reason);
    }
}

#[test]
fn a_missing_tool_is_inconclusive_and_says_how_to_install_it() {
    for (adapter, packages) in [("spin", "spin gcc"), ("z3", "z3"), ("cbmc", "cbmc")] {
        let sandbox = with_tactics(&[format!("name: t, adapter: {adapter}, properties: [p]")], "");
        let run = CommandOutput::of(sandbox.command("certify part").env("PATH", sandbox.path("nowhere")), b"");
        run.exits(3).says(&format!("{adapter} is not installed; on Debian, run `apt-get install {packages}`"));
    }
}

#[test]
fn a_tool_that_says_nothing_has_proved_nothing() {
    for adapter in ["spin", "z3", "cbmc"] {
        let sandbox = with_tactics(&[format!("name: t, adapter: {adapter}, properties: [p], command: 'true'")], "");
        sandbox.run("certify part").exits(3);
    }
    for unsound in [
        "cbmc, options: [--depth, 5]",
        "cbmc, command: cbmc --unwind 2 a.c",
        "cbmc, options: [--no-standard-checks]",
        "cbmc, options: [--no-bounds-check]",
        "cbmc, options: [--assert-to-assume]",
        "cbmc, options: [-D, NDEBUG]",
        "cbmc, command: cbmc a.c '--no-pointer-check'; true",
        "spin, options: [-DNOBOUNDCHECK=1]",
        "spin, options: [-DNOCLAIM]",
    ] {
        let sandbox = with_tactics(&[format!("name: t, properties: [p], adapter: {unsound}")], "");
        sandbox.run("certify part").exits(2).says("proves nothing");
    }
}

#[test]
fn names_stay_text_and_each_run_keeps_its_log() {
    let file = "it's $(touch x) `touch y`.c";
    let sandbox = with_tactics(&[shell("t", r#"echo "$COROLLARY_FILE/$COROLLARY_PROPERTY/$COROLLARY_TOKEN""#)], "");
    edit(&sandbox, "catalog.yaml", "name: part, files: [a.c]", &format!("name: ../part, files: [\"{file}\"]"));
    edit(&sandbox, "catalog.yaml", "[p]", "['=p; touch z']");
    sandbox.write(file, "");
    let mut logs = Vec::new();
    for _ in 0..2 {
        let mut command = sandbox.command("certify ../part --fresh --logs logs --format json");
        let answer = CommandOutput::of(command.env("COROLLARY_TOKEN", "secret"), b"").exits(0).json();
        logs.push(answer["items"][0]["reports"][0]["cells"][0]["findings"][0]["log"].as_str().unwrap().to_owned());
    }
    assert!(logs[0] != logs[1] && logs[0].starts_with("logs/_._part/"), "{logs:?}");
    logs.iter().for_each(|log| assert!(read(&sandbox, log).starts_with(&format!("{file}/=p; touch z/\n"))));
    assert!(["x", "y", "z"].iter().all(|name| !sandbox.path(name).exists()) && trace(&sandbox) == "t t");
    sandbox.run("certify ../part --format csv").exits(0).prints(",'=p; touch z,standard,true,passed,t,local,true,");
}
