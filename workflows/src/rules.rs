//! Runs this crate's Datalog files on the engine.

use std::num::NonZeroUsize;
use std::sync::Arc;

use corollary_engine::{Batch, Budget, Outcome, Program, Relation, Source, Value};

pub(crate) struct Rules(Arc<Program>);

pub(crate) struct Facts<'a>(&'a Rules, Batch);

pub(crate) struct Derived<'a>(&'a Rules, Outcome);

impl Rules {
    pub fn new(name: &str, text: &str) -> Rules {
        Rules(Program::compile(&[Source { name, text }]).unwrap_or_else(|error| panic!("{error}")).into())
    }

    fn relation(&self, name: &str) -> Relation {
        self.0.relation(name).expect("the rules declare it")
    }

    pub fn facts(&self) -> Facts<'_> {
        Facts(self, Batch::new(&self.0))
    }
}

impl<'a> Facts<'a> {
    pub fn add<const N: usize>(
        &mut self,
        name: &str,
        rows: impl IntoIterator<Item = [Value; N]>,
    ) -> Result<(), String> {
        let relation = self.0.relation(name);
        rows.into_iter().try_for_each(|row| self.1.insert(relation, &row)).map_err(|error| error.to_string())
    }

    pub fn derive(self) -> Result<Derived<'a>, String> {
        let outcome = self.1.run(NonZeroUsize::MIN, Budget::default()).map_err(|error| error.to_string())?;
        Ok(Derived(self.0, outcome))
    }
}

impl Derived<'_> {
    pub fn rows(&self, name: &str) -> Vec<Vec<Value>> {
        self.1.rows(self.0.relation(name))
    }
}

pub(crate) fn number(value: &Value) -> usize {
    if let Value::Number(number) = value { *number as usize } else { 0 }
}

pub(crate) fn symbol(value: &Value) -> &str {
    if let Value::Symbol(text) = value { text } else { "" }
}
