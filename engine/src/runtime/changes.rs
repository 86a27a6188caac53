//! The input of one epoch.

use std::sync::Arc;

use super::EngineError;
use crate::dataflow::time::Time;
use crate::dataflow::updates::Updates;
use crate::program::{Program, Relation};
use crate::value::{Dictionary, Value};
use crate::workers::epochs::Facts;

/// Facts to insert and retract together. Relations are sets, and a row's last change wins.
#[derive(Debug)]
pub struct Changes {
    program: Arc<Program>,
    pub(super) facts: Facts,
    pub(super) dictionary: Dictionary,
    row: Vec<u32>,
}

impl Changes {
    /// Makes an empty list of changes, for an engine that runs this program.
    pub fn new(program: &Arc<Program>) -> Self {
        Changes { program: program.clone(), facts: Facts::new(), dictionary: Dictionary::default(), row: Vec::new() }
    }

    /// Makes an empty list of changes for another thread to fill. It shares this list's dictionary, so it is quicker to
    /// [append](Changes::append) than a new one.
    pub fn branch(&self) -> Self {
        Changes { dictionary: self.dictionary.clone(), ..Changes::new(&self.program) }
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

    /// For rows that hold no symbol or record. The relation takes its facts itself.
    pub(super) fn insert_words(&mut self, feed: Relation, rows: &[&[u32]]) {
        let Some(first) = rows.first() else { return };
        let updates = self.facts.entry(feed).or_insert_with(|| Updates::with_capacity(first.len(), rows.len()));
        rows.iter().for_each(|row| updates.push(row, Time::default(), (updates.len() as i32) << 1 | 1));
    }

    /// The program that they are for.
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// Adds changes that were made apart, as if they had been made after these.
    pub fn append(&mut self, later: Changes) -> Result<(), EngineError> {
        if !later.is_for(&self.program) {
            return Err(EngineError::OtherProgram);
        } else if self.is_empty() {
            *self = later;
            return Ok(());
        }
        if !self.dictionary.is(&later.dictionary) {
            self.dictionary.absorb(&later.dictionary)?;
        }
        for (relation, theirs) in later.facts {
            let own = self.facts.entry(relation).or_default();
            theirs
                .iter()
                .for_each(|update| own.push(update.row, update.time, (own.len() as i32) << 1 | update.diff & 1));
        }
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
