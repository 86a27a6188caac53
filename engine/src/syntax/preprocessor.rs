//! Includes, conditions and the definitions of macros.

use rustc_hash::FxHashSet;

use super::lexer::{self, Kind, Token};
use super::macros::Macros;
use super::parser::Parsed;
use super::unquote;
use crate::diagnostic::{Diagnostic, Files, Span};

const MAX_INCLUDE_DEPTH: usize = 50;
const MAX_INCLUDES: usize = 10_000;

/// Takes the name of the including file and the path as written. Gives the included file's name and text, or why not.
pub(crate) type Include<'a> = &'a dyn Fn(&str, &str) -> Result<(String, String), String>;

pub(super) struct Preprocessor<'a> {
    files: &'a mut Files,
    include: Option<Include<'a>>,
    macros: Macros,
    /// The files that said `.once`.
    once: FxHashSet<String>,
}

/// An `#if` that has not ended.
struct Condition {
    span: Span,
    holds: bool,
    /// Whether a later branch can still be taken.
    is_open: bool,
}

impl<'a> Preprocessor<'a> {
    pub fn new(files: &'a mut Files, predefined: &[(String, String)], include: Option<Include<'a>>) -> Self {
        let mut macros = Macros::default();
        predefined.iter().for_each(|(name, value)| macros.predefine(name, value));
        Preprocessor { files, include, macros, once: FxHashSet::default() }
    }

    /// The tokens of a file after preprocessing. The last is of the kind `End`.
    pub fn tokens(&mut self, file: usize) -> Parsed<Vec<Token>> {
        let mut tokens = Vec::new();
        self.file(file, 0, &mut tokens)?;
        if let Some(bad) = tokens.iter().find(|token| token.kind == Kind::Bad) {
            return Err(Diagnostic::new(bad.span, &*bad.text));
        }
        let span =
            tokens.last().map_or(Span { file, start: 0, end: 0 }, |last| Span { start: last.span.end, ..last.span });
        tokens.push(Token { kind: Kind::End, text: "".into(), span, follows_space: true, starts_line: true });
        Ok(tokens)
    }

    fn file(&mut self, file: usize, depth: usize, out: &mut Vec<Token>) -> Parsed<()> {
        let tokens = lexer::tokens(file, &self.files.0[file].text);
        let is_command =
            |token: &Token| (token.starts_line && &*token.text == "#") || matches!(&*token.text, ".include" | ".once");
        let (mut rest, mut conditions) = (&tokens[..], Vec::<Condition>::new());
        while let Some(first) = rest.first() {
            let length = match &*first.text {
                _ if !is_command(first) => rest.iter().position(is_command),
                ".once" => Some(1),
                ".include" => Some(rest.len().min(2)),
                _ => rest[1..].iter().position(|token| token.starts_line).map(|others| others + 1),
            };
            let taken;
            (taken, rest) = rest.split_at(length.unwrap_or(rest.len()));
            let is_kept = conditions.last().is_none_or(|condition| condition.holds);
            let command = if &*first.text == "#" { &taken[1..] } else { taken };
            match command.split_first() {
                _ if !is_command(first) && is_kept => self.macros.expand(taken, out)?,
                Some((name, arguments)) if is_command(first) => {
                    let is_condition = self.condition(name, arguments, is_kept, &mut conditions)?;
                    if !is_condition && is_kept {
                        self.command(name, arguments, depth, out)?;
                    }
                }
                _ => {}
            }
        }
        conditions.last().map_or(Ok(()), |open| Err(Diagnostic::new(open.span, "this has no `#endif`")))
    }

    /// Returns whether the command is about conditions.
    fn condition(&mut self, name: &Token, rest: &[Token], is_kept: bool, open: &mut Vec<Condition>) -> Parsed<bool> {
        let mut test = || match (&*name.text, rest) {
            ("ifdef" | "ifndef", [word, ..]) => Ok(self.macros.is_defined(&word.text) == (&*name.text == "ifdef")),
            ("else", _) => Ok(true),
            _ => self.macros.holds(rest, name.span),
        };
        let stray = || Diagnostic::new(name.span, "this has no `#if`");
        match &*name.text {
            "if" | "ifdef" | "ifndef" => {
                let holds = is_kept && test()?;
                open.push(Condition { span: name.span, holds, is_open: is_kept && !holds });
            }
            "elif" | "else" => {
                let condition = open.last_mut().ok_or_else(stray)?;
                condition.holds = condition.is_open && test()?;
                condition.is_open &= !condition.holds;
            }
            "endif" => _ = open.pop().ok_or_else(stray)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn command(&mut self, name: &Token, rest: &[Token], depth: usize, out: &mut Vec<Token>) -> Parsed<()> {
        match (&*name.text, rest) {
            ("define", _) => self.macros.define(rest, name.span)?,
            ("undef", [word]) => self.macros.remove(&word.text),
            ("include" | ".include", [path]) if path.kind == Kind::String => self.include(path, depth, out)?,
            ("include" | ".include", _) => return Err(Diagnostic::new(name.span, "expected a file's name in quotes")),
            ("pragma", [word]) if &*word.text != "once" => {}
            (".once", _) | ("pragma", [_]) => drop(self.once.insert(self.files.0[name.span.file].name.clone())),
            ("pragma", _) => {}
            ("error", _) => return Err(Diagnostic::new(name.span, "the program stops itself here")),
            (other, _) => return Err(Diagnostic::unsupported(name.span, &format!("`#{other}` is"))),
        }
        Ok(())
    }

    fn include(&mut self, path: &Token, depth: usize, out: &mut Vec<Token>) -> Parsed<()> {
        let refuse = |message: String| Diagnostic::new(path.span, message);
        let read = self.include.ok_or_else(|| refuse("only a batch can include a file".into()))?;
        if depth == MAX_INCLUDE_DEPTH || self.files.0.len() > MAX_INCLUDES {
            return Err(refuse(format!(
                "includes nest {MAX_INCLUDE_DEPTH} deep at most, and there are {MAX_INCLUDES} at most"
            ))
            .help("a file that says `.once` is included only once"));
        }
        let (name, text) =
            read(&self.files.0[path.span.file].name, &unquote(&path.text).map_err(refuse)?.0).map_err(refuse)?;
        if self.once.contains(&name) {
            return Ok(());
        }
        let file = self.files.add(name, text);
        self.file(file, depth + 1, out)
    }
}
