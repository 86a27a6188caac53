use anyhow::Result;

use crate::Exit;
use crate::arguments::Globals;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _globals: &Globals) -> Result<Exit> {
        match self {}
    }
}
