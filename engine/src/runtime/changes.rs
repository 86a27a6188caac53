//! The input of one epoch.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::EngineError;
use crate::dataflow::time::Time;
use crate::dataflow::updates::Updates;
use crate::program::{Program, Relation};
use crate::value::{Dictionary, Value};

/// Each update's diff is its place in order, doubled, plus one for an insert. So a row's last update sorts last.
pub(super) type Facts = BTreeMap<Relation, Updates>;

/// Facts to insert and retract together. Relations are sets, and a row's last change wins.
#[derive(Debug)]
pub struct Changes {
    program: Arc<Program>,
    pub(super) facts: Facts,
    pub(super) dictionary: Dictionary,
    row: Vec<u32>,
}

impl Changes {
    /// No changes yet, for an engine that runs this program.
    pub fn new(program: &Arc<Program>) -> Self {
        Changes { program: program.clone(), facts: Facts::new(), dictionary: Dictionary::default(), row: Vec::new() }
    }

    /// Makes the fact true. The relation must be an `.input`.
    pub fn insert(&mut self, relation: Relation, row: &[Value]) -> Result<(), EngineError> {
        self.set(relation, row, true)
    }

    /// Makes the fact false, whether or not it was true.
    pub fn retract(&mut self, relation: Relation, row: &[Value]) -> Result<(), EngineError> {
        self.set(relation, row, false)
    }

    /// Makes the fact true or false.
    pub fn set(&mut self, relation: Relation, row: &[Value], present: bool) -> Result<(), EngineError> {
        let feed = self.program.feed(relation)?;
        self.row.clear();
        self.program.encode_whole(relation, row, &self.dictionary, &mut self.row)?;
        let updates = self.facts.entry(feed).or_default();
        updates.push(&self.row, Time::default(), (updates.len() as i32) << 1 | i32::from(present));
        Ok(())
    }

    /// Whether no fact has been set.
    pub fn is_empty(&self) -> bool {
        self.facts.is_empty()
    }

    pub(super) fn is_for(&self, program: &Arc<Program>) -> bool {
        Arc::ptr_eq(&self.program, program)
    }
}
