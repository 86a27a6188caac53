//! An engine, with the revision that it stands at.

use std::sync::Arc;

use corollary_engine::{Budget, Changes, Engine, EngineError, Interrupt, Placement, Program};
use jiff::Timestamp;

use super::difference;
use super::entries::Entries;
use super::feed::RevisionChanges;
use super::replay::Replay;
use super::view::View;
use crate::algebra::combination::Combination;
use crate::algebra::theory::THEORY;
use crate::catalog::{Catalog, Edit};
use crate::error::Error;
use crate::events::{Monitored, Monitors};

/// A revision whose records are known, and whose statuses are not yet.
pub(crate) struct Step {
    pub revision: u64,
    pub time: Timestamp,
    pub catalog: Catalog,
    pub facts: Changes,
    pub monitored: Monitored,
}

impl Step {
    fn new(Replay { edit, revision, time }: Replay, monitored: Monitored) -> Step {
        let (catalog, facts) = edit.finish();
        Step { revision, time, catalog, facts, monitored }
    }

    fn monitored(mut replay: Replay, monitors: &mut Monitors, engine: &Engine) -> Result<Step, Error> {
        let monitored = monitors.advance(&replay.edit.catalog, replay.time, engine.snapshot())?;
        replay.edit.count_violations(&monitored.ledger)?;
        Ok(Step::new(replay, monitored))
    }
}

/// For a program of our own, which needs no bounds.
pub(crate) fn start_engine(program: &Arc<Program>, placement: &Placement) -> Result<Engine, EngineError> {
    Engine::start_on(program.clone(), placement, Budget::default(), Interrupt::default())
}

pub(crate) struct Deriver {
    pub view: Arc<View>,
    engine: Engine,
    monitors: Monitors,
    placement: Placement,
    /// The engine holds changes that `view` does not, so nothing more may be asked of it.
    is_ahead: bool,
}

impl Deriver {
    pub fn start(replay: Replay, placement: &Placement) -> Result<Deriver, Error> {
        let (engine, mut monitors) = (start_engine(&THEORY.program, placement)?, Monitors::new(placement));
        Deriver::at(Step::monitored(replay, &mut monitors, &engine)?, engine, placement, monitors)
    }

    /// Another engine, at the same revision.
    pub fn copy_of(view: &View, placement: &Placement) -> Result<Deriver, Error> {
        let View { revision, time, catalog, derived, monitored } = view.clone();
        let step = Step { revision, time, catalog, facts: derived.inputs(), monitored };
        Deriver::at(step, start_engine(&THEORY.program, placement)?, placement, Monitors::new(placement))
    }

    fn at(step: Step, mut engine: Engine, placement: &Placement, monitors: Monitors) -> Result<Deriver, Error> {
        let Step { revision, time, catalog, facts, monitored } = step;
        let view = Arc::new(View { revision, time, catalog, derived: engine.commit(facts)?, monitored });
        Ok(Deriver { view, engine, monitors, placement: placement.clone(), is_ahead: false })
    }

    /// Derives what follows from the events, and counts the violations as results.
    pub fn step(&mut self, replay: Replay) -> Result<Step, Error> {
        self.check_health()?;
        Step::monitored(replay, &mut self.monitors, &self.engine)
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(super) fn check_health(&self) -> Result<(), Error> {
        // A lost node can leave it in the middle of anything, and is not the end of the base.
        if let Placement::Nodes(formation) = &self.placement {
            formation.check();
        }
        if self.is_ahead { Err(EngineError::Stopped("an earlier write failed".into()).into()) } else { Ok(()) }
    }

    /// Derives the steps together. The deriver is of no use until it has been told to `settle_at` the last of them.
    pub fn derive(&mut self, steps: Vec<Step>) -> Result<Vec<Arc<View>>, Error> {
        self.check_health()?;
        self.is_ahead = true;
        let (heads, facts): (Vec<_>, Vec<_>) = steps
            .into_iter()
            .map(|step| ((step.revision, step.time, step.catalog, step.monitored), step.facts))
            .unzip();
        let views = heads.into_iter().zip(self.engine.commit_all(facts)?);
        Ok(views
            .map(|((revision, time, catalog, monitored), derived)| {
                Arc::new(View { revision, time, catalog, derived, monitored })
            })
            .collect())
    }

    pub fn settle_at(&mut self, view: Arc<View>) {
        (self.view, self.is_ahead) = (view, false);
    }

    fn take(&mut self, replay: Replay) -> Result<(), Error> {
        let step = self.step(replay)?;
        let view = self.derive(vec![step])?.remove(0);
        self.settle_at(view);
        Ok(())
    }

    /// Goes forward to a later revision in one stride.
    pub fn advance(&mut self, entries: &Entries, revision: u64) -> Result<(), Error> {
        if revision > self.view.revision {
            let mut replay = Replay::after(&self.view);
            replay.advance(entries, revision)?;
            self.take(replay)?;
        }
        Ok(())
    }

    /// Goes forward by one revision, and tells what it changed.
    pub(super) fn follow(&mut self, entries: &Entries) -> Result<RevisionChanges, Error> {
        let (before, mut replay) = (self.view.clone(), Replay::after(&self.view));
        let entry = entries.read(before.revision + 1)?;
        replay.apply(&entry)?;
        self.take(replay)?;
        Ok(difference::between(&before, &self.view, &entry.records))
    }

    /// Answers as if the combination were known.
    pub fn supposing<T>(
        &mut self,
        combination: &Combination,
        answer: impl FnOnce(&View, &Engine) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check_health()?;
        if self.view.catalog.known.known_id(combination.as_str()).is_some() {
            return answer(&self.view, &self.engine);
        }
        let mut edit = Edit::new(self.view.catalog.clone());
        edit.suppose(combination, true)?;
        self.trying(edit, answer)
    }

    /// For an edit that leaves the events as they are.
    pub fn trying<T>(
        &mut self,
        edit: Edit,
        answer: impl FnOnce(&View, &Engine) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let replay = Replay { edit, revision: self.view.revision, time: self.view.time };
        self.trying_step(Step::new(replay, self.view.monitored.clone()), answer)
    }

    /// The step gets an epoch of its own, which is never published and is then taken back.
    pub fn trying_step<T>(
        &mut self,
        step: Step,
        answer: impl FnOnce(&View, &Engine) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (before, tried) = (self.view.clone(), self.derive(vec![step])?.remove(0));
        let answer = answer(&tried, &self.engine);
        self.engine.commit(tried.derived.reversal())?;
        self.settle_at(before);
        answer
    }

    /// Changes the catalog for good, within the revision. That is for an engine whose views are never published.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Edit) -> Result<T, Error>) -> Result<T, Error> {
        let mut replay = Replay::after(&self.view);
        let (outcome, step) = (change(&mut replay.edit)?, Step::new(replay, self.view.monitored.clone()));
        let view = match step.facts.is_empty() {
            true => Arc::new(View { catalog: step.catalog, ..View::clone(&self.view) }),
            false => self.derive(vec![step])?.remove(0),
        };
        self.settle_at(view);
        Ok(outcome)
    }
}
