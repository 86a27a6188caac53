//! `model-check` and `templates`.

mod catalog;
mod model_check;
mod print;
mod record;
mod watch;

use anyhow::Result;

use crate::Exit;
use crate::arguments::Globals;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a design's transactional requirements, and show a shortest run for each that fails
    #[command(
        after_help = "Examples:\n  corollary model-check design.yaml\n  corollary model-check design.yaml --watch\n  corollary model-check design.yaml --target acme/shop\n  corollary model-check design.yaml --export promela > design.pml"
    )]
    ModelCheck(Box<model_check::ModelCheck>),
    /// List the templates that a design's requirements fill in, or explain one
    #[command(after_help = "Example:\n  corollary templates CompensateFailure")]
    Templates(catalog::Templates),
}

impl Command {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Command::ModelCheck(check) => check.run(globals),
            Command::Templates(templates) => templates.run(globals),
        }
    }
}
