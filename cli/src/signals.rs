//! Ends the runs of a command that is interrupted. They are in process groups of their own, which no signal to ours reaches.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::{Exit, output};

/// Longer than the runs have to end.
const WINDING_DOWN: Duration = Duration::from_secs(8);

/// Set by the first signal.
pub static CANCEL: AtomicBool = AtomicBool::new(false);

pub fn cancel_on_signals() -> Result<()> {
    // Under `nohup` there is no terminal, and a hang-up stays ignored.
    let hang_up = std::io::stderr().is_terminal().then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up)).context("cannot handle signals")?;
    std::thread::spawn(move || {
        signals.forever().next();
        CANCEL.store(true, Ordering::Relaxed);
        std::thread::sleep(WINDING_DOWN);
        output::error("interrupted, and the base does not answer; the last results may not be stored");
        std::process::exit(Exit::Error as i32);
    });
    Ok(())
}
