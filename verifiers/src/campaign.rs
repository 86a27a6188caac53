//! The loop of `verify`: plan, run, record, and plan again.
//!
//! Each result can decide other cells, so a plan is out of date as soon as one of its runs ends. For example, once
//! `set(b, d)` fails, a property with `any-fail` needs no run of `set(a, b, d)`. So the loop asks for only as many runs
//! as it can start, and asks again after each result. Where planning is slower than running, it takes more runs from
//! each plan.
//!
//! The base leases the runs that it hands out, so that several machines can share one goal.

use std::collections::{HashSet, VecDeque};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use corollary_model::{Assign, Outcome, Plan, PlanRuns, PlannedRun, RunKey};
use jiff::Timestamp;

use crate::shell::{Finished, Shell};

/// How often the leases are renewed. This is well within their term.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How often to ask for work while others have it all.
const POLL: Duration = Duration::from_millis(250);
/// A plan that takes less than this is made anew for each run. A slower one is used for a few times as long as it took.
const QUICK_PLAN: Duration = Duration::from_millis(100);
const PLAN_LIFE: u32 = 4;
/// If so many runs from the start are all inconclusive, the command is broken.
const GIVE_UP_AFTER: usize = 25;

/// What a campaign needs from its caller: access to the base, and a display of progress.
pub trait CampaignBackend {
    /// Why the base could not be reached, or refused.
    type Error;

    /// Renews this runner's leases. It gives a plan exactly if the request has one.
    fn assign(&mut self, request: &Assign) -> Result<Option<Plan>, Self::Error>;

    /// Stores these results.
    fn record(&mut self, finished: &[Finished]) -> Result<(), Self::Error>;

    /// Tells of progress.
    fn show(&mut self, tally: &Tally);
}

/// What to verify, and how.
#[derive(Clone, Debug)]
pub struct Campaign {
    /// What to decide.
    pub goal: PlanRuns,
    /// What decides one cell.
    pub shell: Shell,
    /// How many runs at a time.
    pub jobs: NonZeroUsize,
    /// The most runs to start.
    pub budget: Option<usize>,
}

/// Why the loop ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// There is nothing left to run.
    #[default]
    Exhausted,
    /// The budget is spent.
    Budget,
    /// It was told to stop.
    Cancelled,
    /// The first runs were all inconclusive.
    GaveUp,
}

/// How far the loop has come.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Its own runs that passed.
    pub passed: usize,
    /// Its own runs that failed.
    pub failed: usize,
    /// Its own runs that decided nothing.
    pub inconclusive: usize,
    /// The goal's unknown cells at the start.
    pub unknown_at_first: usize,
    /// The latest plan.
    pub plan: Plan,
    /// Why the loop ended. It means nothing until then.
    pub ending: Ending,
}

impl Tally {
    /// Its own runs.
    pub fn runs(&self) -> usize {
        self.passed + self.failed + self.inconclusive
    }

    /// The cells that have been decided since the start, beyond one for each of its own conclusive runs.
    pub fn saved(&self) -> usize {
        self.unknown_at_first.saturating_sub(self.plan.unknown + self.passed + self.failed)
    }
}

struct Loop<'a, B> {
    campaign: &'a Campaign,
    backend: &'a mut B,
    request: Assign,
    goal: PlanRuns,
    tally: Tally,
    queue: VecDeque<RunKey>,
    running: HashSet<RunKey>,
    /// None is started twice, whatever the plans say.
    started: HashSet<RunKey>,
    /// When the plan came, how long it took, and how many runs had ended by then.
    planned: (Instant, Duration, usize),
    asked_at: Instant,
    /// How many runs to take with one plan, besides those that can start at once.
    spare: usize,
}

impl Campaign {
    /// Setting `cancel` ends the runs in hand, whose results are then not stored. An error sets it too.
    pub fn run<B: CampaignBackend>(&self, backend: &mut B, cancel: &AtomicBool) -> Result<Tally, B::Error> {
        let (runner, mut goal) =
            (format!("{:032x}", fastrand::u128(..)).parse().expect("digits are a name"), self.goal.clone());
        goal.tried_since = goal.tried_since.or(Some(Timestamp::now()));
        let (queue, running, started, tally) = Default::default();
        let (request, planned) = (Assign::new(runner), (Instant::now(), Duration::ZERO, 0));
        let mut state = Loop {
            campaign: self,
            backend,
            request,
            goal,
            tally,
            queue,
            running,
            started,
            planned,
            asked_at: planned.0,
            spare: 0,
        };
        let (done, finished) = mpsc::channel();
        std::thread::scope(|scope| {
            let start = |run: RunKey| {
                let done = done.clone();
                scope.spawn(move || done.send((run.clone(), self.shell.verify(run, cancel))).is_ok());
            };
            state.run_to_the_end(&start, &finished, cancel).inspect_err(|_| cancel.store(true, Ordering::Relaxed))
        })?;
        state.queue.clear();
        state.ask(Some(0))?;
        Ok(state.tally)
    }
}

