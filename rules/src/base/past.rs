//! Answers as of an earlier revision, on a second engine, so that the present never waits for the past.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use corollary_engine::Engine;
use parking_lot::Mutex;

use super::KnowledgeBase;
use super::deriver::Deriver;
use super::entries::Entries;
use super::feed::Feed;
use super::replay::Replay;
use super::view::View;
use crate::algebra::combination::Combination;
use crate::error::Error;

const IDLE: Duration = Duration::from_secs(60);
const KEPT_VIEWS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Past {
    /// With the time of its last use.
    deriver: Mutex<Option<(Deriver, Instant)>>,
    /// The changes that it last derived.
    pub feed: Mutex<Feed>,
    /// Revisions that somebody is paging through.
    kept: Mutex<VecDeque<(Arc<View>, Instant)>>,
}

impl KnowledgeBase {
    /// Frees what plans, queries and questions about earlier revisions have not used for a minute. A service calls it now and then.
    pub fn release_idle_memory(&self) {
        self.runners.release_idle(IDLE);
        self.past.kept.lock().retain(|(_, used)| used.elapsed() < IDLE);
        let _scratch = self.scratch.try_lock().and_then(|mut slot| slot.take_if(|(_, used)| used.elapsed() >= IDLE));
        let idle = self.past.deriver.try_lock().and_then(|mut slot| slot.take_if(|(_, used)| used.elapsed() >= IDLE));
        let _feed = idle.map(|_| std::mem::take(&mut *self.past.feed.lock()));
    }

    /// The next page at this revision then needs no replay.
    pub(crate) fn keep(&self, view: &View) {
        let mut kept = self.past.kept.lock();
        kept.retain(|(other, _)| other.revision != view.revision);
        kept.truncate(KEPT_VIEWS - 1);
        kept.push_front((Arc::new(view.clone()), Instant::now()));
    }

    /// `None` is the latest.
    pub(crate) fn view_at(&self, revision: Option<u64>) -> Result<Arc<View>, Error> {
        revision.map_or_else(|| self.keep_time(), |_| Ok(()))?;
        let latest = self.view();
        let Some(revision) = revision.filter(|&revision| revision != latest.revision) else { return Ok(latest) };
        let (_, entries) = self.history()?;
        entries.check_known(revision)?;
        let kept = self.past.kept.lock().iter().map(|(view, _)| view).find(|view| view.revision == revision).cloned();
        kept.map_or_else(|| self.in_the_past(&entries, revision, |deriver| Ok(deriver.view.clone())), Ok)
    }

    /// Answers from a revision and its engine, as if the combination that `subject` picks were known.
    pub(crate) fn supposing<S: AsRef<Combination>, T>(
        &self,
        revision: Option<u64>,
        subject: impl FnOnce(&View) -> Result<S, Error>,
        answer: impl FnOnce(&View, &Engine, S) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let ask = |deriver: &mut Deriver| {
            let subject = subject(&deriver.view)?;
            deriver.supposing(&subject.as_ref().clone(), |view, engine| answer(view, engine, subject))
        };
        revision.map_or_else(|| self.keep_time(), |_| Ok(()))?;
        let mut present = self.deriver.lock();
        let Some(revision) = revision.filter(|&revision| revision != present.view.revision) else {
            return ask(&mut present);
        };
        drop(present);
        self.in_the_past(&self.history()?.1, revision, ask)
    }

    pub(super) fn in_the_past<T>(
        &self,
        entries: &Entries,
        revision: u64,
        ask: impl FnOnce(&mut Deriver) -> Result<T, Error>,
    ) -> Result<T, Error> {
        entries.check_known(revision)?;
        let mut slot = self.past.deriver.try_lock_for(PATIENCE).ok_or(Error::Busy)?;
        let is_on_the_way =
            |(deriver, _): &(Deriver, _)| (entries.horizon()..=revision).contains(&deriver.view.revision);
        let mut deriver = match slot.take().filter(is_on_the_way) {
            Some((deriver, _)) => deriver,
            None => {
                let mut replay = Replay::default();
                replay.advance(entries, revision)?;
                Deriver::start(replay, &self.placement.spare())?
            }
        };
        deriver.advance(entries, revision)?;
        let answer = ask(&mut deriver);
        if !matches!(answer, Err(Error::Engine(_))) {
            *slot = Some((deriver, Instant::now()));
        }
        answer
    }
}
