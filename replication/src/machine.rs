//! Applies the commands that a majority has stored, to the base's log and to the stores beside it.
//!
//! How far it has come is noted after each command but an append. A restart therefore applies some appends again, and
//! finds that the log has them.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use corollary_engine::{Log, LogError, LogReader};
use futures_util::{Stream, TryStreamExt};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::type_config::alias::StoredMembershipOf;
use openraft::{EntryPayload, RaftSnapshotBuilder, StoredMembership};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::block_in_place;

use crate::command::{Command, Entry, LogId, SnapshotMeta, Types};
use crate::files::Files;
use crate::snapshot::{Contents, Snapshot};

/// State beside the log that every replica has, such as the tokens. It is on disk when a call returns.
pub trait Store: Send + Sync {
    /// Whether it has never held anything.
    fn is_empty(&self) -> bool;
    /// Returns false, and does nothing, unless the change was made from the present state.
    fn apply(&self, change: &[u8]) -> io::Result<bool>;
    /// All of its state.
    fn save(&self) -> Vec<u8>;
    /// Replaces its state by what another has saved.
    fn load(&self, saved: &[u8]) -> io::Result<()>;
}

/// By their names.
pub type Stores = BTreeMap<&'static str, Arc<dyn Store>>;

struct State {
    log: Log,
    stores: Stores,
    files: Files,
    applied: SnapshotMeta,
    published: watch::Sender<LogReader>,
}

#[derive(Clone)]
pub(crate) struct Machine(Arc<Mutex<State>>);

/// An error of the log, or of the snapshot that it is filled from.
struct Failure(io::Error);

impl From<LogError> for Failure {
    fn from(error: LogError) -> Failure {
        Failure(io::Error::other(error))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure(error)
    }
}

impl State {
    fn store(&self, name: &str) -> io::Result<&dyn Store> {
        let unknown = || io::Error::other(format!("another replica keeps `{name}`, and this one cannot: upgrade it"));
        self.stores.get(name).map(|store| &**store).ok_or_else(unknown)
    }

    /// A crash can leave the first few entries of a command, so those that the log has are compared.
    fn append(&mut self, after: u64, entries: &[Bytes]) -> Result<bool, LogError> {
        let ((first, last), stored) = (self.log.revisions().into_inner(), self.log.reader()?);
        let Some(known) = last.checked_sub(after).filter(|&known| known < entries.len() as u64 && first <= after + 1)
        else {
            return Ok(false);
        };
        for (revision, entry) in (after + 1..=last).zip(entries) {
            if stored.read(revision)? != *entry {
                return Ok(false);
            }
        }
        self.log.append(&entries[known as usize..]).map(|()| true)
    }

    fn carry_out(&mut self, command: Command) -> Result<bool, Failure> {
        let (first, last) = self.log.revisions().into_inner();
        match command {
            Command::Change { store, change } => return Ok(self.store(&store)?.apply(&change)?),
            Command::Append { after, entries } if self.append(after, &entries)? => {}
            Command::Restore { first, entries } if last == 0 => {
                self.log.rewrite::<LogError>(first, entries.into_iter().map(|entry| Ok(entry.into())))?
            }
            Command::Compact { horizon, baseline } if first < horizon && horizon <= last => {
                let stored = self.log.reader()?;
                let later = (horizon + 1..=last).map(|revision| stored.read(revision));
                self.log.rewrite(horizon, [Ok(baseline.into())].into_iter().chain(later))?
            }
            _ => return Ok(false),
        }
        self.published.send_replace(self.log.reader()?);
        Ok(true)
    }

    fn apply(&mut self, Entry { log_id, payload }: Entry) -> Result<bool, Failure> {
        let is_append = matches!(payload, EntryPayload::Normal(Command::Append { .. }));
        let took_effect = match payload {
            EntryPayload::Blank => true,
            EntryPayload::Normal(command) => self.carry_out(command)?,
            EntryPayload::Membership(members) => {
                self.applied.last_membership = StoredMembership::new(Some(log_id), members);
                true
            }
        };
        self.applied.last_log_id = Some(log_id);
        if !is_append {
            self.files.set_applied(&self.applied)?;
        }
        Ok(took_effect)
    }

