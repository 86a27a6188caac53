//! The benchmark still runs. Its figures mean nothing at this size.

use std::process::Command;

use crate::support::{CommandOutput, binary};

#[test]
fn every_part_of_the_benchmark_runs() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_benchmark"));
    command
        .args("--applications 100 --runs 1 --samples 2 --shape nested --shape conflict --binary".split(' '))
        .arg(binary());
    CommandOutput::of(&mut command, b"")
        .exits(0)
        .prints("`check` of one application")
        .prints("with a faulty pair")
        .prints("| After 400 |")
        .prints("| `GET /v1/plan` |")
        .prints("releases in a row")
        .prints("| Triangles |")
        .prints("to its first gate")
        .prints("| A node freezes |")
        .prints("| nested | 100 |");
}
