//! An engine, with the revision that it stands at.

use std::sync::Arc;
use std::thread::JoinHandle;

use corollary_engine::{Changes, Engine, EngineError, Interrupt, Placement, Snapshot};
use corollary_rules::algebra::ALGEBRA;
use jiff::Timestamp;

use super::{add_difference, start_engine};
use crate::cancellation::Cancellation;
use crate::catalog::{Catalog, Edit};
use crate::changes::RevisionChanges;
use crate::changes::difference::between;
use crate::error::Error;
use crate::log::{Entries, Replay};
use crate::monitors::{Monitors, count_violations};
use crate::view::{Monitored, View};

/// A revision whose records and deviations are known, and whose statuses are not yet.
pub(crate) struct PendingRevision {
    pub revision: u64,
    pub time: Timestamp,
    pub catalog: Catalog,
    pub facts: Changes,
    pub monitored: Monitored,
}

impl PendingRevision {
    pub fn new(Replay { edit, revision, time, .. }: Replay, monitored: Monitored) -> PendingRevision {
        let (catalog, facts) = edit.finish();
        PendingRevision { revision, time, catalog, facts, monitored }
    }

    fn with_statuses(self, derive: impl FnOnce(Changes) -> Result<Snapshot, EngineError>) -> Result<Arc<View>, Error> {
        let PendingRevision { revision, time, catalog, facts, monitored } = self;
        Ok(Arc::new(View { revision, time, catalog, derived: derive(facts)?, monitored, slice: None, lens: None }))
    }
}

/// The algebra's engine, and those for events.
struct Engines {
    algebra: Engine,
    /// What a checkpoint has derived, while the algebra's engine is still empty. That gets its facts only once they change.
    saved: Option<Snapshot>,
    /// Those facts, if another thread is reading them ahead.
    saved_inputs: Option<JoinHandle<Changes>>,
    monitors: Monitors,
    placement: Placement,
    interrupt: Interrupt,
}

impl Engines {
    fn start(placement: &Placement, interrupt: &Interrupt) -> Result<Engines, Error> {
        let (algebra, monitors) = (start_engine(placement, interrupt)?, Monitors::new(placement, interrupt));
        Ok(Engines {
            algebra,
            saved: None,
            saved_inputs: None,
            monitors,
            placement: placement.clone(),
            interrupt: interrupt.clone(),
        })
    }

    /// The checkpoint's facts, which the caller must give to the algebra's engine.
    fn take_saved_inputs(&mut self) -> Option<Changes> {
        let saved = self.saved.take()?;
        Some(self.saved_inputs.take().and_then(|reader| reader.join().ok()).unwrap_or_else(|| saved.inputs()))
    }

    fn commit_all(&mut self, commits: Vec<Changes>) -> Result<Vec<Snapshot>, EngineError> {
        if let Some(saved) = self.saved.as_ref().filter(|_| commits.iter().all(Changes::is_empty)) {
            return Ok(vec![saved.clone(); commits.len()]);
        } else if let Some(inputs) = self.take_saved_inputs() {
            self.algebra.commit(inputs)?;
        }
        self.algebra.commit_all(commits)
    }

    /// For a commit whose own changes nobody will ask for.
    fn catch_up(&mut self, facts: Changes) -> Result<Snapshot, EngineError> {
        if let Some(saved) = self.saved.as_ref().filter(|_| facts.is_empty()) {
            return Ok(saved.clone());
        }
        let mut all = self.take_saved_inputs().unwrap_or_else(|| Changes::new(&ALGEBRA.program));
        all.append(facts).and_then(|()| self.algebra.commit(all))
    }

