//! Expands macros, as C's preprocessor does.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lexer::{self, Kind, Token};
use super::parser::{MAX_DEPTH, Parsed, Parser};
use super::quote;
use crate::diagnostic::{Diagnostic, Span};
use crate::value::numerals;

/// The most that macros may expand to in all. Each token counts as its bytes and 8 more.
const MAX_EXPANSION: usize = 1 << 25;

struct Macro {
    parameters: Option<Vec<Rc<str>>>,
    body: Vec<Token>,
}

#[derive(Default)]
pub(super) struct Macros {
    defined: FxHashMap<Rc<str>, Rc<Macro>>,
    /// Those that are being expanded, and so stand for themselves.
    active: Vec<Rc<str>>,
    expansion: usize,
}

fn is(token: Option<&Token>, text: &str) -> bool {
    token.is_some_and(|token| *token.text == *text)
}

/// The comma-separated runs within the parentheses that the tokens start with, and what comes after those.
fn arguments(tokens: &[Token]) -> Option<(Vec<&[Token]>, &[Token])> {
    let (mut runs, mut start, mut open) = (Vec::new(), 1, 0);
    for (at, token) in tokens.iter().enumerate() {
        open += i32::from(&*token.text == "(") - i32::from(&*token.text == ")");
        if open == 0 || (open == 1 && &*token.text == ",") {
            runs.push(&tokens[std::mem::replace(&mut start, at + 1)..at]);
        }
        if open == 0 {
            return Some((runs, &tokens[at + 1..]));
        }
    }
    None
}

