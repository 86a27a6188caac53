//! Finds a file's format from its content, and calls the reader.
//!
//! In a folder, passing over a report that a crash has damaged would hide its failures. So a file that does not parse is
//! refused if anything suggests a report: a root element that we know, a key such as `"runs"`, or a name such as
//! `api.trx`. The name never chooses the reader. It only decides between refusing a file and leaving it out.

use std::sync::LazyLock;

use corollary_model::{FailOn, quoted};
use regex::Regex;
use serde_json::Value;

use super::file_report::FileReport;
use super::{ctrf, cucumber, elements, go, junit, nunit, sarif, side_files, tap, trx, values, xunit};
use crate::located::InputError;
use crate::syntax::has_ending;
use crate::xml;

pub(super) const FORMATS: &str = "JUnit XML, TRX, NUnit, xUnit, TAP, CTRF, Cucumber JSON, `go test -json` or SARIF";

/// The endings of files that have to be XML or JSON, if they are not one of the formats made of lines.
const STRUCTURED_ENDINGS: [&str; 4] = [".xml", ".json", ".jsonl", ".ndjson"];
/// The endings of files that have to be reports.
const REPORT_ENDINGS: [&str; 4] = [".trx", ".tap", ".sarif", ".sarif.json"];

/// What a file turned out to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Tests,
    Scan,
    SideFile,
    Unknown,
}

type XmlReader = fn(&mut FileReport, &elements::Element);

fn xml_reader(root: &str) -> Option<XmlReader> {
    match root {
        "testsuites" | "testsuite" => Some(junit::read),
        "testrun" => Some(trx::read),
        "test-run" | "test-results" | "test-suite" => Some(nunit::read),
        "assemblies" | "assembly" => Some(xunit::read),
        _ => None,
    }
}

/// Whether the text has a piece of an XML or JSON report, whatever state the rest is in. A side file may have one, since
/// it can hold whatever the tests printed.
fn has_report_marks(name: &str, text: &str) -> bool {
    static MARKS: LazyLock<Regex> = LazyLock::new(|| {
        let xml =
            r"(?m:^)[ \t]*(<\?xml[^>]*>)?<(testsuites?|TestRun|test-(run|results|suite)|assemblies)([ \t\r\n>]|$)";
        let json = r#"^[\s\[]*\{(?s:.)*"(runs|reportFormat|results|elements)"\s*:"#;
        Regex::new(&format!("{xml}|{json}")).expect("the patterns are fixed")
    });
    MARKS.is_match(text) && !side_files::is_side_file(name, text.as_bytes())
}

/// Whether a file that is not text was meant to be a report, by its name or by the part before its first bad byte.
pub(super) fn may_be_report(name: &str, bytes: &[u8]) -> bool {
    let start = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    has_ending(name, &STRUCTURED_ENDINGS)
        || has_ending(name, &REPORT_ENDINGS)
        || has_report_marks(name, start)
        || go::is_events(start)
        || tap::is_tap(start)
}

pub(super) fn read(file: &mut FileReport, fail_on: Option<FailOn>) -> Result<Content, InputError> {
    let text = file.text;
    let content = match xml::root_tag(text.as_str()) {
        Some(root) => read_xml(file, &root.to_lowercase())?,
        None if go::is_events(text.as_str()) => go::read(file).map(|()| Content::Tests)?,
        None => match serde_json::from_str(text.as_str()) {
            Ok(json) => read_json(file, &json, fail_on)?,
            Err(error) => read_other(file, &error)?,
        },
    };
    if content == Content::Unknown && has_ending(text.name(), &REPORT_ENDINGS) {
        return Err(text.fault(None, "this is named as a report, but it is broken, or in a format that is not known"));
    }
    Ok(content)
}

fn read_xml(file: &mut FileReport, root: &str) -> Result<Content, InputError> {
    let text = file.text;
    if xml_reader(root).is_none() {
        return side_files::read_xml(file, root).map(|is| if is { Content::SideFile } else { Content::Unknown });
    }
    for root in elements::parse(text)? {
        let stray = || text.fault(root.line, format!("{} follows the report, and is no report", quoted(&root.tag)));
        xml_reader(&root.tag).ok_or_else(stray)?(file, &root);
    }
    Ok(Content::Tests)
}

fn read_json(file: &mut FileReport, json: &Value, fail_on: Option<FailOn>) -> Result<Content, InputError> {
    if sarif::is_log(json) {
        sarif::read(file, json, fail_on).map(|()| Content::Scan)
    } else if ctrf::is_report(json) {
        ctrf::read(file, json).map(|()| Content::Tests)
    } else if cucumber::is_report(json) {
        cucumber::read(file, json).map(|()| Content::Tests)
    } else {
        Ok(Content::Unknown)
    }
}

/// Whether it is whole JSON values, none of which is a report, as a log is.
fn is_other_json_lines(text: &str) -> bool {
    let is_report = |json: &Value| sarif::is_log(json) || ctrf::is_report(json) || cucumber::is_report(json);
    serde_json::Deserializer::from_str(text).into_iter().all(|json| json.is_ok_and(|json| !is_report(&json)))
}

/// The text is neither XML nor JSON, and `error` says why it is not JSON.
fn read_other(file: &mut FileReport, error: &serde_json::Error) -> Result<Content, InputError> {
    let (text, name) = (file.text, file.text.name());
    let is_structured = has_ending(name, &STRUCTURED_ENDINGS) || has_report_marks(name, text.as_str());
    match text.as_str().trim_start().chars().next() {
        _ if tap::is_tap(text.as_str()) => tap::read(file).map(|()| Content::Tests),
        _ if !is_structured && !has_ending(name, &REPORT_ENDINGS) => Ok(Content::Unknown),
        None => Err(text.fault(None, "this report is empty")),
        Some('{') if is_other_json_lines(text.as_str()) => Ok(Content::Unknown),
        Some('{' | '[') => Err(values::refusal(text, 1, error)),
        Some(_) => {
            Err(text.fault(None, "this report is broken or cut short: it does not begin as XML, JSON or TAP does"))
        }
    }
}
