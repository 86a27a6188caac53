//! A checked program: names resolved, types known, every variable bound, relations in strata.

mod declarations;
mod lower;
mod rule;
mod strata;
mod typing;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use self::rule::{Aggregate, Aggregator, Atom, Literal, Rule, Tally, Term};
pub(crate) use self::strata::Stratum;
use crate::diagnostic::{CompileError, Diagnostic, Source};
use crate::syntax::{self, ast};
use crate::value::{Type, Variant};

/// A relation of a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Relation(pub(crate) usize);

impl Relation {
    /// Holds the empty row. A rule without a positive atom starts from it.
    pub(crate) const UNIT: Relation = Relation(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Input,
    Rules,
    /// Never stored: answered by the graph of a containment, given by its number.
    Containment(usize),
    /// Written by a containment's operator.
    Routes(usize),
}

#[derive(Debug)]
pub(crate) struct Declared {
    pub name: String,
    pub columns: Vec<Type>,
    pub origin: Origin,
}

impl Declared {
    pub fn width(&self) -> usize {
        self.columns.iter().map(|column| column.words()).sum()
    }
}

/// The relations around one containment graph. Both routes are `(id, kind, size, worker, node)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Containment {
    pub members: Relation,
    pub sub_routes: Relation,
    pub whole_routes: Relation,
}

/// Datalog that has been parsed and checked.
#[derive(Debug, Default)]
pub struct Program {
    pub(crate) relations: Vec<Declared>,
    pub(crate) containments: Vec<Containment>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) strata: Vec<Stratum>,
    pub(crate) symbols: Vec<Arc<str>>,
    /// Each variant's name and the number of its enumeration.
    pub(crate) variants: Vec<(String, usize)>,
    enumerations: Vec<String>,
    types: FxHashMap<String, Type>,
    by_name: FxHashMap<String, Relation>,
}

impl Program {
    /// Parses and checks the files as one program.
    pub fn compile(sources: &[Source]) -> Result<Program, CompileError> {
        Self::check(sources).map_err(|diagnostics| CompileError::new(diagnostics, sources))
    }

    fn check(sources: &[Source]) -> Result<Program, Vec<Diagnostic>> {
        let items = syntax::parse(sources)?;
        let mut program = declarations::declare(&items)?;
        let mut errors = Vec::new();
        for item in &items {
            if let ast::Item::Rule(rule) = item {
                match lower::rule(&mut program, rule, sources) {
                    Ok(rule) => program.rules.push(rule),
                    Err(error) => errors.push(error),
                }
            }
        }
        program.strata = strata::stratify(&program, &mut errors);
        if errors.is_empty() { Ok(program) } else { Err(errors) }
    }

    /// The relation declared with this name.
    pub fn relation(&self, name: &str) -> Option<Relation> {
        self.by_name.get(name).copied()
    }

    /// The variant that rules write as `$name`.
    pub fn variant(&self, name: &str) -> Option<Variant> {
        self.variants.iter().position(|(known, _)| known == name).map(|code| Variant(code as u32))
    }

    /// The name that a relation was declared with.
    pub fn name(&self, relation: Relation) -> &str {
        &self.declared(relation).name
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = Relation> {
        (0..self.relations.len()).map(Relation).filter(|&relation| self.declared(relation).origin == Origin::Input)
    }

    pub(crate) fn declared(&self, relation: Relation) -> &Declared {
        &self.relations[relation.0]
    }

    pub(crate) fn type_name(&self, of: Type) -> &str {
        match of {
            Type::Number => "number",
            Type::Long => "long",
            Type::Symbol => "symbol",
            Type::Enumeration(number) => &self.enumerations[number],
        }
    }

    fn resolve_relation(&self, name: &ast::Name) -> Result<Relation, Diagnostic> {
        let known = self.by_name.keys().map(String::as_str);
        self.relation(&name.text).ok_or_else(|| Diagnostic::unknown(name.span, "relation", &name.text, known))
    }

    fn resolve_type(&self, name: &ast::Name) -> Result<Type, Diagnostic> {
        self.types.get(&name.text).copied().ok_or_else(|| match name.text.as_str() {
            "unsigned" | "float" => Diagnostic::new(name.span, format!("the type `{}` is not supported", name.text)),
            _ => Diagnostic::unknown(name.span, "type", &name.text, self.types.keys().map(String::as_str)),
        })
    }
}
