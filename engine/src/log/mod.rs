//! The transaction log: numbered entries of opaque bytes, each whole or absent, and on disk once appended.

mod entries;
mod folder;
mod permissions;

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use xxhash_rust::xxh3::Xxh3;

use self::entries::Entries;
use self::folder::{AS_FOUND, Folder, Head};

/// Why a log cannot be opened, read or written.
#[derive(Debug, thiserror::Error)]
pub enum LogError {
    /// The path holds something else. It was left untouched.
    #[error("{} is not a Corollary base, and is not an empty folder", .0.display())]
    Foreign(PathBuf),
    /// A later release wrote this log. It was left untouched.
    #[error("{} has storage format {found}, and this release reads up to {}: upgrade Corollary", path.display(), folder::FORMAT)]
    NewerFormat {
        /// The log's folder.
        path: PathBuf,
        /// Its format.
        found: u32,
    },
    /// Another process has the log open.
    #[error("{} is in use by another process", .0.display())]
    Busy(PathBuf),
    /// Something that was acknowledged is missing or changed.
    #[error("{} is damaged: {reason}. Restore it from a backup", path.display())]
    Damaged {
        /// The log's folder.
        path: PathBuf,
        /// What is wrong.
        reason: String,
    },
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The log's folder.
        path: PathBuf,
        /// The refusal.
        cause: io::Error,
    },
}

/// A [`LogError`] before it knows its path.
enum Problem {
    Damaged(String),
    Io(io::Error),
}

impl From<io::Error> for Problem {
    fn from(cause: io::Error) -> Self {
        Problem::Io(cause)
    }
}

impl From<sled::Error> for Problem {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(cause) => Problem::Io(cause),
            other => Problem::Damaged(other.to_string()),
        }
    }
}

impl Problem {
    fn at(self, path: &Path) -> LogError {
        match self {
            Problem::Damaged(reason) => LogError::Damaged { path: path.into(), reason },
            Problem::Io(cause) => LogError::Io { path: path.into(), cause },
        }
    }
}

/// A log, locked against other processes for as long as it is open.
pub struct Log {
    /// `None` after a failed write, which leaves sled unusable.
    entries: Option<Entries>,
    head: Head,
    /// Why the folder cannot be written. The entries are then a copy.
    read_only: Option<io::ErrorKind>,
    /// Holds the lock, so it is dropped last.
    folder: Folder,
}