    fn monitor(&mut self, mut replay: Replay) -> Result<PendingRevision, Error> {
        let (catalog, algebra) = (&replay.edit.catalog, self.algebra.snapshot());
        let monitored = self.monitors.advance(catalog, replay.time, algebra, replay.overruns.as_ref())?;
        // A monitor that was interrupted looks like one that overran.
        if self.interrupt.is_raised() {
            return Err(Error::Cancelled);
        }
        count_violations(&mut replay.edit, &monitored.ledger)?;
        replay.edit.settle(replay.time)?;
        Ok(PendingRevision::new(replay, monitored))
    }
}

pub(crate) struct Deriver {
    pub view: Arc<View>,
    engines: Engines,
    /// The engine holds changes that `view` does not, so nothing more may be asked of it.
    is_ahead: bool,
    /// Some of the records or the statuses may still be in a checkpoint.
    is_cold: bool,
}

impl Deriver {
    pub fn start(replay: Replay, placement: &Placement, interrupt: &Interrupt) -> Result<Deriver, Error> {
        Deriver::resume(replay, None, placement, interrupt)
    }

    /// `saved` is what a checkpoint has derived, and the replay's facts are those that have changed since. If none has,
    /// nothing is derived for now.
    pub fn resume(
        replay: Replay,
        saved: Option<Snapshot>,
        placement: &Placement,
        interrupt: &Interrupt,
    ) -> Result<Deriver, Error> {
        let (is_cold, mut engines) = (saved.is_some(), Engines { saved, ..Engines::start(placement, interrupt)? });
        let view = engines.monitor(replay)?.with_statuses(|facts| engines.catch_up(facts))?;
        Ok(Deriver { view, engines, is_ahead: false, is_cold })
    }

    /// Another engine, at the same revision.
    pub fn copy_of(view: &View, placement: &Placement, interrupt: &Interrupt) -> Result<Deriver, Error> {
        let mut engines = Engines::start(placement, interrupt)?;
        let view = Arc::new(View { derived: engines.algebra.commit(view.derived.inputs())?, ..view.clone() });
        Ok(Deriver { view, engines, is_ahead: false, is_cold: false })
    }

    /// A write will probably need the facts that are still in a checkpoint, so this starts to read them.
    pub fn read_ahead(&mut self) {
        if let Some(saved) = self.engines.saved.clone().filter(|_| self.engines.saved_inputs.is_none()) {
            self.engines.saved_inputs = std::thread::Builder::new().spawn(move || saved.inputs()).ok();
        }
    }

