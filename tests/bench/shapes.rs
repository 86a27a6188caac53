//! Other shapes of base, each at two sizes, to see that no cost grows faster than the job.

use anyhow::Result;
use clap::ValueEnum;

use crate::cold::{summarize, total};
use crate::report::quantile;
use crate::server::Server;
use crate::workload::Shape;
use crate::{Bench, reads, writes};

pub fn run(bench: &Bench) -> Result<()> {
    println!("\n| Shape | Applications | Decided cells | From cold | Memory | Slowest step | `why`, 99% |");
    println!("|---|---|---|---|---|---|---|");
    for &shape in if bench.shape.is_empty() { Shape::value_variants() } else { &bench.shape } {
        let larger = (shape == Shape::Plain).then_some(bench.applications * 10);
        for size in [bench.applications / 10, bench.applications].into_iter().chain(larger) {
            let base = bench.base(shape, size)?;
            let (usage, summary) = summarize(&base, "2")?;
            let (server, applications) = (Server::start(&base)?, base.workload.applications.len());
            let step = quantile(writes::step_medians(&[(&base, &server)], bench.samples / 4 + 1)?.remove(0), 1.0);
            let why = quantile(reads::explain(&server.client(), applications.min(bench.samples / 10 + 1))?, 0.99);
            println!(
                "| {} | {applications} | {} | {:.2} s | {:.0} MB | {step:.1} ms | {why:.1} ms |",
                shape.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default(),
                total(&summary, "passed") + total(&summary, "failed"),
                usage.seconds,
                usage.megabytes
            );
        }
    }
    Ok(())
}
