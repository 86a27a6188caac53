//! The values of `range(from, to, step)`.

use super::{Context, Fault};
use crate::value::{Type, float_code, float_of};

/// An iterator over the codes of a range's values.
pub(crate) enum Range {
    Integers { of: Type, next: i128, to: i128, step: i128 },
    Floats { next: f32, to: f32, step: f32 },
}

impl Range {
    /// Without a step it counts towards its end. With a step of zero it yields its start, unless that is its end.
    pub(super) fn new(of: Type, limits: &[i64]) -> Range {
        if of == Type::Float {
            let (next, to) = (float_of(limits[0]), float_of(limits[1]));
            let step = limits.get(2).map_or(if next <= to { 1.0 } else { -1.0 }, |&step| float_of(step));
            return Range::Floats { next, to, step: if step == 0.0 { (to - next) * f32::INFINITY } else { step } };
        }
        let [next, to] = [0, 1].map(|at| i128::from(of.integer(limits[at])));
        let step = limits.get(2).map_or((to - next).signum(), |&step| of.integer(step).into());
        Range::Integers { of, next, to, step: if step == 0 { to - next } else { step } }
    }

    pub(super) fn contains(mut self, code: i64, context: &Context) -> Result<bool, Fault> {
        match self {
            Range::Integers { of, next, to, step } => {
                let value = i128::from(of.integer(code));
                let is_between = if step > 0 { next <= value && value < to } else { to < value && value <= next };
                Ok(step != 0 && is_between && (value - next) % step == 0)
            }
            Range::Floats { .. } => Ok(self.any(|each| each == code || !context.spend(1))),
        }
    }
}

impl Iterator for Range {
    type Item = i64;

    fn next(&mut self) -> Option<i64> {
        match self {
            Range::Integers { of, next, to, step } => ((*to - *next).signum() * step.signum() > 0).then(|| {
                *next += *step;
                of.wrap((*next - *step) as i64)
            }),
            Range::Floats { next, to, step } => {
                let value = Some(*next).filter(|value| (*step > 0.0 && value < to) || (*step < 0.0 && value > to))?;
                // A step that is too small to change the value would repeat it for ever.
                *next = if value + *step == value { *to } else { value + *step };
                float_code(value)
            }
        }
    }
}
