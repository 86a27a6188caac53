//! From text to a syntax tree. Nothing here knows what a name refers to.

pub(crate) mod ast;
mod components;
mod expressions;
mod formula;
mod items;
mod lexer;
mod macros;
mod names;
mod parser;
mod preprocessor;
mod rules;
mod strings;

pub use self::ast::Action;
use self::parser::Parser;
pub(crate) use self::preprocessor::Include;
use self::preprocessor::Preprocessor;
pub(crate) use self::strings::{quote, unquote};
use crate::diagnostic::{Diagnostic, Files};

/// What is left of a program's syntax once its macros, components and alternatives are spelled out.
#[derive(Default)]
pub(crate) struct Parsed {
    pub items: Vec<ast::Item>,
    /// A query's question: its alternatives.
    pub goal: Option<ast::Goal>,
    /// Whether no declaration is lost to an error, so that checking the rest is of use.
    pub is_declared: bool,
}

/// Parses all files as one program, and adds to them those that they include.
pub(crate) fn parse(
    files: &mut Files,
    macros: &[(String, String)],
    include: Option<Include>,
    has_goal: bool,
    errors: &mut Vec<Diagnostic>,
) -> Parsed {
    let mut parsed = Parsed { is_declared: true, ..Parsed::default() };
    let (count, mut preprocessor) = (files.0.len(), Preprocessor::new(files, macros, include));
    for file in 0..count {
        match preprocessor.tokens(file) {
            Ok(tokens) => Parser::new(&tokens).file(&mut parsed, has_goal, errors),
            Err(error) => {
                errors.push(error);
                parsed.is_declared = false;
            }
        }
    }
    if parsed.is_declared {
        parsed.items = components::instantiate(&parsed.items).unwrap_or_else(|error| {
            errors.push(error);
            parsed.is_declared = false;
            Vec::new()
        });
    }
    parsed
}
