//! How a program is to be compiled, and what it says about its files.

use super::Relation;
use crate::diagnostic::Source;
use crate::syntax::{Action, Include};

/// What a program is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// For an [`Engine`](crate::Engine). What depends on the order of evaluation is refused.
    #[default]
    Live,
    /// For an [`Engine`](crate::Engine), from an author who is not trusted. What a [`Budget`](crate::Budget) cannot
    /// bound is refused too.
    Confined,
    /// For a [`Batch`](crate::Batch).
    Batch,
}

/// For [`Program::compile_with`](crate::Program::compile_with).
#[derive(Clone, Default)]
pub struct Settings<'a> {
    /// What the program is for.
    pub mode: Mode,
    /// Names and values, as if defined with `#define`.
    pub macros: Vec<(String, String)>,
    /// Reads an included file. It takes the name of the including file and the path as written, and gives the
    /// included file's name and text, or why it cannot. Without this, an include is refused.
    pub include: Option<Include<'a>>,
    /// Declarations that come first. The program may read their relations, and not derive them.
    pub prelude: Option<Source<'a>>,
}

/// A directive about one relation. The engine opens no files: that is for its caller.
#[derive(Clone, Debug)]
pub struct Directive {
    /// What it asks for.
    pub action: Action,
    /// Of which relation.
    pub relation: Relation,
    /// Keys and values, as written.
    pub options: Vec<(String, String)>,
    /// Its file and line.
    pub place: String,
}

impl Directive {
    /// The value of an option.
    pub fn option(&self, key: &str) -> Option<&str> {
        self.options.iter().rfind(|(known, _)| known == key).map(|(_, value)| &**value)
    }
}
