//! Converts between codes, values and text. A record can nest very deeply, so nothing here recurses.

use std::fmt::Write;
use std::sync::Arc;

use super::Types;
use crate::syntax::{quote, unquote};
use crate::value::{Collision, Content, Dictionary, Float, NIL, Type, Value, Variant, float_of, numerals};

/// How to write a value as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// As in a rule: symbols in quotes, and the shortest digits that give a float back.
    Rule,
    /// As in Soufflé's files: symbols bare, and floats with nine digits.
    File,
    /// Like `File`, but with quotes around a symbol within a record or a variant.
    QuotedFile,
}

/// A record or a variant that is being read.
struct Open<'a> {
    parts: Vec<i64>,
    fields: &'a [Type],
    end: char,
}

const KEPT: &str = "a value is kept while a row has it";

fn collided(Collision(one, other): Collision) -> String {
    format!("{one} and {other} have the same hash")
}

fn text_code(text: impl AsRef<str> + Into<Arc<str>>, into: Option<&Dictionary>) -> Result<i64, String> {
    match into {
        Some(dictionary) => dictionary.add_text(text).map_err(collided),
        None => Ok(Content::text_code(text.as_ref())),
    }
}

fn compound_code(parts: &[i64], into: Option<&Dictionary>) -> Result<i64, String> {
    into.map_or(Ok(Content::compound_code(parts)), |dictionary| dictionary.add_compound(parts).map_err(collided))
}

fn eat(rest: &mut &str, start: &str) -> bool {
    rest.trim_start().strip_prefix(start).map(|after| *rest = after).is_some()
}

fn take<'a>(rest: &mut &'a str, ends: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
    taken
}

