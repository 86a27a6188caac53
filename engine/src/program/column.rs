//! What callers can know of a column.

use crate::value::Type;

/// A column of a relation, as it was declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The name of its type.
    pub type_name: String,
    /// What its values are.
    pub kind: Kind,
}

/// What the values of a column are, whatever its type is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Integers or floats.
    Numbers,
    /// Symbols.
    Symbols,
    /// Records or variants.
    Terms,
}

impl Column {
    pub(super) fn new(name: &str, type_name: &str, of: Type) -> Column {
        let kind = match of {
            Type::Number | Type::Unsigned | Type::Float | Type::Long => Kind::Numbers,
            Type::Symbol => Kind::Symbols,
            _ => Kind::Terms,
        };
        Column { name: name.into(), type_name: type_name.into(), kind }
    }
}
