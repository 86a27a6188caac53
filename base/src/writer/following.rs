//! Follows a log that others write: the folder of a copy, or the log of a replica.

use corollary_engine::Log;
use itertools::Itertools;

use super::Writer;
use crate::catalog::Edit;
use crate::changes::REVISIONS_PER_CALL;
use crate::changes::difference::between;
use crate::engines::PendingRevision;
use crate::error::Error;
use crate::log::{Entries, Replay, Storage, refuse_a_replica};
use crate::published::Published;

/// A replica that lacks more revisions than this derives the last one from nothing, and not each in turn.
const FAR_BEHIND: u64 = 20_000;

impl Writer {
    /// A copy of a base locks the folder for as long as the work takes, and first catches up with it.
    pub fn holding_the_log<T>(
        &mut self,
        published: &Published,
        work: impl FnOnce(&mut Writer) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let path = match &self.journal.storage {
            Storage::CopyOf(path) => path,
            Storage::Shared(_) => return self.refresh(published).and_then(|()| work(self)),
            _ => return work(self),
        };
        let gone = || Error::NotFound(format!("the base at {} is gone", path.display()));
        let log = Log::open(path, self.journal.patience)?.ok_or_else(gone)?;
        refuse_a_replica(path)?;
        let copy = std::mem::replace(&mut self.journal.storage, Storage::Log(log));
        let outcome = self.catch_up(published).and_then(|()| work(self));
        // Readers must let go of the log before its lock does.
        let _log = std::mem::replace(&mut self.journal.storage, copy);
        self.publish(published, Vec::new())?;
        outcome
    }

    /// Derives what others have stored. A replica that cannot get there step by step must be opened anew.
    pub fn refresh(&mut self, published: &Published) -> Result<(), Error> {
        let revision = self.deriver.view.revision;
        match &self.journal.storage {
            Storage::CopyOf(path) if Log::last_acknowledged(path) != Some(revision) => {
                refuse_a_replica(path).and_then(|()| self.catch_up(published))
            }
            Storage::Shared(_) => {
                let entries = self.journal.source()?.open(u64::MAX)?;
                let first = *entries.revisions().start();
                // The leader has compacted it.
                if std::mem::replace(&mut self.journal.last_start, first) != first {
                    self.drop_checkpoints(&entries);
                }
                if entries.horizon() > revision || entries.last() > revision + FAR_BEHIND {
                    return Err(Error::Surrendered);
                }
                self.follow(&entries, published)
            }
            _ => Ok(()),
        }
    }

    fn catch_up(&mut self, published: &Published) -> Result<(), Error> {
        let (entries, revision) = (self.journal.source()?.open(u64::MAX)?, self.deriver.view.revision);
        if revision > entries.last() || entries.mark_of(revision)? != self.deriver.view.mark() {
            return Err(Error::OtherHistory(revision));
        }
        self.follow(&entries, published)
    }

    /// Revisions that wait together share a pass of the dataflow, as they do in a commit.
    fn follow(&mut self, entries: &Entries, published: &Published) -> Result<(), Error> {
        for revisions in &(self.deriver.view.revision + 1..=entries.last()).chunks(REVISIONS_PER_CALL) {
            let (mut pending, mut last) = (Vec::<PendingRevision>::new(), self.deriver.view.clone());
            let batch: Vec<_> = revisions.map(|revision| entries.read(revision)).try_collect()?;
            for entry in &batch {
                let catalog = pending.last().map_or(&last.catalog, |own| &own.catalog);
                let mut replay = Replay { edit: Edit::new(catalog.clone()), ..Replay::default() };
                replay.apply(entry)?;
                entry.header.keys.iter().for_each(|used| self.journal.keys.remember(used));
                pending.push(self.deriver.monitor(replay)?);
            }
            let mut changes = Vec::new();
            for (view, entry) in self.deriver.derive(pending)?.into_iter().zip(&batch) {
                changes.push(between(&last, &view, entry.records_of_main()));
                last = view;
            }
            self.deriver.settle_at(last);
            self.publish(published, changes)?;
        }
        // A compaction changes the log, and no revision.
        self.publish(published, Vec::new())
    }
}
