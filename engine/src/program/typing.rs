//! Infers the types within one rule, by unification.

use super::Program;
use crate::diagnostic::{Diagnostic, Span};
use crate::value::Type;

/// Stands for a type that may not be known yet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unknown(usize);

#[derive(Clone, Copy)]
enum Knowledge {
    Nothing,
    Numeric,
    Exactly(Type),
    SameAs(usize),
}

#[derive(Default)]
pub(super) struct Typing(Vec<Knowledge>);

impl Typing {
    fn add(&mut self, knowledge: Knowledge) -> Unknown {
        self.0.push(knowledge);
        Unknown(self.0.len() - 1)
    }

    pub fn any(&mut self) -> Unknown {
        self.add(Knowledge::Nothing)
    }

    pub fn numeric(&mut self) -> Unknown {
        self.add(Knowledge::Numeric)
    }

    pub fn exactly(&mut self, known: Type) -> Unknown {
        self.add(Knowledge::Exactly(known))
    }

    fn root(&self, Unknown(mut index): Unknown) -> usize {
        while let Knowledge::SameAs(next) = self.0[index] {
            index = next;
        }
        index
    }

    pub fn unify(
        &mut self,
        expected: Unknown,
        found: Unknown,
        span: Span,
        program: &Program,
    ) -> Result<(), Diagnostic> {
        let (expected, found) = (self.root(expected), self.root(found));
        let merged = match (self.0[expected], self.0[found]) {
            _ if expected == found => return Ok(()),
            (Knowledge::Nothing, other) | (other, Knowledge::Nothing) => other,
            (Knowledge::Numeric, Knowledge::Numeric) => Knowledge::Numeric,
            (Knowledge::Numeric, Knowledge::Exactly(known)) | (Knowledge::Exactly(known), Knowledge::Numeric)
                if known.is_numeric() =>
            {
                Knowledge::Exactly(known)
            }
            (Knowledge::Exactly(one), Knowledge::Exactly(other)) if one == other => Knowledge::Exactly(one),
            _ => {
                let [expected, found] = [expected, found].map(|root| program.type_name(self.resolve(Unknown(root))));
                return Err(Diagnostic::new(span, format!("expected a `{expected}`, found a `{found}`")));
            }
        };
        self.0[expected.min(found)] = merged;
        self.0[expected.max(found)] = Knowledge::SameAs(expected.min(found));
        Ok(())
    }

    /// What nothing constrains further is a `number`.
    pub fn resolve(&self, unknown: Unknown) -> Type {
        if let Knowledge::Exactly(known) = self.0[self.root(unknown)] { known } else { Type::Number }
    }
}
