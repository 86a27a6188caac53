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
    /// Text that is no token. The token's text says why. It is an error only if the preprocessor does not skip it.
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

/// The kind of the next token, which is `None` for space and comments, and its length. An error has the length to skip.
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

#[cfg(test)]
mod tests {
    use super::{Kind, tokens};

    fn texts(text: &str) -> String {
        Vec::from_iter(tokens(0, text).iter().map(|token| token.text.to_string())).join(" ")
    }

    #[test]
    fn the_longest_token_wins_and_comments_are_space() {
        assert_eq!(texts("r(x):-x<=1.5,/* , */y!=\"a\\\"//\".// end"), r#"r ( x ) :- x <= 1.5 , y != "a\"//" ."#);
    }

    #[test]
    fn a_dot_ends_a_fact_joins_a_name_or_starts_a_directive() {
        assert_eq!(texts("a(1).input b"), "a ( 1 ) .input b");
        assert_eq!(texts("a.input(x)"), "a . input ( x )");
        assert_eq!(texts("x=1.r(2)."), "x = 1 . r ( 2 ) .");
    }

    #[test]
    fn a_backslash_continues_a_line() {
        let starts = Vec::from_iter(tokens(0, "a \\\n b \\\r\n c\n d").iter().map(|token| token.starts_line));
        assert_eq!(starts, [true, false, false, true]);
    }

    #[test]
    fn bad_text_is_marked_at_its_first_character_and_lexing_goes_on() {
        let found = tokens(0, "é a \"open\nb /* open");
        let marks = Vec::from_iter(found.iter().map(|token| (token.kind, token.span.start..token.span.end)));
        let expected =
            [(Kind::Bad, 0..2), (Kind::Word, 3..4), (Kind::Bad, 5..6), (Kind::Word, 11..12), (Kind::Bad, 13..14)];
        assert_eq!(marks, expected);
    }
}
