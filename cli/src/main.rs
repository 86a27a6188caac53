//! The `corollary` command.

mod allocator;
mod arguments;
mod base;
mod commands;
mod exit;
mod globals;
mod help;
mod input;
mod output;
mod signals;
mod values;

use std::process::ExitCode;

use crate::exit::Exit;

fn main() -> ExitCode {
    allocator::tune();
    let (globals, command) = arguments::parse();
    // It fails only if the threads cannot be started, and then the dataflow's own say so.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(globals.options.workers.get()).build_global();
    let exit = command.run(&globals).unwrap_or_else(|error| {
        output::failure(&error);
        Exit::Error
    });
    ExitCode::from(exit.code())
}
