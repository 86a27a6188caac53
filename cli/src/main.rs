//! The `corollary` command.

mod arguments;
mod base;
mod commands;
mod input;
mod output;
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
    let (globals, command) = arguments::parse();
    let exit = command.run(&globals).unwrap_or_else(|error| {
        format!("{error:#}").lines().for_each(output::error);
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
