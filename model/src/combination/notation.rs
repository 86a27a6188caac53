//! From a combination as someone wrote it to its canonical text.

use std::borrow::Cow;

use itertools::Itertools;

use super::canonical::{parts_of, pattern_of};
use crate::limits;
use crate::name::{check_name, quoted};
use crate::status::Pattern;

const QUOTING: &str = "a name with `(`, `)`, `,` or `\"` is written as a JSON string";

fn is_syntax(byte: u8) -> bool {
    matches!(byte, b'(' | b')' | b',' | b'"')
}

fn component(name: &str) -> Result<Cow<'_, str>, String> {
    check_name(name)?;
    let is_plain = !name.bytes().any(is_syntax) && name.trim().len() == name.len();
    Ok(if is_plain { name.into() } else { serde_json::Value::from(name).to_string().into() })
}

fn check_count(components: usize) -> Result<(), String> {
    if components > limits::COMPONENTS {
        return Err(format!("a combination has at most {} components", limits::COMPONENTS));
    }
    Ok(())
}

fn check_length(text: &str) -> Result<(), String> {
    if text.len() > limits::COMBINATION_BYTES {
        return Err(format!("a combination's text has at most {} bytes", limits::COMBINATION_BYTES));
    }
    Ok(())
}

pub(super) fn set(names: &[impl AsRef<str>]) -> Result<String, String> {
    check_count(names.len())?;
    let parts: Vec<_> = names.iter().map(|name| component(name.as_ref())).try_collect()?;
    compose(Pattern::Set, &parts)
}

fn compose(pattern: Pattern, written: &[Cow<str>]) -> Result<String, String> {
    let mut parts = Vec::with_capacity(written.len());
    for part in written {
        if pattern != Pattern::Loop && pattern_of(part) == Some(pattern) {
            parts.extend(parts_of(part));
        } else {
            parts.push(&**part);
        }
    }
    if pattern != Pattern::Sequence {
        parts.sort_unstable();
    }
    if pattern == Pattern::Set {
        parts.dedup();
    } else if let Some(part) = parts.iter().duplicates().next() {
        return Err(format!(
            "{} is in this {pattern} twice; give the second use a name of its own, as in `pay#2`",
            quoted(part)
        ));
    }
    let text = match parts[..] {
        [] => return Err("a combination needs at least one component".into()),
        [_, _, ..] if pattern == Pattern::Loop => return Err("a loop has one part; put several in a sequence".into()),
        [only] if pattern != Pattern::Loop => only.into(),
        _ => [pattern.word(), "(", &parts.join(", "), ")"].concat(),
    };
    check_length(&text).map(|()| text)
}

pub(super) fn canonical(text: &str) -> Result<String, String> {
    check_length(text)?;
    let mut parser = Parser { text, rest: text, components: 0 };
    let canonical = parser.combination(0)?;
    if parser.rest.trim().is_empty() { Ok(canonical.into_owned()) } else { Err(parser.unexpected("its end")) }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    components: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn unexpected(&self, expected: &str) -> String {
        let (rest, text) = (self.rest.trim_start(), quoted(self.text));
        let place = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        match rest.chars().next() {
            Some(found) => {
                format!(
                    "in {text}, expected {expected} at character {place}, found {} ({QUOTING})",
                    quoted(&String::from(found))
                )
            }
            None => format!("{text} ends early: expected {expected}"),
        }
    }

    fn combination(&mut self, depth: usize) -> Result<Cow<'a, str>, String> {
        self.rest = self.rest.trim_start();
        if self.rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
            let name = strings.next().and_then(Result::ok).ok_or_else(|| self.unexpected("a whole JSON string"))?;
            self.rest = &self.rest[strings.byte_offset()..];
            self.count()?;
            return Ok(component(&name)?.into_owned().into());
        }
        let (word, rest) = self.rest.split_at(self.rest.bytes().position(is_syntax).unwrap_or(self.rest.len()));
        let word = word.trim_end();
        if word.is_empty() {
            return Err(self.unexpected("a component"));
        }
        self.rest = rest;
        if !self.eat('(') {
            self.count()?;
            return check_name(word).map(|()| word.into());
        }

        let pattern: Pattern = word.parse().map_err(|unknown| format!("{unknown} ({QUOTING})"))?;
        if depth == limits::NESTING {
            return Err(format!("patterns nest at most {} deep", limits::NESTING));
        }
        let mut parts = vec![self.combination(depth + 1)?];
        while self.eat(',') {
            parts.push(self.combination(depth + 1)?);
        }
        if !self.eat(')') {
            return Err(self.unexpected("`,` or `)`"));
        }
        compose(pattern, &parts).map(Cow::Owned)
    }

    fn count(&mut self) -> Result<(), String> {
        self.components += 1;
        check_count(self.components)
    }
}
