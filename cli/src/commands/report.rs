//! `report`.

use std::ffi::OsString;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_model::{Name, Outcome, Record, Resolve, Resolved, quoted};
use corollary_verifiers::{TestCommand, TestRun};

use super::run_options::{self, RunOptions};
use crate::base::{self, SharedAccess};
use crate::exit::Exit;
use crate::globals::Globals;
use crate::input;
use crate::output::{self, Progress, counted};
use crate::signals::{CANCEL, cancel_on_signals};

#[derive(clap::Args)]
pub struct Report {
    /// What the command tests: an application's name, or else a combination
    #[arg(value_parser = NonEmpty::new())]
    target: String,

    /// The property that it verifies
    #[arg(long)]
    property: Name,

    /// Where it writes its reports: a file, a folder, or a pattern in quotes; repeatable
    #[arg(long, value_name = "GLOB", required = true, num_args = 1.., value_parser = NonEmpty::new())]
    files: Vec<String>,

    /// The source of the result [default: a reporter's own, else `default`]
    #[arg(long)]
    source: Option<Name>,

    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    #[command(flatten)]
    run: RunOptions,
}

impl Report {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        globals.tell_if_throwaway("results");
        let question = Resolve {
            target: self.target.clone(),
            expect: self.run.expect.clone(),
            property: Some(self.property.to_string()),
            ..Resolve::default()
        };
        let mut shared = SharedAccess::new(globals)?;
        let (target, own_source) = shared.with(|base| Ok((base.ask(&question)?, base.own_source()?)))?;
        let source = base::source(own_source, self.source.as_ref())?;

        cancel_on_signals()?;
        let run = TestCommand { words: self.command.clone(), files: self.files.clone() }.run(&CANCEL)?;
        let exit = Exit::Wrapped(run.exit_code.try_into().unwrap_or(u8::MAX));
        match self.store(globals, &mut shared, (&target, source), &run).context("the result is not stored") {
            Err(error) if run.exit_code == 0 => Err(error),
            Err(error) => {
                output::failure(&error);
                Ok(exit)
            }
            Ok(()) => Ok(exit),
        }
    }

    fn store(
        &self,
        globals: &Globals,
        shared: &mut SharedAccess,
        (target, source): (&Resolved, Option<Name>),
        run: &TestRun,
    ) -> Result<()> {
        if let Some(error) = &run.error {
            output::error(&format!("cannot run {}: {error}", self.command[0].display()));
        }
        if let Some(first) = run.untouched.first() {
            let more = if run.untouched.len() > 1 {
                format!(" (and {} more like it)", run.untouched.len() - 1)
            } else {
                String::new()
            };
            output::notice(&format!("{} is left out: the command did not write it{more}", first.display()));
        }
        let progress = Progress::spinner("reading the reports");
        let mut report = input::found_reports(&run.written, self.run.fail_on, &progress);
        for pattern in &run.missing {
            report.note_unreadable("--files", format!("the command wrote no file for {}", quoted(pattern)));
        }
        let mut result = self.run.result((target, &self.property), &report, Some(run.exit_code), &progress)?;
        result.source = source.unwrap_or(result.source);
        // A pass is dated from the start of its run, so that it cannot replace a failure that arrived meanwhile.
        result.time = (result.status == Outcome::Passed).then_some(target.now);
        let receipt = shared.with(|base| base::store(base, vec![Record::Result(result.clone().into())], &progress))?;
        drop(progress);
        let changed = counted(receipt.changed, "status", "statuses");
        globals.format.print_receipt(
            &receipt,
            &format!("{}, {changed} changed", run_options::describe(&result, &receipt.notices)),
        )
    }
}
