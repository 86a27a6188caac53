//! The commands, a file each.

mod check;
mod load;
mod status;
mod why;

use anyhow::Result;
use clap::Subcommand;
use corollary_formats::Intent;

use crate::Exit;
use crate::arguments::Globals;

#[derive(Subcommand)]
pub enum Command {
    /// Store the records of some files, as one transaction
    #[command(
        after_help = "Examples:\n  corollary load applications.yaml results.jsonl\n  corollary load matrix.csv --outcome Test=builds"
    )]
    Load(load::Load),
    /// Remove the records that some files name, as one transaction
    #[command(after_help = "Example:\n  echo '{\"type\":\"application\",\"name\":\"old-shop\"}' | corollary retract -")]
    Retract(load::Load),
    /// List the status of each application and property
    #[command(
        after_help = "Examples:\n  corollary status --summary\n  corollary status --status failed --status conflict"
    )]
    Status(status::Status),
    /// The deploy gate: exit 0 only if every required property passed
    #[command(after_help = "Example:\n  corollary check acme/shop && ./deploy acme/shop")]
    Check(check::Check),
    /// Show the proof of a status, or what an unknown one lacks
    #[command(after_help = "Example:\n  corollary why acme/shop builds")]
    Why(why::Why),
}

impl Command {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Command::Load(load) => load.run(globals, Intent::Load),
            Command::Retract(load) => load.run(globals, Intent::Retract),
            Command::Status(status) => status.run(globals),
            Command::Check(check) => check.run(globals),
            Command::Why(why) => why.run(globals),
        }
    }
}
