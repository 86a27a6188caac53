//! The `corollary` command.

mod arguments;
mod base;
mod commands;
mod input;
mod output;
mod signals;
mod values;

use std::process::ExitCode;

use corollary_rules::Decision;

/// The exit codes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    Error = 2,
    Unknown = 3,
    Conflict = 4,
}

impl From<Decision> for Exit {
    fn from(decision: Decision) -> Exit {
        match decision {
            Decision::Passed => Exit::Done,
            Decision::Failed => Exit::Failed,
            Decision::Unknown => Exit::Unknown,
            Decision::Conflict => Exit::Conflict,
        }
    }
}

/// Left alone, glibc raises this threshold as large blocks are freed, and then keeps their memory. It also grows a
/// thread's heap by a system call for every few pages.
#[allow(unsafe_code)]
fn tune_the_allocator() {
    // SAFETY: it only sets numbers, and no other thread runs yet.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TOP_PAD, 16 << 20);
    }
}

fn main() -> ExitCode {
    tune_the_allocator();
    let (globals, command) = arguments::parse();
    // It fails only if the threads cannot be started, and then the dataflow's own say so.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(globals.options.workers.get()).build_global();
    let exit = command.run(&globals).unwrap_or_else(|error| {
        output::failure(&error);
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
