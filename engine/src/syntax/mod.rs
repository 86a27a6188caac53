//! From text to a syntax tree. Nothing here knows what a name refers to.

pub(crate) mod ast;
mod components;
mod items;
mod lexer;
mod parser;
mod rules;

use crate::diagnostic::{Diagnostic, Source};

/// Parses all files as one program, with its components instantiated.
pub(crate) fn parse(sources: &[Source]) -> Result<Vec<ast::Item>, Vec<Diagnostic>> {
    let mut items = Vec::new();
    let mut errors = Vec::new();
    for (file, source) in sources.iter().enumerate() {
        match lexer::tokens(file, source.text) {
            Ok(tokens) => items.extend(parser::Parser::new(source.text, tokens).file(&mut errors)),
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() { components::instantiate(items) } else { Err(errors) }
}
