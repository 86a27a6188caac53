//! Keeps runners from doing the same work. Leases live in memory: each runner keeps telling what it holds.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Plan, PlanRuns, PlannedRun, Run};
use crate::base::KnowledgeBase;
use crate::error::Error;
use crate::name::Name;
use crate::scope::Scope;
use crate::transaction::Author;

/// How long a runner may be silent before its runs go to others.
const TERM: Duration = Duration::from_secs(30);

/// Tells which runs a runner has in hand, and asks for more. Send it at least every 30 seconds.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Assign {
    /// A name that no other runner has.
    pub runner: Name,
    /// All that it has yet to report. Any other run of its own is free again.
    #[serde(default)]
    pub holding: Vec<Run>,
    /// The plan whose ready runs it takes, up to its `limit`. Without one, it only keeps what it holds.
    #[serde(default)]
    pub plan: Option<PlanRuns>,
}

impl Assign {
    /// Holds nothing, and asks for nothing.
    pub fn new(runner: Name) -> Self {
        Assign { runner, holding: Vec::new(), plan: None }
    }
}

/// What a runner has been given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Assignment {
    /// Its runs are now this runner's. Null if it asked for none.
    pub plan: Option<Plan>,
    /// The only source that its results may have, if its token is a reporter's.
    pub source: Option<Name>,
}

/// By the author and the runner.
type Held = FxHashMap<(Option<Name>, Name), (Vec<Run>, Instant)>;

#[derive(Default)]
pub(crate) struct Leases(Mutex<Held>);

impl Leases {
    pub fn all(&self) -> FxHashSet<Run> {
        self.0.lock().values().filter(|(_, told)| told.elapsed() < TERM).flat_map(|(runs, _)| runs).cloned().collect()
    }

    fn set(&self, holder: (Option<Name>, Name), runs: Vec<Run>) {
        let mut held = self.0.lock();
        held.insert(holder, (runs, Instant::now()));
        held.retain(|_, (runs, told)| !runs.is_empty() && told.elapsed() < TERM);
    }
}

impl KnowledgeBase {
    /// Plans around the runs that are in hand, and gives the plan's own to this runner.
    pub fn assign(&self, request: &Assign, author: &Author) -> Result<Assignment, Error> {
        let holder = (author.name.clone(), request.runner.clone());
        self.leases.set(holder.clone(), request.holding.clone());
        let plan = request.plan.as_ref().map(|question| {
            // The leases are read first. A run is released after its result is stored, so it is seen one way or the other.
            self.with_scratch(
                || self.leases.all(),
                |view, scratch, in_hand| {
                    let plan =
                        PlanRuns { ready: true, ..question.clone() }.plan(view, scratch, &Scope::ALL, &in_hand)?;
                    let new = plan.items.iter().map(PlannedRun::run);
                    self.leases.set(holder, request.holding.iter().cloned().chain(new).collect());
                    Ok(plan)
                },
            )
        });
        Ok(Assignment { plan: plan.transpose()?, source: author.source.clone() })
    }
}