    fn snapshot(&self) -> Snapshot {
        let stores = self.stores.iter().map(|(name, store)| (name.to_string(), store.save().into())).collect();
        let stored = self.published.borrow().clone();
        let revisions = stored.revisions();
        let entries = Box::new(revisions.clone().map(move |revision| stored.read(revision).map_err(io::Error::other)));
        Snapshot { meta: self.applied.clone(), snapshot: Contents { stores, revisions, entries } }
    }

    /// The tokens come first, so that no crash can leave the records open to everyone.
    fn install(
        &mut self,
        meta: &SnapshotMeta,
        Contents { stores, revisions, entries }: Contents,
    ) -> Result<(), Failure> {
        stores.iter().try_for_each(|(name, saved)| self.store(name)?.load(saved))?;
        self.log.rewrite(*revisions.start(), entries.map(|entry| entry.map_err(Failure)))?;
        self.published.send_replace(self.log.reader()?);
        self.applied = meta.clone();
        Ok(self.files.set_applied(meta)?)
    }
}

impl Machine {
    pub fn open(log: Log, stores: Stores, files: Files, published: watch::Sender<LogReader>) -> io::Result<Machine> {
        Ok(Machine(Arc::new(Mutex::new(State { applied: files.applied()?, log, stores, files, published }))))
    }

    pub fn applied(&self) -> Option<LogId> {
        self.0.lock().applied.last_log_id
    }

    pub fn apply_one(&self, entry: Entry) -> io::Result<bool> {
        self.0.lock().apply(entry).map_err(|failure| failure.0)
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = Contents;

    /// Raft goes on to purge its log up to here, so a restart must not begin any earlier.
    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        block_in_place(|| {
            let state = self.0.lock();
            state.files.set_applied(&state.applied).map(|()| state.snapshot())
        })
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Contents;
    type SnapshotBuilder = Self;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembershipOf<Types>)> {
        let SnapshotMeta { last_log_id, last_membership } = block_in_place(|| self.0.lock().applied.clone());
        Ok((last_log_id, last_membership))
    }

    async fn apply<S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send>(
        &mut self,
        mut entries: S,
    ) -> io::Result<()> {
        while let Some((entry, responder)) = entries.try_next().await? {
            let took_effect = block_in_place(|| self.apply_one(entry))?;
            responder.into_iter().for_each(|responder| responder.send(took_effect));
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMeta, contents: Contents) -> io::Result<()> {
        block_in_place(|| self.0.lock().install(meta, contents)).map_err(|failure| failure.0)
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        let snapshot = self.build_snapshot();
        Ok(Some(snapshot.await?).filter(|own| own.meta.last_log_id.is_some()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_append_is_finished_after_a_crash_and_rejected_after_another() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::open_or_create(folder.path(), Duration::ZERO).unwrap();
        let (published, files) = (watch::Sender::new(log.reader().unwrap()), Files(folder.path().into()));
        let mut state = State { log, stores: Stores::new(), files, applied: SnapshotMeta::default(), published };
        let mut append = |after, entries: &str| {
            state.append(after, &Vec::from_iter(entries.bytes().map(|own| vec![own].into()))).unwrap()
        };
        let outcomes =
            [append(0, "a"), append(0, "xy"), append(0, "abc"), append(0, "abc"), append(4, "z"), append(3, "d")];
        assert_eq!(outcomes, [true, false, true, false, false, true]);
        let stored = state.log.reader().unwrap();
        assert_eq!(stored.revisions().flat_map(|revision| stored.read(revision).unwrap()).collect::<Vec<_>>(), b"abcd");
    }
}
