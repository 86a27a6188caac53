//! Reads past transactions, wherever the base keeps them.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use corollary_engine::{Log, LogError, LogReader};
use jiff::Timestamp;

use super::entry::{Entry, Header};
use crate::error::Error;
use crate::mark::Mark;

#[derive(Clone)]
pub(crate) enum Source {
    Memory(imbl::Vector<Arc<Entry>>),
    Log(LogReader),
    /// Opened only for as long as it is read, so that other processes get their turn.
    Folder(PathBuf, Duration),
}

pub(crate) struct Entries {
    memory: imbl::Vector<Arc<Entry>>,
    log: Option<LogReader>,
    revisions: RangeInclusive<u64>,
    /// Dropped after its reader.
    _lock: Option<Log>,
}

impl Source {
    /// The entries up to revision `last`.
    pub fn open(self, last: u64) -> Result<Entries, Error> {
        let (memory, log, lock) = match self {
            Source::Memory(memory) => (memory, None, None),
            Source::Log(log) => (imbl::Vector::new(), Some(log), None),
            Source::Folder(path, patience) => {
                let lock = Log::open(&path, patience)?;
                (imbl::Vector::new(), lock.as_ref().map(Log::reader).transpose()?, lock)
            }
        };
        let stored = match &log {
            Some(log) => log.revisions(),
            None => memory.front().map_or(1, |first| first.revision)..=memory.back().map_or(0, |last| last.revision),
        };
        Ok(Entries { memory, log, revisions: *stored.start()..=last.min(*stored.end()), _lock: lock })
    }
}

impl Entries {
    pub fn revisions(&self) -> RangeInclusive<u64> {
        self.revisions.clone()
    }

    /// `None` if they are in memory.
    pub fn log(&self) -> Option<&LogReader> {
        self.log.as_ref()
    }

    pub fn last(&self) -> u64 {
        *self.revisions.end()
    }

    /// The earliest revision whose state is known. A log that starts after revision 1 starts with a baseline.
    pub fn horizon(&self) -> u64 {
        Some(*self.revisions.start()).filter(|&first| first > 1).unwrap_or(0)
    }

    pub fn check_known(&self, revision: u64) -> Result<(), Error> {
        if revision < self.horizon() {
            Err(Error::Gone { horizon: self.horizon() })
        } else if revision > self.last() {
            Err(Error::NotFound(format!("there is no revision {revision}; the latest is {}", self.last())))
        } else {
            Ok(())
        }
    }

    pub fn read(&self, revision: u64) -> Result<Arc<Entry>, Error> {
        match &self.log {
            Some(log) => readable(log, revision, Entry::decode(revision, &log.read(revision)?)).map(Arc::new),
            None => Ok(self.memory[(revision - self.revisions.start()) as usize].clone()),
        }
    }

    pub fn header(&self, revision: u64) -> Result<Header, Error> {
        match &self.log {
            Some(log) => readable(log, revision, Header::decode(&log.read(revision)?)),
            None => Ok(self.read(revision)?.header.clone()),
        }
    }

    pub fn mark_of(&self, revision: u64) -> Result<Mark, Error> {
        self.check_known(revision)?;
        Ok(Mark::new(revision, if revision == 0 { Timestamp::UNIX_EPOCH } else { self.header(revision)?.time }))
    }

    pub fn bytes(&self, revision: u64) -> Result<Vec<u8>, Error> {
        match &self.log {
            Some(log) => Ok(log.read(revision)?),
            None => Ok(self.read(revision)?.encode()),
        }
    }
}

fn readable<T>(log: &LogReader, revision: u64, decoded: Result<T, String>) -> Result<T, Error> {
    let reason = |cause| format!("revision {revision} cannot be read: {cause}");
    decoded.map_err(|cause| LogError::Damaged { path: log.path().into(), reason: reason(cause) }.into())
}
