//! Keeps runners from doing the same work. Leases live in memory: each runner keeps telling what it holds.

use std::sync::atomic::{AtomicBool, Ordering};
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
/// After a restart, how long the runners of before have to tell what they hold.
const ROLL_CALL: Duration = Duration::from_secs(7);

/// Tells which runs a runner has in hand, and asks for more. Send it at least every 30 seconds.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Assign {
    /// A name that no other runner has.
    pub runner: Name,
    /// Whether it has asked before. A server that has restarted since then waits a little for the other runners.
    #[serde(default)]
    pub goes_on: bool,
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
        Assign { runner, goes_on: false, holding: Vec::new(), plan: None }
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

pub(crate) struct Leases {
    held: Mutex<Held>,
    since: Instant,
    has_restarted: AtomicBool,
}

impl Leases {
    pub fn new() -> Self {
        Leases { held: Mutex::default(), since: Instant::now(), has_restarted: AtomicBool::new(false) }
    }

    pub fn all(&self) -> FxHashSet<Run> {
        self.held
            .lock()
            .values()
            .filter(|(_, told)| told.elapsed() < TERM)
            .flat_map(|(runs, _)| runs)
            .cloned()
            .collect()
    }

    /// Returns whether the holder is new.
    fn set(&self, holder: (Option<Name>, Name), runs: Vec<Run>) -> bool {
        let mut held = self.held.lock();
        held.retain(|_, (_, told)| told.elapsed() < TERM);
        held.insert(holder, (runs, Instant::now())).is_none()
    }
}

impl KnowledgeBase {
    /// Plans around the runs that are in hand, and gives the plan's own to this runner.
    pub fn assign(&self, request: &Assign, author: &Author) -> Result<Assignment, Error> {
        let holder = (author.name.clone(), request.runner.clone());
        let is_forgotten = self.leases.set(holder.clone(), request.holding.clone()) && request.goes_on;
        let has_restarted = self.leases.has_restarted.fetch_or(is_forgotten, Ordering::Relaxed) || is_forgotten;
        let is_calling_the_roll = has_restarted && self.leases.since.elapsed() < ROLL_CALL;
        let plan = request.plan.as_ref().map(|question| {
            let limit = if is_calling_the_roll { Some(0) } else { question.limit };
            // The leases are read first. A run is released only after its result is stored, so one of the two shows.
            self.with_scratch(
                || self.leases.all(),
                |view, scratch, in_hand| {
                    let mut plan = PlanRuns { ready: true, limit, ..question.clone() }.plan(
                        view,
                        scratch,
                        &Scope::ALL,
                        &in_hand,
                    )?;
                    // For all that is known, the rest is in others' hands.
                    plan.in_hand += if is_calling_the_roll { plan.unknown + plan.unshrunk } else { 0 };
                    let new = plan.items.iter().map(PlannedRun::run);
                    self.leases.set(holder, request.holding.iter().cloned().chain(new).collect());
                    Ok(plan)
                },
            )
        });
        Ok(Assignment { plan: plan.transpose()?, source: author.source.clone() })
    }
}
