//! Runs a command to its end, and tells what it took.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::report::median;

/// The start of the output is all that is ever looked at.
const KEPT_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub megabytes: f64,
}

impl Usage {
    pub fn median(runs: &[Usage]) -> Usage {
        let of = |field: fn(&Usage) -> f64| median(runs.iter().map(field));
        Usage { seconds: of(|u| u.seconds), cpu_seconds: of(|u| u.cpu_seconds), megabytes: of(|u| u.megabytes) }
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:.2} s, {:.2} s of CPU, {:.0} MB", self.seconds, self.cpu_seconds, self.megabytes)
    }
}

/// `VmRSS` is what is resident now, and `VmHWM` the most that has been. A process that has ended has neither.
pub fn megabytes(process: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1))?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// A gate that stays shut has done its job too.
pub fn measure(command: &mut Command) -> Result<(Usage, Vec<u8>)> {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot run {command:?}"))?;
    // The peak that `wait4` tells is at least our own, which a child inherits.
    let process = child.id();
    let peaks = std::iter::from_fn(move || megabytes(process, "VmHWM"));
    let peak = std::thread::spawn(|| peaks.inspect(|_| std::thread::sleep(Duration::from_millis(10))).last());

    let (mut pipe, mut output) = (child.stdout.take().context("no output")?, Vec::new());
    pipe.by_ref().take(KEPT_BYTES).read_to_end(&mut output)?;
    std::io::copy(&mut pipe, &mut std::io::sink())?;
    let (ended, seconds) = (child.wait4()?, started.elapsed().as_secs_f64());
    let is_gate = command
        .get_args()
        .any(|argument| ["check", "deviations", "model-check", "analyze"].iter().any(|gate| argument == *gate));
    ensure!(ended.status.success() || is_gate && matches!(ended.status.code(), Some(1 | 3)), "{command:?} failed");
    let cpu_seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Ok((Usage { seconds, cpu_seconds, megabytes: peak.join().ok().flatten().unwrap_or_default() }, output))
}
