//! Takes transactions in: admits them, derives, logs and publishes.

use std::sync::Arc;

use corollary_engine::Log;
use jiff::Timestamp;

use super::deriver::{Deriver, Step};
use super::entry::{Entry, Header, encode_records};
use super::feed::RevisionChanges;
use super::journal::{Journal, Storage};
use super::keys::{OwnedKey, UsedKey, digest};
use super::replay::Replay;
use super::{KnowledgeBase, difference};
use crate::catalog::admit;
use crate::error::Error;
use crate::transaction::{Notice, Receipt, Transaction};

/// A transaction, with what can be worked out before it is its turn.
struct Prepared {
    transaction: Transaction,
    encoded: Vec<u8>,
    /// With the digest of the records.
    key: Option<(OwnedKey, String)>,
}

enum Fate {
    Accepted {
        held: Vec<usize>,
        notices: Vec<Notice>,
    },
    Answered(Result<Receipt, Error>),
    /// Its key is that of an accepted transaction of the same batch, whose receipt does not exist yet.
    Twin,
}

impl KnowledgeBase {
    /// Stores all of a transaction or none of it. It returns once that is on disk and visible to the next question.
    pub fn commit(&self, transaction: Transaction) -> Result<Receipt, Error> {
        self.commit_all(vec![transaction])?.remove(0)
    }

    /// Commits transactions in turn, with one sync and one pass of the dataflow for all. Each can be refused alone.
    ///
    /// After an error of the whole call, the base must be opened anew.
    pub fn commit_all(&self, transactions: Vec<Transaction>) -> Result<Vec<Result<Receipt, Error>>, Error> {
        self.holding_the_log(|journal| self.commit_to(journal, transactions))
    }

    /// Commits what `make` gives, if anything. No other write comes between.
    pub(crate) fn commit_one(&self, make: impl FnOnce() -> Result<Option<Transaction>, Error>) -> Result<(), Error> {
        self.holding_the_log(|journal| match make()? {
            Some(transaction) => self.commit_to(journal, vec![transaction])?.remove(0).map(drop),
            None => Ok(()),
        })
    }

    fn holding_the_log<T>(&self, work: impl FnOnce(&mut Journal) -> Result<T, Error>) -> Result<T, Error> {
        let journal = &mut *self.journal.lock();
        let Storage::CopyOf(path) = &journal.storage else { return work(journal) };
        let gone = || Error::NotFound(format!("the base at {} is gone", path.display()));
        let log = Log::open(path, journal.patience)?.ok_or_else(gone)?;
        let copy = std::mem::replace(&mut journal.storage, Storage::Log(log));
        let receipts = self.catch_up(journal).and_then(|()| work(journal));
        // Readers must let go of the log before its lock does.
        let _log = std::mem::replace(&mut journal.storage, copy);
        self.publish(journal, &self.deriver.lock(), Vec::new())?;
        receipts
    }

    fn commit_to(
        &self,
        journal: &mut Journal,
        transactions: Vec<Transaction>,
    ) -> Result<Vec<Result<Receipt, Error>>, Error> {
        let batch: Vec<_> = transactions.into_iter().map(|transaction| prepare(transaction, journal)).collect();
        let mut deriver = self.deriver.lock();
        let (mut fates, mut steps) = judge(&batch, journal, &mut deriver)?;
        if !steps.is_empty() && journal.prepare()? {
            *deriver = Deriver::start(journal.replay()?, &self.placement)?;
            self.publish(journal, &deriver, Vec::new())?;
            (fates, steps) = judge(&batch, journal, &mut deriver)?;
        }

        // Deriving comes first, so that a transaction which the machine cannot hold never gets into the log.
        let mut views = deriver.derive(steps)?.into_iter();
        let (mut last, mut entries, mut changes) = (deriver.view.clone(), Vec::new(), Vec::<RevisionChanges>::new());
        let mut answers = Vec::new();
        for (Prepared { transaction, encoded, key }, fate) in batch.into_iter().zip(fates) {
            answers.push(match fate {
                Fate::Answered(answer) => answer,
                Fate::Twin => twin_receipt(&entries, &key),
                Fate::Accepted { held, notices } => {
                    let view = views.next().expect("each accepted transaction is a step");
                    let changed = difference::between(&last, &view, &transaction.records);
                    let receipt = Receipt { revision: view.revision, changed: changed.len(), notices };
                    let used = |(owned, digest)| UsedKey { owned, digest, time: view.time, receipt: receipt.clone() };
                    let (author, keys) = (transaction.author.name, key.map(used).into_iter().collect());
                    let header = Header { time: view.time, author, held, keys, carried: Vec::new() };
                    let entry = Entry { revision: view.revision, header, records: transaction.records };
                    entries.push((Arc::new(entry), encoded));
                    changes.push(changed);
                    last = view;
                    Ok(receipt)
                }
            });
        }
        if !entries.is_empty() {
            journal.append(entries)?;
        }
        deriver.settle_at(last);
        self.publish(journal, &deriver, changes)?;
        Ok(answers)
    }
}

fn prepare(transaction: Transaction, journal: &Journal) -> Prepared {
    let is_needed = journal.is_on_disk() || transaction.key.is_some();
    let encoded = if is_needed { encode_records(&transaction.records) } else { Vec::new() };
    let key = transaction.key.clone().map(|key| OwnedKey { key, author: transaction.author.name.clone() });
    Prepared { key: key.map(|key| (key, digest(&encoded))), transaction, encoded }
}

fn judge(batch: &[Prepared], journal: &Journal, deriver: &mut Deriver) -> Result<(Vec<Fate>, Vec<Step>), Error> {
    // Arrivals never go back, even if the clock does.
    let time = Timestamp::now().max(deriver.view.time);
    let (mut steps, mut accepted_keys) = (Vec::<Step>::new(), Vec::new());
    let fates = batch.iter().map(|Prepared { transaction, key, .. }| {
        if let Some((key, digest)) = key {
            if let Some(used) = journal.keys.get(key) {
                return Ok(Fate::Answered(used.receipt_for(digest)));
            } else if accepted_keys.contains(&key) {
                return Ok(Fate::Twin);
            }
        }
        Ok(match admit(steps.last().map_or(&deriver.view.catalog, |step| &step.catalog), transaction, time) {
            Err(refusal) => Fate::Answered(Err(refusal)),
            Ok(admitted) => {
                let revision = deriver.view.revision + steps.len() as u64 + 1;
                steps.push(deriver.step(Replay { edit: admitted.edit, revision, time })?);
                accepted_keys.extend(key.as_ref().map(|(key, _)| key));
                Fate::Accepted { held: admitted.held, notices: admitted.notices }
            }
        })
    });
    Ok((fates.collect::<Result<_, Error>>()?, steps))
}

fn twin_receipt(entries: &[(Arc<Entry>, Vec<u8>)], key: &Option<(OwnedKey, String)>) -> Result<Receipt, Error> {
    let (key, digest) = key.as_ref().expect("a twin has a key");
    let mut used = entries.iter().flat_map(|(entry, _)| &entry.header.keys);
    used.find(|used| used.owned == *key).expect("a twin comes after its first").receipt_for(digest)
}
