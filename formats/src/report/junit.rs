//! JUnit XML, as Ant, Surefire, Gradle, pytest and their many imitators write it. No header's figure makes a verdict.

use corollary_rules::quoted;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use rustc_hash::FxHashSet;

use super::Report;
use crate::located::InputError;
use crate::text::Text;

/// The last of these that a test case shows is what became of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Passed,
    Flaky,
    Skipped,
    Unclear,
    Failed,
}

struct Case {
    name: String,
    line: usize,
    /// How many elements are open around it.
    depth: usize,
    fate: Fate,
}

struct Reading<'a> {
    text: &'a Text<'a>,
    report: &'a mut Report,
    /// The open test cases, the innermost last.
    cases: Vec<Case>,
    failed: FxHashSet<String>,
    /// The line of a header that counts failures.
    announced_failure: Option<usize>,
    /// The depth and the line of such a header, until a test case follows it.
    without_cases: Option<(usize, usize)>,
}

pub(super) fn read(text: &Text, report: &mut Report) -> Result<(), InputError> {
    let (mut xml, mut lines, mut depth, mut has_root) = (Reader::from_str(text.as_str()), text.lines(), 0, false);
    xml.config_mut().expand_empty_elements = true;
    xml.config_mut().allow_dangling_amp = true;
    let mut reading = Reading {
        text,
        report,
        cases: Vec::new(),
        failed: FxHashSet::default(),
        announced_failure: None,
        without_cases: None,
    };
    loop {
        let line = lines.at(xml.buffer_position() as usize);
        let refuse = |cause: String| text.fault(Some(line), cause);
        match xml.read_event().map_err(|error| refuse(format!("this XML is broken or cut short: {error}")))? {
            Event::Start(element) => {
                let tag = element.local_name().as_ref().to_lowercase();
                if depth == 0 && !["testsuites", "testsuite"].contains(&&*tag) {
                    return Err(refuse(format!(
                        "this is not JUnit XML, which has `testsuite` in place of {}",
                        quoted(&tag)
                    )));
                }
                reading
                    .open(&tag, &element, line, depth)
                    .map_err(|error| refuse(format!("this XML is broken: {error}")))?;
                (depth, has_root) = (depth + 1, true);
            }
            Event::End(_) => {
                depth -= 1;
                reading.close(depth);
            }
            Event::Eof if depth > 0 || !has_root => return Err(refuse("this XML is cut short".into())),
            Event::Eof => break,
            _ => {}
        }
    }
    if let Some(line) = reading.announced_failure.filter(|_| reading.failed.is_empty()) {
        reading.report.notices.push(text.remark(Some(line), "this header counts failures, but no test case shows one"));
    }
    Ok(())
}

impl Reading<'_> {
    fn open(&mut self, tag: &str, element: &BytesStart, line: usize, depth: usize) -> Result<(), quick_xml::Error> {
        let attribute = |name: &str| -> Result<String, quick_xml::Error> {
            let Some(found) = element.try_get_attribute(name)? else { return Ok(String::new()) };
            let written = found.value;
            Ok(quick_xml::escape::unescape(&written).unwrap_or(written.clone()).trim().into())
        };
        let shown = match tag {
            "testcase" => {
                let name = [attribute("classname")?, attribute("name")?].join(" ").trim().into();
                let fate = stated(&attribute("status")?).max(stated(&attribute("result")?));
                self.without_cases = None;
                self.cases.push(Case { name, line, depth, fate });
                return Ok(());
            }
            "testsuite" | "testsuites" => {
                let is_announced = [attribute("failures")?, attribute("errors")?]
                    .iter()
                    .any(|count| count.parse::<u64>().is_ok_and(|n| n > 0));
                self.announced_failure = self.announced_failure.or(is_announced.then_some(line));
                self.without_cases = is_announced.then_some((depth, line)).or(self.without_cases);
                return Ok(());
            }
            "failure" | "error" | "rerunfailure" | "rerunerror" => Fate::Failed,
            "flakyfailure" | "flakyerror" => Fate::Flaky,
            "skipped" => Fate::Skipped,
            _ => return Ok(()),
        };
        match self.cases.last_mut() {
            Some(case) => case.fate = case.fate.max(shown),
            None if shown == Fate::Failed => {
                self.report.breakdowns.push(self.text.remark(Some(line), "a suite broke down outside its test cases"))
            }
            None => {}
        }
        Ok(())
    }

    fn close(&mut self, depth: usize) {
        if let Some((_, line)) = self.without_cases.take_if(|suite| suite.0 == depth) {
            self.report
                .breakdowns
                .push(self.text.remark(Some(line), "this suite counts failures, and has no test case"));
        }
        let Some(Case { name, line, fate, .. }) = self.cases.pop_if(|case| case.depth == depth) else { return };
        let remark = |what: &str| self.text.remark(Some(line), format!("the test {} {what}", quoted(&name)));
        self.report.ran += usize::from(fate != Fate::Skipped);
        match fate {
            Fate::Failed => {
                self.report.failures.push(remark("failed"));
                self.failed.insert(name);
            }
            Fate::Unclear => {
                self.report.breakdowns.push(remark("has a status that is neither a pass, a failure nor a skip"))
            }
            Fate::Flaky => self.report.notices.push(remark("is flaky: it failed, and then passed on a retry")),
            // Two tests can share a name, so only a mark makes it a retry.
            Fate::Passed if self.failed.contains(&name) => {
                self.report.notices.push(remark(
                    "may be flaky: it failed and then passed, but is not marked as a retry, so its failure counts",
                ));
            }
            Fate::Passed | Fate::Skipped => {}
        }
    }
}

/// GoogleTest and CTest also say it in an attribute.
fn stated(word: &str) -> Fate {
    match &*word.to_lowercase() {
        "fail" | "failed" | "failure" | "error" | "errored" => Fate::Failed,
        "notrun" | "disabled" | "skip" | "skipped" | "suppressed" | "ignored" | "pending" | "untested" => Fate::Skipped,
        "" | "run" | "completed" | "pass" | "passed" | "ok" | "success" | "successful" | "fixed" => Fate::Passed,
        _ => Fate::Unclear,
    }
}
