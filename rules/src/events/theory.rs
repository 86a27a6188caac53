//! The axioms, compiled, and what rule sets can include of them.

use std::sync::{Arc, LazyLock};

use corollary_engine::{Program, Relation, Source, Value};

/// What a rule set includes to become a monitor.
pub(crate) const LIBRARY: &str = "events.dl";
const CALCULUS: Source = Source { name: "calculus.dl", text: include_str!("axioms/calculus.dl") };
const PATTERNS: Source = Source { name: "patterns.dl", text: include_str!("axioms/patterns.dl") };

pub(super) const START: i64 = i64::MIN;
pub(super) const FOREVER: i64 = i64::MAX;

/// The inputs that records feed, in the theory and in each monitor.
pub(super) const CALCULUS_INPUTS: [&str; 6] =
    ["ec.initiates", "ec.terminates", "ec.terminates_value", "ec.initially_true", "ec.initially_false", "closes"];
pub(super) const MONITOR_INPUTS: [&str; 2] = ["happens", "attribute"];

pub(super) static THEORY: LazyLock<Arc<Program>> = LazyLock::new(|| {
    Arc::new(Program::compile(&[CALCULUS, PATTERNS]).unwrap_or_else(|error| panic!("the axioms are wrong:\n{error}")))
});

pub(crate) fn included(path: &str, from: &str) -> Option<&'static str> {
    match path {
        LIBRARY => Some(include_str!("axioms/events.dl")),
        _ => (path == CALCULUS.name && from == LIBRARY).then_some(CALCULUS.text),
    }
}

pub(crate) fn is_fed(relation: &str) -> bool {
    CALCULUS_INPUTS.contains(&relation) || MONITOR_INPUTS.contains(&relation)
}

pub(super) fn relation(program: &Program, name: &str) -> Relation {
    program.relation(name).unwrap_or_else(|| panic!("the axioms lack `{name}`"))
}

/// The names of the instances of `Calculus`.
pub(super) fn layers(program: &Program) -> impl Iterator<Item = &str> {
    let like = |own: &str, part: &str| {
        let [own, ours] = [own, "ec"].map(|layer| program.relation(&format!("{layer}.{part}")));
        own.zip(ours).is_some_and(|(own, ours)| program.columns(own) == program.columns(ours))
    };
    let named = program.relations().filter_map(|each| program.name(each).strip_suffix(".initially_false"));
    named.filter(move |own| {
        ["change", "state", "initiates", "terminates", "terminates_value"].iter().all(|part| like(own, part))
    })
}

pub(super) fn text(value: &Value) -> Arc<str> {
    if let Value::Symbol(text) = value { text.clone() } else { unreachable!("the axioms declare this column a symbol") }
}

pub(super) fn long(value: &Value) -> i64 {
    if let Value::Number(number) = value { *number } else { unreachable!("the axioms declare this column a long") }
}
