//! Verdicts as results in a base. A document beside them says which version of the design they are about.

use std::sync::Arc;

use corollary_model::{Combination, Decision, Document, Documents, Key, Name, Outcome, Property, Record, RunResult};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::design::digest;
use crate::report::DesignReport;

const KIND: &str = "model-check";

/// Where a design's verdicts go.
#[derive(Clone, Debug)]
pub struct Recording {
    /// What they are about.
    pub combination: Combination,
    /// Who says so.
    pub source: Name,
    /// The property of the design as a whole, if not its name. A requirement's is this, a slash and its id.
    pub property: Option<Name>,
    /// Where to read more.
    pub url: Option<Name>,
    /// The design's path. By it, a design is known again when it is renamed or cannot be read.
    pub file: Option<String>,
}

/// What brings a base up to date with a design.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    /// One transaction.
    pub records: Vec<Record>,
    /// How many verdicts it stores.
    pub recorded: usize,
    /// How many earlier verdicts it takes back and does not replace.
    pub withdrawn: usize,
    /// The other sources whose verdicts are about another version of the design. Those stay.
    pub outdated_sources: Vec<Name>,
}

/// What one version of a design has left on one combination. Versions never share a document, so that of two
/// recordings that race, neither can hide its results from the next.
#[derive(Serialize, Deserialize)]
struct Entry {
    property: Name,
    digest: String,
    file: Option<String>,
    combination: Combination,
    passed: Vec<Name>,
    failed: Vec<Name>,
}

impl Entry {
    fn results(&self) -> impl Iterator<Item = (&Combination, &Name)> {
        self.passed.iter().chain(&self.failed).map(|property| (&self.combination, property))
    }
}

fn entries(documents: &[Document]) -> impl Iterator<Item = (&Document, Entry)> {
    let ours = documents.iter().filter(|document| &*document.kind == KIND);
    ours.filter_map(|document| Some((document, serde_json::from_str(&document.text).ok()?)))
}

fn name(text: &str) -> Name {
    text.parse().expect("it is short and printable")
}

impl Recording {
    /// Under the source `model-check`.
    pub fn new(combination: Combination) -> Recording {
        Recording { combination, source: name(KIND), property: None, url: None, file: None }
    }

    /// Its answer's items are what the other methods take as `earlier`.
    pub fn question() -> Documents {
        Documents { kind: KIND.into(), ..Documents::default() }
    }

    /// Declares a property if it is new, outside the default gate: other applications know nothing of this design.
    fn declaration(name: Name) -> Record {
        let mut property = Property::new(name);
        (property.required, property.if_absent) = (false, true);
        Record::Property(Arc::new(property))
    }

    /// Stores the verdicts, and withdraws those of the design's other versions, on whatever they were recorded.
    /// Of a design that is not well formed, only failures are stored. The error is about a name that is too long.
    pub fn amend(&self, report: &DesignReport, earlier: &[Document]) -> Result<Amendment, String> {
        let new = self.entry(report)?;
        let (names, mut amendment, mut outdated) =
            (self.names(Some(&report.design), earlier), Amendment::default(), Vec::new());
        for (document, old) in entries(earlier).filter(|(_, old)| names.contains(&old.property)) {
            let is_other_version = old.digest != new.digest;
            // With `property`, one design may be recorded under several.
            let is_replaced =
                old.combination == new.combination && (old.property == new.property || self.property.is_none());
            if document.source == self.source && (is_other_version || is_replaced) {
                outdated.push((document, old));
            } else if is_other_version && !amendment.outdated_sources.contains(&document.source) {
                amendment.outdated_sources.push(document.source.clone());
            }
        }
        let renewed = rustc_hash::FxHashSet::from_iter(new.results());
        for (combination, property) in outdated.iter().flat_map(|(_, old)| old.results()).unique() {
            if !renewed.contains(&(combination, property)) {
                self.withdraw(&mut amendment, combination, property);
            }
        }
        amendment.records.extend(outdated.iter().map(|(document, _)| retraction(document)));

        amendment.records.push(Recording::declaration(new.property.clone()));
        for item in &report.items {
            amendment.records.push(Recording::declaration(format!("{}/{}", new.property, item.requirement).parse()?));
        }
        for (properties, outcome) in [(&new.passed, Outcome::Passed), (&new.failed, Outcome::Failed)] {
            for property in properties {
                let mut result = RunResult::new(self.combination.clone(), property.clone(), outcome);
                (result.source, result.url) = (self.source.clone(), self.url.clone());
                amendment.records.push(Record::Result(Arc::new(result)));
            }
        }
        amendment.recorded = renewed.len();
        amendment.records.push(self.document(&new));
        Ok(amendment)
    }

    /// For a design that now gives no verdicts, or none that can be stored. Its earlier passes go; its failures stay.
    pub fn withdraw_passes(&self, design: Option<&Name>, earlier: &[Document]) -> Amendment {
        let (names, mut amendment) = (self.names(design, earlier), Amendment::default());
        let own = entries(earlier).filter(|(document, _)| document.source == self.source);
        for (_, mut old) in own.filter(|(_, old)| names.contains(&old.property) && !old.passed.is_empty()) {
            old.passed.drain(..).for_each(|property| self.withdraw(&mut amendment, &old.combination, &property));
            amendment.records.push(self.document(&old));
        }
        amendment
    }

    fn entry(&self, report: &DesignReport) -> Result<Entry, String> {
        let property = self.property.clone().unwrap_or_else(|| report.design.clone());
        let (mut passed, mut failed) = (Vec::new(), Vec::new());
        match report.decision {
            Decision::Passed => passed.push(property.clone()),
            Decision::Failed => failed.push(property.clone()),
            Decision::Unknown | Decision::Conflict => {}
        }
        for item in &report.items {
            let own = format!("{property}/{}", item.requirement).parse()?;
            match item.status {
                Outcome::Failed => failed.push(own),
                Outcome::Passed => passed.push(own),
                Outcome::Unknown | Outcome::Irrelevant => {}
            }
        }
        let (digest, combination) = (report.digest.clone(), self.combination.clone());
        Ok(Entry { property, digest, file: self.file_digest(), combination, passed, failed })
    }

    /// A base is shared, and need not show anyone's folders.
    fn file_digest(&self) -> Option<String> {
        self.file.as_ref().map(|path| digest([path]))
    }

    /// The design's property, and those that its file has had on this combination.
    fn names(&self, design: Option<&Name>, earlier: &[Document]) -> Vec<Name> {
        let file = self.file_digest();
        let is_ours = |(document, old): &(&Document, Entry)| {
            document.source == self.source && old.combination == self.combination && file.is_some() && old.file == file
        };
        let former = entries(earlier).filter(is_ours).map(|(_, old)| old.property);
        former.chain(self.property.as_ref().or(design).cloned()).collect()
    }

    fn withdraw(&self, amendment: &mut Amendment, combination: &Combination, property: &Name) {
        let (combination, property, source) = (combination.clone(), property.clone(), self.source.clone());
        amendment.records.push(Record::Retraction(Key::Result { combination, property, source }));
        amendment.withdrawn += 1;
    }

    fn document(&self, entry: &Entry) -> Record {
        let key = digest([&*entry.property, &entry.digest, entry.combination.as_str()]);
        let text = serde_json::to_string(entry).expect("an entry is plain data");
        let mut document = Document::new(name(KIND), name(&key), text.into());
        document.source = self.source.clone();
        Record::Document(Arc::new(document))
    }
}

fn retraction(document: &Document) -> Record {
    Record::Retraction(Record::Document(Arc::new(document.clone())).key())
}
