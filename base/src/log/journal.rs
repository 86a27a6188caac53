//! Where accepted transactions go.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use corollary_engine::Log;

use super::entries::{Entries, Source};
use super::entry::Entry;
use super::keys::Keys;
use super::shared::SharedLog;
use crate::error::Error;

pub(crate) enum Storage {
    Memory(imbl::Vector<Arc<Entry>>),
    /// Only a transaction that is accepted creates the folder.
    NotYet(PathBuf),
    Log(Log),
    /// Other processes write it.
    CopyOf(PathBuf),
    /// Other servers write it too.
    Shared(Arc<dyn SharedLog>),
    /// Another base has the log now.
    Surrendered,
}

pub(crate) struct Journal {
    pub storage: Storage,
    pub keys: Keys,
    pub patience: Duration,
    /// The log's first revision when the records were last read from its start. A compaction leaves this as it is.
    pub read_from: u64,
    /// The first revision of a replica's log, when that was last looked at.
    pub last_start: u64,
}

impl Journal {
    pub fn new(storage: Storage, patience: Duration) -> Journal {
        Journal { storage, keys: Keys::default(), patience, read_from: 1, last_start: 1 }
    }

    pub fn source(&self) -> Result<Source, Error> {
        Ok(match &self.storage {
            Storage::Memory(entries) => Source::Memory(entries.clone()),
            Storage::NotYet(_) => Source::Memory(imbl::Vector::new()),
            Storage::Log(log) => Source::Log(log.reader()?),
            Storage::Shared(log) => Source::Log(log.reader()),
            Storage::CopyOf(path) => Source::Folder(path.clone(), self.patience),
            Storage::Surrendered => return Err(Error::Surrendered),
        })
    }

    pub fn surrender(&mut self) -> Option<Storage> {
        let is_held = matches!(self.storage, Storage::Log(_) | Storage::Shared(_));
        is_held.then(|| std::mem::replace(&mut self.storage, Storage::Surrendered))
    }

    pub fn is_on_disk(&self) -> bool {
        !matches!(self.storage, Storage::Memory(_))
    }

    pub fn is_read_only(&self) -> bool {
        matches!(&self.storage, Storage::Log(log) if log.check_writable().is_err())
    }

    /// Makes sure that there is somewhere to write. Returns whether another process has written there meanwhile.
    pub fn prepare(&mut self) -> Result<bool, Error> {
        match &self.storage {
            Storage::CopyOf(_) => Err(Error::Invalid("a copy of a base takes only transactions".into())),
            Storage::Surrendered => Err(Error::Surrendered),
            Storage::NotYet(path) => {
                let log = Log::open_or_create(path, self.patience)?;
                let has_entries = !log.revisions().is_empty();
                self.storage = Storage::Log(log);
                Ok(has_entries)
            }
            Storage::Log(log) => Ok(log.check_writable().map(|()| false)?),
            Storage::Shared(log) if !log.is_leader() => {
                Err(Error::Unavailable("this replica no longer leads, and nothing was stored; try again".into()))
            }
            Storage::Memory(_) | Storage::Shared(_) => Ok(false),
        }
    }

    /// Each entry comes with its records already encoded.
    pub fn append(&mut self, entries: Vec<(Arc<Entry>, Vec<u8>)>) -> Result<(), Error> {
        let whole = |(entry, records): (Arc<Entry>, _)| (entry.header.encode_before(records), entry);
        let (encoded, entries): (Vec<_>, Vec<_>) = entries.into_iter().map(whole).unzip();
        match &mut self.storage {
            Storage::Memory(stored) => stored.extend(entries.iter().cloned()),
            Storage::Log(log) => log.append(&encoded)?,
            Storage::Shared(log) => log.append(entries[0].revision - 1, encoded)?,
            Storage::Surrendered => return Err(Error::Surrendered),
            Storage::NotYet(_) | Storage::CopyOf(_) => unreachable!("`prepare` comes first"),
        }
        entries.iter().flat_map(|entry| &entry.header.keys).for_each(|used| self.keys.remember(used));
        Ok(())
    }

    /// Puts a baseline in place of the entries up to its revision.
    pub fn compact(&mut self, baseline: &Entry, entries: &Entries) -> Result<(), Error> {
        if let Storage::Shared(log) = &self.storage {
            return log.compact(baseline.revision, baseline.encode());
        }
        let later = (baseline.revision + 1..=entries.last()).map(|revision| entries.bytes(revision));
        self.rewrite(baseline.revision, &mut [Ok(baseline.encode())].into_iter().chain(later))
    }

    /// Replaces all entries by encoded ones that are numbered from `first`. An error leaves the old ones.
    pub fn rewrite(&mut self, first: u64, new: &mut dyn Iterator<Item = Result<Vec<u8>, Error>>) -> Result<(), Error> {
        match &mut self.storage {
            Storage::Memory(stored) => {
                let decode = |(bytes, revision): (Result<Vec<u8>, Error>, u64)| {
                    Entry::decode(revision, &bytes?).map(Arc::new).map_err(Error::Invalid)
                };
                *stored = new.zip(first..).map(decode).collect::<Result<_, _>>()?;
                Ok(())
            }
            Storage::Log(log) => log.rewrite(first, new),
            Storage::Shared(log) => log.restore(first, new.collect::<Result<_, _>>()?),
            Storage::Surrendered => Err(Error::Surrendered),
            Storage::NotYet(_) | Storage::CopyOf(_) => unreachable!("`prepare` comes first"),
        }
    }
}
