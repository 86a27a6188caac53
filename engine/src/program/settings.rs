//! How a program is to be compiled, and what it says about its files.

use super::Relation;
use crate::diagnostic::Source;

/// What a program is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// For an [`Engine`](crate::Engine). What depends on the order of evaluation is refused.
    #[default]
    Live,
    /// Likewise, from an author who is not trusted. What a [`Budget`](crate::Budget) cannot bound is refused too.
    Confined,
    /// For a [`Batch`](crate::Batch).
    Batch,
}

/// Takes the name of the including file and the path as written. Gives the included file's name and text, or why not.
pub type Include<'a> = &'a dyn Fn(&str, &str) -> Result<(String, String), String>;

/// For [`Program::compile_with`](crate::Program::compile_with).
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings<'a> {
    /// What the program is for.
    pub mode: Mode,
    /// Names and values, as if defined with `#define`.
    pub macros: Vec<(String, String)>,
    /// Without this, an include is refused.
    pub include: Option<Include<'a>>,
    /// Declarations that come first. The program may read their relations, and not derive them.
    pub prelude: Option<Source<'a>>,
}

/// What a directive asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// `.input`
    Input,
    /// `.output`
    Output,
    /// `.printsize`
    PrintSize,
    /// `.limitsize`
    LimitSize,
}

/// A directive about one relation. The engine opens no files: that is for its caller.
#[derive(Clone, Debug)]
#[non_exhaustive]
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
