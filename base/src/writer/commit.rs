//! Takes transactions in: admits them, derives, logs and publishes.

use std::sync::{Arc, OnceLock};

use corollary_model::{Notice, Receipt, Record, Transaction};
use jiff::Timestamp;

use super::Writer;
use crate::admission::{Admitted, admit_to_the_log};
use crate::changes::difference::between;
use crate::checkpoint::Use;
use crate::engines::PendingRevision;
use crate::error::Error;
use crate::log::{Entry, Header, OwnedKey, Replay, UsedKey, digest, encode_lines, encode_records};
use crate::published::Published;

/// The records of a transaction this large are encoded on other threads while it is judged.
const MANY_RECORDS: usize = 1 << 13;

/// A transaction, with what can be worked out before it is judged.
struct Prepared {
    transaction: Transaction,
    /// Made when first needed.
    encoded: OnceLock<Vec<u8>>,
    /// With the digest of the records.
    key: Option<(OwnedKey, String)>,
}

impl Prepared {
    /// The digest leaves the preconditions out: a job that is tried again has read a later revision.
    fn new(transaction: Transaction) -> Prepared {
        let (encoded, author) = (OnceLock::new(), &transaction.author.name);
        let key = transaction.key.clone().map(|key| {
            let branch = transaction.branch().map_or(&[][..], |name| name.as_bytes());
            let records = encoded.get_or_init(|| encode_records(&transaction.records));
            (OwnedKey { key, author: author.clone() }, digest([records, &encode_lines(&transaction.replace), branch]))
        });
        Prepared { key, transaction, encoded }
    }
}

enum Ruling {
    Accepted {
        held: Vec<usize>,
        notices: Vec<Notice>,
        rewritten: Option<Vec<Record>>,
    },
    Answered(Result<Receipt, Error>),
    /// Its key is that of an accepted transaction of the same batch, whose receipt does not exist yet.
    Repeat,
}

impl Writer {
    /// Commits transactions in turn, with one sync and one pass of the dataflow for all. Each can be refused alone.
    pub fn commit(
        &mut self,
        published: &Published,
        transactions: Vec<Transaction>,
    ) -> Result<Vec<Result<Receipt, Error>>, Error> {
        self.deriver.read_ahead();
        let (batch, is_on_disk) =
            (Vec::from_iter(transactions.into_iter().map(Prepared::new)), self.journal.is_on_disk());
        let (mut rulings, mut pending) = std::thread::scope(|scope| {
            for large in batch.iter().filter(|own| is_on_disk && own.transaction.records.len() > MANY_RECORDS) {
                scope.spawn(|| large.encoded.get_or_init(|| encode_records(&large.transaction.records)));
            }
            self.judge(&batch)
        })?;
        if !pending.is_empty() && self.journal.prepare()? {
            // Another process has created the base since it was opened.
            (self.deriver, self.checkpointed) =
                Writer::derive_from(&mut self.journal, Use::Brief, self.deriver.placement())?;
            self.publish(published, Vec::new())?;
            (rulings, pending) = self.judge(&batch)?;
        }

        // Deriving comes first, so that a transaction which the machine cannot hold never gets into the log.
        let mut views = self.deriver.derive(pending)?.into_iter();
        let (mut last, mut entries, mut changes) = (self.deriver.view.clone(), Vec::new(), Vec::new());
        let mut answers = Vec::new();
        for (Prepared { transaction, encoded, key }, ruling) in batch.into_iter().zip(rulings) {
            answers.push(match ruling {
                Ruling::Answered(answer) => answer,
                Ruling::Repeat => repeated_receipt(&entries, &key),
                Ruling::Accepted { held, notices, rewritten } => {
                    let view = views.next().expect("each accepted transaction is a revision");
                    let branch = transaction.branch().cloned();
                    let encoded = encoded.into_inner().filter(|_| rewritten.is_none());
                    let records = rewritten.unwrap_or(transaction.records);
                    let encoded = encoded.or_else(|| is_on_disk.then(|| encode_records(&records))).unwrap_or_default();
                    let changed = between(&last, &view, if branch.is_none() { &records } else { &[] });
                    let receipt =
                        Receipt { revision: view.revision, changed: changed.len(), branch: branch.clone(), notices };
                    let used = |(owned, digest)| UsedKey { owned, digest, time: view.time, receipt: receipt.clone() };
                    let (author, keys) = (transaction.author.name, key.map(used).into_iter().collect());
                    let (reason, overruns) = (transaction.reason, view.monitored.overruns());
                    let header =
                        Header { time: view.time, author, reason, branch, held, keys, overruns, ..Header::default() };
                    entries.push((Arc::new(Entry { revision: view.revision, header, records }), encoded));
                    changes.push(changed);
                    last = view;
                    Ok(receipt)
                }
            });
        }
        match if entries.is_empty() { Ok(()) } else { self.journal.append(entries) } {
            // If the replicas store them after all, they come back as any other leader's would.
            Err(error @ Error::Unavailable(_)) => return self.deriver.take_back(&last).and(Err(error)),
            stored => stored?,
        }
        self.deriver.settle_at(last);
        self.publish(published, changes)?;
        Ok(answers)
    }

    fn judge(&mut self, batch: &[Prepared]) -> Result<(Vec<Ruling>, Vec<PendingRevision>), Error> {
        let time = crate::clock::after(self.deriver.view.time, Timestamp::now());
        let (mut pending, mut accepted_keys) = (Vec::<PendingRevision>::new(), Vec::new());
        let rulings = batch.iter().map(|Prepared { transaction, key, .. }| {
            if let Some((key, digest)) = key {
                if let Some(used) = self.journal.keys.get(key) {
                    return Ok(Ruling::Answered(used.receipt_for(digest)));
                } else if accepted_keys.contains(&key) {
                    return Ok(Ruling::Repeat);
                }
            }
            let view = &self.deriver.view;
            let (catalog, latest) =
                pending.last().map_or((&view.catalog, view.revision), |last| (&last.catalog, last.revision));
            Ok(match admit_to_the_log(catalog, latest, transaction, time) {
                Err(refusal) => Ruling::Answered(Err(refusal)),
                Ok(Admitted { edit, held, notices, rewritten }) => {
                    pending.push(self.deriver.monitor(Replay { edit, revision: latest + 1, time, overruns: None })?);
                    accepted_keys.extend(key.as_ref().map(|(key, _)| key));
                    Ruling::Accepted { held, notices, rewritten }
                }
            })
        });
        Ok((rulings.collect::<Result<_, Error>>()?, pending))
    }
}

fn repeated_receipt(entries: &[(Arc<Entry>, Vec<u8>)], key: &Option<(OwnedKey, String)>) -> Result<Receipt, Error> {
    let (key, digest) = key.as_ref().expect("a repeat has a key");
    let mut used = entries.iter().flat_map(|(entry, _)| &entry.header.keys);
    used.find(|used| used.owned == *key).expect("a repeat comes after its first").receipt_for(digest)
}
