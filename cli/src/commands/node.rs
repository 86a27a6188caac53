//! `node`.

use anyhow::Result;

use super::cluster::Secret;
use super::serve::{Logging, announce};
use crate::exit::Exit;
use crate::globals::Globals;

#[derive(clap::Args)]
pub struct Node {
    /// Where to listen for the server and the other nodes. Port 0 takes any free one
    #[arg(long, env = "COROLLARY_NODE_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:7879")]
    listen: String,

    /// Stop what does not fit in this many MiB: a rule set or a question first, and else the share of the base
    #[arg(long, env = "COROLLARY_NODE_MEMORY", value_name = "MIB", value_parser = clap::value_parser!(u32).range(32..))]
    memory: Option<u32>,

    #[command(flatten)]
    secret: Secret,

    #[command(flatten)]
    logging: Logging,
}

impl Node {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        crate::allocator::be_frugal();
        let mut node = corollary_engine::Node::bind(&self.listen, self.secret.credentials()?, globals.options.workers)?;
        node.memory = self.memory.map(|mebibytes| u64::from(mebibytes) << 20);
        node.after_freeing = crate::allocator::give_back;
        self.logging.start();
        crate::signals::exit_when_asked()?;
        announce(globals.format, "address", &node.address()?.to_string())?;
        node.serve()
    }
}
