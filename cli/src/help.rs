//! The parts of `--help` that clap does not lay out.

use std::fmt::Write;

use clap::builder::{StyledStr, Styles};

pub const GLOBAL: &str = "Global options";

pub const EXIT_CODES: [&str; 5] = [
    "0  done; for a gate, everything passed",
    "1  something is failed, infeasible or violated, or a policy denies it",
    "2  the command could not do its job",
    "3  nothing failed or is in conflict, but something is unknown or pending",
    "4  nothing failed, but something is in conflict",
];

pub fn section(heading: &str, lines: &[impl AsRef<str>]) -> StyledStr {
    let style = *Styles::default().get_header();
    let mut text = format!("{style}{heading}:{style:#}");
    lines.iter().for_each(|line| _ = write!(text, "\n  {}", line.as_ref()));
    text.into()
}

/// Each is a line for the shell. A test parses them all.
pub fn examples(lines: &[&str]) -> StyledStr {
    section(if lines.len() == 1 { "Example" } else { "Examples" }, lines)
}

/// The template of the first screen, with the commands in their groups.
pub fn overview(program: &clap::Command, groups: &[(&str, usize)]) -> String {
    let width = program.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();
    let (mut commands, style) = (program.get_subcommands(), *Styles::default().get_literal());
    let mut text = String::from("{about}\n\n{usage-heading} {usage}\n\n");
    for &(heading, count) in groups {
        let line = |command: &clap::Command| {
            format!(
                "{style}{:width$}{style:#}  {}",
                command.get_name(),
                command.get_about().cloned().unwrap_or_default()
            )
        };
        let _ =
            write!(text, "{}\n\n", section(heading, &Vec::from_iter(commands.by_ref().take(count).map(line))).ansi());
    }
    format!("{text}{}\n{{options}}{{after-help}}", section(GLOBAL, &[""; 0]).ansi())
}
