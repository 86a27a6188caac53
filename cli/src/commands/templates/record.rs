//! `model-check --target`: the verdicts, as results.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_client::Client;
use corollary_model::{Check, Name, Receipt, Record, quoted};
use corollary_templates::{Design, DesignReport, Recording};

use super::model_check::ModelCheck;
use crate::base::{self, Base, Update};
use crate::globals::Globals;
use crate::output::{self, Progress, counted};

const RECORDING: &str = "Recording the verdicts";

#[derive(clap::Args)]
pub struct RecordOptions {
    /// Record the verdicts on this application, component or combination, and withdraw those of other versions
    #[arg(long, value_parser = NonEmpty::new(), help_heading = RECORDING)]
    target: Option<String>,

    /// The property of the whole design; a requirement's is PROPERTY/ID [default: the design's name]
    #[arg(long, requires = "target", help_heading = RECORDING)]
    property: Option<Name>,

    /// The source of the results [default: a reporter's own, else `model-check`]
    #[arg(long, requires = "target", help_heading = RECORDING)]
    source: Option<Name>,

    /// Exit 2 unless the target is still this combination
    #[arg(long, value_name = "COMBINATION", requires = "target", help_heading = RECORDING)]
    expect: Option<String>,

    /// Where to read more
    #[arg(long, requires = "target", help_heading = RECORDING)]
    url: Option<Name>,

    /// The base may hold passes that are out of date, as a write has failed.
    #[arg(skip)]
    pub is_behind: Cell<bool>,
}

impl RecordOptions {
    /// Many files are called `design.yaml`, and the pass of one would replace the failure of another.
    pub fn ensure_named(&self, options: &ModelCheck, design: &Design) -> Result<()> {
        let is_known = self.target.is_none() || self.property.is_some() || design.has_own_name();
        ensure!(is_known, "{}: to record its verdicts, give the design a `name`, or use `--property`", options.name());
        Ok(())
    }

    pub fn store(&self, globals: &Globals, options: &ModelCheck, report: &DesignReport) -> Result<()> {
        let Some(target) = &self.target else { return Ok(()) };
        let property = self.property.as_ref().unwrap_or(&report.design);
        writing(globals, options, |update| {
            let (recording, earlier) =
                (self.recording(update, options, target)?, update.documents(&Recording::question())?);
            // A reporter may not declare a new requirement's property. The old version's passes must still go.
            let base = *update.client();
            let withdraw = |_: &anyhow::Error| {
                if !update.is_outdated() {
                    warn_if_failed(base.update(|again| withdraw(again, &recording, Some(&report.design))));
                }
            };
            let amendment = recording.amend(report, &earlier.items).map_err(|cause| anyhow!(cause));
            let amendment = amendment.inspect_err(withdraw)?;
            let receipt =
                commit(update, amendment.records).inspect_err(withdraw).context("the verdicts are not recorded")?;

            let (recorded, changed) = (counted(amendment.recorded, "verdict", "verdicts"), receipt.changed);
            let withdrawn =
                if amendment.withdrawn > 0 { format!(", {} withdrawn", amendment.withdrawn) } else { String::new() };
            let changed = counted(changed, "status", "statuses");
            output::notice(&format!(
                "revision {}: {recorded} recorded on {target}{withdrawn}, {changed} changed",
                receipt.revision
            ));
            for source in &amendment.outdated_sources {
                output::warning(&format!(
                    "the source {} still has verdicts on another version of this design",
                    quoted(source)
                ));
            }
            if !is_gated(base, target, property) {
                let property = quoted(property);
                output::notice(&format!(
                    "the gate does not ask for {property}; name it in `requires` or `check --property`"
                ));
            }
            Ok(())
        })
    }

    /// For a design that gives no verdicts. Why it gives none is the error to report, so this only warns.
    pub fn withdraw_passes(&self, globals: &Globals, options: &ModelCheck, design: Option<&Name>) {
        let Some(target) = &self.target else { return };
        warn_if_failed(writing(globals, options, |update| {
            withdraw(update, &self.recording(update, options, target)?, design)
        }));
    }

    fn recording(&self, update: &Update, options: &ModelCheck, target: &str) -> Result<Recording> {
        let combination = update.resolve(target, self.expect.clone())?.combination;
        let mut recording = Recording::new(combination);
        (recording.property, recording.url) = (self.property.clone(), self.url.clone());
        recording.source =
            base::source(update.client().own_source()?, self.source.as_ref())?.unwrap_or(recording.source);
        let path = Some(&options.file).filter(|file| *file != "-").and_then(|file| resolved(file));
        recording.file = path.map(|path| path.to_string_lossy().into());
        Ok(recording)
    }
}

/// The canonical path, also of a file that is gone.
fn resolved(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    file.ancestors().find_map(|existing| {
        let mut path = existing.canonicalize().ok()?;
        path.extend(file.strip_prefix(existing).ok()?);
        Some(path)
    })
}

fn writing(globals: &Globals, options: &ModelCheck, mut work: impl FnMut(&Update) -> Result<()>) -> Result<()> {
    let work = |base: Base| base.update(&mut work);
    let written =
        if options.watch { base::writing_and_letting_go(globals, work) } else { base::writing(globals, false, work) };
    written.inspect_err(|_| options.record.is_behind.set(true))
}

fn is_gated(base: Base, target: &str, property: &Name) -> bool {
    let question = Check { target: target.into(), ..Check::default() };
    base.ask(&question).is_ok_and(|gate| gate.items.iter().any(|row| row.property == *property))
}

fn commit(update: &Update, records: Vec<Record>) -> Result<Receipt> {
    base::commit(update, records, &Progress::spinner("recording"))
}

fn withdraw(update: &Update, recording: &Recording, design: Option<&Name>) -> Result<()> {
    let amendment = recording.withdraw_passes(design, &update.documents(&Recording::question())?.items);
    if amendment.withdrawn > 0 {
        let (passes, receipt) =
            (counted(amendment.withdrawn, "earlier pass", "earlier passes"), commit(update, amendment.records)?);
        output::notice(&format!("revision {}: {passes} of this design withdrawn", receipt.revision));
    }
    Ok(())
}

fn warn_if_failed(withdrawal: Result<()>) {
    if let Err(cause) = withdrawal {
        output::warning(&format!("any earlier passes of this design still stand: {cause:#}"));
    }
}
