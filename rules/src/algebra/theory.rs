//! The axioms, compiled, and the translation between Rust's words and theirs.

use std::sync::{Arc, LazyLock};

use corollary_engine::{Program, Relation, Source, Value};

use super::status::{Attribute, Basis, Pattern, Status};

macro_rules! axioms {
    ($($file:literal),*) => {
        [$(Source { name: $file, text: include_str!(concat!("axioms/", $file)) }),*]
    };
}

const AXIOMS: [Source; 4] = axioms!("1-combinations.dl", "2-properties.dl", "3-inference.dl", "4-statuses.dl");

/// Stands for a combination or a property in the rules. It is never stored.
pub(crate) type Id = u32;

pub(crate) fn id(value: &Value) -> Id {
    if let Value::Number(number) = value {
        *number as Id
    } else {
        unreachable!("the axioms declare this column a number")
    }
}

pub(crate) fn number(number: impl Into<i64>) -> Value {
    Value::Number(number.into())
}

/// One fixpoint of the inference rules.
pub(crate) struct Inference {
    pub supported: Relation,
    pub holds: Relation,
}

pub(crate) struct Theory {
    pub program: Arc<Program>,
    pub part: Relation,
    pub sub: Relation,
    pub forbids: Relation,
    pub breaks: Relation,
    pub property: Relation,
    pub attribute: Relation,
    pub contrapositive: Relation,
    pub result: Relation,
    pub irrelevant_result: Relation,
    pub premise: Relation,
    pub conclusion: Relation,
    pub two_way: Relation,
    pub first: Inference,
    pub second: Inference,
    pub conflict: Relation,
    pub irrelevant: Relation,
    pub status: Relation,
    patterns: Vec<Value>,
    attributes: Vec<Value>,
    /// Unknown has no variant: it is the absence of a row.
    statuses: Vec<Value>,
    bases: Vec<Value>,
}

pub(crate) static THEORY: LazyLock<Theory> = LazyLock::new(|| {
    let program = Arc::new(Program::compile(&AXIOMS).unwrap_or_else(|error| panic!("the axioms are wrong:\n{error}")));
    let relation = |name: &str| program.relation(name).unwrap_or_else(|| panic!("the axioms lack `{name}`"));
    let inference = |pass| Inference {
        supported: relation(&format!("{pass}.supported")),
        holds: relation(&format!("{pass}.holds")),
    };
    Theory {
        part: relation("part"),
        sub: relation("sub"),
        forbids: relation("forbids"),
        breaks: relation("breaks"),
        property: relation("property"),
        attribute: relation("attribute"),
        contrapositive: relation("contrapositive"),
        result: relation("result"),
        irrelevant_result: relation("irrelevant_result"),
        premise: relation("premise"),
        conclusion: relation("conclusion"),
        two_way: relation("two_way"),
        first: inference("first"),
        second: inference("second"),
        conflict: relation("conflict"),
        irrelevant: relation("irrelevant"),
        status: relation("status"),
        patterns: variants(&program, Pattern::ALL),
        attributes: variants(&program, Attribute::ALL),
        statuses: variants(&program, &Status::ALL[..Status::Unknown as usize]),
        bases: variants(&program, Basis::ALL),
        program: program.clone(),
    }
});

/// The axioms name their variants as Rust does.
pub(crate) fn variants(program: &Program, all: &[impl std::fmt::Debug]) -> Vec<Value> {
    let variant = |name: String| program.variant(&name).unwrap_or_else(|| panic!("the axioms lack `${name}`")).into();
    all.iter().map(|each| variant(format!("{each:?}"))).collect()
}

impl Theory {
    pub fn pattern(&self, pattern: Pattern) -> Value {
        self.patterns[pattern as usize].clone()
    }

    pub fn attribute(&self, attribute: Attribute) -> Value {
        self.attributes[attribute as usize].clone()
    }

    /// Of any status but unknown.
    pub fn status(&self, status: impl Into<Status>) -> Value {
        self.statuses[status.into() as usize].clone()
    }

    pub fn status_of(&self, value: &Value) -> Status {
        self.statuses.iter().position(|known| known == value).map_or(Status::Unknown, |at| Status::ALL[at])
    }

    pub fn basis_of(&self, value: &Value) -> Option<Basis> {
        self.bases.iter().position(|known| known == value).map(|at| Basis::ALL[at])
    }
}
