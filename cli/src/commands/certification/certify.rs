//! `certify`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_certification::{Assessment, Plan, PrivateKey, Reputations, Scheduler, Withdrawal};
use corollary_model::{Decision, Name, Record, limits, quoted};
use corollary_verifiers::certifier::Processes;
use itertools::Itertools;

use super::access::{self, Author, BaseAccess};
use super::progress::ProgressRunner;
use super::summary::{Item, Summary};
use super::{CatalogOption, keys, targets, withdrawal};
use crate::base::Update;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Progress};
use crate::signals::{CANCEL, cancel_on_signals};

#[derive(clap::Args)]
pub struct Certify {
    /// A component of the catalog, or else an application, for all its components
    #[arg(value_name = "TARGET", required_unless_present = "all", value_parser = NonEmpty::new())]
    targets: Vec<String>,

    /// Every component of the catalog
    #[arg(long, conflicts_with = "targets")]
    all: bool,

    #[command(flatten)]
    catalog: CatalogOption,

    /// Sign a certificate for each certified component with this private key; `-` is standard input
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,

    /// Also write the certificates to this file, an envelope a line
    #[arg(long, value_name = "FILE", requires = "key")]
    out: Option<PathBuf>,

    /// How many components at a time [default: all cores]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,

    /// Run the tools even where nothing has changed
    #[arg(long)]
    fresh: bool,

    /// The source of the results [default: a reporter's own, else `certify`]
    #[arg(long)]
    source: Option<Name>,

    /// Keep each run's output in this folder
    #[arg(long, value_name = "DIR", default_value = "corollary-logs")]
    logs: PathBuf,
}

impl Certify {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        self.out.as_deref().map(remove_stale).transpose()?;
        let key = self.key.as_deref().map(keys::private_key).transpose()?;
        globals.tell_if_throwaway("results");
        let progress = Progress::bar(0);
        let withdraw =
            |_: &_| withdrawal::without_catalog(globals, &self.catalog, &self.targets, self.source.as_ref(), &progress);
        let (catalog, mut access) = (self.catalog.read(&progress).inspect_err(withdraw)?, BaseAccess::new(globals)?);
        let (names, author, ledger, times) = access.with(|update| {
            let base = *update.client();
            let (names, author) =
                (targets::components(base, &catalog, &self.targets)?, Author::of(base, self.source.as_ref())?);
            let ledger = author.ledger(update, Some(&names))?;
            Ok((names, author, ledger, access::times(update)?))
        })?;
        let (listed, unlisted): (Vec<Name>, Vec<Name>) =
            names.iter().cloned().partition(|name| catalog.component(name).is_some());
        let planned = catalog.plan(&listed, &ledger, &Reputations::from_documents(&times));
        let (mut plans, errors): (Vec<Plan>, Vec<String>) = planned.into_iter().partition_result();
        plans.iter_mut().filter(|_| self.fresh).for_each(Plan::discard_known_reports);
        // Components whose verdicts are known go first, so that they are signed before anyone can revoke those
        // verdicts.
        plans.sort_by_key(|plan| !plan.runs_nothing());

        // Withdraw outdated verdicts first, so that they end even if no tool can be run.
        let withdrawn = access.with(|update| {
            let ledger = author.ledger(update, Some(&names))?;
            withdrawal::commit(
                update,
                Withdrawal::before_runs(&ledger, &catalog, self.catalog.folder(), &names, &plans),
                &progress,
            )
        })?;
        ensure!(errors.is_empty(), "{}", errors.iter().take(limits::PROBLEMS).join("\n"));
        let declarations = Plan::declarations(plans.iter().filter(|plan| !plan.runs_nothing()));
        if !declarations.is_empty() {
            output::make_folder(&self.logs)?;
        }
        let declared = access.with(|update| declare(update, &author, &declarations, &progress))?;

        cancel_on_signals()?;
        let mut summary = Summary::new(declared.or(withdrawn).unwrap_or(ledger.revision()), unlisted);
        let jobs = self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
        let jobs = jobs.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
        let processes = Processes::new(self.logs);
        let runner = ProgressRunner::new(&processes, &progress, plans.len());
        Scheduler::new(&runner, jobs, &CANCEL).run(&plans, |assessments| {
            let (revision, items) =
                access.with(|update| store(update, &author, &assessments, key.as_ref(), &progress))?;
            progress.suspend(|| items.iter().for_each(Item::print_notices));
            summary.add(revision, items);
            runner.done(summary.items.len());
            anyhow::Ok(())
        })?;
        drop(progress);

        summary.close(&listed, processes.runs());
        if CANCEL.load(Ordering::Relaxed) {
            output::notice("interrupted; run this again to go on");
        }
        if let Some((path, lines)) = self.out.zip(Some(summary.envelopes()?).filter(|lines| !lines.is_empty())) {
            output::save(&path, lines)?;
        }
        summary.print(globals.format)?;
        Ok(summary.decision.into())
    }
}

/// Removes the certificates of an earlier run, so that nobody takes them for this run's. Any other file is refused,
/// because the user may have named the key by mistake.
fn remove_stale(path: &Path) -> Result<()> {
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    ensure!(folder.is_dir() && !path.is_dir(), "cannot write {}: it is a folder, or in none", path.display());
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        let old = std::fs::read(path).with_context(|| format!("cannot replace {}", path.display()))?;
        let is_ours = old.trim_ascii().is_empty() || old.windows(13).any(|part| part == br#""payloadType""#);
        ensure!(is_ours, "{} is not a file of certificates, and is left as it is", path.display());
    }
    output::remove_stale(path)
}

/// Before any tool runs, so that a refusal wastes no run.
fn declare(update: &Update, author: &Author, declarations: &[Record], progress: &Progress) -> Result<Option<u64>> {
    access::commit(update, declarations.to_vec(), progress).map_err(|error| {
        let name = |record: &Record| if let Record::Property(each) = record { Some(quoted(&each.name)) } else { None };
        let (cause, names) =
            (error.to_string().lines().unique().join("\n"), declarations.iter().filter_map(name).join(", "));
        match author.is_reporter() {
            true => anyhow!("{cause}\na reporter needs these properties to be declared already: {names}"),
            false => error,
        }
    })
}

/// Results, certificates and times, as one transaction.
fn store(
    update: &Update,
    author: &Author,
    assessments: &[Assessment],
    key: Option<&PrivateKey>,
    progress: &Progress,
) -> Result<(Option<u64>, Vec<Item>)> {
    let is_interrupted = CANCEL.load(Ordering::Relaxed);
    let ledger = author.ledger(update, Some(&Vec::from_iter(assessments.iter().map(|each| each.component.clone()))))?;
    let mut records = if is_interrupted { Vec::new() } else { ledger.times(&access::times(update)?, assessments) };
    let mut items = Vec::new();
    for assessment in assessments {
        // An interrupt says nothing about the component, so only what was decided before it is stored.
        let is_news = !is_interrupted || assessment.decision != Decision::Unknown;
        let (own, certificate) = if is_news { ledger.store(assessment, key) } else { Default::default() };
        records.extend(own);
        items.push(Item { assessment: assessment.clone(), certificate });
    }
    Ok((access::commit(update, records, progress)?, items))
}
