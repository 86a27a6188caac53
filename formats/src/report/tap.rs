//! The Test Anything Protocol, versions 12 to 14.
//!
//! A stream is whole only if it has one plan, such as `1..2`, and each of those test points once. A subtest is a stream
//! that is indented by four more spaces, and the test point after it gives its name and its result:
//!
//! ```text
//!     ok 1 - adds
//!     1..1
//! ok 1 - cart
//! 1..1
//! ```
//!
//! Here the test is `cart.adds`, and `cart` is a group. As the name comes last, we first build the tree and then walk it.

use std::sync::LazyLock;

use corollary_model::quoted;
use itertools::Itertools;
use regex::Regex;

use super::file_report::{Fate, FileReport, Line};
use super::names;
use crate::located::InputError;

/// The walk recurses, so this bounds its stack.
const MAX_DEPTH: usize = 128;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are fixed")
}

static PLAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^1\.\.([0-9]+)\s*(#.*)?$"));
static POINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(not\s+)?ok(?:\s+([0-9]+))?(?:\s+[-–—])?(\s.*|#.*)?$"));
/// A directive begins at a `#` that is neither escaped nor within a word, as that of `a.html#skip` is.
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^((?:[^\\#]|\\.|#\S)*?)(?:(?:^|\s)#\s*|#\s+)(?i:(skip|todo))"));
/// What node-tap and Bats add to a description.
static DURATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\s+in [0-9]+ ?ms)?(\s*#\s*(time=|timeout after |in [0-9]).*)?\s*\{?$"));

struct Point {
    line: usize,
    number: Option<usize>,
    description: String,
    fate: Fate,
    has_brace: bool,
    subtests: Option<Stream>,
}

#[derive(Default)]
struct Stream {
    /// Each with its line, its count, and how many points came before it.
    plans: Vec<(usize, usize, usize)>,
    points: Vec<Point>,
}

/// Other text can have a line that starts with `ok`, so that is not enough.
pub(super) fn is_tap(text: &str) -> bool {
    static MARKS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?mR)^(TAP version [0-9]+|1\.\.[0-9]+[ \t]*(#.*)?|ok [0-9]+( - .*)?|not ok( .*)?|Bail out!.*)[ \t]*$")
    });
    MARKS.is_match(&names::without_colours(text))
}

pub(super) fn read(file: &mut FileReport) -> Result<(), InputError> {
    let text = file.text;
    // The streams that are open, from the outermost, and the line and the indentation of an open block of YAML.
    let (mut open, mut yaml, mut follows_point) = (vec![Stream::default()], None, false);
    for (line, written) in text.numbered_lines() {
        let written = names::without_colours(written);
        let content = written.trim();
        let indent = written.len() - written.trim_start_matches(' ').len();
        if content.is_empty() {
            continue;
        } else if yaml.is_some_and(|(_, own)| indent >= own) {
            yaml = yaml.filter(|&(_, own)| indent > own || content != "...");
            continue;
        } else if content.starts_with('#') {
            continue;
        }
        yaml = (std::mem::take(&mut follows_point) && content == "---" && indent > 0).then_some((line, indent));
        if content.get(..9).is_some_and(|start| start.eq_ignore_ascii_case("bail out!")) {
            file.breakdown(Some(line), format!("the run gave up with {}", quoted(content)));
        } else if content.starts_with("TAP version") && indent == 0 && !open[0].is_empty() {
            // Several programs wrote to one file.
            close(file, std::mem::replace(&mut open, vec![Stream::default()]));
        } else if content == "}" && open.len() == indent / 4 + 2 {
            // Perl's Test2 puts a subtest after its test point, in braces.
            let (subtests, parent) = (open.pop(), open.last_mut().and_then(|stream| stream.points.last_mut()));
            match parent.filter(|parent| parent.has_brace && parent.subtests.is_none()) {
                Some(parent) => parent.subtests = subtests,
                None => open.extend(subtests),
            }
        }
        let (plan, point) = (PLAN.captures(content), Point::parse(line, content));
        let depth = indent / 4;
        if plan.is_none() && point.is_none() {
            continue;
        } else if !indent.is_multiple_of(4) || written.starts_with('\t') {
            if point.is_some_and(|point| point.fate == Fate::Failed) {
                file.breakdown(Some(line), "this looks like a failed test, but is not indented as TAP asks");
            }
            continue;
        } else if depth >= MAX_DEPTH {
            return Err(text.fault(Some(line), format!("this TAP is nested more than {MAX_DEPTH} deep")));
        }
        open.resize_with(open.len().max(depth + 1), Stream::default);
        if let Some(mut point) = point {
            let mut inner = open.split_off(depth + 1).into_iter();
            point.subtests = inner.next();
            inner.for_each(|stream| walk_unended(file, &stream));
            open[depth].points.push(point);
            follows_point = true;
        } else if let Some(plan) = plan {
            let before = open[depth].points.len();
            open[depth].plans.push((line, plan[1].parse().unwrap_or(usize::MAX), before));
        }
    }
    if let Some((line, _)) = yaml {
        file.breakdown(Some(line), "this block of YAML never ends");
    }
    close(file, open);
    Ok(())
}

impl Stream {
    fn is_empty(&self) -> bool {
        self.plans.is_empty() && self.points.is_empty()
    }

    /// What is wrong with its plan, and where.
    fn fault(&self) -> Option<(Line, String)> {
        let (line, planned, before) = match self.plans[..] {
            [] => {
                return Some((
                    self.points.last().map(|point| point.line),
                    "these tests have no plan, as when a run is killed".into(),
                ));
            }
            [plan] => plan,
            [_, (line, ..), ..] => return Some((Some(line), "this is a second plan".into())),
        };
        let numbers = (1..).zip(&self.points).map(|(place, point)| point.number.unwrap_or(place));
        let message = if planned != self.points.len() {
            format!("the plan is for {planned} tests, but there are {}", self.points.len())
        } else if before != 0 && before != planned {
            "the plan is neither before nor after all tests".into()
        } else if !numbers.sorted_unstable().eq(1..=planned) {
            format!("the tests are not numbered from 1 to {planned}")
        } else {
            return None;
        };
        Some((Some(line), message))
    }
}

impl Point {
    fn parse(line: usize, content: &str) -> Option<Point> {
        let found = POINT.captures(content)?;
        let (is_ok, rest) = (found.get(1).is_none(), found.get(3).map_or("", |rest| rest.as_str()));
        let directive = DIRECTIVE.captures(rest);
        let fate = match &directive {
            // The standard says that this is no failure, while Perl's harness takes it for one.
            Some(directive) if !is_ok && directive[2].eq_ignore_ascii_case("skip") => {
                Fate::Unfinished("is both `not ok` and skipped".into())
            }
            Some(_) => Fate::Skipped,
            None if is_ok => Fate::Passed,
            None => Fate::Failed,
        };
        let description = directive.as_ref().map_or(rest, |directive| &directive[1]).trim_end();
        let description = DURATION.replace(description, "").trim().replace("\\#", "#").replace("\\\\", "\\");
        let number = found.get(2).map(|number| number.as_str().parse().unwrap_or(usize::MAX));
        Some(Point { line, number, description, fate, has_brace: rest.contains('{'), subtests: None })
    }
}

fn close(file: &mut FileReport, open: Vec<Stream>) {
    walk(file, &open[0], "");
    open[1..].iter().for_each(|stream| walk_unended(file, stream));
}

/// No test point ended this subtest, so its tests have no full names.
fn walk_unended(file: &mut FileReport, stream: &Stream) {
    file.breakdown(stream.points.last().map(|point| point.line), "a subtest started and never ended");
    for point in stream.points.iter().filter(|point| point.fate == Fate::Failed) {
        file.failure(Some(point.line), format!("the subtest {} failed", quoted(&point.description)));
    }
}

fn walk(file: &mut FileReport, stream: &Stream, path: &str) {
    for point in &stream.points {
        let (line, script) = (Some(point.line), names::script(&point.description));
        let name = names::nested(path, script.unwrap_or(&point.description));
        match (&point.subtests, &point.fate) {
            (Some(subtests), fate) if *fate != Fate::Skipped => {
                let start = file.tally();
                walk(file, subtests, &name);
                file.group(line, &name, fate.clone(), start);
            }
            (None, Fate::Failed) if script.is_some() => {
                file.failure(line, format!("the script {} failed outside its tests", quoted(&name)));
            }
            (_, fate) => file.test(line, &name, fate.clone()),
        }
    }
    if let Some((line, message)) = stream.fault() {
        file.breakdown(line, message);
    }
}

#[cfg(test)]
mod tests {
    use corollary_model::Outcome;

    use crate::report::testing::{assert_cleared, assert_unknown, read};

    #[test]
    fn a_name_has_no_number_and_no_duration() {
        assert_cleared(
            "1..1\r\nnot ok 1 - pays \\#1 # time=3ms",
            &["pays #1"],
            "ok 1 adds\rok 2 pays \\#1 in 12ms\r1..2",
        );
        assert_cleared("not ok 1 - /tmp/x/a.test.js\n1..1", &[], "1..1\nok");
        assert_cleared("\x1b[31mnot ok 1\x1b[0m – pays\n1..1", &["pays"], "1..1\nok pays");
        assert_cleared("not ok 1\n1..1", &[], "1..1\nok");
    }

    #[test]
    fn directives_yaml_and_other_lines_fail_nothing() {
        let report = read(
            "> npm test\nTAP version 14\nok 1 - a \\# SKIP\n  ---\n  output: |\n    not ok 1\n    ...\n    Bail out!\n  ...\n\
             not ok 2 - b # TODO later\nok 3 - c #5 # Skipped: no disk\nokay\nok 4 - see a.html#skip\n1..4",
        );
        assert_eq!(report.outcome(), Outcome::Passed);
        assert_eq!([report.passed, report.skipped], [["a # SKIP", "see a.html#skip"], ["b", "c #5"]]);
    }

    #[test]
    fn subtests_are_the_tests_and_their_parents_are_groups() {
        let cart = |child, parent| format!("# Subtest: cart\n    {child} 1 - adds\n    1..1\n{parent} 1 - cart\n1..1");
        let green = cart("ok", "ok");
        assert_eq!(read(&green).passed, ["cart.adds"]);
        assert_cleared(&cart("not ok", "not ok"), &["cart.adds"], &green);
        assert_cleared(&cart("not ok", "ok"), &["cart.adds"], &green);
        assert_cleared(&cart("ok", "not ok"), &["cart"], &green);
        assert_cleared("not ok 1 - cart\n1..1", &["cart"], &green);
        assert_cleared("not ok 1 - cart {\n    not ok 1 - adds\n    1..1\n}\n1..1", &["cart.adds"], &green);
        assert_cleared("1..1\n    not ok 1 - adds", &[], &green);
    }

    #[test]
    fn a_stream_that_is_not_whole_is_no_pass() {
        for (stream, reason) in [
            ("ok 1 - a", "no plan"),
            ("1..2\nok 1", "plan is for 2 tests"),
            ("1..1\nok 1\nok 2", "plan is for 1 tests"),
            ("1..2\nok 1\nok 1", "not numbered"),
            ("ok 1\n1..2\nok 2", "neither before nor after"),
            ("1..1\nok 1\n1..1", "second plan"),
            ("1..1\nok 1\n    Bail out! No database", "No database"),
            ("1..1\n    1..2\n    ok 1\nok 1", "plan is for 2 tests"),
            ("1..1\nok 1\n    ok 1", "never ended"),
            ("1..1\nok 1\n  ---\n  a: b", "never ends"),
            ("1..1\n  not ok 1\nok 1", "not indented"),
            ("1..2\nok 1\nnot ok 2 # SKIP", "both"),
            ("TAP version 13\nok 1\nTAP version 13\nok 1\n1..1", "no plan"),
        ] {
            assert_unknown(stream, reason);
        }
        assert_eq!(read(&"TAP version 13\nok 1\n1..1\n".repeat(2)).outcome(), Outcome::Passed);
    }
}
