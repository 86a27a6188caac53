//! `cluster`, and the flags that make a cluster.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use corollary_engine::Credentials;
use corollary_model::{ClusterStatus, NodeRow};

use crate::base::{self, Place};
use crate::exit::Exit;
use crate::globals::Globals;
use crate::input;
use crate::output::{Format, Table, counted};

const SECRET: &str = "COROLLARY_CLUSTER_SECRET";

#[derive(clap::Args)]
pub struct Secret {
    /// A file with the cluster's secret [default: the value of COROLLARY_CLUSTER_SECRET]
    #[arg(long, env = "COROLLARY_CLUSTER_SECRET_FILE", value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

impl Secret {
    /// No flag takes the secret itself, since other users can read a process's arguments.
    pub fn credentials(&self) -> Result<Credentials> {
        let secret = match &self.secret_file {
            Some(path) => input::plain_text(path)?.1,
            None => std::env::var(SECRET).ok().with_context(|| {
                format!(
                    "a cluster needs a secret: set {SECRET}, or give `--secret-file`. `openssl rand -hex 32` makes one"
                )
            })?,
        };
        Ok(Credentials::new(&secret)?)
    }
}

#[derive(clap::Args)]
pub struct Cluster {}

impl Cluster {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let status = base::reach(globals, |place| match place {
            Place::Server(client) => Ok(client.cluster()?),
            Place::Folder(path, _) => bail!("no server holds {}; name one with `--server`", path.display()),
        })?;
        let is_for_people = matches!(globals.format, Format::Table);
        globals.format.print_list(&status, &status.items, table(&status.items, is_for_people), &sentence(&status))?;
        Ok(Exit::Done)
    }
}

fn table(nodes: &[NodeRow], is_for_people: bool) -> Table<'_> {
    let bytes =
        move |count: u64| if is_for_people { format!("{} MiB", count.div_ceil(1 << 20)) } else { count.to_string() };
    let rows = nodes.iter().map(move |node| {
        let figures = [node.workers.to_string(), node.rows.to_string()];
        let figures = figures.into_iter().chain([node.memory, node.sent, node.received].map(bytes)).map(Into::into);
        let words = [node.node.as_str().into(), node.state.as_str().into()].into_iter();
        words.chain(figures).chain([node.problem.as_deref().unwrap_or_default().into()]).collect()
    });
    Table::new(&["node", "state", "workers", "rows", "memory", "sent", "received", "problem"], rows)
}

fn sentence(status: &ClusterStatus) -> String {
    let used = status.items.iter().filter(|node| node.is_in_use()).count();
    let all = counted(status.items.len(), "node", "nodes");
    let state = match (status.ready, used) {
        _ if status.items.is_empty() => return "this server runs in one process, without nodes".into(),
        (true, _) => format!("ready on {used} of {all}"),
        (false, 0) if status.items.iter().filter(|node| node.is_up()).count() >= status.min_nodes => {
            "not ready: about to replay the log".into()
        }
        (false, 0) => format!("not ready: waiting for {} of {all}", status.min_nodes),
        (false, _) => format!("not ready: replaying the log on {used} of {all}"),
    };
    let rebuilds = counted(status.rebuilds as usize, "rebuild", "rebuilds");
    status.last_cause.iter().fold(state, |state, cause| format!("{state}; {rebuilds}, the last because {cause}"))
}
