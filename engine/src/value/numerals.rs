//! Numbers as text, in the spellings of Soufflé's files and functors.

use super::{Type, float_code};

/// Decimal, `0x` or `0b`, with a sign.
pub(crate) fn integer(text: &str) -> Option<i64> {
    if let Ok(decimal) = text.parse() {
        return Some(decimal);
    }
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (digits, radix) = digits.strip_prefix("0x").map(|d| (d, 16)).or(digits.strip_prefix("0b").map(|d| (d, 2)))?;
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    (sign * i128::from(magnitude)).try_into().ok()
}

/// The code of a value of a numeric type.
pub(crate) fn parse(of: Type, text: &str) -> Option<i64> {
    let text = text.trim();
    if of != Type::Float {
        return of.exactly(integer(text)?);
    }
    let value: f32 = text.parse().ok()?;
    // A numeral that is too large would become infinity.
    float_code(value).filter(|_| value.is_finite() || !text.contains(|c: char| c.is_ascii_digit()))
}

/// As C's `%.9g`.
pub(crate) fn nine_digits(value: f32) -> String {
    let scientific = format!("{value:.8e}");
    let Some((digits, Ok(exponent))) = scientific.split_once('e').map(|(digits, e)| (digits, e.parse::<i32>())) else {
        return scientific;
    };
    let short =
        |text: &str| if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.into();
    match exponent {
        -4..9 => short(&format!("{value:.*}", (8 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", short(digits)),
    }
}
