//! Operators on two numbers of one type. Integers wrap.

use serde::{Deserialize, Serialize};

use super::Fault;
use crate::value::{Type, float_code, float_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Min,
    Max,
    Binomial,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    And,
    Or,
    Xor,
}

impl Operator {
    #[inline]
    pub fn apply(self, of: Type, left: i64, right: i64) -> Result<i64, Fault> {
        if of == Type::Float {
            return self.on_floats(float_of(left), float_of(right));
        }
        let (left, right) = (of.integer(left), of.integer(right));
        let shift = || (right & (32 * of.words() as i64 - 1)) as u32;
        Ok(of.wrap(match self {
            Operator::Add => left.wrapping_add(right),
            Operator::Subtract => left.wrapping_sub(right),
            Operator::Multiply => left.wrapping_mul(right),
            Operator::Divide | Operator::Remainder if right == 0 => return Err(Fault::DivisionByZero),
            Operator::Divide => left.wrapping_div(right),
            Operator::Remainder => left.wrapping_rem(right),
            Operator::Power => power(left, right)?,
            Operator::Min => left.min(right),
            Operator::Max => left.max(right),
            Operator::Binomial => binomial(left, right),
            Operator::BitAnd => left & right,
            Operator::BitOr => left | right,
            Operator::BitXor => left ^ right,
            Operator::ShiftLeft => left << shift(),
            Operator::ShiftRight => left >> shift(),
            Operator::ShiftRightUnsigned if of == Type::Long => (left as u64 >> shift()) as i64,
            Operator::ShiftRightUnsigned => (left as u32 >> shift()).into(),
            Operator::And => (left != 0 && right != 0).into(),
            Operator::Or => (left != 0 || right != 0).into(),
            Operator::Xor => ((left != 0) != (right != 0)).into(),
        }))
    }

    fn on_floats(self, left: f32, right: f32) -> Result<i64, Fault> {
        let result = match self {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            Operator::Divide if right == 0.0 => return Err(Fault::DivisionByZero),
            Operator::Divide => left / right,
            Operator::Power => left.powf(right),
            Operator::Min => left.min(right),
            Operator::Max => left.max(right),
            _ => f32::NAN,
        };
        float_code(result).ok_or(Fault::NotANumber)
    }
}

fn power(base: i64, exponent: i64) -> Result<i64, Fault> {
    match (base, exponent) {
        (0, ..0) => Err(Fault::DivisionByZero),
        (-1 | 1, _) => Ok(base.pow(exponent as u32 % 2)),
        (_, ..0) => Ok(0),
        _ => {
            let bits = (0..i64::BITS - exponent.leading_zeros()).rev().map(|bit| exponent >> bit & 1 == 1);
            Ok(bits.fold(1, |power: i64, is_set| power.wrapping_mul(power).wrapping_mul(if is_set { base } else { 1 })))
        }
    }
}

/// Saturates where other arithmetic wraps: it serves as a threshold, which a wrap would make easy to reach.
fn binomial(n: i64, k: i64) -> i64 {
    const MOST: i64 = i32::MAX as i64;
    if k < 0 || k > n {
        return 0;
    }
    let mut ways = 1_i64;
    for taken in 0..k.min(n - k) {
        ways = ways.saturating_mul(n - taken) / (taken + 1);
        if ways >= MOST {
            return MOST;
        }
    }
    ways
}
