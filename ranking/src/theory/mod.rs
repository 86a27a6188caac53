//! The rules, compiled, and the way facts get in and out of them.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use corollary_engine::{Batch, Budget, Float, Outcome, Program, Relation, Source, Value};
use corollary_rules::Error;

macro_rules! program {
    ($($file:literal),*) => {
        LazyLock::new(|| {
            let sources = [$(Source { name: $file, text: include_str!($file) }),*];
            Arc::new(Program::compile(&sources).unwrap_or_else(|error| panic!("the rules are wrong:\n{error}")))
        })
    };
}

pub(crate) static VOTING: LazyLock<Arc<Program>> = program!("voting.dl");
pub(crate) static JUDGING: LazyLock<Arc<Program>> = program!("judging.dl");
pub(crate) static STANDING: LazyLock<Arc<Program>> = program!("judging.dl", "standing.dl");

fn relation(program: &Program, name: &str) -> Relation {
    program.relation(name).unwrap_or_else(|| panic!("the rules lack `{name}`"))
}

pub(crate) fn number(number: usize) -> Value {
    Value::Number(number as i64)
}

pub(crate) fn float(float: f64) -> Value {
    Value::Float(Float::new(float as f32).expect("a deviation is a number"))
}

pub(crate) struct Facts {
    program: &'static Program,
    batch: Batch,
}

impl Facts {
    pub fn new(program: &'static Arc<Program>) -> Facts {
        Facts { program, batch: Batch::new(program) }
    }

    pub fn add<const N: usize>(&mut self, name: &str, rows: impl IntoIterator<Item = [Value; N]>) -> Result<(), Error> {
        let relation = relation(self.program, name);
        Ok(rows.into_iter().try_for_each(|row| self.batch.insert(relation, &row))?)
    }

    pub fn derive(self) -> Result<Derived, Error> {
        Ok(Derived { program: self.program, outcome: self.batch.run(NonZeroUsize::MIN, Budget::default())? })
    }
}

pub(crate) struct Derived {
    program: &'static Program,
    outcome: Outcome,
}

impl Derived {
    pub fn rows(&self, name: &str) -> impl Iterator<Item = Row> {
        self.outcome.iter(relation(self.program, name)).map(Row)
    }
}

/// Its columns have the types that the rules declare.
pub(crate) struct Row(Vec<Value>);

impl Row {
    pub fn number(&self, column: usize) -> usize {
        if let Value::Number(number) = self.0[column] { number as usize } else { unreachable!("a number is declared") }
    }

    pub fn float(&self, column: usize) -> f32 {
        if let Value::Float(float) = self.0[column] { float.get() } else { unreachable!("a float is declared") }
    }

    pub fn word<T: FromStr<Err = String>>(&self, column: usize) -> T {
        let Value::Symbol(word) = &self.0[column] else { unreachable!("a symbol is declared") };
        word.parse().expect("the rules use the words that Rust has")
    }
}
