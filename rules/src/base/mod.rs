//! The knowledge base: it ties the records, the log and the engine together.

mod difference;
mod entry;
pub(crate) mod view;
mod writer;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use corollary_engine::{Engine, Log};
use parking_lot::{Mutex, RwLock};

use self::view::View;
use self::writer::{Replay, Storage, Writer};
use crate::algebra::combination::Combination;
use crate::error::Error;
use crate::transaction::{Receipt, Transaction};

/// How to run a [`KnowledgeBase`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Dataflow threads. All cores by default.
    pub workers: NonZeroUsize,
    /// How long to wait for another process that has the base open.
    pub patience: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let workers = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Options { workers, patience: Duration::from_secs(60) }
    }
}

/// Stores records, and answers questions about what follows from them.
pub struct KnowledgeBase {
    published: RwLock<Arc<View>>,
    writer: Mutex<Writer>,
}

impl KnowledgeBase {
    /// An empty base that is forgotten when it is dropped.
    pub fn in_memory(options: &Options) -> Result<Self, Error> {
        Self::start(Replay::default(), Storage::Memory, options)
    }

    /// Opens the base in a folder, and keeps other processes out of it. The first commit creates a missing one.
    pub fn open(path: &Path, options: &Options) -> Result<Self, Error> {
        match Log::open(path, options.patience)? {
            Some(log) => Self::start(Replay::of(&log.reader()?)?, Storage::Log(log), options),
            None => Self::start(Replay::default(), Storage::NotYet(path.into()), options),
        }
    }

    /// Loads the base in a folder into memory, and lets go of the folder at once. `None` if there is no base.
    pub fn copy_of(path: &Path, options: &Options) -> Result<Option<Self>, Error> {
        let Some(log) = Log::open(path, options.patience)? else { return Ok(None) };
        let replay = Replay::of(&log.reader()?)?;
        drop(log);
        Self::start(replay, Storage::Memory, options).map(Some)
    }

    fn start(replay: Replay, storage: Storage, options: &Options) -> Result<Self, Error> {
        let writer = Writer::start(replay, storage, options)?;
        Ok(KnowledgeBase { published: RwLock::new(writer.view.clone()), writer: Mutex::new(writer) })
    }

    /// The number of the last transaction, or zero.
    pub fn revision(&self) -> u64 {
        self.view().revision
    }

    /// Stores all of a transaction or none of it. It returns once that is on disk and visible to the next question.
    pub fn commit(&self, transaction: Transaction) -> Result<Receipt, Error> {
        self.commit_all(vec![transaction])?.remove(0)
    }

    /// Commits transactions in turn, with one sync and one pass of the dataflow for all. Each can be refused alone.
    pub fn commit_all(&self, transactions: Vec<Transaction>) -> Result<Vec<Result<Receipt, Error>>, Error> {
        let mut writer = self.writer.lock();
        let receipts = writer.commit_all(transactions);
        *self.published.write() = writer.view.clone();
        receipts
    }

    pub(crate) fn view(&self) -> Arc<View> {
        self.published.read().clone()
    }

    /// Answers from the latest revision and its engine, as if the combination that `subject` picks were known.
    pub(crate) fn supposing<S: AsRef<Combination>, T>(
        &self,
        subject: impl FnOnce(&View) -> Result<S, Error>,
        answer: impl FnOnce(&View, &Engine, S) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut writer = self.writer.lock();
        let subject = subject(&writer.view)?;
        writer.supposing(&subject.as_ref().clone(), |view, engine| answer(view, engine, subject))
    }
}
