//! One test binary, because each one costs a link.

mod budgets;
mod containments;
mod dense;
mod errors;
mod extremes;
mod fuzz;
mod generate;
mod graphs;
mod language;
mod log;
mod naive;
mod nearest;
mod nodes;
mod optimizer;
mod programs;
mod random;

use std::path::{Path, PathBuf};

use corollary_engine::{Budget, Interrupt, Proof, Relation, Snapshot, Value};

/// The proof of a fact, however long the search takes.
fn explain(snapshot: &Snapshot, relation: Relation, row: &[Value]) -> Option<Proof> {
    snapshot.explain(relation, row, Budget::default(), &Interrupt::default()).unwrap()
}

/// The path, name and text of each `.dl` file in a folder beside this file.
fn files(folder: &str) -> Vec<(PathBuf, String, String)> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine").join(folder)).unwrap();
    let paths =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|own| own == "dl"));
    let read = |path: PathBuf| {
        let (name, text) =
            (path.file_name().unwrap().to_str().unwrap().into(), std::fs::read_to_string(&path).unwrap());
        (path, name, text)
    };
    let mut files = Vec::from_iter(paths.map(read));
    files.sort();
    assert!(!files.is_empty(), "{folder}");
    files
}
