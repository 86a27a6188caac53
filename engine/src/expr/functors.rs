//! What can be called in an expression.

use serde::{Deserialize, Serialize};

use super::{Context, Fault, Operator, Range};
use crate::value::{Type, float_code, float_of, numerals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Functor {
    /// Over two or more arguments.
    Arithmetic(Operator, Type),
    Convert {
        from: Type,
        to: Type,
    },
    /// See [`Type::rank`].
    Rank(Type),
    /// Of two symbols: -1, 0 or 1.
    Order,
    Concatenate,
    Length,
    Substring,
    Contains,
    Match,
    /// A record if the tag is 0, and otherwise the variant before it in the program's list.
    Pack {
        tag: i64,
    },
    /// No match for `nil`, or for another variant.
    Field {
        tag: i64,
        at: usize,
    },
    /// Has many values, so it stands only on the right of an equality with a variable.
    Range(Type),
    InRange(Type),
    Ordinal,
    Counter,
}

impl Functor {
    /// What can fail runs late, so that other literals can guard it. So does what must run once for each derivation.
    pub fn can_fail(self) -> bool {
        match self {
            Functor::Arithmetic(operator, of) => {
                of == Type::Float || matches!(operator, Operator::Divide | Operator::Remainder | Operator::Power)
            }
            Functor::Convert { from, .. } => matches!(from, Type::Symbol | Type::Float),
            Functor::Substring | Functor::Match | Functor::Counter => true,
            _ => false,
        }
    }

    pub fn makes_values(self) -> bool {
        matches!(
            self,
            Functor::Concatenate
                | Functor::Substring
                | Functor::Pack { .. }
                | Functor::Convert { to: Type::Symbol, .. }
        )
    }

    pub fn needs_dictionary(self) -> bool {
        match self {
            Functor::Arithmetic(_, of) => of.is_hashed(),
            Functor::Convert { from, to } => from.is_hashed() || to.is_hashed(),
            Functor::Rank(_) | Functor::Range(_) | Functor::InRange(_) | Functor::Counter => false,
            _ => true,
        }
    }

    pub(super) fn apply(self, arguments: &[i64], context: &Context) -> Result<i64, Fault> {
        let text = |at: usize| context.text(arguments[at]);
        match self {
            Functor::Arithmetic(operator, of) => {
                arguments[1..].iter().try_fold(arguments[0], |left, &right| match of {
                    Type::Symbol => {
                        let is_less = context.text(left)? < context.text(right)?;
                        Ok(if is_less == (operator == Operator::Min) { left } else { right })
                    }
                    _ => operator.apply(of, left, right),
                })
            }
            Functor::Convert { from, to } => convert(from, to, arguments[0], context),
            Functor::Rank(of) => Ok(of.rank(arguments[0])),
            Functor::Order => Ok(text(0)?.cmp(&text(1)?) as i64),
            Functor::Concatenate => {
                let mut joined = String::new();
                for at in 0..arguments.len() {
                    joined += &text(at)?;
                    context.admit(joined.len())?;
                }
                context.symbol(&joined)
            }
            Functor::Length => Ok(text(0)?.len() as i64),
            Functor::Substring => {
                // As in C++, a negative number is a very large one.
                let (text, start, length) = (text(0)?, arguments[1] as usize, arguments[2] as usize);
                let [start, end] = [start, start.saturating_add(length)].map(|at| at.min(text.len()));
                context.symbol(text.get(start..end).ok_or(Fault::SplitCharacter)?)
            }
            Functor::Contains => Ok(text(1)?.contains(&*text(0)?).into()),
            Functor::Match => context.matches(arguments[0], &text(1)?).map(i64::from),
            Functor::Pack { tag } => context.compound(tag, arguments),
            Functor::Field { tag, at } => {
                let parts = context.dictionary.borrow().compound(arguments[0]);
                parts.filter(|parts| parts[0] == tag).and_then(|parts| parts.get(at + 1).copied()).ok_or(Fault::NoMatch)
            }
            Functor::Range(_) => Err(Fault::NoMatch),
            Functor::InRange(of) => Range::new(of, &arguments[1..]).contains(arguments[0], context).map(i64::from),
            Functor::Ordinal => Ok(context.dictionary.borrow().ordinal(arguments[0]).map_or(0, i64::from)),
            Functor::Counter => Ok(context.count()),
        }
    }
}

fn convert(from: Type, to: Type, code: i64, context: &Context) -> Result<i64, Fault> {
    match (from, to) {
        _ if from == to => Ok(code),
        (Type::Symbol, _) => numerals::parse(to, &context.text(code)?).ok_or(Fault::NotANumeral),
        (Type::Float, Type::Symbol) => context.symbol(&format!("{:.6}", float_of(code))),
        (_, Type::Symbol) => context.symbol(itoa::Buffer::new().format(from.integer(code))),
        (Type::Float, _) => {
            let whole = i64::try_from(float_of(code) as i128).map_err(|_| Fault::OutOfRange)?;
            // As in Soufflé, a negative one wraps to an `unsigned`.
            to.exactly(whole).or(Type::Number.exactly(whole)).ok_or(Fault::OutOfRange)
        }
        (_, Type::Float) => float_code(from.integer(code) as f32).ok_or(Fault::NotANumber),
        _ => Ok(to.wrap(from.integer(code))),
    }
}
