//! The rules, and one run of them on the engine.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use corollary_engine::{Batch, Mode, Outcome, Program, Relation, Settings, Source, Value};

use super::{CheckError, Session};

macro_rules! theory {
    ($($file:literal),*) => {
        LazyLock::new(|| {
            let sources = [$(Source { name: $file, text: include_str!(concat!("rules/", $file)) }),*];
            let mut settings = Settings::default();
            settings.mode = Mode::Batch;
            Theory(Arc::new(Program::compile_with(&sources, &settings).unwrap_or_else(|error| panic!("{error}"))))
        })
    };
}

pub(super) static PRODUCT: LazyLock<Theory> = theory!("product.dl", "well_formed.dl");
pub(super) static REQUIREMENTS: LazyLock<Theory> =
    theory!("1-formulas.dl", "2-history.dl", "3-runs.dl", "4-branches.dl", "5-counterexamples.dl");

pub(super) struct Theory(Arc<Program>);

impl Theory {
    fn relation(&self, name: &str) -> Relation {
        self.0.relation(name).expect("the rules declare it")
    }

    pub fn variant(&self, name: &str) -> Value {
        self.0.variant(name).expect("the rules declare it").into()
    }

    pub fn facts(&self) -> Facts<'_> {
        Facts { theory: self, batch: Batch::new(&self.0) }
    }
}

pub(super) struct Facts<'a> {
    theory: &'a Theory,
    batch: Batch,
}

impl<'a> Facts<'a> {
    pub fn add<const N: usize>(&mut self, relation: &str, rows: impl IntoIterator<Item = [impl Into<Value>; N]>) {
        let relation = self.theory.relation(relation);
        for row in rows {
            self.batch.insert(relation, &row.map(Into::into)).expect("the row fits its declaration");
        }
    }

    pub fn derive(self, session: &Session) -> Result<Derived<'a>, CheckError> {
        let outcome = self.batch.run(NonZeroUsize::MIN, session.budget()?).map_err(|error| session.explain(error))?;
        Ok(Derived { theory: self.theory, outcome })
    }
}

pub(super) struct Derived<'a> {
    theory: &'a Theory,
    outcome: Outcome,
}

impl Derived<'_> {
    pub fn count(&self, relation: &str) -> usize {
        self.outcome.count(self.theory.relation(relation))
    }

    pub fn rows(&self, relation: &str) -> impl Iterator<Item = Vec<Value>> {
        self.outcome.iter(self.theory.relation(relation))
    }

    /// The first column.
    pub fn numbers(&self, relation: &str) -> impl Iterator<Item = usize> {
        self.rows(relation).map(|row| number(&row[0]))
    }
}

pub(super) fn number(value: &Value) -> usize {
    let Value::Number(number) = *value else { unreachable!("the column is declared as a number") };
    number as usize
}
