//! What an interrupted command does before it ends.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::exit::Exit;

/// Longer than the runs have to end.
const WINDING_DOWN: Duration = Duration::from_secs(8);

/// Set by the first signal.
pub static CANCEL: AtomicBool = AtomicBool::new(false);

static HAS_RUNS: AtomicBool = AtomicBool::new(false);

static LISTENER: LazyLock<std::io::Result<()>> = LazyLock::new(|| {
    // Under `nohup` there is no terminal, and a hang-up stays ignored.
    let hang_up = std::io::stderr().is_terminal().then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))?;
    std::thread::Builder::new().spawn(move || signals.forever().for_each(obey)).map(drop)
});

fn obey(signal: i32) {
    if HAS_RUNS.load(Ordering::Relaxed) {
        CANCEL.store(true, Ordering::Relaxed);
        std::thread::sleep(WINDING_DOWN);
        let message = "interrupted, and the base does not answer; the last results may not be stored";
        let _ = writeln!(std::io::stderr(), "error: {message}");
        std::process::exit(Exit::Error.code().into());
    }
    // The lock keeps the bar from being drawn again.
    let mut terminal = std::io::stderr().lock();
    let _ = terminal.write_all(b"\r\x1b[2K");
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// For a command with runs. They are in process groups of their own, which no signal to ours reaches.
pub fn cancel_on_signals() -> Result<()> {
    HAS_RUNS.store(true, Ordering::Relaxed);
    LISTENER.as_ref().copied().map_err(|error| anyhow!("cannot handle signals: {error}"))
}

/// For a command that draws its progress. The signal still ends it.
pub fn clear_line_on_signals() {
    LazyLock::force(&LISTENER);
}

/// For a service that has nothing to finish. As a container's first process, it would ignore these signals otherwise.
pub fn exit_when_asked() -> Result<()> {
    let exit = |signal| signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::new(true.into())).map(drop);
    [SIGINT, SIGTERM].into_iter().try_for_each(exit).map_err(|error| anyhow!("cannot handle signals: {error}"))
}
