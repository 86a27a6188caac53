//! The builds of one product, which lie densely within each other.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Stdio;

use anyhow::{Result, ensure};
use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;

use crate::Bench;
use crate::cold::{summarize, total};
use crate::process::{self, Usage};
use crate::report::{figure, heading, target};
use crate::workload::{Shape, Tree, application, name, result};

const OPTIONS: usize = 30;

/// Each build has 3 to 27 options, and a result. With a `fault`, it fails if it has the first two options.
fn load(bench: &Bench, builds: usize, has_fault: bool) -> Result<Usage> {
    let (base, mut random, mut failed) = (bench.base(Shape::Plain, 100)?, Rng::with_seed(bench.seed), 0);
    let mut file = BufWriter::new(File::create(base.folder.path().join("records.jsonl"))?);
    writeln!(file, "{}", json!({"type": "property", "name": "p", "attributes": ["any-fail"], "contrapositive": true}))?;
    for number in 0..builds {
        let size = random.usize(3..=27);
        let options = random.choose_multiple(0..OPTIONS, size);
        let has_failed = has_fault && options.contains(&0) && options.contains(&1);
        let tree = Tree::set(options.iter().map(|own| format!("option{own}")).collect_vec().iter().map(String::as_str));
        writeln!(file, "{}\n{}", application(&name(number), &tree), result(&tree, "p", has_failed))?;
        failed += u64::from(has_failed);
    }
    file.flush()?;
    let summary = summarize(&base, "2")?.1;
    let counts = ["passed", "failed"].map(|status| total(&summary, status));
    ensure!(
        counts == [builds as u64 - failed, failed],
        "{counts:?} of {builds} builds passed and failed, not {failed}"
    );
    let run = |run: usize| {
        let mut command = base.command(&["--db", &format!("base{run}"), "load", "records.jsonl"]);
        Ok(process::measure(command.stderr(Stdio::null()))?.0)
    };
    Ok(Usage::median(&(0..bench.runs).map(run).collect::<Result<Vec<_>>>()?))
}

pub fn run(bench: &Bench) -> Result<()> {
    heading("Dense builds");
    let [few, many] = [bench.applications / 20, bench.applications / 2];
    for (what, has_fault) in [("all passed", false), ("with a faulty pair", true)] {
        let [small, large] = [load(bench, few, has_fault)?, load(bench, many, has_fault)?];
        figure(format!("`load` of {few}, {what}"), small);
        let times = large.seconds / small.seconds;
        target(format!("… of {many}"), format!("{large}: {times:.1} times as long"), "20 times", times <= 20.0);
    }
    Ok(())
}
