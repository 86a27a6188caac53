//! The rows that records and statuses are in the built-in relations.

use std::sync::LazyLock;

use corollary_engine::Value;
use corollary_model::{Basis, Component, RunResult, Status, Waiver};
use jiff::Timestamp;

use super::BUILT_IN;
use crate::values::{symbol, variants};

static STATUSES: LazyLock<Vec<Value>> = LazyLock::new(|| variants(&BUILT_IN, Status::ALL));

static BASES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    variants(&BUILT_IN, Basis::ALL).into_iter().chain(BUILT_IN.variant("NoBasis").map(Value::from)).collect()
});

/// The last two columns of `status`.
pub fn status_columns(status: Status, basis: Option<Basis>) -> [Value; 2] {
    [STATUSES[status as usize].clone(), BASES[basis.map_or(Basis::ALL.len(), |basis| basis as usize)].clone()]
}

/// A row of `component`.
pub fn component_row(component: &Component) -> [Value; 2] {
    [symbol(&component.name), component.kind.as_ref().map_or("".into(), symbol)]
}

/// A row of `result`, for one that counts as this status and as of this time.
pub fn result_row(result: &RunResult, status: Status, time: Timestamp) -> [Value; 5] {
    let (combination, status) = (result.combination.as_str().into(), STATUSES[status as usize].clone());
    [combination, symbol(&result.property), status, symbol(&result.source), time.as_millisecond().into()]
}

/// A row of `waiver`.
pub fn waiver_row(waiver: &Waiver) -> [Value; 3] {
    [symbol(&waiver.application), symbol(&waiver.property), waiver.expires.as_millisecond().into()]
}
