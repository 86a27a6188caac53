//! The rules that lie beside this file.

use std::sync::LazyLock;

use corollary_engine::theory::{Derived, Facts, Theory};
use corollary_engine::{Budget, theory};

pub(crate) static CONTRACTS: LazyLock<Theory> = theory!("contracts.dl");
pub(crate) static VERDICTS: LazyLock<Theory> = theory!("verdicts.dl");

pub(crate) fn derive(facts: Facts) -> Derived {
    facts.derive(Budget::default()).expect("the facts fit their columns, and there is no budget")
}
