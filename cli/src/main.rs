//! The `corollary` command.

mod allocator;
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

fn main() -> ExitCode {
    allocator::tune();
    let (globals, command) = arguments::parse();
    // It fails only if the threads cannot be started, and then the dataflow's own say so.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(globals.options.workers.get()).build_global();
    let exit = command.run(&globals).unwrap_or_else(|error| {
        output::failure(&error);
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
