//! Compares outputs whose numbers may differ a little.
//!
//! An output is split into its numbers and the text around them. Two outputs agree if that text is the same and each
//! pair of numbers is within the tolerance. With a tolerance of `0.01`, `total: 1.00` agrees with `total: 1.01`, but
//! not with `sum: 1.00`.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// An amount, as in `0.01`, or a share of the larger number, as in `0.5%`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Tolerance {
    amount: f64,
    is_percent: bool,
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (amount, is_percent) = text.strip_suffix('%').map_or((text, false), |amount| (amount, true));
        let amount = amount.trim().parse().ok().filter(|amount| (1e-30..=1e30).contains(amount));
        amount.map(|amount| Tolerance { amount, is_percent }).ok_or("write it above zero, like `0.01` or `0.5%`".into())
    }
}

impl TryFrom<String> for Tolerance {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Tolerance> for String {
    fn from(tolerance: Tolerance) -> String {
        tolerance.to_string()
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.amount, if self.is_percent { "%" } else { "" })
    }
}

/// An output, taken apart into its numbers and the rest.
pub(crate) struct Numbers {
    /// The text, with a byte that no text has in place of each number.
    frame: Vec<u8>,
    values: Vec<(f64, String)>,
}

impl Numbers {
    /// A number stands by itself, and outside double quotes: `v1.2` and `"7"` have none.
    pub fn of(text: &str) -> Numbers {
        let (mut numbers, mut taken) = (Numbers { frame: Vec::new(), values: Vec::new() }, 0);
        for word in words(text) {
            if let Some(value) = text[word.clone()].parse().ok().filter(|value: &f64| value.is_finite()) {
                numbers.frame.extend(text[taken..word.start].bytes().chain([0xFF]));
                taken = word.end;
                numbers.values.push((value, text[word].into()));
            }
        }
        numbers.frame.extend(text[taken..].bytes());
        numbers
    }
}

fn words(text: &str) -> Vec<Range<usize>> {
    let (mut words, mut start, mut in_quotes, mut escaped) = (Vec::new(), 0, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'"' => in_quotes = !in_quotes,
            _ if in_quotes => escaped = byte == b'\\',
            _ if byte.is_ascii_whitespace() || b",;:=[]{}()".contains(&byte) => {
                words.push(start..at);
                start = at + 1;
            }
            _ => {}
        }
    }
    words.push(start..text.len());
    words
}

impl Tolerance {
    /// The widest gap between two outputs' numbers, as a share of the tolerance. Infinite if they differ otherwise.
    pub(crate) fn distance(self, one: &Numbers, other: &Numbers) -> f64 {
        if one.frame != other.frame {
            return f64::INFINITY;
        }
        let pairs = one.values.iter().zip(&other.values).filter(|(one, other)| one.0 != other.0 || one.1 != other.1);
        let share = |(one, other): (&(f64, String), &(f64, String))| {
            let (gap, size) = ((one.0 - other.0).abs(), one.0.abs().max(other.0.abs()));
            let allowed = if self.is_percent { size * self.amount / 100.0 } else { self.amount };
            // As floats, 1.01 and 1 are a little more than 0.01 apart, and two long ids may be no way apart.
            let rounding = 2.0 * f64::EPSILON * size;
            match gap {
                _ if rounding > allowed => f64::INFINITY,
                0.0 => 0.0,
                _ if gap <= allowed + rounding => (gap / allowed).min(1.0),
                _ => gap / allowed,
            }
        };
        pairs.map(share).fold(0.0, f64::max)
    }

    /// From a share of the tolerance to its own unit.
    pub(crate) fn scaled(self, share: f32) -> f32 {
        (f64::from(share) * self.amount) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outputs_agree_if_only_their_numbers_differ_and_only_a_little() {
        for (tolerance, one, other, agree) in [
            ("0.01", "total: 1.00", "total: 1.01", true),
            ("0.01", "total: 1.00", "total: 1.011", false),
            ("0.01", "total: 1", "sum: 1", false),
            ("0.01", "[1, 2]", "[1, 2.5]", false),
            ("1", "v1.2", "v1.3", false),
            ("1", r#""a 7 b""#, r#""a 8 b""#, false),
            ("1%", "200", "198", true),
            ("1%", "200", "197.9", false),
            ("0.5", "90071992547409921", "90071992547409922", false),
        ] {
            let distance = tolerance.parse::<Tolerance>().unwrap().distance(&Numbers::of(one), &Numbers::of(other));
            assert_eq!(distance <= 1.0, agree, "{one} and {other} within {tolerance}");
        }
    }

    #[test]
    fn a_tolerance_is_a_number_above_zero() {
        assert_eq!("0.50 %".parse::<Tolerance>().unwrap().to_string(), "0.5%");
        assert!(["0", "-1", "NaN", "inf", "%"].iter().all(|text| text.parse::<Tolerance>().is_err()));
    }
}
