//! Everything that changes a base. There is one writer, under one lock, and no question takes that lock.

mod commit;
mod following;

use corollary_engine::{Interrupt, Lost, Placement};
use corollary_model::{Compacted, Restored, Transaction};

use crate::admission::admit;
use crate::changes::RevisionChanges;
use crate::checkpoint::{self, Start, Use};
use crate::engines::Deriver;
use crate::error::Error;
use crate::log::archive::Export;
use crate::log::{Entries, Entry, Journal, Keys, Replay};
use crate::published::Published;
use crate::view::Monitored;

/// Stores the tokens of an export, and notes what became of them.
pub type AdoptTokens<'a> = &'a dyn Fn(&str, &mut Restored) -> Result<(), String>;

pub(crate) struct Writer {
    pub journal: Journal,
    pub deriver: Deriver,
    /// The latest revision that needs no checkpoint: it has one, or its view is not what the log gives.
    pub checkpointed: u64,
}

impl Writer {
    /// Derives the end of the journal's log, from the newest checkpoint or else from nothing. Also gives the revision of
    /// that checkpoint.
    pub fn derive_from(journal: &mut Journal, usage: Use, placement: &Placement) -> Result<(Deriver, u64), Error> {
        let entries = journal.source()?.open(u64::MAX)?;
        let Start { replay, saved, keys } = Start::latest(&entries, usage)?;
        let (checkpointed, saved) = saved.unzip();
        let first = *entries.revisions().start();
        (journal.keys, journal.read_from, journal.last_start) = (keys, first, first);
        drop(entries);
        let deriver = Deriver::resume(replay, saved, placement, &Interrupt::default())?;
        Ok((deriver, checkpointed.unwrap_or(0)))
    }

    fn publish(&self, published: &Published, changes: Vec<RevisionChanges>) -> Result<(), Error> {
        self.journal.source().map(|log| published.publish(self.deriver.view.clone(), log, changes))
    }

    pub fn warm_up(&mut self, published: &Published) -> Result<(), Error> {
        self.deriver.warm_up().and_then(|()| self.publish(published, Vec::new()))
    }

    /// For a base that cannot store the revision in which a deadline passes. Its answers must not outlast that deadline.
    pub fn pass_time_in_memory(&mut self, published: &Published) -> Result<(), Error> {
        self.checkpointed = u64::MAX;
        self.deriver.pass_time(jiff::Timestamp::now())?;
        self.publish(published, Vec::new())
    }

    /// Fills an empty base from an export: all of it, or nothing.
    pub fn restore(
        &mut self,
        published: &Published,
        mut export: Export,
        adopt_tokens: AdoptTokens,
    ) -> Result<Restored, Error> {
        if self.journal.prepare()? || self.deriver.view.revision > 0 {
            return Err(Error::Mismatch("this base already has transactions; restore into an empty one".into()));
        }
        let (mut replay, mut keys, mut derived) = (Replay::default(), Keys::default(), None);
        let Export { first, last, knows_tokens, .. } = export;
        let (horizon, tokens) = (if first > 1 { first } else { 0 }, knows_tokens.then_some(0));
        let mut restored = Restored { revision: last, horizon, tokens, skipped_tokens: Vec::new() };
        let mut entries = (first..=last + 1).filter_map(|revision| {
            if revision > last {
                // Deriving comes before the log is switched, so that a base which the machine cannot hold is not stored.
                let derive =
                    || Deriver::start(std::mem::take(&mut replay), self.deriver.placement(), &Interrupt::default());
                let deriver = export.end().and_then(|()| Lost::catch(derive).map_err(|_| Error::Surrendered)?);
                // So do the tokens, so that no crash can leave the records open to everyone.
                let adopted = deriver.and_then(|deriver| {
                    derived = Some(deriver);
                    export
                        .tokens
                        .iter()
                        .try_for_each(|tokens| adopt_tokens(tokens, &mut restored).map_err(Error::Invalid))
                });
                return adopted.err().map(Err);
            }
            Some(export.entry(revision).and_then(|(entry, bytes)| {
                entry.header.keys.iter().for_each(|used| keys.remember(used));
                replay.apply(&entry).map(|()| bytes)
            }))
        });
        self.journal.rewrite(first, &mut entries)?;
        self.journal.read_from = first;
        (self.journal.keys, self.deriver) = (keys, derived.expect("a rewrite reads all its entries"));
        self.publish(published, Vec::new())?;
        Ok(restored)
    }

    /// Puts a baseline in place of the entries up to its revision, unless another compaction has gone further.
    pub fn compact(&mut self, published: &Published, baseline: &Entry, dropped: usize) -> Result<Compacted, Error> {
        self.journal.prepare()?;
        let (entries, horizon) = (self.journal.source()?.open(u64::MAX)?, baseline.revision);
        if horizon <= entries.horizon() {
            return Ok(Compacted { revision: entries.last(), horizon: entries.horizon(), dropped: 0 });
        }
        self.journal.compact(baseline, &entries)?;
        self.drop_checkpoints(&entries);
        self.publish(published, Vec::new())?;
        Ok(Compacted { revision: entries.last(), horizon, dropped })
    }

    /// For a log that has been compacted.
    fn drop_checkpoints(&mut self, entries: &Entries) {
        entries.log().into_iter().for_each(|log| checkpoint::remove_all(log.path()));
        if self.checkpointed != u64::MAX {
            self.checkpointed = 0;
        }
    }

    /// What would follow from the events after a transaction, by the clock of the latest revision.
    pub fn monitored_after(&mut self, transaction: &Transaction) -> Result<Monitored, Error> {
        let (revision, time) = (self.deriver.view.revision, self.deriver.view.time);
        let edit = admit(&self.deriver.view.catalog, revision, transaction, time)?.edit;
        Ok(self.deriver.monitor(Replay { edit, revision, time, overruns: None })?.monitored)
    }
}
