//! `model-check --watch`.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use console::Term;
use corollary_templates::DesignReport;

use super::model_check::ModelCheck;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::input;
use crate::output::{self, Format};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(30);

/// It compares contents and not times, so it follows editors that replace the file, on any file system.
pub fn run(options: &ModelCheck, globals: &Globals) -> Result<Exit> {
    ensure!(&options.file != "-", "`--watch` needs a file, not standard input");
    let first = input::bytes(&options.file).inspect_err(|_| options.withdraw_passes(globals))?;
    let (mut content, mut last, mut retry) = (Ok(first), None, None::<Duration>);
    loop {
        if globals.format == Format::Table && Term::stdout().is_term() {
            Term::stdout().clear_screen()?;
        }
        match content.as_ref().map(|bytes| options.check(globals, bytes)) {
            Ok(Ok((_, false))) => return Ok(Exit::Done),
            Ok(Ok((report, true))) => {
                last.iter().for_each(|last| print_changes(last, &report));
                last = Some(report);
            }
            Ok(Err(cause)) => output::failure(&cause),
            Err(cause) => {
                options.withdraw_passes(globals);
                output::failure(cause);
            }
        }
        retry = options.record.is_behind.take().then(|| retry.map_or(FIRST_RETRY, |last| LAST_RETRY.min(2 * last)));
        retry.iter().for_each(|pause| output::notice(&format!("trying the base again in {}s", pause.as_secs())));
        output::notice(&format!("watching {}; Ctrl-C stops", options.name()));
        content = next_content(options, content.ok(), retry);
    }
}

/// An editor may remove or empty the file while it saves, so a change counts once two looks agree.
fn next_content(options: &ModelCheck, checked: Option<Vec<u8>>, retry: Option<Duration>) -> Result<Vec<u8>> {
    let (mut seen, started) = (checked.clone(), Instant::now());
    loop {
        std::thread::sleep(POLL_INTERVAL);
        let content = input::bytes(&options.file);
        if content.as_ref().ok() == seen.as_ref()
            && (seen != checked || retry.is_some_and(|pause| started.elapsed() >= pause))
        {
            return content;
        }
        seen = content.ok();
    }
}

fn print_changes(before: &DesignReport, after: &DesignReport) {
    for item in &after.items {
        let old = before.items.iter().find(|old| old.requirement == item.requirement);
        if let Some(old) = old.filter(|old| old.status != item.status) {
            output::event(item.status.word(), &format!("{}, which had {}", item.requirement, old.status));
        }
    }
}