    /// Takes all that is still in a checkpoint into memory and into the engine. No answer changes by that.
    pub fn warm_up(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.is_cold) {
            self.check_health()?;
            self.read_ahead();
            let mut view = View::clone(&self.view);
            view.catalog.load();
            self.is_ahead = true;
            if let Some(inputs) = self.engines.take_saved_inputs() {
                view.derived = self.engines.algebra.commit(inputs)?;
            }
            self.settle_at(Arc::new(view));
        }
        Ok(())
    }

    /// Derives what follows from the events, and counts the violations as results.
    pub fn monitor(&mut self, replay: Replay) -> Result<PendingRevision, Error> {
        self.check_health()?;
        self.engines.monitor(replay)
    }

    /// It has no facts in a deriver that was resumed from a checkpoint, until some change or it warms up.
    pub fn engine(&self) -> &Engine {
        &self.engines.algebra
    }

    pub fn placement(&self) -> &Placement {
        &self.engines.placement
    }

    fn check_health(&self) -> Result<(), Error> {
        // A lost node can leave it in the middle of anything, and is not the end of the base.
        if let Placement::Nodes(formation) = self.placement() {
            formation.check();
        }
        if self.is_ahead { Err(EngineError::Stopped("an earlier write failed".into()).into()) } else { Ok(()) }
    }

    /// Derives the revisions together. The deriver is of no use until it has been told to `settle_at` the last of them.
    pub fn derive(&mut self, mut revisions: Vec<PendingRevision>) -> Result<Vec<Arc<View>>, Error> {
        self.check_health()?;
        self.is_ahead = true;
        let take =
            |pending: &mut PendingRevision| std::mem::replace(&mut pending.facts, Changes::new(&ALGEBRA.program));
        let snapshots = self.engines.commit_all(revisions.iter_mut().map(take).collect())?;
        revisions.into_iter().zip(snapshots).map(|(pending, derived)| pending.with_statuses(|_| Ok(derived))).collect()
    }

    pub fn settle_at(&mut self, view: Arc<View>) {
        (self.view, self.is_ahead) = (view, false);
    }

    /// Forgets the revisions that it has derived since it last settled. `last` is the last of them.
    pub fn take_back(&mut self, last: &View) -> Result<(), Error> {
        let mut changes = Changes::new(&ALGEBRA.program);
        add_difference(&mut changes, &last.derived, &self.view.derived);
        self.engines.commit_all(vec![changes])?;
        self.is_ahead = false;
        Ok(())
    }

    /// Moves the clock within the revision.
    pub fn pass_time(&mut self, now: Timestamp) -> Result<(), Error> {
        let arrival = self.view.time;
        self.take(Replay { time: now, ..Replay::after(&self.view) })?;
        self.view = Arc::new(View { time: arrival, ..View::clone(&self.view) });
        Ok(())
    }

    /// Goes to any view of the same base, earlier or later, by the difference in the inputs.
    pub fn move_to(&mut self, view: &View) -> Result<(), Error> {
        self.check_health()?;
        let (engines, mut changes) = (&mut self.engines, Changes::new(&ALGEBRA.program));
        add_difference(&mut changes, &self.view.derived, &view.derived);
        engines.monitors = Monitors::new(&engines.placement, &engines.interrupt);
        self.view = Arc::new(View { derived: engines.catch_up(changes)?, ..view.clone() });
        Ok(())
    }

    pub fn take(&mut self, replay: Replay) -> Result<(), Error> {
        let pending = self.monitor(replay)?;
        let view = self.derive(vec![pending])?.remove(0);
        self.settle_at(view);
        Ok(())
    }

    /// Goes forward to a later revision, with one pass of the engine for all those between.
    pub fn advance(&mut self, entries: &Entries, revision: u64, cancellation: &Cancellation) -> Result<(), Error> {
        if revision > self.view.revision {
            let mut replay = Replay::after(&self.view);
            replay.advance(entries, revision, cancellation)?;
            self.take(replay)?;
        }
        Ok(())
    }

    /// Goes forward by one revision, and tells what it changed.
    pub fn follow(&mut self, entries: &Entries) -> Result<RevisionChanges, Error> {
        let (before, mut replay) = (self.view.clone(), Replay::after(&self.view));
        let entry = entries.read(before.revision + 1)?;
        replay.apply(&entry)?;
        self.take(replay)?;
        Ok(between(&before, &self.view, entry.records_of_main()))
    }

    /// The view after an edit that leaves the events as they are. The engine then takes the edit back.
    pub fn try_out(&mut self, edit: Edit) -> Result<Arc<View>, Error> {
        let before = self.view.clone();
        let pending = PendingRevision::new(Replay { edit, ..Replay::after(&before) }, before.monitored.clone());
        let tried = self.derive(vec![pending])?.remove(0);
        self.engines.commit_all(vec![tried.derived.reversal()])?;
        self.settle_at(before);
        Ok(tried)
    }

    /// Changes the catalog for good, within the revision. That is for an engine whose views are never published.
    pub fn apply(&mut self, edit: Edit) -> Result<(), Error> {
        let pending = PendingRevision::new(Replay { edit, ..Replay::after(&self.view) }, self.view.monitored.clone());
        let view = match pending.facts.is_empty() {
            true => Arc::new(View { catalog: pending.catalog, ..View::clone(&self.view) }),
            false => self.derive(vec![pending])?.remove(0),
        };
        self.settle_at(view);
        Ok(())
    }
}