impl Log {
    /// Opens the log in a folder, waiting up to `patience` for another process to let go of it.
    /// A folder that is missing or empty gives `None`. One that may not be written gives a log that can only be read.
    pub fn open(path: &Path, patience: Duration) -> Result<Option<Log>, LogError> {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        match Folder::lock(path, false, patience).and_then(|folder| folder.map(Log::recover).transpose()) {
            Err(LogError::Io { cause, .. }) if matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem) => {
                Log::open_a_copy(path, patience, cause.kind())
            }
            opened => opened,
        }
    }

    /// sled writes as it opens. So it gets a temporary copy, which is deleted as soon as it is open.
    fn open_a_copy(path: &Path, patience: Duration, refusal: io::ErrorKind) -> Result<Option<Log>, LogError> {
        let copy = tempfile::tempdir().map_err(|cause| Problem::Io(cause).at(&std::env::temp_dir()))?;
        permissions::make_private(copy.path());
        folder::copy_log(path, copy.path(), patience)?;
        let folder = Folder::lock(copy.path(), false, patience).map_err(|error| match error {
            LogError::NewerFormat { found, .. } => LogError::NewerFormat { path: path.into(), found },
            LogError::Damaged { reason, .. } => Problem::Damaged(reason).at(path),
            other => other,
        })?;
        let open = |folder: Folder| {
            let (entries, head) = Log::open_entries(&folder, false).map_err(|problem| problem.at(path))?;
            Ok(Log { entries: Some(entries), head, read_only: Some(refusal), folder: folder.standing_for(path) })
        };
        folder.map(open).transpose()
    }

    /// Like [`Log::open`], but starts a log where there is none. It is for writing.
    pub fn open_or_create(path: &Path, patience: Duration) -> Result<Log, LogError> {
        let folder = Folder::lock(path, true, patience)?.ok_or_else(|| LogError::Foreign(path.into()))?;
        permissions::make_private(path);
        Log::recover(folder)
    }

    /// Refuses if its folder may only be read.
    pub fn check_writable(&self) -> Result<(), LogError> {
        let refusal = |kind| io::Error::new(kind, format!("this base can be read, but not written: {kind}"));
        self.read_only.map_or(Ok(()), |kind| Err(Problem::Io(refusal(kind)).at(self.folder.path())))
    }

    /// Open files can be written after they are deleted, and nothing would be left of that.
    fn check_in_place(&self) -> Result<(), LogError> {
        let (entries, generation) = (self.entries()?, self.folder.generation(self.head.generation));
        let gone = || io::Error::new(io::ErrorKind::NotFound, "the base's files have been deleted, moved or replaced");
        let checked = self.folder.is_in_place().and_then(|is_there| Ok(is_there && entries.is_still_in(&generation)?));
        checked
            .and_then(|is_there| is_there.then_some(()).ok_or_else(gone))
            .map_err(|cause| Problem::Io(cause).at(self.folder.path()))
    }

    fn prepare_to_write(&mut self) -> Result<(), LogError> {
        self.check_writable()?;
        self.folder.prepare_to_write().map_err(|problem| problem.at(self.folder.path()))
    }

    /// Reads how far the log in a folder reaches, without taking its lock. `None` if that cannot be told just now.
    pub fn last_acknowledged(path: &Path) -> Option<u64> {
        Head::read(path).ok().map(|head| head.last)
    }

    fn open_entries(folder: &Folder, keeps_as_found: bool) -> Result<(Entries, Head), Problem> {
        let mut head = Head::read(folder.path())?;
        folder.remove_generations_except(head.generation)?;
        if keeps_as_found {
            folder.keep_as_found(head.generation);
        }
        let entries = Entries::open(&folder.generation(head.generation))?;
        let last = entries.last_complete()?.unwrap_or(head.first - 1);
        if last < head.last {
            let reason = format!("revision {} was acknowledged, but the log ends at {last}", head.last);
            return Err(Problem::Damaged(reason));
        }
        // A complete entry counts even if its writer died before acknowledging it, so it must now be made as durable
        // as the rest.
        if entries.remove_after(last)? || last > head.last {
            entries.sync()?;
            head.last = last;
            folder.write_head(head, false)?;
        }
        Ok((entries, head))
    }

    fn recover(folder: Folder) -> Result<Log, LogError> {
        let recovered = Log::open_entries(&folder, true).map_err(|problem| match problem {
            Problem::Damaged(reason) if folder.path().join(AS_FOUND).exists() => {
                Problem::Damaged(format!("{reason}; `{AS_FOUND}` has the log's files as they were"))
            }
            problem => problem,
        });
        let (entries, head) = recovered.map_err(|problem| problem.at(folder.path()))?;
        folder.drop_as_found();
        // Opening makes new files. A reader leaves the modes of a folder that its owner has opened to others.
        if permissions::is_private(folder.path()) {
            permissions::make_private(folder.path());
        }
        Ok(Log { entries: Some(entries), head, read_only: None, folder })
    }

    /// The revisions that the log holds. A new log's range is empty, and ends at zero.
    pub fn revisions(&self) -> RangeInclusive<u64> {
        self.head.first..=self.head.last
    }

    fn entries(&self) -> Result<&Entries, LogError> {
        let failed = || Problem::Io(io::Error::other("an earlier write failed")).at(self.folder.path());
        self.entries.as_ref().ok_or_else(failed)
    }

    /// Stores each entry under the next revision, with one sync for all. After an error the log must be opened anew.
    pub fn append(&mut self, new: &[impl AsRef<[u8]>]) -> Result<(), LogError> {
        self.prepare_to_write()?;
        let entries = self.entries()?;
        let head = Head { last: self.head.last + new.len() as u64, ..self.head };
        let written = (self.head.last + 1..)
            .zip(new)
            .try_for_each(|(revision, entry)| entries.write(revision, entry.as_ref()))
            .and_then(|()| entries.sync())
            .and_then(|()| self.folder.write_head(head, false));
        if let Err(problem) = written {
            // After an I/O error, sled can hang as it shuts down.
            std::mem::forget(self.entries.take());
            return Err(problem.at(self.folder.path()));
        }
        self.check_in_place()?;
        self.head = head;
        Ok(())
    }

    /// Replaces the whole log, at one stroke, by entries that are numbered from `first`. An error leaves the old ones.
    pub fn rewrite<E: From<LogError>>(
        &mut self,
        first: u64,
        new: impl IntoIterator<Item = Result<Vec<u8>, E>>,
    ) -> Result<(), E> {
        self.prepare_to_write().and_then(|()| self.check_in_place())?;
        let at = |problem: Problem| problem.at(self.folder.path());
        let mut head = Head { generation: self.head.generation + 1, first: first.max(1), last: first.max(1) - 1 };
        self.folder.remove_generations_except(self.head.generation).map_err(at)?;
        let filled = || -> Result<Entries, E> {
            let entries = Entries::open(&self.folder.generation(head.generation)).map_err(at)?;
            let abandon = |problem| {
                entries.abandon();
                at(problem)
            };
            for entry in new {
                head.last += 1;
                entries.write(head.last, &entry?).map_err(abandon)?;
            }
            entries.sync().map_err(abandon)?;
            Ok(entries)
        };
        // An error in cleaning up is ignored: the first error says more, and the next opening cleans up too.
        let entries = filled().inspect_err(|_| drop(self.folder.remove_generations_except(self.head.generation)))?;
        permissions::make_private(self.folder.path());
        // Whether a failed switch reached the disk is unknown, so neither generation may take more entries.
        self.entries = None;
        self.folder.write_head(head, true).map_err(at)?;
        (self.entries, self.head) = (Some(entries), head);
        self.folder.remove_generations_except(head.generation).map_err(at)?;
        Ok(self.check_in_place()?)
    }

    /// A handle on the entries that are there now, for any thread.
    pub fn reader(&self) -> Result<LogReader, LogError> {
        Ok(LogReader { entries: self.entries()?.clone(), revisions: self.revisions(), path: self.folder.path().into() })
    }
}

/// Reads a [`Log`] while it is being written.
#[derive(Clone)]
pub struct LogReader {
    entries: Entries,
    revisions: RangeInclusive<u64>,
    path: PathBuf,
}

impl LogReader {
    /// The revisions that can be read.
    pub fn revisions(&self) -> RangeInclusive<u64> {
        self.revisions.clone()
    }

    /// The log's folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds the entries of these revisions to a digest, after checking that they are whole.
    pub fn digest(&self, revisions: RangeInclusive<u64>, digest: &mut Xxh3) -> Result<(), LogError> {
        self.entries.digest(revisions, digest).map_err(|problem| problem.at(&self.path))
    }

    /// The entry of one revision, after checking that it is whole.
    pub fn read(&self, revision: u64) -> Result<Vec<u8>, LogError> {
        self.entries.read(revision).map_err(|problem| problem.at(&self.path))
    }
}
