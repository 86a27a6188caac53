//! JUnit XML, as Ant, Surefire, Gradle, pytest and their many imitators write it.
//!
//! It has no standard, and no mark for a run that was aborted, so we look for what each runner leaves behind. pytest leaves
//! a test case without a name. CTest lists a test that it could not start as skipped. Node's runner counts a parent test
//! that failed only in a comment, `<!-- fail 1 -->`. No header's figure makes a pass or a failure, but one that counts
//! failures which no case shows rules out a pass.
//!
//! When a class or a module fails as a whole, runners write a case that has only that name, such as `tests.test_cart`. A
//! green run has `tests.test_cart.TestPay` as the class of its cases. So each class, and each package around it, is a group.

use std::collections::BTreeMap;

use corollary_model::quoted;

use super::elements::{self, Element};
use super::file_report::{Fate, FileReport, Tally};
use super::{names, times};

/// The class that Node's runner gives to every test.
const NODE_CLASS: &str = "test";

struct Reader<'r, 'a> {
    file: &'r mut FileReport<'a>,
    /// Whether each group is green. One whose tests were all skipped is not here.
    groups: BTreeMap<String, bool>,
}

pub(super) fn read(file: &mut FileReport, root: &Element) {
    let start = file.tally();
    let mut reader = Reader { file, groups: BTreeMap::new() };
    reader.read_suite(root, "");
    let Reader { file, groups } = reader;
    file.passed_groups.extend(groups.into_iter().filter(|(_, is_green)| *is_green).map(|(name, _)| name));

    // Green runs count more tests than they list, as with pytest's subtests and Mocha's pending tests.
    let to_run = |suite: &Element| suite.count(&["tests"]).saturating_sub(suite.count(&["skipped", "disabled"]));
    let (counted, shown) = (root.descendants().map(to_run).max().unwrap_or(0), file.since(start));
    if shown.tests == 0 {
        file.expect_tests(root.line, counted, start);
    } else if counted > shown.tests + shown.excused {
        file.notice(root.line, format!("a header counts {counted} tests, but the report has {}", shown.tests));
    }
}

impl Reader<'_, '_> {
    /// `path` has the names of the suites around it.
    fn read_suite(&mut self, suite: &Element, path: &str) {
        let start = self.file.tally();
        let name = suite.attribute("name");
        // A folder or a shard's number would differ in the next run.
        let is_stable = !name.starts_with('/') && !name.contains(":\\") && !is_shard(name);
        let is_named = suite.tag == "testsuite" && !name.is_empty() && is_stable;
        let path = if is_named { &names::nested(path, name) } else { path };
        for child in &suite.children {
            match &*child.tag {
                "testcase" => self.read_case(child, path),
                "failure" | "error" => self.file.breakdown(child.line, "a suite broke down outside its test cases"),
                _ => self.read_suite(child, path),
            }
        }
        if suite.tag.starts_with("testsuite") {
            self.file.ran_at(times::parse(suite.attribute("timestamp")));
            self.check_header(suite, start);
        }
    }

    fn check_header(&mut self, suite: &Element, start: Tally) {
        let in_comments = suite.comments.iter().filter_map(|comment| comment.trim().split_once(' '));
        let in_comments = in_comments.filter(|(word, _)| ["fail", "cancelled"].contains(word));
        let counts = in_comments.map(|(_, count)| elements::count(count));
        // Node's comments leave out the expected failures that its attributes count.
        if counts.max() > Some(0) {
            self.file.expect_failures(suite.line, usize::MAX, start);
        }
        self.file.expect_failures(suite.line, suite.count(&["failures", "errors"]), start);
    }

