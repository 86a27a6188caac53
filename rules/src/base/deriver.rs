//! An engine, with the revision that it stands at.

use std::num::NonZeroUsize;
use std::sync::Arc;

use corollary_engine::{Changes, Engine, EngineError};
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

/// A revision whose records are known, and whose statuses are not yet.
pub(crate) struct Step {
    pub revision: u64,
    pub time: Timestamp,
    pub catalog: Catalog,
    pub facts: Changes,
}

impl From<Replay> for Step {
    fn from(Replay { edit, revision, time }: Replay) -> Step {
        let (catalog, facts) = edit.finish();
        Step { revision, time, catalog, facts }
    }
}

pub(crate) struct Deriver {
    pub view: Arc<View>,
    engine: Engine,
    /// The engine holds changes that `view` does not, so nothing more may be asked of it.
    is_ahead: bool,
}

impl Deriver {
    pub fn start(replay: Replay, workers: NonZeroUsize) -> Result<Deriver, Error> {
        Deriver::at(replay.into(), workers)
    }

    /// Another engine, at the same revision.
    pub fn copy_of(View { revision, time, catalog, derived }: &View, workers: NonZeroUsize) -> Result<Deriver, Error> {
        Deriver::at(
            Step { revision: *revision, time: *time, catalog: catalog.clone(), facts: derived.inputs() },
            workers,
        )
    }

    fn at(Step { revision, time, catalog, facts }: Step, workers: NonZeroUsize) -> Result<Deriver, Error> {
        let mut engine = Engine::start(THEORY.program.clone(), workers)?;
        let view = Arc::new(View { revision, time, catalog, derived: engine.commit(facts)? });
        Ok(Deriver { view, engine, is_ahead: false })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(super) fn check_health(&self) -> Result<(), Error> {
        if self.is_ahead { Err(EngineError::Stopped("an earlier write failed".into()).into()) } else { Ok(()) }
    }

    /// Derives the steps together. The deriver is of no use until it has been told to `settle_at` the last of them.
    pub fn derive(&mut self, steps: Vec<Step>) -> Result<Vec<Arc<View>>, Error> {
        self.check_health()?;
        self.is_ahead = true;
        let (heads, facts): (Vec<_>, Vec<_>) =
            steps.into_iter().map(|step| ((step.revision, step.time, step.catalog), step.facts)).unzip();
        let views = heads.into_iter().zip(self.engine.commit_all(facts)?);
        Ok(views
            .map(|((revision, time, catalog), derived)| Arc::new(View { revision, time, catalog, derived }))
            .collect())
    }

    pub fn settle_at(&mut self, view: Arc<View>) {
        (self.view, self.is_ahead) = (view, false);
    }

    /// Goes forward to a later revision in one stride.
    pub fn advance(&mut self, entries: &Entries, revision: u64) -> Result<(), Error> {
        if revision > self.view.revision {
            let mut replay = Replay::after(&self.view);
            replay.advance(entries, revision)?;
            let view = self.derive(vec![replay.into()])?.remove(0);
            self.settle_at(view);
        }
        Ok(())
    }

    /// Goes forward by one revision, and tells what it changed.
    pub(super) fn follow(&mut self, entries: &Entries) -> Result<RevisionChanges, Error> {
        let (before, mut replay) = (self.view.clone(), Replay::after(&self.view));
        let entry = entries.read(before.revision + 1)?;
        replay.apply(&entry)?;
        let view = self.derive(vec![replay.into()])?.remove(0);
        self.settle_at(view);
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

    /// The edit gets an epoch of its own, which is never published and is then taken back.
    pub fn trying<T>(
        &mut self,
        edit: Edit,
        answer: impl FnOnce(&View, &Engine) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (before, revision, time) = (self.view.clone(), self.view.revision, self.view.time);
        let tried = self.derive(vec![Replay { edit, revision, time }.into()])?.remove(0);
        let answer = answer(&tried, &self.engine);
        self.engine.commit(tried.derived.reversal())?;
        self.settle_at(before);
        answer
    }

    /// Changes the catalog for good, within the revision. That is for an engine whose views are never published.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Edit) -> Result<T, Error>) -> Result<T, Error> {
        let mut replay = Replay::after(&self.view);
        let (outcome, step) = (change(&mut replay.edit)?, Step::from(replay));
        let view = match step.facts.is_empty() {
            true => Arc::new(View { catalog: step.catalog, ..View::clone(&self.view) }),
            false => self.derive(vec![step])?.remove(0),
        };
        self.settle_at(view);
        Ok(outcome)
    }
}
