//! Splits text into tokens.

use std::rc::Rc;

use super::unquote;
use crate::diagnostic::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Directive,
    Number,
    String,
    Punctuation,
    /// Its text is the reason. It is an error only where the preprocessor keeps it.
    Bad,
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    pub span: Span,
    pub follows_space: bool,
    pub starts_line: bool,
}

const DIRECTIVES: &[&str] = &[
    "decl",
    "type",
    "number_type",
    "symbol_type",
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
const PAIRS: &[&str] = &[":-", "<:", "<=", ">=", "!=", "==", "@[", "##", "&&", "||"];
const SINGLES: &str = "(){}[],.:;!=<>+-*/%^$|@#";

fn word_length(text: &str) -> usize {
    text.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '?')).unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let whole = word_length(text);
    match text[whole..].strip_prefix('.') {
        Some(fraction) if fraction.starts_with(|c: char| c.is_ascii_digit()) => whole + 1 + word_length(fraction),
        _ => whole,
    }
}

/// `a.input(x)` is an atom of an instance, and `a(1).input b` is a fact and a directive.
fn is_directive(rest: &str) -> bool {
    let (word, after) = rest[1..].split_at(word_length(&rest[1..]));
    DIRECTIVES.contains(&word) && !after.starts_with(['(', '.', ',', ')'])
}

/// The kind, if it is not space, and the length. An error has the length to skip.
fn next(rest: &str, first: char) -> Result<(Option<Kind>, usize), (String, usize)> {
    let line = || rest.find('\n').unwrap_or(rest.len());
    Ok(match first {
        _ if first.is_whitespace() => (None, first.len_utf8()),
        '\\' if rest.starts_with("\\\n") || rest.starts_with("\\\r\n") => (None, line() + 1),
        '/' if rest.starts_with("//") => (None, line()),
        '/' if rest.starts_with("/*") => {
            (None, 4 + rest[2..].find("*/").ok_or_else(|| ("this comment is never closed".into(), rest.len()))?)
        }
        '"' => (Some(Kind::String), unquote(rest).map_err(|reason| (reason, line()))?.1),
        '0'..='9' => (Some(Kind::Number), number_length(rest)),
        'a'..='z' | 'A'..='Z' | '_' | '?' => (Some(Kind::Word), word_length(rest)),
        '.' if is_directive(rest) => (Some(Kind::Directive), 1 + word_length(&rest[1..])),
        _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (Some(Kind::Punctuation), 2),
        _ if SINGLES.contains(first) => (Some(Kind::Punctuation), 1),
        _ => return Err((format!("unexpected character {first:?}"), first.len_utf8())),
    })
}

pub(super) fn tokens(file: usize, text: &str) -> Vec<Token> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    let (mut follows_space, mut starts_line) = (true, true);
    while let Some(first) = text[start..].chars().next() {
        let (token, length) = match next(&text[start..], first) {
            Ok((kind, length)) => (kind.map(|kind| (kind, text[start..start + length].into(), length)), length),
            Err((reason, length)) => (Some((Kind::Bad, reason.into(), first.len_utf8())), length),
        };
        (follows_space, starts_line) = match token {
            None => (true, starts_line || first == '\n'),
            Some((kind, text, marked)) => {
                tokens.push(Token {
                    kind,
                    text,
                    span: Span { file, start, end: start + marked },
                    follows_space,
                    starts_line,
                });
                (false, false)
            }
        };
        start += length;
    }
    tokens
}