    fn read_case(&mut self, case: &Element, path: &str) {
        let [class, name] = ["classname", "name"].map(|key| case.attribute(key));
        let (line, mut fate) = (case.line, fate(case));
        self.file.ran_at(times::parse(case.attribute("timestamp")));
        if fate != Fate::Failed {
            self.file.excused += case.descendants().filter(|mark| is_attempt(mark)).count();
        }
        if class.is_empty() && name.is_empty() && fate == Fate::Passed {
            fate = Fate::Unfinished("has no name and no result, as when a run is interrupted".into());
        }
        let is_collection_error = case.children.iter().any(|mark| mark.attribute("message") == "collection failure");
        let (group, name) = match (class, names::script(name)) {
            (NODE_CLASS, Some(script)) if fate == Fate::Failed => {
                return self.file.failure(line, format!("the script {} failed outside its tests", quoted(script)));
            }
            _ if fate == Fate::Failed && is_class_error(class, name) => {
                self.note_groups(class, class, &fate);
                return self.file.group_failure(line, class);
            }
            ("", _) if is_collection_error => ("", names::tidy(name)),
            // Bazel names a suite and its one case after the target.
            ("", _) if name.is_empty() || name == path => ("", names::tidy(name)),
            ("" | NODE_CLASS, script) => (path, names::nested(path, script.unwrap_or(name))),
            // Jest and CTest repeat the name as the class.
            _ if class == name => ("", names::tidy(name)),
            _ => (class, names::qualified(class, name)),
        };
        self.note_groups(group, &name, &fate);
        self.file.test(line, &name, fate);
    }

    fn note_groups(&mut self, group: &str, test: &str, fate: &Fate) {
        if *fate > Fate::Flaky {
            // A group must not stand in for a test of the same name that did not pass.
            self.groups.insert(test.into(), false);
        }
        if group.is_empty() || *fate == Fate::Skipped {
            return;
        }
        let group = names::tidy(group);
        let outer = group.match_indices(['.', '$']).map(|(end, _)| &group[..end]).filter(|name| !name.is_empty());
        for name in outer.chain([&*group]) {
            *self.groups.entry(name.into()).or_insert(true) &= *fate <= Fate::Flaky;
        }
    }
}

/// JUnit and Gradle also use these names with a "class" that is none, such as `JUnit Jupiter`.
fn is_class_error(class: &str, name: &str) -> bool {
    ["initializationError", "executionError", "classMethod"].contains(&name)
        && class.contains('.')
        && !class.contains(' ')
}

fn is_shard(name: &str) -> bool {
    let name = name.to_lowercase();
    name.split("shard").skip(1).any(|rest| rest.trim_start_matches([' ', '-', '_', '#']).starts_with(char::is_numeric))
}

fn is_attempt(mark: &Element) -> bool {
    ["failure", "flakyfailure", "flakyerror"].contains(&&*mark.tag)
}

fn fate(case: &Element) -> Fate {
    let is_todo = case.child("skipped").is_some_and(|mark| mark.attribute("type") == "todo");
    let shown = case.descendants().map(|mark| match &*mark.tag {
        // Node runs a test that is still to do, and expects it to fail.
        "failure" if is_todo => Fate::Skipped,
        "failure" | "error" | "rerunfailure" | "rerunerror" => Fate::Failed,
        "flakyfailure" | "flakyerror" => Fate::Flaky,
        "skipped" => skip(case, mark.attribute("message")),
        "testcase" => stated(mark.attribute("status")).max(stated(mark.attribute("result"))),
        _ => Fate::Passed,
    });
    shown.max().unwrap_or(Fate::Passed)
}

/// CTest gives the status `notrun` both to a test that asked to be skipped and to one that it could not start.
fn skip(case: &Element, reason: &str) -> Fate {
    let is_meant = reason.is_empty() || reason.starts_with("SKIP_") || reason.eq_ignore_ascii_case("disabled");
    if case.attribute("status") == "notrun" && !is_meant {
        Fate::Unfinished(format!("could not be run: {}", quoted(reason)))
    } else {
        Fate::Skipped
    }
}

/// GoogleTest and CTest also say it in an attribute.
fn stated(word: &str) -> Fate {
    match &*word.to_lowercase() {
        "fail" | "failed" | "failure" | "error" | "errored" => Fate::Failed,
        "notrun" | "disabled" | "skip" | "skipped" | "suppressed" | "ignored" | "pending" | "untested" => Fate::Skipped,
        "" | "run" | "completed" | "pass" | "passed" | "ok" | "success" | "successful" | "fixed" => Fate::Passed,
        _ => Fate::unclear(word),
    }
}

#[cfg(test)]
mod tests {
    use corollary_model::Outcome;

    use crate::report::testing::{assert_cleared, assert_unknown, read, read_all, says};

    const ADDS: &str = "<testcase classname='shop.cart.Cart$Empty' name='adds'/>";

    fn suite(header: &str, cases: &str) -> String {
        format!("<testsuites><testsuite {header}>{ADDS}{cases}</testsuite></testsuites>")
    }

