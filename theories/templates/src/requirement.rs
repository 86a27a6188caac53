//! A requirement: a template whose fields are filled in.

use corollary_model::{Name, words};

use crate::condition::Condition;
use crate::template::Template;
use crate::vocabulary::{Atom, Op};

words! {
    /// Where a requirement applies.
    pub(crate) enum Scope("scope") {
        Global = "G",
        With = "P",
        Without = "not P",
        Before = "Before P",
    }
}

words! {
    /// How many failures or completions one recovery makes up for.
    pub(crate) enum Card("cardinality") {
        One = "1:1",
        Many = "Many:1",
    }
}

/// The fields that its template does not take have values that nothing reads.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub id: Name,
    pub line: usize,
    pub template: Template,
    pub component: Op,
    pub control: Atom,
    pub condition: Condition,
    pub exec: Condition,
    pub card: Card,
    pub scope: Scope,
    pub p: Condition,
}

impl Requirement {
    /// All that its conditions name.
    pub fn named_atoms(&self) -> impl Iterator<Item = Atom> {
        [&self.condition, &self.exec, &self.p].into_iter().flat_map(Condition::atoms)
    }
}
