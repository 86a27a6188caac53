//! The rules that lie beside this file, and the values that they take.

use std::sync::LazyLock;

use corollary_engine::theory::Theory;
use corollary_engine::{Float, Value, theory};

pub(crate) static VOTING: LazyLock<Theory> = theory!("voting.dl");
pub(crate) static JUDGING: LazyLock<Theory> = theory!("judging.dl");
pub(crate) static STANDING: LazyLock<Theory> = theory!("judging.dl", "standing.dl");

pub(crate) fn number(number: usize) -> Value {
    Value::Number(number as i64)
}

pub(crate) fn float(float: f64) -> Value {
    Value::Float(Float::new(float as f32).expect("a deviation is a number"))
}
