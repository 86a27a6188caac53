//! Frees the symbols and records that no row has any more.

use super::worker::{Command, Reply};
use super::{Engine, EngineError};
use crate::value;

const LEAST_BYTES: usize = 1 << 17;

impl Engine {
    /// Only when the dictionary has doubled, which keeps the cost for each value constant.
    pub(super) fn sweep(&mut self) -> Result<(), EngineError> {
        let bytes = self.dictionary.bytes();
        // The first load has left little behind, and its answer is waited for.
        if bytes <= LEAST_BYTES || bytes <= 2 * *self.swept.get_or_insert(bytes) {
            return Ok(());
        }
        let (program, snapshot) = (self.program(), self.snapshot());
        self.dictionary = if !program.makes_values() {
            let holds_codes = |&input: &_| program.declared(input).columns.iter().any(|column| column.is_hashed());
            let rows = program.inputs().filter(holds_codes).flat_map(|input| snapshot.words(input, &[]));
            self.dictionary.only(rows.flat_map(|row| row.windows(2).map(value::read)))
        } else if program.containments.is_empty() {
            // An index does not know its types, so any two words count as a code.
            let replies = self.workers.ask(Command::Runs)?;
            let runs = replies.iter().flat_map(|reply| if let Reply::Runs(runs) = reply { &runs[..] } else { &[] });
            self.dictionary.only(runs.flat_map(|run| run.iter()).flat_map(|u| u.row.windows(2).map(value::read)))
        } else {
            // A containment's operator holds values outside of any run.
            return Ok(());
        };
        self.swept = Some(self.dictionary.bytes());
        self.workers.tell(Command::Adopt(self.dictionary.clone()));
        Ok(())
    }
}
