//! A gate's answer for CI: as JUnit XML, and as Markdown.

use std::io;

use corollary_model::{Basis, Decision, Gate, Status, StatusRow, WaiverRow};
use itertools::Itertools;

/// A gate, with what was asked of it.
pub struct GateReport<'a> {
    pub target: &'a str,
    pub only_observed: bool,
    pub gate: &'a Gate,
}

/// With a backslash, Markdown takes any punctuation for itself.
fn as_text(text: &str) -> String {
    text.chars().flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c])).collect()
}

/// A name may have these two, and XML may not.
fn for_xml(text: &str) -> String {
    super::printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

impl GateReport<'_> {
    fn waiver(&self, row: &StatusRow) -> Option<&WaiverRow> {
        self.gate.waivers.iter().find(|waiver| waiver.in_force && waiver.property == row.property)
    }

    /// Unknown is an error, because a viewer shows a skipped test as green.
    fn mark(&self, row: &StatusRow) -> Option<&'static str> {
        match row.status {
            _ if self.waiver(row).is_some() => Some("skipped"),
            Status::Passed if !self.only_observed || row.basis == Some(Basis::Observed) => None,
            Status::Failed | Status::Infeasible => Some("failure"),
            _ => Some("error"),
        }
    }

    fn remark(&self, row: &StatusRow) -> Option<String> {
        let waived = self.waiver(row).map(|waiver| format!("waived until {:.0}: {}", waiver.expires, waiver.reason));
        let failures = self.gate.failures.iter().filter(|each| each.property == row.property);
        let failed = failures
            .filter_map(|each| super::failed_test_names(&each.result))
            .reduce(|all, more| format!("{all}, {more}"));
        waived.or(failed).or_else(|| {
            (row.status == Status::Passed && self.mark(row).is_some()).then(|| "only an observed pass counts".into())
        })
    }

    /// Each with its name, its mark and its message.
    fn cases(&self) -> Vec<(String, Option<&'static str>, String)> {
        let properties = self.gate.items.iter().map(|row| {
            let message = [Some(row.status.to_string()), self.remark(row)].into_iter().flatten().join("; ");
            (row.property.to_string(), self.mark(row), message)
        });
        let objections = self.gate.objections.iter().map(|each| {
            let name = match &each.rules {
                Some(rules) => format!("policy {rules}"),
                None if let Some(property) = &each.property => format!("pass of {property}"),
                // What a tenant is told of a policy is a fixed sentence, without this word.
                None if each.message.contains("certificate") => "certificate".into(),
                None => "policy".into(),
            };
            (name, Some(if each.decision == Decision::Failed { "failure" } else { "error" }), each.message.clone())
        });
        properties.chain(objections).collect()
    }

    pub fn junit(&self) -> io::Result<Vec<u8>> {
        let (cases, target) = (self.cases(), for_xml(self.target));
        let count = |mark| cases.iter().filter(|(_, own, _)| *own == Some(mark)).count().to_string();
        let counts = [
            ("tests", cases.len().to_string()),
            ("failures", count("failure")),
            ("errors", count("error")),
            ("skipped", count("skipped")),
        ];
        let mut xml =
            quick_xml::Writer::new_with_indent(b"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_vec(), ' ', 2);
        let suite = xml.create_element("testsuite").with_attribute(("name", &*target));
        suite.with_attributes(counts.iter().map(|(name, count)| (*name, &**count))).write_inner_content(|xml| {
            for (name, mark, message) in &cases {
                let case =
                    xml.create_element("testcase").with_attributes([("classname", &*target), ("name", &for_xml(name))]);
                match *mark {
                    None => case.write_empty()?,
                    Some(mark) => case.write_inner_content(|xml| {
                        xml.create_element(mark).with_attribute(("message", &*for_xml(message))).write_empty().map(drop)
                    })?,
                };
            }
            Ok(())
        })?;
        Ok([xml.into_inner(), b"\n".into()].concat())
    }

    pub fn markdown(&self) -> String {
        let Gate { revision, decision, items, warnings, objections, .. } = self.gate;
        let mut text =
            format!("### {}: {decision} at revision {revision}\n\n", as_text(&super::printable(self.target)));
        text.extend(items.first().map(|row| format!("{}\n\n", as_text(&row.combination.abbreviated()))));
        text += "| Property | Status | Basis | Note |\n|---|---|---|---|\n";
        for row in items {
            let status = if self.mark(row).is_some() { format!("**{}**", row.status) } else { row.status.to_string() };
            let (basis, remark) = (row.basis.map_or("", Basis::word), as_text(&self.remark(row).unwrap_or_default()));
            text += &format!("| {} | {status} | {basis} | {remark} |\n", as_text(&row.property));
        }
        text.extend(
            objections
                .iter()
                .map(|each| format!("\n**{}**: {}\n", each.decision, as_text(&super::printable(&each.message)))),
        );
        text.extend(warnings.iter().map(|warning| format!("\n> Warning: {}\n", as_text(&warning.message))));
        text + "\n"
    }
}
