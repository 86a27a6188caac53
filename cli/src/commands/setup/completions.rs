//! `completions`.

use anyhow::Result;

use crate::arguments::{self, Globals};
use crate::{Exit, output};

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, _: &Globals) -> Result<Exit> {
        // The generator panics where it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut arguments::program(), "corollary", &mut script);
        output::print(|out| out.write_all(&script)).map(|()| Exit::Done)
    }
}
