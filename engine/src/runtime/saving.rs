//! Writes a snapshot to a file, from which it answers as it did in memory.

use std::sync::Arc;

use super::snapshot::{RowLocation, Snapshot, State};
use crate::blocks::{Block, BlockFile, BlockWriter};
use crate::program::Program;
use crate::value::Dictionary;
use crate::workers::saved::SavedRows;

impl Snapshot {
    /// Writes all that it has, and gives the block to [read](Snapshot::read) it from. `None` if its rows are on nodes.
    pub fn save(&self, writer: &BlockWriter) -> Option<Block> {
        let State { program, homes, dictionary, rows, summary, .. } = &*self.state;
        let members = Vec::from_iter(program.containments.iter().filter_map(|own| homes.get(own.members)));
        let rows = match rows {
            RowLocation::Here(shard) => SavedRows::write(shard, self.epoch, &members, writer),
            RowLocation::Saved(saved) => saved.copy(writer),
            RowLocation::OnNodes(_) => return None,
        };
        Some(writer.put(&(self.epoch, homes, dictionary.full_excerpt(), summary, rows)))
    }

    /// One that the same build has [saved](Snapshot::save), of the same program. It reads its rows on demand.
    ///
    /// No commit has led to it, so it has no [changes](Snapshot::visit_changes).
    pub fn read(program: &Arc<Program>, file: &BlockFile, block: Block) -> Snapshot {
        let (epoch, homes, excerpt, summary, rows) = file.get(block);
        let dictionary = Dictionary::over(vec![program.constants.clone()]);
        dictionary.learn(&excerpt).expect("they were in one dictionary before");
        let rows = RowLocation::Saved(SavedRows::read(file, rows));
        Snapshot { state: Arc::new(State::new(program, &homes, &dictionary, rows, summary)), epoch }
    }
}
