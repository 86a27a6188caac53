//! A log that several servers keep together.

use std::path::Path;

use corollary_engine::LogReader;

use crate::error::Error;

/// Where in a base's folder a replica keeps its own files.
pub const REPLICA_FOLDER: &str = "replica";

/// A log that other servers write too. A change returns once [`SharedLog::reader`] shows it.
///
/// It is refused with [`Error::Unavailable`] if another change came first, or if its fate is not known.
pub trait SharedLog: Send + Sync {
    /// The entries that this server has now.
    fn reader(&self) -> LogReader;
    /// Whether it is this server's turn to write.
    fn is_leader(&self) -> bool;
    /// Adds entries, if the log ends at this revision.
    fn append(&self, after: u64, entries: Vec<Vec<u8>>) -> Result<(), Error>;
    /// Fills an empty log with entries that are numbered from `first`.
    fn restore(&self, first: u64, entries: Vec<Vec<u8>>) -> Result<(), Error>;
    /// Puts one entry in place of those up to the horizon.
    fn compact(&self, horizon: u64, baseline: Vec<u8>) -> Result<(), Error>;
}

/// On its own, a replica's folder could give a pass that the others have since withdrawn, and a write would fork the history.
pub(crate) fn refuse_a_replica(folder: &Path) -> Result<(), Error> {
    if !folder.join(REPLICA_FOLDER).exists() {
        return Ok(());
    }
    Err(Error::Mismatch(format!(
        "{} is a replica, and may be behind the others. Ask them with `--server`, or serve it with `--replica`. \
         If they are lost for good, `corollary cluster detach` makes it a base of its own",
        folder.display()
    )))
}
