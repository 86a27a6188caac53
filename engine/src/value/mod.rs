//! Values, and how they are laid out in a row of 32-bit words.
//!
//! While it is computed with, every value is an `i64`, its code: the word sign-extended, or the two words.

mod dictionary;
pub(crate) mod numerals;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::dictionary::{Collision, Content, Dictionary, Excerpt};

/// One column of a fact.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// A `number`, an `unsigned` or a `long`.
    Number(i64),
    /// A `float`.
    Float(Float),
    /// A `symbol`.
    Symbol(Arc<str>),
    /// A variant of an enumeration, from [`Program::variant`](crate::Program::variant).
    Variant(Variant),
    /// A record, or a variant of a type that has fields, as rules write it: `[1, "a"]`, `$Cons(1, $Nil)`.
    Term(Arc<str>),
}

/// A variant of one of a program's enumerations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variant(pub(crate) u32);

/// An `f32` that is neither NaN nor minus zero, so that equal floats have equal bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Float {
    rank: i32,
}

impl Float {
    /// `None` for NaN.
    pub fn new(value: f32) -> Option<Float> {
        float_code(value).map(Float::of_code)
    }

    /// Its value.
    pub fn get(self) -> f32 {
        float_of(self.code())
    }

    pub(crate) fn of_code(code: i64) -> Float {
        Float { rank: Type::Float.rank(code) as i32 }
    }

    pub(crate) fn code(self) -> i64 {
        Type::Float.rank(self.rank.into())
    }
}

pub(crate) fn float_code(value: f32) -> Option<i64> {
    (!value.is_nan()).then(|| i64::from((value + 0.0).to_bits() as i32))
}

pub(crate) fn float_of(code: i64) -> f32 {
    f32::from_bits(code as u32)
}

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

/// The code of the record `nil`.
pub(crate) const NIL: i64 = 0;

/// What is left of a type at run time. The last three are numbered by their program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Type {
    Number,
    Unsigned,
    Float,
    Long,
    Symbol,
    /// Variants without fields.
    Enumeration(usize),
    Variants(usize),
    Record(usize),
}

impl Type {
    pub fn is_integer(self) -> bool {
        matches!(self, Type::Number | Type::Unsigned | Type::Long)
    }

    /// Whether its codes need a [`Dictionary`].
    pub fn is_hashed(self) -> bool {
        matches!(self, Type::Symbol | Type::Variants(_) | Type::Record(_))
    }

    pub fn words(self) -> usize {
        if matches!(self, Type::Number | Type::Unsigned | Type::Float | Type::Enumeration(_)) { 1 } else { 2 }
    }

    /// Wraps an integer to this type's width.
    #[inline]
    pub fn wrap(self, integer: i64) -> i64 {
        if self == Type::Long { integer } else { i64::from(integer as i32) }
    }

    /// The integer that a code stands for.
    #[inline]
    pub fn integer(self, code: i64) -> i64 {
        if self == Type::Unsigned { i64::from(code as u32) } else { code }
    }

    /// The code of an integer, if it is one of this type.
    pub fn exactly(self, integer: i64) -> Option<i64> {
        Some(self.wrap(integer)).filter(|&code| self.is_integer() && self.integer(code) == integer)
    }

    /// Turns codes into numbers that are ordered as their values are, and back.
    #[inline]
    pub fn rank(self, code: i64) -> i64 {
        match self {
            Type::Unsigned => i64::from(code as i32 ^ i32::MIN),
            Type::Float if code < 0 => code ^ i64::from(i32::MAX),
            _ => code,
        }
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
