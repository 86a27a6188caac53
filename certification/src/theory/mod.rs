//! Runs the rules that lie beside this file.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use corollary_engine::{Batch, Budget, Outcome, Program, Source, Value};

pub(crate) static CONTRACTS: LazyLock<Arc<Program>> =
    LazyLock::new(|| compile("contracts.dl", include_str!("contracts.dl")));
pub(crate) static VERDICTS: LazyLock<Arc<Program>> =
    LazyLock::new(|| compile("verdicts.dl", include_str!("verdicts.dl")));

fn compile(name: &str, text: &str) -> Arc<Program> {
    Arc::new(Program::compile(&[Source { name, text }]).expect("the built-in rules compile"))
}

pub(crate) struct Facts(&'static Arc<Program>, Batch);

pub(crate) struct Derived(&'static Arc<Program>, Outcome);

impl Facts {
    pub fn new(program: &'static Arc<Program>) -> Facts {
        Facts(program, Batch::new(program))
    }

    pub fn add(&mut self, relation: &str, row: &[Value]) {
        let relation = self.0.relation(relation).expect("the built-in rules declare it");
        self.1.insert(relation, row).expect("the row has its relation's columns");
    }

    pub fn derive(self) -> Derived {
        Derived(self.0, self.1.run(NonZeroUsize::MIN, Budget::default()).expect("the built-in rules have no budget"))
    }
}

impl Derived {
    pub fn rows(&self, relation: &str) -> impl Iterator<Item = Vec<Value>> {
        self.1.iter(self.0.relation(relation).expect("the built-in rules declare it"))
    }
}

pub(crate) fn text(value: &Value) -> &str {
    if let Value::Symbol(text) = value { text } else { unreachable!("the column is a symbol") }
}

pub(crate) fn index(value: &Value) -> usize {
    if let Value::Number(number) = value { *number as usize } else { unreachable!("the column is a number") }
}
