//! Splits text into tokens.

use crate::diagnostic::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Directive,
    Number,
    String,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
}

const DIRECTIVES: &[&str] = &[
    "decl",
    "type",
    "input",
    "output",
    "comp",
    "init",
    "plan",
    "pragma",
    "functor",
    "include",
    "printsize",
    "limitsize",
    "override",
    "lattice",
    "once",
];
const PAIRS: &[&str] = &[":-", "<:", "<=", ">=", "!=", "@["];
const SINGLES: &str = "(){}[],.:;!=<>+-*/%^$|@#";

fn word_length(text: &str) -> usize {
    text.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '?')).unwrap_or(text.len())
}

fn string_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        match c {
            '\n' => return None,
            '"' if !escaped => return Some(at + 1),
            _ => escaped = c == '\\' && !escaped,
        }
    }
    None
}

fn number_length(text: &str) -> usize {
    let whole = word_length(text);
    match text[whole..].strip_prefix('.') {
        Some(fraction) if fraction.starts_with(|c: char| c.is_ascii_digit()) => whole + 1 + word_length(fraction),
        _ => whole,
    }
}

pub(super) fn tokens(file: usize, text: &str) -> Result<Vec<Token>, Diagnostic> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let refuse = |message: String| Diagnostic::new(Span { file, start, end: start + first.len_utf8() }, message);
        let (kind, length) = match first {
            _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
            _ if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
            _ if rest.starts_with("/*") => {
                (None, 4 + rest[2..].find("*/").ok_or_else(|| refuse("this comment is never closed".into()))?)
            }
            '"' => {
                (Some(Kind::String), string_length(rest).ok_or_else(|| refuse("this string is never closed".into()))?)
            }
            '0'..='9' => (Some(Kind::Number), number_length(rest)),
            'a'..='z' | 'A'..='Z' | '_' | '?' => (Some(Kind::Word), word_length(rest)),
            '.' if DIRECTIVES.contains(&&rest[1..=word_length(&rest[1..])]) => {
                (Some(Kind::Directive), 1 + word_length(&rest[1..]))
            }
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (Some(Kind::Punctuation), 2),
            _ if SINGLES.contains(first) => (Some(Kind::Punctuation), 1),
            _ => return Err(refuse(format!("unexpected character {first:?}"))),
        };
        tokens.extend(kind.map(|kind| Token { kind, span: Span { file, start, end: start + length } }));
        start += length;
    }
    let end = tokens.last().map_or(0, |token| token.span.end);
    tokens.push(Token { kind: Kind::End, span: Span { file, start: end, end } });
    Ok(tokens)
}
