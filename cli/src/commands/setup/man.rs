//! `man`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap_mangen::roff::{Roff, roman};
use serde_json::json;

use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, counted};

#[derive(clap::Args)]
pub struct Man {
    /// Where the pages go
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Man {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut program = (globals.program)().disable_help_subcommand(true);
        program.build();
        output::make_folder(&self.folder)?;
        let pages = write_pages(&program, &self.folder)?;
        let sentence = format!(
            "{} written to {}",
            counted(pages, "page", "pages"),
            output::printable(&self.folder.to_string_lossy())
        );
        globals.format.print_one(&json!({"pages": pages}), &sentence).map(|()| Exit::Done)
    }
}

/// Returns how many.
fn write_pages(command: &clap::Command, folder: &Path) -> Result<usize> {
    let man = clap_mangen::Man::new(command.clone().after_help(None::<&str>));
    let (man, mut page) = (man.source(concat!("Corollary ", env!("CARGO_PKG_VERSION"))), Vec::new());
    man.render(&mut page)?;
    // What follows the flags in `--help` is sections of lines, which must stay lines.
    let mut roff = Roff::new();
    for section in command.get_after_help().map(ToString::to_string).unwrap_or_default().split("\n\n") {
        let (heading, lines) = section.split_once(":\n").unwrap_or_default();
        roff.control("SH", [&*heading.to_uppercase()]).control("nf", []);
        lines.lines().for_each(|line| _ = roff.text([roman(line.trim())]));
        roff.control("fi", []);
    }
    roff.to_writer(&mut page)?;
    output::save(&folder.join(man.get_filename()), page)?;
    let mut shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    shown.try_fold(1, |pages, command| Ok(pages + write_pages(command, folder)?))
}
