//! Values, and how they are laid out in a row of 32-bit words.

use std::sync::Arc;

/// One column of a fact.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Value {
    /// A `number` (32 bits) or a `long` (64 bits).
    Number(i64),
    /// A `symbol`.
    Symbol(Arc<str>),
    /// A variant of an enumeration, from [`Program::variant`](crate::Program::variant).
    Variant(Variant),
}

/// A variant of one of a program's enumerations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variant(pub(crate) u32);

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Value::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Symbol(text.into())
    }
}

impl From<Variant> for Value {
    fn from(variant: Variant) -> Self {
        Value::Variant(variant)
    }
}

impl Value {
    /// The integer that stands for this value in the dataflow.
    pub(crate) fn code(&self) -> i64 {
        match self {
            Value::Number(number) => *number,
            Value::Symbol(text) => symbol_code(text),
            Value::Variant(variant) => variant.0.into(),
        }
    }
}

/// A content hash, so that any worker can name a symbol without asking another.
pub(crate) fn symbol_code(text: &str) -> i64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as i64
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Number,
    Long,
    Symbol,
    Enumeration(usize),
}

impl Type {
    pub fn is_numeric(self) -> bool {
        matches!(self, Type::Number | Type::Long)
    }

    pub fn words(self) -> usize {
        if matches!(self, Type::Long | Type::Symbol) { 2 } else { 1 }
    }
}

/// Reads a value of one or two words. The low word comes first, because rows are partitioned by their first word.
#[inline]
pub(crate) fn read(words: &[u32]) -> i64 {
    match *words {
        [low, high] => (u64::from(high) << 32 | u64::from(low)) as i64,
        [word] => i64::from(word as i32),
        _ => 0,
    }
}

#[inline]
pub(crate) fn write(code: i64, words: usize, row: &mut Vec<u32>) {
    row.push(code as u32);
    if words == 2 {
        row.push((code >> 32) as u32);
    }
}

/// The words of a row's first columns.
pub(crate) fn words(types: &[Type], codes: impl Iterator<Item = i64>) -> Vec<u32> {
    let mut words = Vec::new();
    codes.zip(types).for_each(|(code, column)| write(code, column.words(), &mut words));
    words
}

/// The codes of a row's columns.
pub(crate) fn codes<'a>(types: &'a [Type], mut row: &'a [u32]) -> impl Iterator<Item = i64> + 'a {
    types.iter().map(move |column| {
        let (value, rest) = row.split_at(column.words());
        row = rest;
        read(value)
    })
}
