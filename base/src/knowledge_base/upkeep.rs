//! What keeps an open base current between its questions and writes: its clock, its rule sets and its checkpoints.

use std::sync::atomic::Ordering;
use std::time::Duration;

use corollary_engine::Placement;
use corollary_model::{Author, Name, Scope, Transaction};
use jiff::Timestamp;

use super::KnowledgeBase;
use crate::cancellation::Cancellation;
use crate::checkpoint::{self, Destination};
use crate::error::Error;
use crate::log::{Source, compaction};
use crate::reader::Reader;
use crate::view::View;
use crate::writer::Writer;

/// How long a spare engine is kept after its last use.
const IDLE: Duration = Duration::from_secs(60);

/// Upkeep.
impl KnowledgeBase {
    /// Reads and derives all that a base which started from a checkpoint has left in it, so that no later write has to.
    /// Questions are answered meanwhile, and writes wait. After an error the base must be opened anew.
    pub fn warm_up(&self) -> Result<(), Error> {
        self.writer.lock().warm_up(&self.shared.published)
    }

    /// Brings a copy or a replica up to date with its log. It costs next to nothing if nothing has been stored there.
    pub fn refresh(&self) -> Result<(), Error> {
        self.writer.lock().refresh(&self.shared.published)
    }

    /// The first moment at which the clock alone changes a status or a deviation.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        let view = self.view();
        let of_events =
            view.monitored.ledger.next_deadline().and_then(|last| Timestamp::from_millisecond(last + 1).ok());
        of_events.into_iter().chain(view.catalog.next_expiry()).min()
    }

    /// Whether a deadline has passed since the latest revision.
    pub fn is_behind_the_clock(&self) -> bool {
        self.next_deadline().is_some_and(|deadline| deadline <= Timestamp::now())
    }

    /// A revision's clock is its arrival. So if a deadline has passed, this stores an empty transaction, and a replay
    /// passes the deadline at the same revision.
    ///
    /// Among replicas only the leader does. Whoever asks a follower must first wait for the leader's revision.
    pub fn keep_time(&self) -> Result<(), Error> {
        if !self.is_behind_the_clock() || self.replicated.as_ref().is_some_and(|log| !log.is_leader()) {
            return Ok(());
        }
        let author = Author { name: Some(Name::unchecked("(clock)")), ..Author::default() };
        self.write(|writer, published| match self.is_behind_the_clock() {
            true if writer.journal.is_read_only() => writer.pass_time_in_memory(published),
            true => {
                writer.commit(published, vec![Transaction { author, ..Transaction::default() }])?.remove(0).map(drop)
            }
            false => Ok(()),
        })?;
        self.ticks.fetch_add(1, Ordering::Release);
        Ok(())
    }

    /// Grows after each revision that the clock makes.
    pub fn ticks(&self) -> u64 {
        self.ticks.load(Ordering::Acquire)
    }

    /// Brings each rule set up to the latest revision, and frees those that are gone. It returns why any is stopped.
    ///
    /// A question does this for the rule sets that it needs. A service calls it after a write, so that none has to wait.
    pub fn advance_rule_sets(&self) -> Vec<(Name, String)> {
        self.shared.published.runners.drop_outdated();
        let advance = |name: &Name| {
            let reader = Reader::new(&self.shared, None, Scope::ALL, Cancellation::default());
            let output = reader.rule_sets().ok()?.output(Some(reader.latest.catalog.rule_sets.get(name)?), &[]);
            Some((name.clone(), output.ok()?.err()?))
        };
        self.view().catalog.rule_sets.keys().filter_map(advance).collect()
    }

    /// Leaves a checkpoint of the latest revision in the base's folder, so that the next start is quick. No write waits
    /// for it. It does nothing if there is one already, or no folder, or if the rows are on nodes.
    ///
    /// An error costs only time: the next start replays the log.
    pub fn save_checkpoint(&self) -> std::io::Result<()> {
        let (view, keys, log, first) = {
            let Writer { journal, deriver, checkpointed } = &mut *self.writer.lock();
            if deriver.view.revision <= *checkpointed || matches!(deriver.placement(), Placement::Nodes(_)) {
                return Ok(());
            }
            *checkpointed = deriver.view.revision;
            (deriver.view.clone(), journal.keys.all().cloned().collect(), journal.source(), journal.read_from)
        };
        let is_copy = matches!(log, Ok(Source::Folder(..)));
        let entries = log.and_then(|log| log.open(view.revision)).map_err(std::io::Error::other)?;
        let is_rewritten = *entries.revisions().start() != first;
        // A copy must not keep the folder locked for a replay.
        if is_copy && is_rewritten {
            return Ok(());
        }
        // A restore can have replaced the log.
        let is_own = !(is_copy || is_rewritten) || entries.mark_of(view.revision).is_ok_and(|mark| mark == view.mark());
        let destination = entries.log().filter(|_| is_own).and_then(|log| Destination::of(log, view.revision));
        let Some(destination) = destination else { return Ok(()) };
        let mut view = View::clone(&view);
        if is_rewritten {
            compaction::forget_what_it_dropped(&mut view.catalog, &entries).map_err(std::io::Error::other)?;
        }
        drop(entries);
        checkpoint::save(&destination, &view, keys)
    }

    /// Frees the spare engines that no question has used for a minute. A service calls it now and then.
    pub fn release_idle_memory(&self) {
        self.shared.release_idle(IDLE);
    }
}