    #[test]
    fn a_test_has_one_name_whatever_its_fate_and_its_shard() {
        let pays = |header, class, mark| suite(header, &format!("<testcase {class} name='pays'>{mark}</testcase>"));
        let class = "classname='Till'";
        assert_cleared(&pays("name='a'", class, "<error/>"), &["Till.pays"], &pays("name='b'", class, ""));
        assert_cleared(&pays("name='Till'", "", "<failure/>"), &["Till.pays"], &pays("name='Till'", "", ""));
        assert_cleared(&pays("name='Shard 1/2'", "", "<failure/>"), &["pays"], &pays("name='/tmp/x'", "", ""));
        assert_eq!(read(&pays("", class, "<skipped/>")).skipped, ["Till.pays"]);
    }

    #[test]
    fn a_failure_around_the_tests_gets_no_name_that_a_green_run_lacks() {
        for (case, names) in [
            ("classname='' name='shop.cart'><error message='collection failure'/>", &["shop.cart"][..]),
            ("classname='shop.cart.Cart' name=''><error/>", &["shop.cart.Cart"]),
            ("classname='shop.cart.Cart' name='shop.cart.Cart'><error/>", &["shop.cart.Cart"]),
            ("classname='shop.cart.Cart' name='initializationError'><failure/>", &["shop.cart.Cart"]),
            ("classname='JUnit Jupiter' name='initializationError'><failure/>", &[]),
            ("classname='shop.cart.Cart' name='beforeClass'><failure/>", &[]),
            ("classname='pytest' name='internal'><error/>", &[]),
            ("classname='' name='TestMain'><failure/>", &[]),
            ("classname='Test suite failed to run' name='a.test.js'><error/>", &[]),
            ("classname='test' name='/tmp/x/a.test.js'><failure/>", &[]),
            ("classname='Cart' name='&quot;before all&quot; hook for &quot;adds&quot;'><failure/>", &[]),
            ("><failure/>", &[]),
        ] {
            let red = format!("<testsuite name='pytest'><testcase {case}</testcase></testsuite>");
            assert_cleared(&red, names, &suite("", ""));
        }
    }

    #[test]
    fn nodes_parent_tests_are_groups() {
        let red = "<testsuites><testcase classname='test' name='cart'><failure/></testcase></testsuites>";
        let green = "<testsuites><testsuite name='cart' failures='1'><testcase classname='test' name='adds'/>
            <testcase classname='test' name='later'><skipped type='todo'/><failure/></testcase></testsuite>
            <!-- fail 0 --></testsuites>";
        assert_cleared(red, &["cart"], green);
        assert_eq!(read(green).passed, ["cart.adds"]);
        assert_unknown(&green.replace("fail 0", "fail 1"), "counts failures");
        assert_unknown(&green.replace("fail 0", "cancelled 1"), "counts failures");
    }

    #[test]
    fn a_run_that_was_aborted_is_no_pass() {
        assert_unknown(&suite("", "<testcase time='0.000'/>"), "interrupted");
        assert_unknown(&suite("failures='1'", ""), "counts failures");
        assert_unknown(
            &format!("<testsuites errors='1'><testsuite>{ADDS}</testsuite></testsuites>"),
            "counts failures",
        );
        assert_unknown(&suite("", "<error/>"), "outside its test cases");
        let not_run =
            |reason| suite("", &format!("<testcase name='b' status='notrun'><skipped message='{reason}'/></testcase>"));
        for reason in ["Unable to find executable", "Required Files Missing", "Fixture dependency failed"] {
            assert_unknown(&not_run(reason), reason);
        }
        assert_eq!(read(&not_run("SKIP_RETURN_CODE=77")).outcome(), Outcome::Passed);
        assert_eq!(read_all(&[&suite("", ""), "<testsuite tests='6'/>"]).outcome(), Outcome::Unknown);
    }

    #[test]
    fn only_a_marked_retry_passes() {
        let marked = read(&suite("tests='3' failures='1'", "<testcase name='b'><flakyFailure/></testcase>"));
        assert!(marked.outcome() == Outcome::Passed && says(&marked.notices, "is flaky"));
        let unmarked = read(&suite("", "<testcase name='b'><failure/></testcase><testcase name='b'/>"));
        assert!(unmarked.outcome() == Outcome::Failed && says(&unmarked.notices, "may be flaky"));
    }
}
