//! `run`.

mod files;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use corollary_base::rule_cost;
use corollary_engine::{Action, Batch, Budget, Interrupt, Mode, Program, Settings, Source};

use crate::exit::Exit;
use crate::globals::Globals;
use crate::{input, output, values};

#[derive(clap::Args)]
pub struct RunProgram {
    /// Datalog in Soufflé's dialect; `-` is standard input
    program: PathBuf,

    /// Where the inputs are, each as NAME.facts
    #[arg(short = 'F', long, value_name = "DIR", default_value = ".")]
    fact_dir: PathBuf,

    /// Where the outputs go, each as NAME.csv; `-` is standard output
    #[arg(short = 'D', long, value_name = "DIR", default_value = ".")]
    output_dir: PathBuf,

    /// Threads, or `auto` [default: as `--workers`]
    #[arg(short, long, value_name = "N", value_parser = jobs)]
    jobs: Option<usize>,

    /// Where to look for an included file, after the folder of the one that includes it; repeatable
    #[arg(short = 'I', long, value_name = "DIR")]
    include_dir: Vec<PathBuf>,

    /// Macros, as in "DEBUG N=3"; repeatable
    #[arg(short = 'M', long = "macro", value_name = "MACROS")]
    macros: Vec<String>,

    /// Print no warnings
    #[arg(short = 'w', long)]
    no_warn: bool,

    /// Print each rule's plan, rows and time, to standard error
    #[arg(long)]
    explain: bool,

    /// Stop after this long, such as `10m`
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    timeout: Option<Duration>,

    /// Stop on holding more rows
    #[arg(long, value_name = "N")]
    max_rows: Option<u64>,

    /// Stop if they take more memory
    #[arg(long, value_name = "N")]
    max_megabytes: Option<u64>,

    #[command(flatten)]
    _tuning: Tuning,
}

/// These change only how Soufflé gets to its answer.
#[derive(clap::Args)]
struct Tuning {
    #[arg(short, long, hide = true)]
    compile: bool,
    #[arg(long, hide = true)]
    legacy: bool,
    #[arg(long, hide = true)]
    no_preprocessor: bool,
    #[arg(short, long, hide = true)]
    magic_transform: Option<String>,
    #[arg(short = 'z', long, hide = true)]
    disable_transformers: Option<String>,
}

/// Zero is as many as `--workers`.
fn jobs(text: &str) -> Result<usize, String> {
    let count = if text == "auto" { Some(0) } else { text.parse().ok().filter(|count| *count <= 256) };
    count.ok_or("it is a number up to 256, or `auto`".into())
}

impl RunProgram {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let program = Arc::new(self.compile()?);
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            program.directives().iter().partition(|each| each.action == Action::Input);
        let mut batch = Batch::new(&program);
        for directive in inputs {
            self.warn(files::read(&program, directive, &self.fact_dir, &mut batch)?.as_slice());
        }
        if self.output_dir != Path::new("-") && outputs.iter().any(|each| each.action == Action::Output) {
            output::make_folder(&self.output_dir)?;
        }

        let budget = Budget {
            time: self.timeout,
            rows: self.max_rows,
            bytes: self.max_megabytes.map(|megabytes| megabytes.saturating_mul(1 << 20)),
        };
        let threads = self.jobs.and_then(NonZeroUsize::new).unwrap_or(globals.options.workers);
        let outcome = batch.run(threads, budget, &Interrupt::default()).context("the program was stopped")?;
        self.warn(outcome.warnings());
        outputs.iter().try_for_each(|directive| files::write(&program, directive, &self.output_dir, &outcome))?;
        if self.explain {
            let costs = Vec::from_iter(outcome.profile().into_iter().map(rule_cost));
            output::write_plans(&mut std::io::stderr().lock(), &costs)?;
        }
        // Freeing it would only delay the end of the process.
        std::mem::forget(outcome);
        Ok(Exit::Done)
    }

    fn warn(&self, warnings: &[String]) {
        warnings.iter().filter(|_| !self.no_warn).for_each(|warning| output::warning(warning));
    }

    fn compile(&self) -> Result<Program> {
        let include = |from: &str, path: &str| {
            let folders = Path::new(from).parent().into_iter().chain(self.include_dir.iter().map(PathBuf::as_path));
            let found = folders.map(|folder| folder.join(path)).find(|path| path.is_file());
            // A file that says `.once` is known by its name.
            let found =
                found.and_then(|path| path.canonicalize().ok()).ok_or("there is no such file; `-I` adds a folder")?;
            input::plain_text(&found).map_err(|error| format!("{error:#}"))
        };
        let definition = |text: &str| {
            text.split_once('=').map_or((text.into(), "1".into()), |(name, value)| (name.into(), value.into()))
        };
        let mut settings = Settings { mode: Mode::Batch, include: Some(&include), ..Settings::default() };
        let given = self.macros.iter().flat_map(|all| all.split_whitespace());
        settings.macros = ["RAM_DOMAIN_SIZE=32"].into_iter().chain(given).map(definition).collect();
        let (name, text) = input::plain_text(&self.program)?;
        Ok(Program::compile_with(&[Source { name: &name, text: &text }], &settings)?)
    }
}
