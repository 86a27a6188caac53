//! Numbers as text, in the spellings of Soufflé's files and functors.

use super::{Type, float_code};

/// Reads a decimal, `0x` or `0b` integer, which may have a sign.
pub(crate) fn integer(text: &str) -> Option<i64> {
    if let Ok(decimal) = text.parse() {
        return Some(decimal);
    }
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (digits, radix) = digits.strip_prefix("0x").map(|d| (d, 16)).or(digits.strip_prefix("0b").map(|d| (d, 2)))?;
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    (sign * i128::from(magnitude)).try_into().ok()
}

/// A spreadsheet or a data frame writes the integer 15 as `15.0`. `15.000` is left alone, because it may mean 15,000.
pub(crate) fn without_zero_fraction(text: &str) -> &str {
    let is_zero = |fraction: &str| !matches!(fraction.len(), 0 | 3) && fraction.bytes().all(|digit| digit == b'0');
    text.trim().split_once('.').filter(|(_, fraction)| is_zero(fraction)).map_or(text, |(whole, _)| whole)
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

/// Writes a float as C's `%.9g` does.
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

#[cfg(test)]
mod tests {
    use super::{Type, integer, nine_digits, parse};

    #[test]
    fn an_integer_has_three_bases_and_no_overflow() {
        let read = ["-12", "0x1F", "-0b101", "-0x8000000000000000"].map(integer);
        assert_eq!(read, [-12, 31, -5, i64::MIN].map(Some));
        for text in ["", "0x", "0x+1", "0x-1", "--1", "0b2", "1.0", "0x8000000000000000", "9223372036854775808"] {
            assert_eq!(integer(text), None, "{text}");
        }
    }

    #[test]
    fn a_numeral_must_fit_its_type() {
        for (of, fits, does_not) in [
            (Type::Number, " 2147483647 ", "2147483648"),
            (Type::Unsigned, "4294967295", "-1"),
            (Type::Float, "inf", "1e39"),
            (Type::Float, "1e38", "NaN"),
        ] {
            assert!(parse(of, fits).is_some() && parse(of, does_not).is_none(), "{fits}, {does_not}");
        }
        assert_eq!(parse(Type::Float, "-0.0"), parse(Type::Float, "0"));
    }

    /// The texts are those of C's `printf("%.9g")`.
    #[test]
    fn floats_are_written_as_in_c() {
        for (value, text) in [
            (0.0, "0"),
            (0.1, "0.100000001"),
            (-2.5, "-2.5"),
            (100.0, "100"),
            (1e8, "100000000"),
            (1e9, "1e+09"),
            (0.001, "0.00100000005"),
            (0.0001, "9.99999975e-05"),
            (3e38, "3.00000001e+38"),
        ] {
            assert_eq!(nine_digits(value), text);
        }
    }

    #[test]
    fn nine_digits_give_every_float_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for value in (0..5000).map(|_| f32::from_bits(rng.u32(..))).filter(|value| !value.is_nan()) {
            assert_eq!(nine_digits(value).parse(), Ok(value));
        }
    }
}
