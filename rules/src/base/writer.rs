//! The one thread of control that changes the base.

use std::path::PathBuf;
use std::sync::Arc;

use corollary_engine::{Engine, EngineError, Log, LogError, LogReader};
use jiff::Timestamp;

use super::entry::{Entry, Header};
use super::view::View;
use super::{Options, difference};
use crate::algebra::combination::Combination;
use crate::algebra::theory::THEORY;
use crate::catalog::{Catalog, Edit, admit};
use crate::error::Error;
use crate::transaction::{Receipt, Transaction};

pub(super) enum Storage {
    Memory,
    /// Only a transaction that is accepted creates the folder.
    NotYet(PathBuf),
    Log(Log),
}

/// The live records of a log, before anything is derived from them.
pub(super) struct Replay {
    edit: Edit,
    revision: u64,
    arrival: Timestamp,
}

impl Default for Replay {
    fn default() -> Self {
        Replay { edit: Edit::new(Catalog::default()), revision: 0, arrival: Timestamp::UNIX_EPOCH }
    }
}

impl Replay {
    pub fn of(log: &LogReader) -> Result<Replay, Error> {
        let mut replay = Replay::default();
        for revision in log.revisions() {
            let entry = Entry::decode(&log.read(revision)?).map_err(|cause| LogError::Damaged {
                path: log.path().into(),
                reason: format!("revision {revision} cannot be read: {cause}"),
            })?;
            for (record, _) in entry.records().filter(|(_, took_effect)| *took_effect) {
                replay.edit.apply(record, entry.header.time)?;
            }
            replay.edit.end_transaction();
            (replay.revision, replay.arrival) = (revision, entry.header.time);
        }
        Ok(replay)
    }
}

pub(super) struct Writer {
    pub view: Arc<View>,
    engine: Engine,
    storage: Storage,
    options: Options,
    /// Of the last transaction. Arrivals never go back, even if the clock does.
    arrival: Timestamp,
    /// The engine holds changes that the log does not, so nothing more may be asked of it.
    is_ahead: bool,
}

impl Writer {
    pub fn start(replay: Replay, storage: Storage, options: &Options) -> Result<Writer, Error> {
        let mut engine = Engine::start(THEORY.program.clone(), options.workers)?;
        let (catalog, facts) = replay.edit.finish();
        let view = Arc::new(View { revision: replay.revision, catalog, derived: engine.commit(facts)? });
        Ok(Writer { view, engine, storage, options: options.clone(), arrival: replay.arrival, is_ahead: false })
    }

    fn check_health(&self) -> Result<(), Error> {
        if self.is_ahead { Err(EngineError::Stopped("an earlier write failed".into()).into()) } else { Ok(()) }
    }

    pub fn commit_all(&mut self, transactions: Vec<Transaction>) -> Result<Vec<Result<Receipt, Error>>, Error> {
        self.check_health()?;
        let arrival = Timestamp::now().max(self.arrival);
        let (mut receipts, mut catalogs, mut changes, mut headers) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for transaction in &transactions {
            receipts.push(admit(catalogs.last().unwrap_or(&self.view.catalog), &transaction.records, arrival).map(
                |admitted| {
                    let (catalog, facts) = admitted.edit.finish();
                    catalogs.push(catalog);
                    changes.push(facts);
                    headers.push(Header { time: arrival, held: admitted.held });
                    Receipt {
                        revision: self.view.revision + catalogs.len() as u64,
                        changed: 0,
                        notices: admitted.notices,
                    }
                },
            ));
        }
        if catalogs.is_empty() {
            return Ok(receipts);
        }
        if let Storage::NotYet(path) = &self.storage {
            let log = Log::open_or_create(path, self.options.patience)?;
            if !log.revisions().is_empty() {
                // Another process created the base first.
                *self = Writer::start(Replay::of(&log.reader()?)?, Storage::Log(log), &self.options)?;
                return self.commit_all(transactions);
            }
            self.storage = Storage::Log(log);
        }

        let accepted = transactions.into_iter().zip(&receipts).filter(|(_, receipt)| receipt.is_ok());
        let entries: Vec<_> =
            accepted.zip(headers).map(|((sent, _), header)| Entry { header, records: sent.records }).collect();
        // Deriving comes first, so that a transaction which the machine cannot hold never gets into the log.
        self.is_ahead = true;
        let snapshots = self.engine.commit_all(changes)?;
        if let Storage::Log(log) = &mut self.storage {
            log.append(&entries.iter().map(Entry::encode).collect::<Vec<_>>())?;
        }
        (self.is_ahead, self.arrival) = (false, arrival);

        for (receipt, catalog, derived, entry) in
            itertools::izip!(receipts.iter_mut().flatten(), catalogs, snapshots, entries)
        {
            let view = Arc::new(View { revision: receipt.revision, catalog, derived });
            difference::visit(&self.view, &view, &entry.records, |cell| {
                receipt.changed += usize::from(cell.from.0 != cell.to.0)
            });
            self.view = view;
        }
        Ok(receipts)
    }

    /// A combination that is not known gets an epoch of its own, which is never published and is then taken back.
    pub fn supposing<T>(
        &mut self,
        combination: &Combination,
        answer: impl FnOnce(&View, &Engine) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check_health()?;
        if self.view.catalog.known.known_id(combination.as_str()).is_some() {
            return answer(&self.view, &self.engine);
        }
        self.is_ahead = true;
        let supposed = self.suppose(self.view.catalog.clone(), combination, true)?;
        let answer = answer(&supposed, &self.engine);
        self.suppose(supposed.catalog, combination, false)?;
        self.is_ahead = false;
        answer
    }

    fn suppose(&mut self, catalog: Catalog, combination: &Combination, present: bool) -> Result<View, Error> {
        let mut edit = Edit::new(catalog);
        edit.suppose(combination, present)?;
        let (catalog, facts) = edit.finish();
        Ok(View { revision: self.view.revision, catalog, derived: self.engine.commit(facts)? })
    }
}