impl Macros {
    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn remove(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn predefine(&mut self, name: &str, value: &str) {
        self.defined.insert(name.into(), Rc::new(Macro { parameters: None, body: lexer::tokens(0, value) }));
    }

    pub fn define(&mut self, line: &[Token], span: Span) -> Parsed<()> {
        let named = line.split_first().filter(|(name, _)| name.kind == Kind::Word);
        let (name, mut body) = named.ok_or_else(|| Diagnostic::new(span, "expected the macro's name"))?;
        let mut parameters = None;
        if body.first().is_some_and(|next| &*next.text == "(" && !next.follows_space) {
            let refusal = || Diagnostic::new(name.span, "a macro's parameters are names, and `...` is not supported");
            let runs;
            (runs, body) = arguments(body).ok_or_else(refusal)?;
            let names = runs.iter().filter(|run| runs.len() > 1 || !run.is_empty()).map(|run| match run {
                [word] if word.kind == Kind::Word => Ok(word.text.clone()),
                _ => Err(refusal()),
            });
            parameters = Some(names.try_collect()?);
        }
        self.defined.insert(name.text.clone(), Rc::new(Macro { parameters, body: body.to_vec() }));
        Ok(())
    }

    pub fn expand(&mut self, tokens: &[Token], out: &mut Vec<Token>) -> Parsed<()> {
        self.active.clear();
        self.expand_at(0, tokens, out)
    }

    fn expand_at(&mut self, depth: usize, mut tokens: &[Token], out: &mut Vec<Token>) -> Parsed<()> {
        while let Some((first, rest)) = tokens.split_first() {
            tokens = rest;
            let called = self.defined.get(&first.text).filter(|called| {
                !self.active.contains(&first.text) && (called.parameters.is_none() || is(rest.first(), "("))
            });
            let Some(called) = called.cloned() else {
                out.push(first.clone());
                continue;
            };
            if depth == MAX_DEPTH {
                return Err(Diagnostic::new(first.span, format!("this is nested more than {MAX_DEPTH} deep")));
            }
            let mut given = Vec::new();
            if let Some(parameters) = &called.parameters {
                (given, tokens) =
                    arguments(rest).ok_or_else(|| Diagnostic::new(rest[0].span, "this is never closed"))?;
                if given.len() != parameters.len().max(1) || (parameters.is_empty() && !given[0].is_empty()) {
                    let message = format!("`{}` takes {} argument(s)", first.text, parameters.len());
                    return Err(Diagnostic::new(first.span, message));
                }
            }
            let body = self.substitute(depth, first, &called, &given)?;
            self.active.push(first.text.clone());
            self.expand_at(depth + 1, &body, out)?;
            self.active.pop();
        }
        Ok(())
    }

    /// Its tokens point at the call, where the reader can see them.
    fn substitute(&mut self, depth: usize, call: &Token, called: &Macro, given: &[&[Token]]) -> Parsed<Vec<Token>> {
        let argument = |token: &Token| Some(given[called.parameters.as_ref()?.iter().position(|p| *p == token.text)?]);
        let mut body = Vec::<Token>::new();
        // Whether the last operand had tokens, for a `##` to paste onto.
        let mut has_operand = false;
        for (at, token) in called.body.iter().enumerate() {
            let (before, after, start) = (called.body[..at].last(), called.body.get(at + 1), body.len());
            match argument(token) {
                None if &*token.text == "##" || (&*token.text == "#" && after.and_then(argument).is_some()) => continue,
                None => body.push(Token { span: call.span, ..token.clone() }),
                Some(tokens) if is(before, "#") => {
                    let spaced = tokens.iter().flat_map(|each| [if each.follows_space { " " } else { "" }, &each.text]);
                    let text = quote(String::from_iter(spaced).trim()).into();
                    body.push(Token { kind: Kind::String, text, ..call.clone() });
                }
                Some(tokens) if is(before, "##") || is(after, "##") => body.extend_from_slice(tokens),
                Some(tokens) => self.expand_at(depth + 1, tokens, &mut body)?,
            }
            let is_filled = body.len() > start;
            if let Some(first) = body.get_mut(start) {
                first.follows_space = if start == 0 { call.follows_space } else { token.follows_space };
            }
            self.expansion += 8 + body[start..].iter().map(|token| token.text.len() + 8).sum::<usize>();
            if is(before, "##") && has_operand && is_filled {
                let (right, left) = (body.remove(start), body.remove(start - 1));
                self.expansion += left.text.len();
                let pasted = lexer::tokens(0, &format!("{}{}", left.text, right.text)).into_iter().enumerate();
                let placed =
                    |(nth, token)| Token { span: call.span, follows_space: nth == 0 && left.follows_space, ..token };
                body.splice(start - 1..start - 1, pasted.map(placed));
            }
            has_operand = body.len() > start || (is(before, "##") && has_operand && !body.is_empty());
            if self.expansion > MAX_EXPANSION {
                return Err(Diagnostic::new(call.span, "the macros expand to more than 32 MB"));
            }
        }
        Ok(body)
    }

    /// Decides an `#if`: `defined`, integers, comparisons, `!`, `&&` and `||`.
    pub fn holds(&mut self, mut line: &[Token], span: Span) -> Parsed<bool> {
        let mut tokens = Vec::new();
        while let Some(at) = line.iter().position(|token| &*token.text == "defined") {
            self.expand(&line[..at], &mut tokens)?;
            let length = if is(line.get(at + 1), "(") { 4 } else { 2 };
            let name = line.get(at + length / 2).ok_or_else(|| Diagnostic::new(span, "`defined` needs a name"))?;
            let text = if self.is_defined(&name.text) { "1" } else { "0" }.into();
            tokens.push(Token { kind: Kind::Number, text, ..name.clone() });
            line = line.get(at + length..).unwrap_or_default();
        }
        self.expand(line, &mut tokens)?;
        tokens.push(Token { kind: Kind::End, text: "".into(), span, follows_space: true, starts_line: true });
        let mut parser = Parser::new(&tokens);
        let value = parser.condition(0)?;
        if parser.kind() == Kind::End { Ok(value != 0) } else { Err(parser.unsupported("in an `#if`, this is")) }
    }
}

impl Parser<'_> {
    fn condition(&mut self, level: usize) -> Parsed<i64> {
        const LEVELS: [&[&str]; 3] = [&["||"], &["&&"], &["==", "!=", "<", "<=", ">", ">="]];
        let Some(signs) = LEVELS.get(level) else {
            return self.nested(|parser| match (parser.kind(), parser.peek(0)) {
                (Kind::Word | Kind::Number, _) => Ok(numerals::integer(parser.advance()).unwrap_or(0)),
                _ if parser.eat("!") => Ok((parser.condition(level)? == 0).into()),
                _ => parser.expect("(").and_then(|()| parser.condition(0)).and_then(|v| parser.expect(")").map(|()| v)),
            });
        };
        let mut left = self.condition(level + 1)?;
        while let Some(sign) = signs.iter().find(|sign| self.eat(sign)) {
            let right = self.condition(level + 1)?;
            left = i64::from(match *sign {
                "||" => left != 0 || right != 0,
                "&&" => left != 0 && right != 0,
                "!=" => left != right,
                _ => sign.contains(['<', '=', '>'][(left.cmp(&right) as i8 + 1) as usize]),
            });
        }
        Ok(left)
    }
}
