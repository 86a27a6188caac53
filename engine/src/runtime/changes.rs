//! The input of one epoch.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::EngineError;
use crate::dataflow::time::Time;
use crate::dataflow::updates::Updates;
use crate::program::{Origin, Program, Relation};
use crate::value::{self, Type, Value};

/// Each update's diff is its place in order, doubled, plus one for an insert. So a row's last update sorts last.
pub(super) type Facts = BTreeMap<Relation, Updates>;

/// Facts to insert and retract together. Relations are sets, and a row's last change wins.
#[derive(Debug)]
pub struct Changes {
    program: Arc<Program>,
    pub(super) facts: Facts,
    pub(super) symbols: Vec<Arc<str>>,
    row: Vec<u32>,
}

impl Changes {
    /// No changes yet, for an engine that runs this program.
    pub fn new(program: &Arc<Program>) -> Self {
        Changes { program: program.clone(), facts: Facts::new(), symbols: Vec::new(), row: Vec::new() }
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
        let declared = self.program.declared(relation);
        if declared.origin != Origin::Input {
            return Err(EngineError::NotAnInput(declared.name.clone()));
        }
        self.row.clear();
        if row.len() != declared.columns.len() || !encode(&self.program, relation, row, &mut self.row) {
            return Err(EngineError::BadRow { relation: declared.name.clone(), row: row.to_vec() });
        }
        let texts = row.iter().filter_map(|value| if let Value::Symbol(text) = value { Some(text) } else { None });
        self.symbols.extend(texts.cloned());
        let updates = self.facts.entry(relation).or_default();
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

/// Appends the words of a row's first columns, if they have the right types.
pub(super) fn encode(program: &Program, relation: Relation, values: &[Value], words: &mut Vec<u32>) -> bool {
    let columns = &program.declared(relation).columns;
    values.len() <= columns.len()
        && values.iter().zip(columns).all(|(value, &column)| {
            value::write(value.code(), column.words(), words);
            match (value, column) {
                (Value::Number(number), Type::Number) => i32::try_from(*number).is_ok(),
                (Value::Number(_), Type::Long) | (Value::Symbol(_), Type::Symbol) => true,
                (Value::Variant(variant), Type::Enumeration(of)) => {
                    program.variants.get(variant.0 as usize).is_some_and(|known| known.1 == of)
                }
                _ => false,
            }
        })
}
