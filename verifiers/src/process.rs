//! Runs a command in a process group of its own, and leaves nothing of that group behind.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, test_kill_process_group, waitid};

/// How long a command that is told to end may take to clean up.
const GRACE: Duration = Duration::from_secs(2);
const GLANCE: Duration = Duration::from_millis(20);

pub(crate) enum End {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

pub(crate) fn run(command: &mut Command, limit: Option<Duration>, cancel: &AtomicBool) -> io::Result<End> {
    let (mut child, started) = (command.process_group(0).spawn()?, Instant::now());
    let (leader, (exited, exit)) = (Pid::from_child(&child), mpsc::channel());
    let cut_short = std::thread::scope(|scope| {
        // It is not reaped yet, so no other process can come to have its group's number.
        let wait = move || waitid(WaitId::Pid(leader), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        scope.spawn(move || exited.send(rustix::io::retry_on_intr(wait).is_ok()));
        let cut_short = loop {
            match exit.recv_timeout(GLANCE) {
                Ok(_) => break None,
                Err(_) if cancel.load(Ordering::Relaxed) => break Some(End::Cancelled),
                Err(_) if limit.is_some_and(|limit| started.elapsed() >= limit) => break Some(End::TimedOut),
                Err(_) => {}
            }
        };
        if cut_short.is_some() && kill_process_group(leader, Signal::TERM).is_ok() {
            // The shell dies at once. What it started may still be cleaning up, and keeps the group's number taken.
            let told = Instant::now();
            while told.elapsed() < GRACE && child.try_wait().is_ok() && test_kill_process_group(leader).is_ok() {
                std::thread::sleep(GLANCE);
            }
        }
        let _ = kill_process_group(leader, Signal::KILL);
        cut_short
    });
    let status = child.wait()?;
    Ok(cut_short.unwrap_or(End::Exited(status)))
}
