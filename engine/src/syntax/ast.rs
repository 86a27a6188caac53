//! The syntax tree.

use crate::diagnostic::Span;
use crate::expr::{Comparison, Functor};
use crate::program::Aggregator;

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Subtype { name: Name, of: Name },
    Enumeration { name: Name, variants: Vec<Name> },
    Declaration(Declaration),
    Input(Vec<Name>),
    Output(Vec<Name>),
    Rule(Rule),
    Component { name: Name, items: Vec<Item> },
    Instance { name: Name, of: Name },
}

#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub name: Name,
    pub column_types: Vec<Name>,
    /// The relation of members, if this one is their containment.
    pub containment_of: Option<Name>,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub name: Option<String>,
    pub head: Atom,
    pub body: Vec<Literal>,
}

#[derive(Clone, Debug)]
pub(crate) struct Atom {
    pub relation: Name,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Positive(Atom),
    Negative(Atom),
    Compare(Comparison, Expr, Expr),
    /// `count x : { body } >= bound`
    Threshold {
        counted: Name,
        body: Vec<Literal>,
        bound: Expr,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    Wildcard,
    Variable(String),
    Integer(i64),
    Symbol(String),
    Variant(String),
    Call(Functor, Box<[Expr; 2]>),
    Cast(Box<Expr>, Name),
    Aggregate { aggregator: Aggregator, target: Option<Box<Expr>>, body: Vec<Literal> },
}
