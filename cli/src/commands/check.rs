//! `check`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_certification::Certified;
use corollary_client::ClientError;
use corollary_model::{Basis, Decision, Gate, Status, WaiverRow};

use crate::base::{self, Base};
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Format, GateReport, Progress, coloured, counted};
use crate::values;

/// How often to ask a server again, where it does not hold the answer.
const SERVER_POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Check {
    /// An application's name, or else a combination
    #[arg(value_parser = NonEmpty::new())]
    target: String,

    /// Check this property instead of the required ones; repeatable
    #[arg(long, value_name = "PROPERTY", value_parser = NonEmpty::new())]
    property: Vec<String>,

    /// Count a pass only if a result on the target itself says so
    #[arg(long)]
    observed: bool,

    /// Demand of each component a valid certificate signed by this public key; repeatable
    #[arg(long, value_name = "FILE")]
    trust: Vec<PathBuf>,

    /// Exit 2 unless the target is this combination, or has this digest
    #[arg(long, value_name = "COMBINATION", value_parser = NonEmpty::new())]
    expect: Option<String>,

    /// While the gate is unknown, wait up to this long for results, such as `10m`
    #[arg(long, value_name = "DURATION", value_parser = values::duration, conflicts_with = "at")]
    wait: Option<Duration>,

    /// Also write the answer to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Also add a Markdown summary to the end of this file, such as $GITHUB_STEP_SUMMARY
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Check {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        self.junit.as_deref().map(output::remove_stale).transpose()?;
        let question = corollary_model::Check {
            target: self.target,
            property: self.property,
            observed: self.observed,
            expect: self.expect,
            at: self.at,
        };
        let trusted = super::certification::keys::trusted_keys(&self.trust)?;
        let certified = (!trusted.is_empty()).then(|| Certified::new(&question, &trusted));
        let gate = match self.wait.filter(|_| !globals.is_throwaway()) {
            Some(patience) => wait_for(globals, &question, certified.as_ref(), patience)?,
            None => base::reading(globals, |base| ask(base, &question, certified.as_ref()))?,
        };

        let report = GateReport { target: &question.target, only_observed: question.observed, gate: &gate };

        if let Some(path) = &self.junit {
            output::save(path, report.junit()?)?;
        }
        if let Some(path) = &self.markdown {
            let file = File::options().append(true).create(true).open(path);
            file.and_then(|mut file| file.write_all(report.markdown().as_bytes()))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        gate.waivers.iter().for_each(|waiver| output::warning(&describe(waiver)));
        gate.warnings.iter().for_each(|warning| output::warning(&warning.message));
        let format = globals.format;
        if matches!(format, Format::Csv | Format::Jsonl) {
            gate.failures.iter().for_each(|each| output::event("failed", &output::failed_tests(each)));
            gate.objections.iter().for_each(|each| output::event(each.decision.word(), &each.message));
        }
        output::print(|out| {
            format.write(out, &gate, &gate.items, || super::status::table(&gate.items, format))?;
            if format != Format::Table {
                return Ok(());
            }
            let reasons = gate
                .failures
                .iter()
                .map(output::failed_tests)
                .chain(gate.objections.iter().map(|each| each.message.clone()));
            let reasons = reasons.map(|reason| output::printable(&reason) + "\n");
            writeln!(out, "\n{}{}", String::from_iter(reasons), conclusion(&question, &gate))
        })?;
        Ok(gate.decision.into())
    }
}

fn ask(base: Base, question: &corollary_model::Check, certified: Option<&Certified>) -> Result<Gate> {
    certified.map_or_else(|| base.ask(question), |certified| base.ask(certified))
}

fn wait_for(
    globals: &Globals,
    question: &corollary_model::Check,
    certified: Option<&Certified>,
    patience: Duration,
) -> Result<Gate> {
    let (started, mut has_told) = (Instant::now(), false);
    loop {
        let outcome = wait_while_reachable(globals, question, certified, (started, patience));
        let is_away = |error: &&anyhow::Error| error.downcast_ref().is_some_and(ClientError::may_pass);
        match outcome.as_ref().err().filter(is_away) {
            Some(error) if started.elapsed() < patience => {
                if !std::mem::replace(&mut has_told, true) {
                    output::notice(&format!("{error:#}; waiting for it"));
                }
                std::thread::sleep(SERVER_POLL);
            }
            _ => return outcome,
        }
    }
}

fn wait_while_reachable(
    globals: &Globals,
    question: &corollary_model::Check,
    certified: Option<&Certified>,
    (started, patience): (Instant, Duration),
) -> Result<Gate> {
    base::reading(globals, |base| {
        let _progress = Progress::spinner("waiting for the gate to be decided");
        if let (Base::Served(client), None) = (base, certified) {
            return Ok(client.check_within(question, patience.saturating_sub(started.elapsed()))?);
        }
        loop {
            let gate = ask(base, question, certified)?;
            if gate.decision != Decision::Unknown || started.elapsed() >= patience {
                return Ok(gate);
            }
            match base {
                Base::Served(_) => std::thread::sleep(SERVER_POLL),
                Base::Embedded(base) => {
                    std::thread::sleep(base::POLL);
                    base.refresh()?;
                }
            }
        }
    })
}

fn describe(WaiverRow { property, reason, expires, in_force, .. }: &WaiverRow) -> String {
    match in_force {
        true => format!("{property} did not pass, but is waived until {expires:.0}: {reason}"),
        false => format!("the waiver of {property} expired at {expires:.0}"),
    }
}

fn conclusion(question: &corollary_model::Check, gate: &Gate) -> String {
    let has_derived_pass =
        gate.items.iter().any(|row| (row.status, row.basis) == (Status::Passed, Some(Basis::Derived)));
    let note = match gate.decision {
        Decision::Unknown if question.observed && has_derived_pass => ", as `--observed` counts no derived pass",
        _ => "",
    };
    let waived = match gate.waivers.iter().filter(|waiver| waiver.in_force).count() {
        0 => String::new(),
        count => format!(", with {}", counted(count, "waiver", "waivers")),
    };
    format!(
        "{}: {} at revision {}{waived}{note}",
        output::printable(&question.target),
        coloured(gate.decision.word()),
        gate.revision
    )
}
