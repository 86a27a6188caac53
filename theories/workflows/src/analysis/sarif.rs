//! An analysis as SARIF 2.1.0.

use corollary_model::Outcome;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::report::{Analysis, Finding};
use crate::element::Element;
use crate::rule::RULES;

fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(path, ESCAPED))
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn location(file: &str, element: &Element) -> Value {
    json!({
        "physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": element.line}},
        "logicalLocations": [{"name": element.title(), "kind": "element"}],
        "message": message(&element.to_string()),
    })
}

fn result(finding: &Finding) -> Value {
    let mut result = json!({
        "ruleId": finding.rule,
        "ruleIndex": finding.rule as usize,
        "level": finding.level,
        "message": message(&finding.message),
        "locations": [location(&finding.file, &finding.element)],
    });
    if let Some(run) = &finding.run {
        let steps = run.iter().chain([&finding.element]).map(|step| json!({"location": location(&finding.file, step)}));
        result["codeFlows"] = json!([{"threadFlows": [{"locations": Vec::from_iter(steps)}]}]);
    }
    result
}

impl Analysis {
    /// An inconclusive analysis is an invocation that did not succeed, so that no reader takes it for a pass.
    pub fn to_sarif(&self) -> Value {
        let rules = RULES.iter().map(|(_, id, property, summary)| {
            json!({"id": id, "shortDescription": {"text": summary}, "properties": {"tags": [property]}})
        });
        let driver = json!({"name": "corollary", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)});
        let notices = self.notices.iter().map(|notice| json!({"level": "warning", "message": message(notice)}));
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": driver},
                "invocations": [{
                    "executionSuccessful": self.decision != Outcome::Unknown,
                    "toolExecutionNotifications": Vec::from_iter(notices),
                }],
                "results": Vec::from_iter(self.items.iter().map(result)),
            }],
        })
    }
}
