//! What the replicas agree on, and how that is written. Both the disk and the network get MessagePack with named fields, so
//! that a later release can add some.

use std::{fmt, io};

use bytes::Bytes;
use openraft::EntryPayload;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

// The answer to a command is whether it took effect.
openraft::declare_raft_types!(pub(crate) Types: D = Command, R = bool);

pub(crate) type Entry = openraft::type_config::alias::EntryOf<Types>;
pub(crate) type LogId = openraft::type_config::alias::LogIdOf<Types>;
pub(crate) type Vote = openraft::type_config::alias::VoteOf<Types>;
pub(crate) type SnapshotMeta = openraft::type_config::alias::SnapshotMetaOf<Types>;

/// A change to what every replica stores.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Adds entries to the log, if it ends at `after`.
    Append {
        /// The revision that they follow.
        after: u64,
        /// One for each revision.
        entries: Vec<Bytes>,
    },
    /// Fills the log, if it is empty.
    Restore {
        /// The revision of the first entry.
        first: u64,
        /// One for each revision.
        entries: Vec<Bytes>,
    },
    /// Puts one entry in place of those up to a revision.
    Compact {
        /// That revision.
        horizon: u64,
        /// That entry.
        baseline: Bytes,
    },
    /// Changes one of the [stores](crate::Store) beside the log.
    Change {
        /// Its name.
        store: String,
        /// What only the store can read.
        change: Bytes,
    },
}

impl Command {
    fn bytes(&self) -> usize {
        match self {
            Command::Append { entries, .. } | Command::Restore { entries, .. } => entries.iter().map(Bytes::len).sum(),
            Command::Compact { baseline: bytes, .. } | Command::Change { change: bytes, .. } => bytes.len(),
        }
    }
}

pub(crate) fn bytes_of(entry: &Entry) -> usize {
    if let EntryPayload::Normal(command) = &entry.payload { command.bytes() } else { 0 }
}

/// openraft logs its commands, and they can hold the secrets of webhooks.
impl fmt::Debug for Command {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a command of {} bytes", self.bytes())
    }
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

pub(crate) fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("MessagePack can hold each of our types")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    rmp_serde::from_slice(bytes).map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))
}
