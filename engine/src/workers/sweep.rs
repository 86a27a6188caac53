//! Tells when a dictionary should be swept, and which of its entries the workers still use.

use super::threads::WorkerThreads;
use super::worker::{Command, Reply};
use crate::EngineError;
use crate::value::Dictionary;

const LEAST_BYTES: usize = 1 << 17;

/// Only a dictionary that has doubled is swept, which keeps the cost for each value constant.
pub(crate) fn is_due(dictionary: &Dictionary, swept: &mut Option<usize>) -> bool {
    // The first large dictionary is not swept: an initial load leaves little garbage, and someone is waiting for it.
    dictionary.bytes() > LEAST_BYTES && dictionary.bytes() > 2 * *swept.get_or_insert(dictionary.bytes())
}

impl WorkerThreads {
    /// A copy of the dictionary with only what the workers' relations and indexes use.
    pub fn used(&self, dictionary: &Dictionary) -> Result<Dictionary, EngineError> {
        let replies = self.ask(Command::Runs)?;
        let runs = replies.iter().flat_map(|reply| if let Reply::Runs(runs) = reply { &runs[..] } else { &[] });
        Ok(dictionary.only(runs.flat_map(|run| run.iter()).map(|update| update.row)))
    }
}
