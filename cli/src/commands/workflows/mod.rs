//! The commands for BPEL and BPMN.

mod analyze;
mod bpel2ec;
mod tree;

use std::path::Path;

use anyhow::Result;
use corollary_rules::Name;
use corollary_workflows::Workflows;

use crate::arguments::Globals;
use crate::output::Progress;
use crate::{Exit, input};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take a BPEL or BPMN file apart, or show an application's parts with their statuses
    #[command(
        after_help = "Examples:\n  corollary tree order.bpmn\n  corollary tree acme/shop --dot | dot -Tsvg > shop.svg"
    )]
    Tree(tree::Tree),
    /// Check the design of BPEL and BPMN files: exit 0 only if they are sound
    #[command(after_help = "Example:\n  corollary analyze workflows/ --sarif workflows.sarif --record")]
    Analyze(analyze::Analyze),
    /// Print a BPEL or BPMN process as Event Calculus rules, which check logs against it
    #[command(
        name = "bpel2ec",
        alias = "bpmn2ec",
        after_help = "Example:\n  corollary bpel2ec order.bpmn > order.dl\n  corollary load order.dl events.jsonl\n  corollary deviations"
    )]
    Bpel2ec(bpel2ec::Bpel2ec),
}

impl Command {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Command::Tree(tree) => tree.run(globals),
            Command::Analyze(analyze) => analyze.run(globals),
            Command::Bpel2ec(bpel2ec) => bpel2ec.run(globals),
        }
    }
}

fn read(path: &Path, name: Option<&Name>, progress: &Progress) -> Result<Workflows> {
    input::with_text(path, progress, |text| Ok(Workflows::read(text, name)?))
}
