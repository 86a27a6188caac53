//! The benchmark: it drives the real binary, and prints the tables of `docs/performance.md`.

mod builds;
mod churn;
mod cluster;
mod cold;
#[cfg(feature = "ascent")]
mod compiled;
mod datalog;
mod events;
mod floods;
mod jobs;
mod optimizer;
mod peer;
mod plans;
mod process;
mod ranking;
mod reads;
mod releases;
mod replicas;
mod report;
mod server;
mod shapes;
mod templates;
mod untuned;
mod workflows;
mod workload;
mod writes;

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use clap::{Parser, ValueEnum};

use crate::workload::{Shape, Workload};

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Cold,
    Builds,
    Writes,
    Reads,
    Plans,
    Floods,
    Releases,
    Churn,
    Shapes,
    Batches,
    Optimizer,
    Changes,
    Rules,
    Events,
    Workflows,
    Ranking,
    Templates,
    Cluster,
    Replicas,
}

/// Measures Corollary on two workers. Run it on an idle machine.
#[derive(Parser)]
struct Bench {
    /// What to measure [default: everything]
    parts: Vec<Part>,

    /// The size of the base
    #[arg(long, default_value_t = 100_000, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(100..))]
    applications: usize,

    /// The seed of the base
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// How often to repeat a cold command
    #[arg(long, default_value_t = 7)]
    runs: usize,

    /// How often to repeat a request
    #[arg(long, default_value_t = 200)]
    samples: usize,

    /// For `shapes`: only this one; repeatable
    #[arg(long)]
    shape: Vec<Shape>,

    /// Also time this Soufflé binary on the same job, and compare its answer
    #[arg(long, value_name = "FILE")]
    souffle: Option<PathBuf>,

    /// For `optimizer`: also time this datatoad binary, and compare its answer
    #[arg(long, value_name = "FILE")]
    datatoad: Option<PathBuf>,

    /// For `replicas`: also time three members of this etcd binary
    #[arg(long, value_name = "FILE")]
    etcd: Option<PathBuf>,

    /// Also time pm4py on the same log, with this Python, and compare its answer
    #[arg(long, value_name = "FILE")]
    pm4py: Option<PathBuf>,

    /// The `corollary` to measure [default: a release build of this checkout]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,

    /// Be the peer, in a process of its own so that its memory can be measured
    #[cfg(feature = "ascent")]
    #[arg(long, hide = true)]
    ascent: Option<jobs::Job>,
}

/// A workload, written to `records.jsonl` in a folder of its own.
struct Base {
    workload: Workload,
    folder: tempfile::TempDir,
    binary: PathBuf,
}

impl Bench {
    fn base(&self, shape: Shape, size: usize) -> Result<Base> {
        let (workload, own_path) = (Workload::new(shape, size, self.seed), std::env::current_exe()?);
        // Beside the build, because the usual folder for temporary files may not be on a disk.
        let folder = tempfile::tempdir_in(own_path.with_file_name(""))?;
        workload.write(&mut BufWriter::new(File::create(folder.path().join("records.jsonl"))?))?;
        Ok(Base { workload, folder, binary: self.binary()? })
    }

    fn binary(&self) -> Result<PathBuf> {
        let release = std::env::current_exe()?.with_file_name("../release/corollary");
        Ok(std::path::absolute(self.binary.clone().unwrap_or(release))?)
    }
}

impl Base {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(&self.folder).env_clear().env("COROLLARY_WORKERS", "2");
        command
    }
}

/// The seconds until all threads have ended, and what each gave.
fn in_parallel<T: Send>(threads: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<(f64, Vec<T>)> {
    let (started, work) = (Instant::now(), &work);
    let outcomes: Result<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|number| scope.spawn(move || work(number))).collect();
        threads.into_iter().map(|thread| thread.join().map_err(|_| anyhow!("a client crashed"))?).collect()
    });
    Ok((started.elapsed().as_secs_f64(), outcomes?))
}

fn main() -> Result<()> {
    let mut bench = Bench::parse();
    #[cfg(feature = "ascent")]
    if let Some(job) = bench.ascent {
        return compiled::run(job).map(|count| println!("{count}"));
    }
    bench.souffle = bench.souffle.map(std::path::absolute).transpose()?;
    bench.datatoad = bench.datatoad.map(std::path::absolute).transpose()?;
    bench.etcd = bench.etcd.map(std::path::absolute).transpose()?;
    bench.pm4py = bench.pm4py.map(std::path::absolute).transpose()?;
    if bench.binary.is_none() {
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--release", "-p", "corollary-cli"]).current_dir(env!("CARGO_MANIFEST_DIR"));
        ensure!(build.status()?.success(), "the build failed");
    }
    let parts = if bench.parts.is_empty() { Part::value_variants() } else { &bench.parts };
    parts.iter().try_for_each(|part| match part {
        Part::Workflows => workflows::run(&bench),
        Part::Templates => templates::run(&bench),
        Part::Ranking => ranking::run(&bench),
        Part::Events => events::run(&bench),
        Part::Cluster => cluster::run(&bench),
        Part::Replicas => replicas::run(&bench),
        Part::Cold => cold::run(&bench),
        Part::Builds => builds::run(&bench),
        Part::Writes => writes::run(&bench),
        Part::Reads => reads::run(&bench),
        Part::Plans => plans::run(&bench),
        Part::Floods => floods::run(&bench),
        Part::Releases => releases::run(&bench),
        Part::Churn => churn::run(&bench),
        Part::Shapes => shapes::run(&bench),
        Part::Batches => datalog::batches(&bench),
        Part::Optimizer => optimizer::run(&bench),
        Part::Changes => datalog::changes(&bench),
        Part::Rules => datalog::rule_sets(&bench),
    })
}