impl Types {
    pub(crate) fn encode(&self, of: Type, value: &Value, into: Option<&Dictionary>) -> Option<i64> {
        match (value, of) {
            (Value::Number(integer), _) => of.exactly(*integer),
            (Value::Float(float), Type::Float) => Some(float.code()),
            (Value::Symbol(text), Type::Symbol) => match into {
                Some(dictionary) => dictionary.add_text(Shared(text)).ok(),
                None => Some(Content::text_code(text)),
            },
            (Value::Variant(Variant(code)), Type::Enumeration(_)) => {
                self.variants.get(*code as usize).filter(|variant| variant.of == of).map(|_| (*code).into())
            }
            (Value::Term(text), Type::Record(_) | Type::Variants(_)) => self.parse(of, text, into).ok(),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn decode(&self, of: Type, code: i64, dictionary: &Dictionary) -> Value {
        match of {
            Type::Number | Type::Unsigned | Type::Long => Value::Number(of.integer(code)),
            Type::Float => Value::Float(Float::of_code(code)),
            Type::Symbol => Value::Symbol(dictionary.text(code).expect(KEPT)),
            Type::Enumeration(_) => Value::Variant(Variant(code as u32)),
            Type::Variants(_) | Type::Record(_) => Value::Term(self.spelled(of, code, dictionary).into()),
        }
    }

    pub(crate) fn spelled(&self, of: Type, code: i64, dictionary: &Dictionary) -> String {
        let mut text = String::new();
        self.write(of, code, dictionary, Spelling::Rule, &mut text);
        text
    }

    pub(crate) fn write(&self, of: Type, code: i64, dictionary: &Dictionary, spelling: Spelling, out: &mut String) {
        // What is still to be written, last first: a value, or the punctuation around it.
        let (mut pending, mut next, mut is_within) = (Vec::new(), Some(Ok((of, code))), false);
        while let Some(piece) = next.take().or_else(|| pending.pop()) {
            let (of, code) = match piece {
                Ok(value) => value,
                Err(punctuation) => {
                    out.push_str(punctuation);
                    continue;
                }
            };
            match (of, spelling) {
                (Type::Number | Type::Unsigned | Type::Long, _) => *out += itoa::Buffer::new().format(of.integer(code)),
                (Type::Float, Spelling::Rule) => write!(out, "{}", float_of(code)).unwrap_or_default(),
                (Type::Float, _) => *out += &numerals::nine_digits(float_of(code)),
                (Type::Symbol, _) if spelling == Spelling::Rule || (spelling == Spelling::QuotedFile && is_within) => {
                    *out += &quote(&dictionary.text(code).expect(KEPT));
                }
                (Type::Symbol, _) => *out += &dictionary.text(code).expect(KEPT),
                (Type::Enumeration(_), _) => out.extend(["$", &self.variants[code as usize].name]),
                (Type::Record(_), _) if code == NIL => *out += "nil",
                (Type::Record(_) | Type::Variants(_), _) => {
                    let parts = dictionary.compound(code).expect(KEPT);
                    let (fields, [start, end]) = match of {
                        Type::Record(number) => (&self.records[number], ["[", "]"]),
                        _ => {
                            let variant = &self.variants[parts[0] as usize - 1];
                            out.extend(["$", &variant.name]);
                            (&variant.fields, if variant.fields.is_empty() { ["", ""] } else { ["(", ")"] })
                        }
                    };
                    is_within = true;
                    pending.push(Err(end));
                    for (at, (&field, &code)) in fields.iter().zip(&parts[1..]).enumerate().rev() {
                        pending.extend([Ok((field, code)), Err(if at > 0 { ", " } else { "" })]);
                    }
                    pending.push(Err(start));
                }
            }
        }
    }

    /// Reads a cell of a table. A symbol is the whole cell; within a record, its quotes are optional.
    pub(crate) fn parse(&self, whole: Type, text: &str, into: Option<&Dictionary>) -> Result<i64, String> {
        let refusal = || format!("`{}` is not a `{}`", crate::diagnostic::clipped(text), self.name(whole));
        match whole {
            Type::Symbol => return text_code(text, into),
            Type::Float => return numerals::parse(whole, text).ok_or_else(refusal),
            Type::Number | Type::Unsigned | Type::Long => {
                return numerals::parse(whole, numerals::without_zero_fraction(text)).ok_or_else(refusal);
            }
            _ => {}
        }
        let (mut rest, mut open) = (text, Vec::<Open>::new());
        loop {
            let code = match open.last() {
                Some(Open { parts, fields, end }) if parts.len() > fields.len() => {
                    eat(&mut rest, end.encode_utf8(&mut [0; 4])).then_some(()).ok_or_else(refusal)?;
                    let code = compound_code(parts, into)?;
                    open.pop();
                    Some(code)
                }
                within => {
                    if within.is_some_and(|open| open.parts.len() > 1) && !eat(&mut rest, ",") {
                        return Err(refusal());
                    }
                    let of = within.map_or(whole, |open| open.fields[open.parts.len() - 1]);
                    self.begin(of, &mut rest, &mut open, into).ok_or_else(refusal)?
                }
            };
            match (code, open.last_mut()) {
                (None, _) => {}
                (Some(code), Some(within)) => within.parts.push(code),
                (Some(code), None) => return rest.trim().is_empty().then_some(code).ok_or_else(refusal),
            }
        }
    }

    /// Reads a value, or else opens it.
    fn begin<'a>(
        &'a self,
        of: Type,
        rest: &mut &str,
        open: &mut Vec<Open<'a>>,
        into: Option<&Dictionary>,
    ) -> Option<Option<i64>> {
        *rest = rest.trim_start();
        let end = open.last().map_or(',', |open| open.end);
        let code = match of {
            Type::Symbol if rest.starts_with('"') => {
                let (text, length) = unquote(rest).ok()?;
                *rest = &rest[length..];
                text_code(text, into).ok()?
            }
            Type::Symbol => text_code(take(rest, |c| c == ',' || c == end), into).ok()?,
            Type::Record(_) if eat(rest, "nil") => NIL,
            Type::Record(number) => {
                open.push(Open { parts: vec![0], fields: &self.records[number], end: ']' });
                return eat(rest, "[").then_some(None);
            }
            Type::Enumeration(_) | Type::Variants(_) => {
                let name = eat(rest, "$").then(|| take(rest, |c| !c.is_alphanumeric() && !"_?.".contains(c)))?;
                let number = self.variant(name).filter(|&number| self.variants[number].of == of)?;
                let (fields, tag) = (&self.variants[number].fields, number as i64 + 1);
                let has_parentheses = eat(rest, "(");
                if !fields.is_empty() {
                    open.push(Open { parts: vec![tag], fields, end: ')' });
                    return has_parentheses.then_some(None);
                }
                (!has_parentheses || eat(rest, ")")).then_some(())?;
                if let Type::Variants(_) = of { compound_code(&[tag], into).ok()? } else { number as i64 }
            }
            _ => numerals::parse(of, take(rest, |c| c == ',' || c == end))?,
        };
        Some(Some(code))
    }
}

/// A shared text that is cloned only if the dictionary does not have it yet.
struct Shared<'a>(&'a Arc<str>);

impl AsRef<str> for Shared<'_> {
    fn as_ref(&self) -> &str {
        self.0
    }
}

impl From<Shared<'_>> for Arc<str> {
    fn from(shared: Shared) -> Self {
        shared.0.clone()
    }
}
