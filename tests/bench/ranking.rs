//! `rank`, on a table of recorded outputs.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::Value;

use crate::Bench;
use crate::process::{self, Usage};
use crate::report::{figure, heading, target};

const TOP: usize = 10;

/// Each case's name, and the least and the most chance that one of its services gets a test wrong.
const CASES: [(&str, f64, f64); 3] =
    [("each with faults", 0.01, 0.2), ("all much alike", 0.1, 0.1), ("none with a fault", 0.0, 0.0)];

pub fn run(bench: &Bench) -> Result<()> {
    let size = bench.applications.min(1000);
    heading(&format!("Ranking {size} services by {size} recorded tests"));
    for (case, least, most) in CASES {
        let folder = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
        let mut table = BufWriter::new(File::create(folder.path().join("outputs.csv"))?);
        let (mut random, mut failures) = (fastrand::Rng::with_seed(bench.seed), vec![0; size]);
        writeln!(table, "service,test,output")?;
        for (service, failures) in failures.iter_mut().enumerate() {
            let chance = least + (most - least) * random.f64();
            for test in 0..size {
                let fault = if random.f64() < chance { random.u8(1..=20) } else { 0 };
                *failures += u64::from(fault != 0);
                writeln!(table, "service-{service},test-{test},\"[{test}, {fault}]\"")?;
            }
        }
        table.flush()?;

        let measure = |arguments: &str| {
            let mut command = std::process::Command::new(bench.binary()?);
            command.args(arguments.split(' ')).current_dir(&folder).env_clear().env("COROLLARY_WORKERS", "2");
            process::measure(&mut command)
        };
        let (mut usages, mut answer) = (Vec::new(), Value::Null);
        for run in 0..bench.runs {
            let (usage, output) =
                measure(&format!("rank --outputs outputs.csv --top {TOP} --format json --db base-{run}"))?;
            usages.push(usage);
            answer = serde_json::from_slice(&output)?;
        }
        let found = answer["items"].as_array().into_iter().flatten().filter_map(|row| row["failures"].as_u64());
        ensure!(found.take(TOP).eq(failures.into_iter().k_smallest(TOP)), "the ranking is not the true one");
        let (usage, saved) = (Usage::median(&usages), answer["summary"]["saved"].as_f64().unwrap_or_default());
        target(
            format!("`rank`, {case}"),
            format!("{usage}; {:.0}% of the runs saved", 100.0 * saved),
            "10 s",
            usage.seconds < 10.0,
        );
        figure("Its report, from the stored runs", measure("ranking show --db base-0")?.0);
    }
    Ok(())
}
