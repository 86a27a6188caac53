//! Holds the axioms against independent answers: recorded histories, and a naive second implementation.

mod checkpoints;
pub mod histories;
mod naive;
mod notation;
mod plans;
mod proofs;
mod random;
mod samples;

use corollary_base::{KnowledgeBase, Options, Question};
use corollary_model::{Record, Statuses, Transaction};
use serde_json::Value;

/// `(combination, property, status, basis)`, sorted.
pub type Cells = Vec<(String, String, String, Option<String>)>;

fn options(workers: usize) -> Options {
    Options { workers: workers.try_into().unwrap(), ..Options::default() }
}

fn transaction(records: &[Value]) -> Transaction {
    records.iter().map(|record| serde_json::from_value(record.clone()).unwrap()).collect::<Vec<Record>>().into()
}

pub fn cells_of(rows: &Value) -> Cells {
    let cell = |row: &Value| serde_json::json!([row["combination"], row["property"], row["status"], row["basis"]]);
    let mut cells: Cells = serde_json::from_value(rows.as_array().unwrap().iter().map(cell).collect()).unwrap();
    cells.sort();
    cells
}

fn all_cells(base: &KnowledgeBase) -> Cells {
    let question = Statuses { all: true, ..Statuses::default() };
    cells_of(&serde_json::to_value(question.ask(base).unwrap().items).unwrap())
}

pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("COROLLARY_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
