//! The times that certifiers took.

use std::collections::BTreeMap;

use corollary_model::{Document, Name};
use serde::{Deserialize, Serialize};

use crate::assessment::Report;

/// How long some runs took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// How many there were.
    pub runs: u64,
    /// Their time, all together.
    pub seconds: f64,
}

/// What has been measured of one certifier.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reputation {
    /// Its orchestrations.
    pub certifications: Timing,
    /// How many of those took longer than it stated.
    pub overruns: u64,
    /// The tools' time for a property of a file.
    pub properties: BTreeMap<Name, Timing>,
}

/// The reputation of each certifier that has run, from all sources.
#[derive(Clone, Debug, Default)]
pub struct Reputations(BTreeMap<Name, Reputation>);

impl Timing {
    /// `None` before the first run.
    pub fn mean_seconds(&self) -> Option<f64> {
        (self.runs > 0).then(|| self.seconds / self.runs as f64)
    }

    fn add(&mut self, other: Timing) {
        (self.runs, self.seconds) = (self.runs.saturating_add(other.runs), self.seconds + other.seconds);
    }
}

impl Reputation {
    /// The chance of an overrun, by Laplace's rule: an untried certifier lies between a punctual and a late one.
    pub(crate) fn risk(&self) -> f64 {
        (self.overruns as f64 + 1.0) / (self.certifications.runs as f64 + 2.0)
    }

    pub(crate) fn count(&mut self, report: &Report) {
        self.certifications.add(Timing { runs: 1, seconds: report.seconds });
        let is_late = report.stated_seconds.is_some_and(|stated| report.seconds > stated);
        self.overruns = self.overruns.saturating_add(is_late.into());
        for cell in report.cells.iter().filter(|cell| !cell.findings.is_empty()) {
            let seconds = cell.findings.iter().map(|finding| finding.seconds).sum();
            self.properties.entry(cell.property.clone()).or_default().add(Timing { runs: 1, seconds });
        }
    }
}

impl Reputations {
    /// The kind of the documents that hold them.
    pub const KIND: &str = "certifier-times";

    /// Adds up documents of that kind. One that cannot be read counts for nothing.
    pub fn from_documents<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Reputations {
        let mut all = BTreeMap::<Name, Reputation>::new();
        for document in documents {
            let Ok(one) = serde_json::from_str::<Reputation>(&document.text) else { continue };
            let sum = all.entry(document.name.clone()).or_default();
            sum.certifications.add(one.certifications);
            sum.overruns = sum.overruns.saturating_add(one.overruns);
            one.properties.into_iter().for_each(|(name, timing)| sum.properties.entry(name).or_default().add(timing));
        }
        Reputations(all)
    }

    /// `None` if it has never run.
    pub(crate) fn of(&self, certifier: &str) -> Option<&Reputation> {
        self.0.get(certifier)
    }
}
