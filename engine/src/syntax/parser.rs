//! A cursor over tokens, which `items` and `rules` drive.

use super::ast::Name;
use super::lexer::{Kind, Token};
use crate::diagnostic::{Diagnostic, Span};

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// Every later pass recurses over the tree, so its depth is bounded here.
const MAX_DEPTH: usize = 100;

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    position: usize,
    pub depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, tokens: Vec<Token>) -> Self {
        Parser { text, tokens, position: 0, depth: 0 }
    }

    pub fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self, ahead: usize) -> &'a str {
        let span = self.token(ahead).span;
        &self.text[span.start..span.end]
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
        let found = if self.kind() == Kind::End { "the end of the file".into() } else { format!("`{}`", self.peek(0)) };
        Diagnostic::new(self.span(), format!("expected {what}, found {found}"))
    }

    pub fn unsupported(&self, what: &str) -> Diagnostic {
        Diagnostic::new(self.span(), format!("{what} not supported"))
    }

    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Diagnostic::new(self.span(), format!("this is nested more than {MAX_DEPTH} deep")));
        }
        Ok(())
    }

    /// How many tokens the name here takes. A dot joins two words only when no space surrounds it.
    pub fn name_length(&self) -> usize {
        let mut length = 1;
        while self.peek(length) == "."
            && self.token(length + 1).kind == Kind::Word
            && self.token(length - 1).span.end + 1 == self.token(length + 1).span.start
        {
            length += 2;
        }
        length
    }

    pub fn name(&mut self, what: &str) -> Parsed<Name> {
        if self.kind() != Kind::Word {
            return Err(self.expected(what));
        }
        let first = self.span();
        let text = (0..self.name_length()).map(|_| self.advance()).collect();
        Ok(Name { text, span: self.since(first) })
    }

    pub fn string(&mut self) -> Parsed<String> {
        if self.kind() != Kind::String {
            return Err(self.expected("a string"));
        }
        let span = self.span();
        let quoted = self.advance();
        let mut chars = quoted[1..quoted.len() - 1].chars();
        let mut text = String::new();
        while let Some(c) = chars.next() {
            text.push(match (c, if c == '\\' { chars.next() } else { None }) {
                (_, None) => c,
                (_, Some('n')) => '\n',
                (_, Some('t')) => '\t',
                (_, Some('r')) => '\r',
                (_, Some(plain @ ('"' | '\'' | '\\'))) => plain,
                (_, Some(other)) => return Err(Diagnostic::new(span, format!("unknown escape `\\{other}`"))),
            });
        }
        Ok(text)
    }

    pub fn separated<T>(&mut self, by: &str, mut element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut elements = vec![element(self)?];
        while self.eat(by) {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    pub fn parenthesized<T>(&mut self, element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let elements = if self.peek(0) == ")" { Vec::new() } else { self.separated(",", element)? };
        if self.eat(")") { Ok(elements) } else { Err(self.expected("`,` or `)`")) }
    }
}
