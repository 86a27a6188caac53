//! Gives the base its replica's log.

use corollary_base::{Error, SharedLog};
use corollary_engine::LogReader;
use corollary_replication::{Command, Replica};

pub(crate) struct ReplicatedLog(pub Replica);

impl ReplicatedLog {
    fn store(&self, command: Command) -> Result<(), Error> {
        self.0.store(command).map_err(|cause| Error::Unavailable(cause.to_string()))
    }
}

impl SharedLog for ReplicatedLog {
    fn reader(&self) -> LogReader {
        self.0.log().borrow().clone()
    }

    fn is_leader(&self) -> bool {
        self.0.is_leader()
    }

    fn append(&self, after: u64, entries: Vec<Vec<u8>>) -> Result<(), Error> {
        self.store(Command::Append { after, entries: entries.into_iter().map(Into::into).collect() })
    }

    fn restore(&self, first: u64, entries: Vec<Vec<u8>>) -> Result<(), Error> {
        self.store(Command::Restore { first, entries: entries.into_iter().map(Into::into).collect() })
    }

    fn compact(&self, horizon: u64, baseline: Vec<u8>) -> Result<(), Error> {
        self.store(Command::Compact { horizon, baseline: baseline.into() })
    }
}
