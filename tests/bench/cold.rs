//! Commands that start from nothing.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::process::{self, Usage};
use crate::report::{figure, heading, target};
use crate::workload::{self, Shape};
use crate::{Base, Bench, peer};

/// Derives and counts every status.
pub fn summarize(base: &Base, workers: &str) -> Result<(Usage, Value)> {
    let mut command = base.command(&["--from", "records.jsonl", "status", "--summary", "--format", "json"]);
    let (usage, output) = process::measure(command.env("COROLLARY_WORKERS", workers))?;
    Ok((usage, serde_json::from_slice(&output)?))
}

pub fn total(summary: &Value, status: &str) -> u64 {
    summary["items"].as_array().into_iter().flatten().filter_map(|row| row[status].as_u64()).sum()
}

pub fn run(bench: &Bench) -> Result<()> {
    heading("From cold");
    let base = bench.base(Shape::Plain, bench.applications)?;
    let (mut alone, mut together, mut counts) = (Vec::new(), Vec::new(), [0; 2]);
    for _ in 0..bench.runs {
        alone.push(summarize(&base, "1")?.0);
        let (usage, summary) = summarize(&base, "2")?;
        together.push(usage);
        counts = ["passed", "failed"].map(|status| total(&summary, status));
    }
    let (alone, together) = (Usage::median(&alone), Usage::median(&together));
    let repeated = |arguments: &[&str], is_fresh: bool| {
        let run = |_| {
            if is_fresh && base.folder.path().join(".corollary").exists() {
                std::fs::remove_dir_all(base.folder.path().join(".corollary"))?;
            }
            Ok(process::measure(&mut base.command(arguments))?.0)
        };
        (0..bench.runs).map(run).collect::<Result<Vec<_>>>().map(|runs| Usage::median(&runs))
    };
    let printing = repeated(&["--from", "records.jsonl", "status", "--format", "csv"], false)?;
    let loading = repeated(&["load", "records.jsonl"], true)?;
    let jobs = [("counted", together), ("printed as CSV", printing), ("stored by `load`", loading)];

    figure("Cells of applications", format!("{} passed, {} failed", counts[0], counts[1]));
    if let Some(souffle) = &bench.souffle {
        let (peer, peer_counts) = peer::run(souffle, &base.workload, base.folder.path())?;
        ensure!(peer_counts == counts, "Soufflé derives {peer_counts:?} passed and failed cells, and we {counts:?}");
        figure("Soufflé, which derives as many", peer);
        for (what, usage) in jobs {
            let (faster, share) = (peer.seconds / usage.seconds, usage.megabytes / peer.megabytes);
            let text = format!("{usage}: {faster:.0} times as fast, in {:.0}% of the memory", 100.0 * share);
            let is_met = faster >= 15.0 && share <= 2.0 / 3.0;
            target(format!("All statuses, {what}"), text, "15 times, in two thirds", is_met);
        }
    } else {
        jobs.into_iter().for_each(|(what, usage)| figure(format!("All statuses, {what}"), usage));
    }
    let gain = alone.seconds / together.seconds;
    target("Counted on one worker", format!("{alone}: two are {gain:.2} times as fast"), "1.6 times", gain >= 1.6);
    let gate = repeated(&["check", &workload::name(0)], false)?;
    target("`check` without a server", gate, "2 s", gate.seconds < 2.0);
    Ok(())
}
