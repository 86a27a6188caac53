//! Between Rust's values and those of the engine.

use std::sync::Arc;

use corollary_engine::{Program, Relation, Value};
use corollary_model::Name;

/// Stands for a combination or a property in the rules. Ids are reused, and never stored.
pub type Id = u32;

/// The id in a column that the axioms declare a number.
pub fn id(value: &Value) -> Id {
    long(value) as Id
}

/// The value of a column that the axioms declare a number or a `long`.
pub fn long(value: &Value) -> i64 {
    if let Value::Number(number) = value { *number } else { unreachable!("the axioms declare this column a number") }
}

/// The value of a column that the axioms declare a symbol.
pub fn text(value: &Value) -> Arc<str> {
    if let Value::Symbol(text) = value { text.clone() } else { unreachable!("the axioms declare this column a symbol") }
}

/// An id or a count, for a row.
pub fn number(number: impl Into<i64>) -> Value {
    Value::Number(number.into())
}

/// A name, for a row. The text is shared, not copied.
pub fn symbol(name: &Name) -> Value {
    Value::Symbol(name.shared())
}

/// A relation that the axioms declare.
pub fn relation(program: &Program, name: &str) -> Relation {
    program.relation(name).unwrap_or_else(|| panic!("the axioms lack `{name}`"))
}

/// The axioms name their variants as Rust does.
pub(crate) fn variants(program: &Program, all: &[impl std::fmt::Debug]) -> Vec<Value> {
    let variant = |name: String| program.variant(&name).unwrap_or_else(|| panic!("the axioms lack `${name}`")).into();
    all.iter().map(|each| variant(format!("{each:?}"))).collect()
}
