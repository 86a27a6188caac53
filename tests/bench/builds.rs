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

/// What is measured, the pattern of the builds, the attribute, and how many options make a fault together.
type Case = (&'static str, &'static str, &'static str, usize);

const CASES: [Case; 5] = [
    ("all passed", "set", "any-fail", OPTIONS),
    ("with a faulty pair", "set", "any-fail", 2),
    ("as sequences", "sequence", "any-fail", 2),
    ("under `all-agree`", "set", "all-agree", 2),
    ("under `cover`", "set", "cover", 1),
];

/// Each build has 3 to 27 options, and a result. It fails if it has all of the first `faulty` options.
fn load(bench: &Bench, builds: usize, (_, pattern, attribute, faulty): Case) -> Result<Usage> {
    let (base, mut random, mut failed) = (bench.base(Shape::Plain, 100)?, Rng::with_seed(bench.seed), 0);
    let mut file = BufWriter::new(File::create(base.folder.path().join("records.jsonl"))?);
    let property =
        json!({"type": "property", "name": "p", "attributes": [attribute], "contrapositive": true, "strength": 3});
    writeln!(file, "{property}")?;
    for number in 0..builds {
        let size = random.usize(3..=27);
        let options = random.choose_multiple(0..OPTIONS, size);
        let has_failed = (0..faulty).all(|option| options.contains(&option));
        let tree = Tree::Node(pattern, options.iter().sorted().map(|own| Tree::Leaf(format!("option{own}"))).collect());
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
    for case @ (what, ..) in CASES {
        let [small, large] = [load(bench, few, case)?, load(bench, many, case)?];
        figure(format!("`load` of {few}, {what}"), small);
        let times = large.seconds / small.seconds;
        target(format!("… of {many}"), format!("{large}: {times:.1} times as long"), "20 times", times <= 20.0);
    }
    Ok(())
}
