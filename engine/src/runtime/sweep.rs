//! Frees the symbols and records that no row has any more.

use super::placement::Workers;
use super::{Engine, EngineError};
use crate::dataflow::updates::Updates;
use crate::expr::Functor;
use crate::workers::sweep::is_due;

impl Engine {
    pub(super) fn sweep(&mut self) -> Result<(), EngineError> {
        if !is_due(&self.dictionary, &mut self.swept) {
            return Ok(());
        }
        let (program, snapshot) = (self.program(), self.snapshot());
        self.dictionary = match &self.workers {
            Workers::Threads(workers, _) if program.calls(Functor::makes_values) => match program.containments[..] {
                [] => workers.used(&self.dictionary)?,
                _ => return Ok(()),
            },
            // Only the inputs can hold values of this dictionary. What the rules make on nodes stays in the nodes'
            // dictionaries.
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
