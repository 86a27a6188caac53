//! What an analysis says.

use std::collections::BTreeMap;
use std::sync::Arc;

use corollary_rules::{Combination, Name, Outcome, Property, Record, RunResult};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::element::Element;

pub(super) const WELL_FORMED: &str = "well-formed";
pub(super) const DEADLOCK_FREE: &str = "deadlock-free";
pub(super) const LIVELOCK_FREE: &str = "livelock-free";
pub(super) const SYNCHRONIZED: &str = "synchronized";
pub(super) const NO_DEAD_ACTIVITIES: &str = "no-dead-activities";

macro_rules! rules {
    ($($rule:ident = $word:literal, $property:ident, $summary:literal;)*) => {
        /// A kind of finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[schema(as = WorkflowRule)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $summary] #[serde(rename = $word)] $rule,)*
        }

        /// Each rule with its word, the property that it bears on, and what it means.
        pub(super) const RULES: &[(Rule, &str, &str, &str)] = &[$((Rule::$rule, $word, $property, $summary)),*];
    };
}

rules! {
    Deadlock = "deadlock", DEADLOCK_FREE, "A run can come to a halt before its end.";
    Livelock = "livelock", LIVELOCK_FREE, "A run can get to where it goes round for ever.";
    EndlessService = "endless-service", LIVELOCK_FREE, "A loop never ends, but waits for a request in each round.";
    LackOfSynchronization = "lack-of-synchronization", SYNCHRONIZED, "Two tokens can be on one flow at once.";
    DeadActivity = "dead-activity", NO_DEAD_ACTIVITIES, "No run gets to an activity.";
    DeadBranch = "dead-branch", NO_DEAD_ACTIVITIES, "A constant condition rules out a branch.";
    NoStart = "no-start", WELL_FORMED, "Nothing starts the process.";
    BeforeStart = "before-start", WELL_FORMED, "An activity can run before the instance exists.";
    AlarmAtStart = "alarm-at-start", WELL_FORMED, "A pick that creates the instance has an alarm.";
    StartCorrelation = "start-correlation", WELL_FORMED, "Several start activities do not join on a correlation set.";
    NoActivity = "no-activity", WELL_FORMED, "An element lacks the activity that it must hold.";
    Malformed = "malformed", WELL_FORMED, "An element is missing, or is out of place.";
    BrokenFlow = "broken-flow", WELL_FORMED, "A flow, a link event or a boundary event is not attached as it must be.";
    UndeclaredVariable = "undeclared-variable", WELL_FORMED, "A variable is used where it is not declared.";
    DuplicateVariable = "duplicate-variable", WELL_FORMED, "A scope declares a variable twice.";
    UndeclaredLink = "undeclared-link", WELL_FORMED, "A link is used where it is not declared.";
    DuplicateLink = "duplicate-link", WELL_FORMED, "A flow declares a link twice.";
    LinkWithoutSource = "link-without-source", WELL_FORMED, "A link has no source.";
    LinkWithoutTarget = "link-without-target", WELL_FORMED, "A link has no target.";
    DuplicateLinkSource = "duplicate-link-source", WELL_FORMED, "A link has several sources.";
    DuplicateLinkTarget = "duplicate-link-target", WELL_FORMED, "A link has several targets.";
    ParallelLinks = "parallel-links", WELL_FORMED, "Two links connect the same two activities.";
    LinkCrossesBoundary = "link-crosses-boundary", WELL_FORMED, "A link crosses the boundary of a loop or a handler.";
    LinkCycle = "link-cycle", WELL_FORMED, "Links make a cycle.";
    ScopeCycle = "scope-cycle", WELL_FORMED, "Links make peer scopes depend on each other.";
    JoinCondition = "join-condition", WELL_FORMED, "A join condition reads something other than its activity's links.";
}

impl Rule {
    /// The property that an error of this kind fails.
    pub fn property(self) -> &'static str {
        RULES[self as usize].2
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(RULES[*self as usize].1)
    }
}

impl std::str::FromStr for Rule {
    type Err = String;

    fn from_str(word: &str) -> Result<Rule, String> {
        RULES.iter().find(|rule| rule.1 == word).map(|rule| rule.0).ok_or_else(|| format!("there is no rule `{word}`"))
    }
}

/// How much a finding weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = FindingLevel)]
#[non_exhaustive]
pub enum Level {
    /// It fails a property.
    Error,
    /// It may be meant.
    Warning,
}

/// A fault in a workflow's design.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = WorkflowFinding)]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Analysis {
    /// Failed if any verdict is, else unknown if any is, else passed.
    pub decision: Outcome,
    /// In the order of the files.
    pub processes: Vec<ProcessVerdicts>,
    /// Likewise, and by line.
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
