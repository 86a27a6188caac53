//! What one file says. Every reader writes here, so each rule holds for all formats.
//!
//! A failure stands until its name has passed, so it must get a name that a green run will list. A test has one. A
//! failure around the tests, such as that of a class's set-up, is named after its group, and a green run lists the group
//! in `passed_groups`. If no such group is known, the failure gets no name.
//!
//! A reader takes a `Tally` before it reads a suite. Afterwards `since` gives what the suite has shown, to compare with
//! what its header counts, or to see whether a failed test already explains that the suite failed.

use corollary_model::quoted;
use jiff::Timestamp;
use rustc_hash::FxHashSet;

use super::names;
use crate::located::Fault;
use crate::text::Text;

/// From one. JSON reports have none.
pub(super) type Line = Option<usize>;

/// What became of a test. Where a report shows several of these for one test, the greatest counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    Passed,
    /// It passed on a retry that the report marks as one.
    Flaky,
    Skipped,
    /// It should have run, and came to no verdict. The text follows its name in a message.
    Unfinished(String),
    Failed,
}

impl Fate {
    /// For a status that says neither that a test passed, nor that it failed or was skipped.
    pub fn unclear(status: &str) -> Fate {
        Fate::Unfinished(match status {
            "" => "has no status".into(),
            _ => format!("has the status {}, which is neither a pass, a failure nor a skip", quoted(status)),
        })
    }
}

/// How much a file, or a part of it, has shown.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub tests: usize,
    pub passed: usize,
    pub named_failures: usize,
    pub failures: usize,
    pub breakdowns: usize,
    /// Failed attempts at tests that passed in the end, and expected failures. Some headers count these too.
    pub excused: usize,
}

pub(super) struct FileReport<'a> {
    pub text: &'a Text<'a>,
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    pub skipped: Vec<String>,
    pub passed_groups: Vec<String>,
    pub failures: Vec<Fault>,
    pub breakdowns: Vec<Fault>,
    pub notices: Vec<Fault>,
    pub time: Option<Timestamp>,
    pub excused: usize,
    tests: usize,
    failed_tests: FxHashSet<String>,
}

impl<'a> FileReport<'a> {
    pub fn new(text: &'a Text) -> Self {
        let (passed, failed, skipped, passed_groups, failures, breakdowns, notices, failed_tests) = Default::default();
        let (time, excused, tests) = (None, 0, 0);
        FileReport {
            text,
            passed,
            failed,
            skipped,
            passed_groups,
            failures,
            breakdowns,
            notices,
            time,
            excused,
            tests,
            failed_tests,
        }
    }

    pub fn test(&mut self, line: Line, name: &str, fate: Fate) {
        let name = names::tidy(name);
        let about = |what: &str| format!("the test {} {what}", quoted(&name));
        self.tests += 1;
        match fate {
            Fate::Failed if names::is_stand_in(&name) => self.failure(line, format!("{} failed", quoted(&name))),
            Fate::Failed => {
                self.failure(line, about("failed"));
                self.failed_tests.insert(name.clone());
                self.failed.push(name);
            }
            Fate::Unfinished(why) => self.breakdown(line, about(&why)),
            Fate::Skipped => self.skipped.push(name),
            Fate::Flaky => {
                self.notice(line, about("is flaky: it failed, and then passed on a retry"));
                self.passed.push(name);
            }
            Fate::Passed => {
                // Two tests can share a name, so only a mark makes it a retry.
                if self.failed_tests.contains(&name) {
                    let warning =
                        "may be flaky: it failed and then passed, but is not marked as a retry, so its failure counts";
                    self.notice(line, about(warning));
                }
                self.passed.push(name);
            }
        }
    }

    /// Ends a suite, or a test with subtests, that began at `start` and has a status of its own.
    pub fn group(&mut self, line: Line, name: &str, fate: Fate, start: Tally) {
        let within = self.since(start);
        match fate {
            Fate::Failed if within.named_failures == 0 => self.group_failure(line, name),
            Fate::Unfinished(why) => self.breakdown(line, format!("{} {why}", quoted(&names::tidy(name)))),
            Fate::Passed | Fate::Flaky if within.passed > 0 && within.failures + within.breakdowns == 0 => {
                self.passed_groups.push(names::tidy(name));
            }
            _ => {}
        }
    }

    /// A group failed outside its tests. Its reader lists it in `passed_groups` when it is green.
    pub fn group_failure(&mut self, line: Line, name: &str) {
        let name = names::tidy(name);
        self.failure(line, format!("{} failed outside its tests", quoted(&name)));
        self.failed.push(name);
    }

    /// A failure without a name.
    pub fn failure(&mut self, line: Line, message: impl Into<String>) {
        self.failures.push(self.text.remark(line, message));
    }

    pub fn breakdown(&mut self, line: Line, message: impl Into<String>) {
        self.breakdowns.push(self.text.remark(line, message));
    }

    pub fn notice(&mut self, line: Line, message: impl Into<String>) {
        self.notices.push(self.text.remark(line, message));
    }

    /// The file's time is the latest of these.
    pub fn ran_at(&mut self, time: Option<Timestamp>) {
        self.time = self.time.max(time);
    }

    pub fn tally(&self) -> Tally {
        Tally {
            tests: self.tests,
            passed: self.passed.len(),
            named_failures: self.failed.len(),
            failures: self.failures.len(),
            breakdowns: self.breakdowns.len(),
            excused: self.excused,
        }
    }

    pub fn since(&self, start: Tally) -> Tally {
        let now = self.tally();
        Tally {
            tests: now.tests - start.tests,
            passed: now.passed - start.passed,
            named_failures: now.named_failures - start.named_failures,
            failures: now.failures - start.failures,
            breakdowns: now.breakdowns - start.breakdowns,
            excused: now.excused - start.excused,
        }
    }

    /// A header counts this many failures and errors. It is a breakdown if nothing since `start` accounts for them.
    pub fn expect_failures(&mut self, line: Line, counted: usize, start: Tally) {
        let shown = self.since(start);
        if counted > shown.excused && shown.failures + shown.breakdowns == 0 {
            self.breakdown(line, "this header counts failures or errors, but no test case shows one");
        }
    }

    /// A header counts this many tests. It is a breakdown if there have been fewer since `start`.
    pub fn expect_tests(&mut self, line: Line, counted: usize, start: Tally) {
        let shown = self.since(start).tests;
        if counted > shown {
            self.breakdown(line, format!("this header counts {counted} tests, but the report has {shown}"));
        }
    }
}
