//! Frees the symbols and records that no row has any more.

use super::crew::Crew;
use super::worker::{Command, Reply};
use super::workers::Workers;
use super::{Engine, EngineError};
use crate::dataflow::updates::Updates;
use crate::expr::Functor;
use crate::value::Dictionary;

const LEAST_BYTES: usize = 1 << 17;

/// Only a dictionary that has doubled is swept, which keeps the cost for each value constant.
pub(crate) fn is_due(dictionary: &Dictionary, swept: &mut Option<usize>) -> bool {
    // The first load has left little behind, and its answer is waited for.
    dictionary.bytes() > LEAST_BYTES && dictionary.bytes() > 2 * *swept.get_or_insert(dictionary.bytes())
}

impl Workers {
    /// What their relations and indexes use of a dictionary.
    pub fn used(&self, dictionary: &Dictionary) -> Result<Dictionary, EngineError> {
        let replies = self.ask(Command::Runs)?;
        let runs = replies.iter().flat_map(|reply| if let Reply::Runs(runs) = reply { &runs[..] } else { &[] });
        Ok(dictionary.only(runs.flat_map(|run| run.iter()).map(|update| update.row)))
    }
}

impl Engine {
    pub(super) fn sweep(&mut self) -> Result<(), EngineError> {
        if !is_due(&self.dictionary, &mut self.swept) {
            return Ok(());
        }
        let (program, snapshot) = (self.program(), self.snapshot());
        self.dictionary = match &self.workers {
            Crew::Threads(workers, _) if program.calls(Functor::makes_values) => match program.containments[..] {
                [] => workers.used(&self.dictionary)?,
                _ => return Ok(()),
            },
            // What nodes make stays in their own dictionaries.
            _ => {
                let holds_codes = |&input: &_| program.declared(input).columns.iter().any(|column| column.is_hashed());
                let copy = |rows: &[&[u32]], _: &_| Updates::of_rows(rows.iter().map(|&row| (row, 1)));
                let inputs = program.inputs().filter(holds_codes);
                let inputs = Vec::from_iter(inputs.map(|input| snapshot.select(input, &[Vec::new()], None, copy)));
                self.dictionary.only(inputs.iter().flat_map(Updates::iter).map(|update| update.row))
            }
        };
        self.swept = Some(self.dictionary.bytes());
        self.workers.adopt(&self.dictionary);
        Ok(())
    }
}