type Ended = (RunKey, Option<Finished>);

impl<B: CampaignBackend> Loop<'_, B> {
    fn run_to_the_end(
        &mut self,
        start: &dyn Fn(RunKey),
        finished: &Receiver<Ended>,
        cancel: &AtomicBool,
    ) -> Result<(), B::Error> {
        self.ask(Some(self.free_slots()))?;
        self.tally.unknown_at_first = self.tally.plan.unknown;
        loop {
            let stop = self.reason_to_stop(cancel);
            if stop.is_none() && self.free_slots() > 0 && self.needs_a_plan() {
                self.replan()?;
            } else if self.asked_at.elapsed() >= HEARTBEAT {
                self.ask(None)?;
            }
            while stop.is_none()
                && self.free_slots() > 0
                && let Some(run) = self.queue.pop_front()
            {
                self.started.insert(run.clone());
                self.running.insert(run.clone());
                start(run);
            }
            self.backend.show(&self.tally);
            let is_exhausted = self.planned.2 == self.tally.runs() && self.tally.plan.in_hand == 0;
            if self.running.is_empty() && (stop.is_some() || is_exhausted) {
                self.tally.ending = stop.unwrap_or_default();
                return Ok(());
            }
            self.record(finished.recv_timeout(POLL).into_iter().chain(finished.try_iter()).collect())?;
        }
    }

    fn reason_to_stop(&self, cancel: &AtomicBool) -> Option<Ending> {
        let reasons = [
            (cancel.load(Ordering::Relaxed), Ending::Cancelled),
            (self.tally.inconclusive >= GIVE_UP_AFTER && self.tally.inconclusive == self.tally.runs(), Ending::GaveUp),
            (self.left() == 0, Ending::Budget),
        ];
        reasons.into_iter().find_map(|(holds, ending)| holds.then_some(ending))
    }

    fn left(&self) -> usize {
        self.campaign.budget.map_or(usize::MAX, |budget| budget - self.started.len())
    }

    /// How many runs can start now.
    fn free_slots(&self) -> usize {
        self.left().min(self.campaign.jobs.get() - self.running.len())
    }

    fn needs_a_plan(&self) -> bool {
        let (age, (_, took, runs)) = (self.planned.0.elapsed(), self.planned);
        let (has_news, is_old) = (runs != self.tally.runs(), took < QUICK_PLAN || age > PLAN_LIFE * took);
        let waits_for_others = self.tally.plan.in_hand > self.running.len() && age >= POLL.max(PLAN_LIFE * took);
        if self.queue.is_empty() { has_news || waits_for_others } else { has_news && is_old }
    }

    /// Where runs are much quicker than plans, each plan gives more of them.
    fn replan(&mut self) -> Result<(), B::Error> {
        let (age, took) = (self.planned.0.elapsed(), self.planned.1);
        let is_planning_too_slow = took >= QUICK_PLAN && age < PLAN_LIFE * took;
        self.spare =
            if is_planning_too_slow { (2 * self.spare + 1).min(self.tally.runs() / 2) } else { self.spare / 2 };
        self.queue.clear();
        self.ask(Some(self.left().min(self.free_slots() + self.spare)))
    }

    fn ask(&mut self, runs: Option<usize>) -> Result<(), B::Error> {
        self.request.holding = self.running.iter().chain(&self.queue).cloned().collect();
        self.goal.limit = runs.map(|runs| runs.try_into().unwrap_or(u32::MAX));
        self.request.plan = runs.map(|_| self.goal.clone());
        self.asked_at = Instant::now();
        if let Some(plan) = self.backend.assign(&self.request)? {
            self.queue.extend(plan.items.iter().map(PlannedRun::run).filter(|run| !self.started.contains(run)));
            self.request.goes_on = true;
            (self.planned, self.tally.plan) = ((Instant::now(), self.asked_at.elapsed(), self.tally.runs()), plan);
        }
        Ok(())
    }

    fn record(&mut self, ended: Vec<Ended>) -> Result<(), B::Error> {
        ended.iter().for_each(|(run, _)| _ = self.running.remove(run));
        let finished @ [_, ..] = &Vec::from_iter(ended.into_iter().filter_map(|(_, finished)| finished))[..] else {
            return Ok(());
        };
        self.backend.record(finished)?;
        for Finished { outcome, .. } in finished {
            *match outcome {
                Outcome::Passed => &mut self.tally.passed,
                Outcome::Failed => &mut self.tally.failed,
                Outcome::Unknown | Outcome::Irrelevant => &mut self.tally.inconclusive,
            } += 1;
        }
        Ok(())
    }
}
