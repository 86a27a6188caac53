//! Writes a catalog to a checkpoint, and reads it back. Its events are left to the caller.

use corollary_engine::{Block, BlockFile, BlockWriter};

use super::known::Known;
use super::stored::{Stored, read_block, stored_fields, write_block};
use super::{Catalog, LiveResult, PropertyEntry};

stored_fields!(PropertyEntry { id, declared, uses });
stored_fields!(LiveResult { record, time, is_stale });
stored_fields!(Catalog {
    applications,
    relations,
    components,
    infeasible,
    known,
    rule_sets,
    documents,
    events,
    gate_links,
    counted_violations,
    facts,
    properties,
    property_names,
    property_ids,
    results,
    verdicts,
    waivers,
    applications_by_combination,
    deployments,
    environments,
    pins,
    reservations,
    branches,
    failures,
    passes,
    memory,
    refuted,
    models,
    samples,
    failed_since
});

impl Catalog {
    pub fn save(&self, writer: &BlockWriter) -> [Block; 2] {
        let known = || write_block(writer, &Known::default(), |out| self.known.save(out));
        rayon::join(known, || write_block(writer, &self.known, |out| self.write(out))).into()
    }

    /// The large maps stay in the file until they are needed.
    pub fn open(file: &BlockFile, [known, rest]: [Block; 2]) -> Option<Catalog> {
        read_block(file, &read_block(file, &Known::default(), known, Known::open)?, rest, Catalog::read)
    }

    /// Reads all that is still in a checkpoint.
    ///
    /// It uses this thread alone. The allocator gives each thread a heap of its own, and the room that these entries leave
    /// when they are replaced must be in the writer's.
    pub fn load(&mut self) {
        self.known.load();
        self.applications.load();
        self.applications_by_combination.load();
        self.results.load();
        self.deployments.load();
        self.components.load();
        self.documents.load();
        self.failures.load();
        self.passes.load();
        self.memory.load();
        self.load_environments();
    }
}
