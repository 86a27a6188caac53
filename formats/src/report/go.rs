//! The events of `go test -json`, one a line.
//!
//! Packages run in parallel, so their events are mixed. We first follow each package and test to its end, and judge them
//! afterwards. One that started and never ended was killed. `TestPay/card` is a subtest of `TestPay`, which makes that
//! one a group. A package is a group too, and takes the blame when it does not build or its `TestMain` fails.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use corollary_model::quoted;
use regex::Regex;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::file_report::{Fate, FileReport};
use super::{names, times, values};
use crate::json;
use crate::located::InputError;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    time: String,
}

/// One run of a test. With `-count`, or a tool that reruns failures, a test has several.
struct TestRun {
    name: String,
    line: usize,
    fate: Option<Fate>,
}

#[derive(Default)]
struct Package {
    line: usize,
    /// The worst of its ends, since a file may hold several runs.
    fate: Option<Fate>,
    is_running: bool,
    runs: Vec<TestRun>,
    /// The tests that have started and not ended, each with its place in `runs`.
    running: FxHashMap<String, usize>,
}

pub(super) fn is_events(text: &str) -> bool {
    static EVENT: LazyLock<Regex> = LazyLock::new(|| {
        let action = "start|run|pause|cont|pass|bench|fail|output|skip|build-output|build-fail";
        Regex::new(&format!(r#"(?mR)^[ \t\[]*\{{[^{{]*"Action"\s*:\s*"({action})""#)).expect("the pattern is fixed")
    });
    EVENT.is_match(text)
}

pub(super) fn read(file: &mut FileReport) -> Result<(), InputError> {
    let text = file.text;
    let (mut packages, mut has_failed_build, mut other_line) = (BTreeMap::<String, Package>::new(), false, None);
    // After `jq`, the events may span lines or be in an array. With standard error among them, they are not all JSON.
    let entries = json::values_with_lines(text).unwrap_or_else(|_| text.numbered_lines().collect());
    for (line, written) in entries.into_iter().map(|(line, written)| (line, written.trim())) {
        let event = if written.trim_start_matches('[').starts_with('{') {
            serde_json::from_str(written).map_err(|error| values::refusal(text, line, &error))?
        } else if let Some(rest) = written.strip_prefix("FAIL").filter(|rest| rest.starts_with([' ', '\t'])) {
            // Before Go 1.24, a package that does not build gets only the line `FAIL shop/cart [build failed]`.
            let package = rest.split_whitespace().next().unwrap_or_default().into();
            Event { action: "fail".into(), package, ..Event::default() }
        } else {
            if ["FAIL", "panic:", "signal:", "fatal error:"].iter().any(|start| written.starts_with(start)) {
                file.breakdown(Some(line), format!("the run ended with {}", quoted(written)));
            }
            other_line = other_line.or((!written.is_empty()).then_some(line));
            continue;
        };
        file.ran_at(times::parse(&event.time));
        match &*event.action {
            "build-fail" => has_failed_build = true,
            "" | "build-output" => {}
            _ => packages.entry(event.package.clone()).or_default().follow(event, line),
        }
    }
    packages.into_iter().for_each(|(name, package)| package.judge(file, &name));
    if has_failed_build && file.tally().failures == 0 {
        file.failure(None, "a package did not build");
    }
    if other_line.is_some() {
        file.notice(other_line, "this line is not JSON, and such lines are left out");
    }
    Ok(())
}

impl Package {
    fn follow(&mut self, Event { action, test, .. }: Event, line: usize) {
        let fate = match &*action {
            "pass" | "bench" => Some(Fate::Passed),
            "skip" => Some(Fate::Skipped),
            "fail" => Some(Fate::Failed),
            _ => None,
        };
        self.line = line;
        if test.is_empty() {
            // Output can follow a package's end.
            self.is_running = fate.is_none() && (self.is_running || self.fate.is_none() || action == "start");
            self.fate = self.fate.take().max(fate);
        } else if action == "run" {
            self.is_running = true;
            // A benchmark that passes gets no event for its end.
            if !test.starts_with("Benchmark") {
                self.running.insert(test.clone(), self.runs.len());
                self.runs.push(TestRun { name: test, line, fate: None });
            }
        } else if fate.is_some() {
            let place = self.running.remove(&test);
            let run = TestRun { name: test, line, fate };
            match place {
                Some(place) => self.runs[place] = run,
                None => self.runs.push(run),
            }
        }
    }

    fn judge(mut self, file: &mut FileReport, package: &str) {
        let start = file.tally();
        // This puts each test just before its subtests, and keeps the order of one test's runs.
        self.runs.sort_by(|one, other| one.name.split('/').cmp(other.name.split('/')));
        let tests = Vec::from_iter(self.runs.chunk_by(|one, other| one.name == other.name));
        let is_below = |test: &[TestRun], parent: &[TestRun]| {
            test[0].name.strip_prefix(&parent[0].name).is_some_and(|rest| rest.starts_with('/'))
        };
        let fate = |run: &TestRun| run.fate.clone().unwrap_or(Fate::Unfinished("started and never ended".into()));
        let mut parents = Vec::new();
        for (place, &runs) in tests.iter().enumerate() {
            let next = tests.get(place + 1);
            if next.is_some_and(|next| is_below(next, runs)) {
                parents.push((runs, file.tally()));
                continue;
            }
            runs.iter().for_each(|run| file.test(Some(run.line), &names::qualified(package, &run.name), fate(run)));
            while let Some((runs, start)) = parents.pop_if(|parent| !next.is_some_and(|next| is_below(next, parent.0)))
            {
                let worst = runs.iter().map(fate).max().unwrap_or(Fate::Passed);
                file.group(Some(runs[0].line), &names::qualified(package, &runs[0].name), worst, start);
            }
        }

        if self.is_running || self.fate.is_none() {
            file.breakdown(Some(self.line), format!("the package {} did not run to its end", quoted(package)));
        }
        let within = file.since(start);
        if self.fate == Some(Fate::Failed) {
            file.group(Some(self.line), package, Fate::Failed, start);
        } else if within.failures + within.breakdowns == 0 {
            // Even a package without tests can fail to build, so it must be able to pass.
            file.passed_groups.push(names::tidy(package));
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use serde_json::json;

    use crate::report::testing::{assert_cleared, assert_unknown, read, refusal, says};

    /// Each event of the package `shop` is an action, and perhaps a test. They follow a package that passed.
    fn events(events: &str) -> String {
        let line = |package: &str, event: &str| {
            let (action, test) = event.split_once(' ').unwrap_or((event, ""));
            json!({"Time": "2024-05-01T10:00:00Z", "Action": action, "Package": package, "Test": test}).to_string()
        };
        let other = ["run TestB", "pass TestB", "pass"].map(|event| line("other", event));
        other.into_iter().chain(events.split(", ").map(|event| line("shop", event))).join("\n")
    }

    const GREEN: &str =
        "start, run TestA, run TestA/x, run TestA-2, pass TestA/x, pass TestA, skip TestA-2, run BenchmarkA, pass";

    #[test]
    fn subtests_are_the_tests_and_their_parents_are_groups() {
        let green = events(GREEN);
        let report = read(&green);
        assert_eq!(report.passed, ["other.TestB", "shop.TestA/x"]);
        assert_eq!(report.skipped, ["shop.TestA-2"]);
        assert_eq!(report.time, "2024-05-01T10:00:00Z".parse().ok());
        assert_cleared(&events("run TestA, run TestA/x, fail TestA/x, fail TestA, fail"), &["shop.TestA/x"], &green);
        assert_cleared(&events("run TestA, run TestA/x, pass TestA/x, fail TestA, fail"), &["shop.TestA"], &green);
        assert_cleared(&events("run TestA, fail TestA, fail"), &["shop.TestA"], &green);
    }

    #[test]
    fn a_package_that_fails_outside_its_tests_is_named() {
        let green = events(GREEN);
        assert_cleared(&events("run TestA, pass TestA, fail"), &["shop"], &green);
        assert_cleared(&events("run TestA, fail"), &["shop"], &green);
        assert_cleared(&events("build-fail, start, fail"), &["shop"], &events("start, skip"));
        assert_cleared(&events("build-fail"), &[], &green);
        let before_1_24 = format!("# shop\n./a.go:1: bad\nFAIL\tshop [build failed]\n{}", events("build-output"));
        assert_cleared(&before_1_24, &["shop"], &green);
    }

    #[test]
    fn the_events_may_be_in_an_array() {
        let array = format!("[\n{}\n]", events("fail TestA, fail").replace('\n', ",").replace(',', ",\n"));
        assert_eq!(read(&array).failed, ["shop.TestA"]);
        assert!(refusal(&array[..array.len() - 1]).contains("cut short"));
    }

    #[test]
    fn a_rerun_does_not_undo_a_failure() {
        let report = read(&events("run TestA, fail TestA, fail, start, run TestA, pass TestA, pass"));
        assert!(report.failed == ["shop.TestA"] && says(&report.notices, "may be flaky"));
    }

    #[test]
    fn a_run_that_was_killed_is_no_pass() {
        assert_unknown(&events("start"), "`shop` did not run to its end");
        assert_unknown(&events("pass, start"), "`shop` did not run to its end");
        assert_unknown(&events("run TestA, pass TestA"), "`shop` did not run to its end");
        assert_unknown(&events("run TestA, pass"), "started and never ended");
        assert_unknown(&(events(GREEN) + "\nsignal: killed"), "signal: killed");
        assert!(
            refusal(&(events(GREEN) + "\n{\"Time\":\"20")).starts_with("report:13: this JSON is broken or cut short")
        );
        let noisy = read(&format!("go: downloading x v1\n{}", events(GREEN)));
        assert!(noisy.breakdowns.is_empty() && says(&noisy.notices, "not JSON"));
    }
}
