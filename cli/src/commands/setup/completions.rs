//! `completions`.

use anyhow::Result;

use crate::exit::Exit;
use crate::globals::Globals;
use crate::output;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        // The generator panics where it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut (globals.program)(), "corollary", &mut script);
        output::print(|out| out.write_all(&script)).map(|()| Exit::Done)
    }
}
