//! Infers the types within one rule, by unification.
//!
//! Each variable and expression starts with a set of the types that it could have, and each use narrows the set. For
//! example, in `r(x + 1) :- s(x)` the literal `1` could be of any numeric type, and the column of `s` decides which.

use itertools::Itertools;

use super::{Checked, Types};
use crate::diagnostic::{Diagnostic, Span};
use crate::value::Type;

/// A set of the kinds in [`KINDS`].
pub(super) type Kinds = u8;

/// The kinds of type. An expression that could have several gets the first. A record of unknown type is handled as its
/// code.
const KINDS: [(&str, Type); 7] = [
    ("number", Type::Number),
    ("unsigned", Type::Unsigned),
    ("float", Type::Float),
    ("long", Type::Long),
    ("symbol", Type::Symbol),
    ("record", Type::Long),
    ("variant", Type::Long),
];
pub(super) const INTEGER: Kinds = 0b1011;
pub(super) const NUMERIC: Kinds = 0b1111;
pub(super) const PRIMITIVE: Kinds = 0b1_1111;
pub(super) const RECORD: Kinds = 0b10_0000;
pub(super) const ANY: Kinds = 0b111_1111;

fn kind(of: Type) -> Kinds {
    match of {
        Type::Record(_) => RECORD,
        Type::Enumeration(_) | Type::Variants(_) => 0b100_0000,
        _ => KINDS.iter().position(|(_, primitive)| *primitive == of).map_or(0, |at| 1 << at),
    }
}

/// Stands for a type that may not be known yet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unknown(usize);

#[derive(Clone, Copy)]
enum Knowledge {
    OneOf(Kinds),
    Exactly(Type),
    SameAs(usize),
}

type Fields = Vec<(Unknown, Span)>;

#[derive(Default)]
pub(super) struct Typing {
    knowledge: Vec<Knowledge>,
    /// Each `[…]`, whose fields' types follow from its own.
    records: Vec<(Unknown, Fields, Span)>,
}

impl Typing {
    fn add(&mut self, knowledge: Knowledge) -> Unknown {
        self.knowledge.push(knowledge);
        Unknown(self.knowledge.len() - 1)
    }

    pub fn one_of(&mut self, kinds: Kinds) -> Unknown {
        self.add(Knowledge::OneOf(kinds))
    }

    pub fn exactly(&mut self, known: Type) -> Unknown {
        self.add(Knowledge::Exactly(known))
    }

    pub fn record(&mut self, fields: Fields, span: Span) -> Unknown {
        let own = self.one_of(RECORD);
        self.records.push((own, fields, span));
        own
    }

    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    fn root(&self, Unknown(mut index): Unknown) -> usize {
        while let Knowledge::SameAs(next) = self.knowledge[index] {
            index = next;
        }
        index
    }

    pub fn unify(&mut self, expected: Unknown, found: Unknown, span: Span, types: &Types) -> Checked {
        let (expected, found) = (self.root(expected), self.root(found));
        let merged = match (self.knowledge[expected], self.knowledge[found]) {
            _ if expected == found => return Ok(()),
            (Knowledge::OneOf(some), Knowledge::OneOf(others)) if some & others != 0 => Knowledge::OneOf(some & others),
            (Knowledge::OneOf(kinds), Knowledge::Exactly(known))
            | (Knowledge::Exactly(known), Knowledge::OneOf(kinds))
                if kinds & kind(known) != 0 =>
            {
                Knowledge::Exactly(known)
            }
            (Knowledge::Exactly(one), Knowledge::Exactly(other)) if one == other => Knowledge::Exactly(one),
            _ => {
                let own = types.variants.iter().filter(|variant| variant.of == self.resolve(Unknown(expected)));
                let variants = own.take(20).map(|variant| format!("${}", variant.name)).join(", ");
                let [expected, found] = [expected, found].map(|root| self.describe(root, types));
                let error = Diagnostic::new(span, format!("expected {expected}, found {found}"));
                return Err(if variants.is_empty() {
                    error
                } else {
                    error.help(format!("its variants are {variants}"))
                });
            }
        };
        self.knowledge[expected.min(found)] = merged;
        self.knowledge[expected.max(found)] = Knowledge::SameAs(expected.min(found));
        Ok(())
    }

    fn describe(&self, root: usize, types: &Types) -> String {
        match self.knowledge[root] {
            Knowledge::OneOf(NUMERIC) => "a number".into(),
            Knowledge::OneOf(INTEGER) => "an integer".into(),
            Knowledge::OneOf(PRIMITIVE) => "a number or a symbol".into(),
            Knowledge::OneOf(kinds) => {
                (0..KINDS.len()).filter(|at| kinds >> at & 1 == 1).map(|at| format!("a {}", KINDS[at].0)).join(" or ")
            }
            _ => format!("`{}`", types.name(self.resolve(Unknown(root)))),
        }
    }

    /// Passes the types of records on to their fields.
    pub fn finish(&mut self, types: &Types) -> Checked {
        let mut pending = std::mem::take(&mut self.records);
        loop {
            let typed = pending.iter().rposition(|(own, ..)| matches!(self.resolve(*own), Type::Record(_)));
            let ((_, fields, span), expected) = if let Some(at) = typed {
                let Type::Record(number) = self.resolve(pending[at].0) else { continue };
                (pending.remove(at), types.records[number].iter().map(|&field| self.exactly(field)).collect_vec())
            } else {
                // Records of no known type that are equal still have equal fields.
                let roots = pending.iter().map(|(own, ..)| self.root(*own)).collect_vec();
                let Some(root) = roots.iter().duplicates().next() else { return Ok(()) };
                let twins = roots.iter().positions(|other| other == root).collect_vec();
                (pending.remove(twins[1]), pending[twins[0]].1.iter().map(|field| field.0).collect())
            };
            if expected.len() != fields.len() {
                let (expected, found) = (expected.len(), fields.len());
                return Err(Diagnostic::new(span, format!("expected a record of {expected} field(s), found {found}")));
            }
            for (expected, (found, span)) in expected.into_iter().zip(fields) {
                self.unify(expected, found, span, types)?;
            }
        }
    }

    pub fn is_untyped_record(&self, unknown: Unknown) -> bool {
        matches!(self.knowledge[self.root(unknown)], Knowledge::OneOf(RECORD))
    }

    pub fn resolve(&self, unknown: Unknown) -> Type {
        match self.knowledge[self.root(unknown)] {
            Knowledge::OneOf(kinds) => KINDS[kinds.trailing_zeros() as usize].1,
            Knowledge::Exactly(known) => known,
            Knowledge::SameAs(_) => unreachable!("a root is the same as no other"),
        }
    }
}
