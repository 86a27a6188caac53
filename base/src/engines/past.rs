//! Derives earlier revisions again from the log, on a spare engine, so that the present never waits for the past.
//!
//! A log can be replayed only forwards, and questions come in any order. So the engine leaves a view behind after each
//! long stretch of the log, a *milestone*. The next question starts from the nearest view or checkpoint before its revision, and
//! reads only the entries after that.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use corollary_engine::Placement;
use parking_lot::Mutex;

use super::deriver::Deriver;
use super::spare::Spare;
use crate::cancellation::Cancellation;
use crate::changes::{Feed, REVISIONS_PER_CALL, RevisionChanges};
use crate::checkpoint::{Start, Use};
use crate::error::Error;
use crate::log::{Entries, Replay};
use crate::view::View;

const KEPT_VIEWS: usize = 8;
const MILESTONES: usize = 8;
/// The records before a replay's first milestone. Each next stretch is twice as long, as a milestone costs a derivation.
const FIRST_STRETCH: usize = 10_000;

#[derive(Default)]
pub(crate) struct Past {
    deriver: Spare<Deriver>,
    /// The changes that it last derived. Streams fall behind together, as after a restart.
    pub feed: Mutex<Feed>,
    /// Revisions that were asked about or are paged through, each with the time of its last use.
    kept: Mutex<VecDeque<(Arc<View>, Instant)>>,
    milestones: Mutex<VecDeque<Arc<View>>>,
    pub replayed_records: AtomicU64,
}

impl Past {
    pub fn release_idle(&self, idle: Duration) {
        self.kept.lock().retain(|(_, used)| used.elapsed() < idle);
        if self.deriver.release_idle(idle) {
            let _freed = (std::mem::take(&mut *self.feed.lock()), std::mem::take(&mut *self.milestones.lock()));
        }
    }

    /// The next page at this revision then needs no replay.
    pub fn keep(&self, view: &Arc<View>) {
        let mut kept = self.kept.lock();
        kept.retain(|(other, _)| other.revision != view.revision);
        kept.truncate(KEPT_VIEWS - 1);
        kept.push_front((view.clone(), Instant::now()));
    }

    pub fn view(
        &self,
        entries: &Entries,
        revision: u64,
        placement: &Placement,
        cancellation: &Cancellation,
    ) -> Result<Arc<View>, Error> {
        entries.check_known(revision)?;
        let kept = self.kept.lock().iter().map(|(view, _)| view).find(|view| view.revision == revision).cloned();
        let keep = |deriver: &mut Deriver| Ok(deriver.view.clone()).inspect(|view| self.keep(view));
        kept.map_or_else(|| self.at(entries, revision, placement, cancellation, keep), Ok)
    }

    /// The changes of the next few revisions after this one.
    pub fn changes_after(
        &self,
        entries: &Entries,
        revision: u64,
        placement: &Placement,
        cancellation: &Cancellation,
    ) -> Result<Vec<Arc<RevisionChanges>>, Error> {
        entries.check_known(revision)?;
        self.at(entries, revision, placement, cancellation, |deriver| {
            let next = (revision..entries.last()).take(REVISIONS_PER_CALL).map(|_| deriver.follow(entries));
            let next = next.collect::<Result<_, _>>()?;
            Ok(self.feed.lock().extend(next))
        })
    }

    fn at<T>(
        &self,
        entries: &Entries,
        revision: u64,
        placement: &Placement,
        cancellation: &Cancellation,
        work: impl FnOnce(&mut Deriver) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.deriver.with(cancellation, |slot, interrupt| {
            let is_before = |view: &View| (entries.horizon()..=revision).contains(&view.revision);
            let mut views = Vec::from_iter(self.kept.lock().iter().map(|(view, _)| view.clone()));
            views.extend(self.milestones.lock().iter().cloned().chain(slot.as_ref().map(|own| own.view.clone())));
            let nearest = views.into_iter().filter(|view| is_before(view)).max_by_key(|view| view.revision);
            let later = nearest.as_ref().map_or(0, |view| view.revision) + 1..=revision;
            if let Some(Start { replay, saved, .. }) = Start::nearest(entries, later, Use::Lasting) {
                *slot = None;
                let saved = saved.map(|(_, derived)| derived);
                let mut deriver = Deriver::resume(replay, saved, &placement.spare(), interrupt)?;
                self.replay(&mut deriver, entries, revision, cancellation)?;
                return work(slot.insert(deriver));
            }
            let mut deriver = match (slot.take().filter(|_| nearest.is_some()), &nearest) {
                (Some(deriver), _) => deriver,
                (None, Some(view)) => Deriver::copy_of(view, &placement.spare(), interrupt)?,
                (None, None) => Deriver::start(Replay::default(), &placement.spare(), interrupt)?,
            };
            if let Some(view) = nearest.filter(|view| view.revision != deriver.view.revision) {
                deriver.move_to(&view)?;
            }
            self.replay(&mut deriver, entries, revision, cancellation)?;
            work(slot.insert(deriver))
        })
    }

    fn replay(
        &self,
        deriver: &mut Deriver,
        entries: &Entries,
        last: u64,
        cancellation: &Cancellation,
    ) -> Result<(), Error> {
        let mut stretch = FIRST_STRETCH;
        while deriver.view.revision < last {
            let (mut replay, mut records) = (Replay::after(&deriver.view), 0);
            while replay.revision < last && records < stretch {
                cancellation.check()?;
                let entry = entries.read((replay.revision + 1).max(entries.horizon()))?;
                replay.apply(&entry)?;
                records += entry.records.len();
            }
            self.replayed_records.fetch_add(records as u64, Ordering::Relaxed);
            deriver.take(replay)?;
            if records >= stretch {
                let mut milestones = self.milestones.lock();
                milestones.truncate(MILESTONES - 1);
                milestones.push_front(deriver.view.clone());
                stretch *= 2;
            }
        }
        Ok(())
    }
}
