//! The options that every command takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser, value_parser};

use crate::commands::Command;
use crate::output::Format;

const GLOBAL: &str = "Global options";

const EXIT_CODES: &str = "\
Exit codes:
  0  done; for a gate, everything passed
  1  something is failed or infeasible
  2  the command could not do its job
  3  nothing failed or is in conflict, but something is unknown or irrelevant
  4  nothing failed, but something is in conflict";

/// Stores what has been verified, and derives the rest.
#[derive(Parser)]
#[command(name = "corollary", version, after_help = EXIT_CODES, max_term_width = 110)]
struct Arguments {
    /// The folder of the base. Only a write creates it
    #[arg(long, global = true, help_heading = GLOBAL, env = "COROLLARY_DB", value_name = "DIR", default_value = ".corollary")]
    db: PathBuf,

    /// Dataflow threads [default: all cores]
    #[arg(long, global = true, help_heading = GLOBAL, env = "COROLLARY_WORKERS", value_name = "N")]
    #[arg(value_parser = value_parser!(u16).range(1..=256))]
    workers: Option<u16>,

    /// How to print results
    #[arg(long, global = true, help_heading = GLOBAL, env = "COROLLARY_FORMAT", default_value = "table")]
    format: Format,

    #[command(subcommand)]
    command: Command,
}

/// Where a command finds its base.
pub enum Location {
    Folder(PathBuf),
    Files(Vec<PathBuf>),
}

pub struct Globals {
    pub location: Location,
    pub options: corollary_rules::Options,
    pub format: Format,
}

/// Not one of clap's global options, whose values after the command would replace those before it.
fn from_argument() -> Arg {
    Arg::new("from")
        .long("from")
        .value_name("PATH")
        .action(ArgAction::Append)
        .value_parser(value_parser!(PathBuf))
        .help_heading(GLOBAL)
        .help("Answer from this file or folder of records, in a throwaway base; repeatable [env: COROLLARY_FROM]")
}

pub fn parse() -> (Globals, Command) {
    let mut parser = Arguments::command().arg(from_argument()).mut_subcommands(|command| command.arg(from_argument()));
    let matches = parser.get_matches_mut();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let location = location(&matches, arguments.db)
        .unwrap_or_else(|message| parser.error(clap::error::ErrorKind::ArgumentConflict, message).exit());
    let mut options = corollary_rules::Options::default();
    options.workers = arguments.workers.and_then(|count| NonZeroUsize::new(count.into())).unwrap_or(options.workers);
    (Globals { location, options, format: arguments.format }, arguments.command)
}

/// A flag outranks a variable, and a variable the default. Two of one rank are an error.
fn location(matches: &ArgMatches, db: PathBuf) -> Result<Location, String> {
    let levels = [Some(matches), matches.subcommand().map(|(_, matches)| matches)].into_iter().flatten();
    let flags: Vec<PathBuf> = levels.filter_map(|matches| matches.get_many("from")).flatten().cloned().collect();
    let files = match std::env::var_os("COROLLARY_FROM").filter(|paths| !paths.is_empty()) {
        _ if !flags.is_empty() => (Some(ValueSource::CommandLine), flags),
        Some(paths) => (Some(ValueSource::EnvVariable), std::env::split_paths(&paths).collect()),
        None => (None, Vec::new()),
    };
    let mut choices =
        vec![(matches.value_source("db"), "--db", Location::Folder(db)), (files.0, "--from", Location::Files(files.1))];
    choices.sort_by_key(|choice| std::cmp::Reverse(choice.0));
    if choices[0].0 == choices[1].0 {
        return Err(format!(
            "`{}` and `{}` (or their variables) both say where the base is; give one",
            choices[0].1, choices[1].1
        ));
    }
    Ok(choices.swap_remove(0).2)
}
