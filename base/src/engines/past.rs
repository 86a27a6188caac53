//! Derives earlier revisions again from the log, on a spare engine, so that the present never waits for the past.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use corollary_engine::Placement;
use parking_lot::Mutex;

use super::deriver::Deriver;
use super::spare::Spare;
use crate::cancellation::Cancellation;
use crate::changes::{Feed, REVISIONS_PER_CALL, RevisionChanges};
use crate::error::Error;
use crate::log::{Entries, Replay};
use crate::view::View;

const KEPT_VIEWS: usize = 8;

#[derive(Default)]
pub(crate) struct Past {
    deriver: Spare<Deriver>,
    /// The changes that it last derived. Streams fall behind together, as after a restart.
    pub feed: Mutex<Feed>,
    /// Revisions that somebody is paging through, each with the time of its last use.
    kept: Mutex<VecDeque<(Arc<View>, Instant)>>,
}

impl Past {
    pub fn release_idle(&self, idle: Duration) {
        self.kept.lock().retain(|(_, used)| used.elapsed() < idle);
        let _feed = self.deriver.release_idle(idle).then(|| std::mem::take(&mut *self.feed.lock()));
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
        kept.map_or_else(|| self.at(entries, revision, placement, cancellation, |deriver| Ok(deriver.view.clone())), Ok)
    }

    /// The changes of the next few revisions after this one.
    pub fn changes_after(
        &self,
        entries: &Entries,
        revision: u64,
        placement: &Placement,
    ) -> Result<Vec<Arc<RevisionChanges>>, Error> {
        entries.check_known(revision)?;
        self.at(entries, revision, placement, &Cancellation::default(), |deriver| {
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
            // The log is replayed only forwards.
            slot.take_if(|deriver| !(entries.horizon()..=revision).contains(&deriver.view.revision));
            let deriver = match slot {
                Some(deriver) => deriver,
                None => {
                    let mut replay = Replay::default();
                    replay.advance(entries, revision, cancellation)?;
                    slot.insert(Deriver::start(replay, &placement.spare(), interrupt)?)
                }
            };
            deriver.advance(entries, revision, cancellation)?;
            work(deriver)
        })
    }
}
