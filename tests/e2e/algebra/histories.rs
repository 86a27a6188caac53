//! Recorded histories: each line has a transaction, and the statuses of all known cells after it.

use corollary_base::KnowledgeBase;
use serde_json::Value;

use super::naive::Model;
use super::{Cells, all_cells, options, proofs, transaction};

pub struct History {
    pub name: String,
    pub steps: Vec<(Vec<Value>, Cells)>,
}

pub fn all() -> Vec<History> {
    let read = |number| {
        let name = format!("history-{number:02}.jsonl");
        let text = std::fs::read_to_string(crate::support::project(&format!("tests/data/algebra/{name}"))).unwrap();
        let steps = text.lines().map(|line| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            let mut cells: Cells = serde_json::from_value(line["statuses"].take()).unwrap();
            cells.sort();
            (serde_json::from_value(line["transaction"].take()).unwrap(), cells)
        });
        History { steps: steps.collect(), name }
    };
    (0..24).map(read).collect()
}

fn holds_on(workers: usize) {
    for History { name, steps } in all() {
        let (running, folder) = (KnowledgeBase::in_memory(&options(workers)).unwrap(), tempfile::tempdir().unwrap());
        for (records, expected) in &steps {
            running.commit(transaction(records)).unwrap();
            assert_eq!(all_cells(&running), *expected, "{name}, fed incrementally");

            KnowledgeBase::open(folder.path(), &options(workers)).unwrap().commit(transaction(records)).unwrap();
            let rebuilt = KnowledgeBase::copy_of(folder.path(), &options(workers)).unwrap().unwrap();
            assert_eq!(all_cells(&rebuilt), *expected, "{name}, rebuilt from the log");
        }
    }
}

#[test]
fn every_history_holds_on_one_worker() {
    holds_on(1);
}

#[test]
fn every_history_holds_on_two_workers() {
    holds_on(2);
}

#[test]
fn every_history_holds_on_four_workers() {
    holds_on(4);
}

#[test]
fn the_naive_model_agrees_with_the_histories_and_accepts_every_proof() {
    for History { name, steps } in all() {
        let (base, mut model) = (KnowledgeBase::in_memory(&options(1)).unwrap(), Model::default());
        for (records, expected) in &steps {
            model.apply(records);
            assert_eq!(model.cells(), *expected, "{name}");
            base.commit(transaction(records)).unwrap();
            proofs::check_all(&base, &model, expected, |_| true);
        }
    }
}
