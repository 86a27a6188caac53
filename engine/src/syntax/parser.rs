//! A cursor over tokens, which `items`, `rules` and `expressions` drive.

use super::ast::Name;
use super::lexer::{Kind, Token};
use super::unquote;
use crate::diagnostic::{Diagnostic, Span, clipped};

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// Every later pass recurses over the tree, so its depth is bounded here.
pub(super) const MAX_DEPTH: usize = 100;
/// The tokens that copies of rules may add to a program: for its alternatives and heads, and again for its instances.
pub(super) const MAX_COPIED: usize = 4_000_000;
const MAX_NAME: usize = 1000;

pub(super) struct Parser<'a> {
    tokens: &'a [Token],
    pub position: usize,
    pub depth: usize,
    pub copied: usize,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: &'a [Token]) -> Self {
        Parser { tokens, position: 0, depth: 0, copied: 0 }
    }

    pub fn token(&self, ahead: usize) -> &'a Token {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self, ahead: usize) -> &'a str {
        &self.token(ahead).text
    }

    pub fn kind(&self) -> Kind {
        self.token(0).kind
    }

    pub fn span(&self) -> Span {
        self.token(0).span
    }

    /// From `first` to the last token taken.
    pub fn since(&self, first: Span) -> Span {
        first.to(self.tokens[self.position.saturating_sub(1)].span)
    }

    pub fn advance(&mut self) -> &'a str {
        let text = self.peek(0);
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0) == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = if self.kind() == Kind::End { "the end".into() } else { format!("`{}`", clipped(self.peek(0))) };
        Diagnostic::new(self.span(), format!("expected {what}, found {found}"))
    }

    pub fn unsupported(&self, what: &str) -> Diagnostic {
        Diagnostic::unsupported(self.span(), what)
    }

    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Diagnostic::new(self.span(), format!("this is nested more than {MAX_DEPTH} deep")));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let parsed = self.descend().and_then(|()| parse(self));
        self.depth = depth;
        parsed
    }

    /// Whether the token that far ahead is a dot within a name, which no space surrounds.
    pub fn joins_words(&self, ahead: usize) -> bool {
        let (dot, next) = (self.token(ahead), self.token(ahead + 1));
        let follows_word = (self.position + ahead)
            .checked_sub(1)
            .is_some_and(|at| self.tokens.get(at).is_some_and(|t| t.kind == Kind::Word));
        &*dot.text == "." && follows_word && next.kind == Kind::Word && !dot.follows_space && !next.follows_space
    }

    /// How many tokens the name here takes.
    pub fn name_length(&self) -> usize {
        (1..).step_by(2).find(|&ahead| !self.joins_words(ahead)).unwrap_or(1)
    }

    /// How far ahead the bracket is that closes the one that far ahead, or else the end of the statement.
    pub fn closing(&self, ahead: usize) -> usize {
        let mut open = 0;
        let closes = |&ahead: &usize| {
            let text = self.peek(ahead);
            open += i32::from(matches!(text, "(" | "[" | "{" | "@[")) - i32::from(matches!(text, ")" | "]" | "}"));
            open <= 0 || text.is_empty() || (text == "." && !self.joins_words(ahead))
        };
        (ahead..).find(closes).unwrap_or(ahead)
    }

    pub fn name(&mut self, what: &str) -> Parsed<Name> {
        if self.kind() != Kind::Word {
            return Err(self.expected(what));
        }
        let first = self.span();
        let text: String = (0..self.name_length()).map(|_| self.advance()).collect();
        if text.len() > MAX_NAME {
            return Err(Diagnostic::new(first, format!("a name has at most {MAX_NAME} letters")));
        }
        Ok(Name { text, span: self.since(first) })
    }

    pub fn string(&mut self) -> Parsed<String> {
        if self.kind() != Kind::String {
            return Err(self.expected("a string"));
        }
        let span = self.span();
        unquote(self.advance()).map(|(text, _)| text).map_err(|reason| Diagnostic::new(span, reason))
    }

    pub fn separated<T>(&mut self, by: &str, mut element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut elements = vec![element(self)?];
        while self.eat(by) {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    pub fn list<T>(&mut self, [open, close]: [&str; 2], element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        const MAX_ELEMENTS: usize = 250;
        let first = self.span();
        self.expect(open)?;
        let elements = if self.peek(0) == close { Vec::new() } else { self.separated(",", element)? };
        if elements.len() > MAX_ELEMENTS {
            return Err(Diagnostic::new(first, format!("a list has at most {MAX_ELEMENTS} elements")));
        }
        if self.eat(close) { Ok(elements) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }

    pub fn parenthesized<T>(&mut self, element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.list(["(", ")"], element)
    }

    /// Skips annotations, and gives the value of the one called `name`.
    pub fn annotations(&mut self) -> Parsed<Option<String>> {
        let mut name = None;
        while self.peek(0) == "@[" || (self.peek(0), self.peek(1), self.peek(2)) == ("@", "!", "[") {
            let start = if self.peek(0) == "@" { 2 } else { 0 };
            if (self.peek(1), self.peek(2), self.peek(4)) == ("name", "=", "]") {
                self.position += 3;
                name = Some(self.string()?);
            } else {
                (0..self.closing(start)).for_each(|_| _ = self.advance());
            }
            self.expect("]")?;
        }
        Ok(name)
    }
}
