//! Commands that start from nothing.

use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use crate::process::{self, Usage};
use crate::report::{figure, heading, target};
use crate::server::Server;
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
            let text = format!("{usage}: {faster:.1} times as fast, in {:.0}% of the memory", 100.0 * share);
            let is_met = faster >= 15.0 && share <= 2.0 / 3.0;
            target(format!("All statuses, {what}"), text, "15 times, in two thirds", is_met);
        }
    } else {
        jobs.into_iter().for_each(|(what, usage)| figure(format!("All statuses, {what}"), usage));
    }
    let gain = alone.seconds / together.seconds;
    target("Counted on one worker", format!("{alone}: two are {gain:.2} times as fast"), "1.6 times", gain >= 1.6);
    without_a_server(bench, &base, loading)?;
    starting_a_server(&base, loading)
}

fn starting_a_server(base: &Base, load: Usage) -> Result<()> {
    heading("A server's start");
    let started = Instant::now();
    let tell = |what: &str| {
        let seconds = started.elapsed().as_secs_f64();
        figure(what, format!("{seconds:.2} s: {:.2} of a `load`", seconds / load.seconds))
    };
    let server = Server::on_stored(base, &mut base.command(&["serve", "--listen", "127.0.0.1:0"]))?;
    server.client().get(&format!("/v1/check?target={}", workload::name(0)))?;
    tell("Until its first `check`");
    server.warmed_up().map(|_server| tell("Until its first write"))
}

/// The base has been stored by a `load`.
fn without_a_server(bench: &Bench, base: &Base, load: Usage) -> Result<()> {
    heading("Without a server");
    figure("`load`", load);
    let measure = |arguments: &[&str]| Ok(process::measure(&mut base.command(arguments))?.0);
    let median = |run: &mut dyn FnMut(usize) -> Result<Usage>| {
        let usage = Usage::median(&(0..bench.runs).map(run).collect::<Result<Vec<_>>>()?);
        anyhow::Ok((format!("{usage}: {:.2} of a `load`", usage.seconds / load.seconds), usage.seconds / load.seconds))
    };
    let (text, share) = median(&mut |run| measure(&["check", &workload::name(run)]))?;
    target("`check` of one application", text, "0.1", share <= 0.1);
    let why = |property| median(&mut |run| measure(&["why", &workload::name(run), &workload::property(property)]));
    let all = (0..workload::ATTRIBUTES.len()).map(why).collect::<Result<Vec<_>>>()?;
    let (text, share) = all.into_iter().max_by(|one, other| one.1.total_cmp(&other.1)).expect("there are attributes");
    target("`why`, under the slowest attribute", text, "0.1", share <= 0.1);

    let (random, folder) = (&mut Rng::with_seed(bench.seed + 1), base.folder.path());
    let mut write = |run: usize| {
        let record = workload::application(&workload::name(run), &base.workload.another_application(random));
        std::fs::write(folder.join("change.jsonl"), record.to_string())?;
        measure(&["load", "change.jsonl"])
    };
    figure("A `load` of one changed application", median(&mut write)?.0);
    let mut write_without = |run: usize| {
        for file in std::fs::read_dir(folder.join(".corollary"))? {
            let file = file?;
            if file.file_name().to_string_lossy().starts_with("checkpoint-") {
                std::fs::remove_file(file.path())?;
            }
        }
        write(run)
    };
    figure("… once the checkpoints are deleted", median(&mut write_without)?.0);
    Ok(())
}
