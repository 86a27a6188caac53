//! The threads, the time and the memory of one check.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use corollary_engine::theory::{Derived, Facts};
use corollary_engine::{Budget, EngineError};

use super::{CheckError, Checker};
use crate::limits;

pub(super) struct Session<'a> {
    checker: &'a Checker,
    started: Instant,
    trace_steps: AtomicUsize,
}

impl Session<'_> {
    pub fn start(checker: &Checker) -> Session<'_> {
        Session { checker, started: Instant::now(), trace_steps: AtomicUsize::new(0) }
    }

    pub fn derive(&self, facts: Facts) -> Result<Derived, CheckError> {
        facts.derive(self.budget()?).map_err(|error| self.explain(error))
    }

    /// For the next run of the rules.
    fn budget(&self) -> Result<Budget, CheckError> {
        let left = |time: Duration| {
            time.checked_sub(self.started.elapsed())
                .ok_or_else(|| CheckError::TooLarge(format!("it took over {time:?}")))
        };
        let mut budget = Budget::default();
        budget.time = self.checker.time.map(left).transpose()?;
        budget.bytes = Some(self.checker.megabytes.saturating_mul(1 << 20));
        Ok(budget)
    }

    /// The engine's own message names relations, which a designer has never heard of.
    fn explain(&self, error: EngineError) -> CheckError {
        let too_large = || CheckError::TooLarge(format!("it takes over {} MiB", self.checker.megabytes));
        match error {
            EngineError::OverBudget(_) => self.budget().err().unwrap_or_else(too_large),
            other => CheckError::Engine(other),
        }
    }

    pub fn count_trace_steps(&self, steps: usize) -> Result<(), CheckError> {
        let too_long = || CheckError::TooLarge(format!("its counterexamples have over {} steps", limits::TRACE_STEPS));
        (self.trace_steps.fetch_add(steps, Relaxed) + steps <= limits::TRACE_STEPS).then_some(()).ok_or_else(too_long)
    }

    /// In the order of the jobs. None is started after one has failed.
    pub fn in_parallel<J: Sync, T: Send>(
        &self,
        jobs: &[J],
        work: impl Fn(&J) -> Result<T, CheckError> + Sync,
    ) -> Result<Vec<T>, CheckError> {
        let next = AtomicUsize::new(0);
        let share = || {
            let mine = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&at| at < jobs.len());
            Vec::from_iter(mine.map(|at| (at, work(&jobs[at]).inspect_err(|_| next.store(jobs.len(), Relaxed)))))
        };
        let mut done = std::thread::scope(|scope| {
            let others = Vec::from_iter((1..self.checker.workers.get().min(jobs.len())).map(|_| scope.spawn(share)));
            let mut done = share();
            done.extend(
                others
                    .into_iter()
                    .flat_map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            );
            done
        });
        done.sort_by_key(|&(at, _)| at);
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
