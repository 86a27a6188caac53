//! What an analysis says.

use std::collections::BTreeMap;
use std::sync::Arc;

use corollary_model::{Combination, Name, Outcome, Property, Record, RunResult};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::element::Element;
use crate::rule::Rule;

/// How much a finding weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = FindingLevel)]
pub enum Level {
    /// It fails a property.
    Error,
    /// It may be meant.
    Warning,
}

/// A fault in a workflow's design.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = WorkflowFinding)]
pub struct Finding {
    /// The process, by the name that loading the file gives it.
    pub application: Name,
    /// The file's name.
    pub file: String,
    /// Its kind.
    pub rule: Rule,
    /// Its weight.
    pub level: Level,
    /// Where.
    pub element: Element,
    /// A sentence.
    pub message: String,
    /// The activities of a shortest run that leads to it. Null where the fault is not in a run.
    pub run: Option<Vec<Element>>,
}

/// The verdicts on one process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ProcessVerdicts {
    /// The name that loading the file gives it.
    pub application: Name,
    /// What the verdicts are about.
    pub combination: Combination,
    /// By property. `unknown` is inconclusive.
    pub verdicts: BTreeMap<String, Outcome>,
}

/// The findings and verdicts of one file or several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = WorkflowAnalysis)]
pub struct Analysis {
    /// Failed if any verdict is, else unknown if any is, else passed.
    pub decision: Outcome,
    /// In the order of the files.
    pub processes: Vec<ProcessVerdicts>,
    /// The findings, in the order of the files, and then by line.
    pub items: Vec<Finding>,
    /// What was not modelled, or was too large, each with its place.
    pub notices: Vec<String>,
}

impl Analysis {
    pub(super) fn new(processes: Vec<ProcessVerdicts>, items: Vec<Finding>, notices: Vec<String>) -> Analysis {
        let has = |wanted: &Outcome| {
            processes.iter().any(|process| process.verdicts.values().any(|verdict| verdict == wanted))
        };
        let best = if processes.is_empty() { Outcome::Unknown } else { Outcome::Passed };
        let decision = [Outcome::Failed, Outcome::Unknown].into_iter().find(has).unwrap_or(best);
        Analysis { decision, processes, items, notices }
    }

    /// The verdicts as results, after a declaration of each property that the base may lack.
    pub fn records(&self, source: &Name) -> Vec<Record> {
        let (mut properties, mut results) = (BTreeMap::new(), BTreeMap::new());
        for process in &self.processes {
            for (name, &verdict) in
                process.verdicts.iter().filter_map(|(name, verdict)| Some((name.parse::<Name>().ok()?, verdict)))
            {
                let mut property = Property::new(name.clone());
                property.if_absent = true;
                properties.insert(name.clone(), Record::Property(property.into()));
                // Two processes with one combination get the worse of their verdicts.
                let known = results.entry((&process.combination, name)).or_insert(verdict);
                *known = if verdict == Outcome::Failed || *known == Outcome::Passed { verdict } else { *known };
            }
        }
        let results = results.into_iter().map(|((combination, property), verdict)| {
            let mut result = RunResult::new(combination.clone(), property, verdict);
            result.source = source.clone();
            Record::Result(Arc::new(result))
        });
        properties.into_values().chain(results).collect()
    }
}

impl FromIterator<Analysis> for Analysis {
    fn from_iter<I: IntoIterator<Item = Analysis>>(files: I) -> Analysis {
        let (mut processes, mut items, mut notices) = (Vec::new(), Vec::new(), Vec::new());
        for file in files {
            processes.extend(file.processes);
            items.extend(file.items);
            notices.extend(file.notices);
        }
        Analysis::new(processes, items, notices)
    }
}
