//! The Verification Algebra: its axioms, compiled, and the facts that records become.

mod facts;

use std::sync::{Arc, LazyLock};

use corollary_engine::{Program, Relation, Source, Value};
use corollary_model::{Attribute, Basis, Pattern, Status};

pub use self::facts::{Facts, rank};
use crate::values::{relation, variants};

macro_rules! axioms {
    ($($file:literal),*) => {
        [$(Source { name: $file, text: include_str!($file) }),*]
    };
}

/// The text of the axioms.
pub const AXIOMS: [Source; 6] =
    axioms!("1-combinations.dl", "2-properties.dl", "3-inference.dl", "4-statuses.dl", "5-slices.dl", "6-samples.dl");

/// One fixpoint of the inference rules.
pub struct Fixpoint {
    /// What some rule concludes.
    pub supported: Relation,
    /// The same, without the cells that take no evidence.
    pub holds: Relation,
}

macro_rules! algebra {
    ($($relation:ident)*) => {
        /// The compiled axioms, with a field for each relation that Rust reads or writes.
        pub struct Algebra {
            /// What an engine runs.
            pub program: Arc<Program>,
            /// The fixpoint that finds the conflicts.
            pub first: Fixpoint,
            /// The fixpoint without them.
            pub second: Fixpoint,
            $(#[doc = concat!("`", stringify!($relation), "`")] pub $relation: Relation,)*
            patterns: Vec<Value>,
            attributes: Vec<Value>,
            /// Unknown has no variant: it is the absence of a row.
            statuses: Vec<Value>,
            bases: Vec<Value>,
        }

        impl Algebra {
            fn new(program: Program) -> Algebra {
                let fixpoint = |name| Fixpoint {
                    supported: relation(&program, &format!("{name}.supported")),
                    holds: relation(&program, &format!("{name}.holds")),
                };
                Algebra {
                    first: fixpoint("first"),
                    second: fixpoint("second"),
                    $($relation: relation(&program, stringify!($relation)),)*
                    patterns: variants(&program, Pattern::ALL),
                    attributes: variants(&program, Attribute::ALL),
                    statuses: variants(&program, &Status::ALL[..Status::Unknown as usize]),
                    bases: variants(&program, Basis::ALL),
                    program: Arc::new(program),
                }
            }
        }
    };
}

algebra! {
    part sub forbids breaks
    property attribute contrapositive refuted result irrelevant_result premise conclusion two_way
    conflict disputed verdict irrelevant status
    settled_first settled_verdict settled_irrelevant settled_dispute
    risk member look failed_since inconclusive passed_at failed_at stands sampled settled_sampled
}

/// The axioms, compiled on first use.
pub static ALGEBRA: LazyLock<Algebra> = LazyLock::new(|| {
    Algebra::new(Program::compile(&AXIOMS).unwrap_or_else(|error| panic!("the axioms are wrong:\n{error}")))
});

impl Algebra {
    /// The value of a pattern.
    pub fn pattern(&self, pattern: Pattern) -> Value {
        self.patterns[pattern as usize].clone()
    }

    fn attribute(&self, attribute: Attribute) -> Value {
        self.attributes[attribute as usize].clone()
    }

    /// The value of any status but unknown.
    pub fn status(&self, status: impl Into<Status>) -> Value {
        self.statuses[status.into() as usize].clone()
    }

    /// The status that a value stands for.
    pub fn status_of(&self, value: &Value) -> Status {
        self.statuses.iter().position(|known| known == value).map_or(Status::Unknown, |at| Status::ALL[at])
    }

    /// The basis that a value stands for.
    pub fn basis_of(&self, value: &Value) -> Option<Basis> {
        self.bases.iter().position(|known| known == value).map(|at| Basis::ALL[at])
    }
}
