//! What a server tells of its cluster.

use std::num::NonZeroUsize;

use corollary_engine::{Credentials, NodeState};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::service::Service;

/// The nodes that hold a server's derived state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClusterSettings {
    /// Each is `HOST:PORT`.
    pub nodes: Vec<String>,
    /// With fewer, the server waits.
    pub least: NonZeroUsize,
    /// The same as the nodes have.
    pub credentials: Credentials,
}

impl ClusterSettings {
    /// Any one of the nodes is enough.
    pub fn new(nodes: Vec<String>, credentials: Credentials) -> Self {
        ClusterSettings { nodes, least: NonZeroUsize::MIN, credentials }
    }
}

/// A server's nodes. One that runs in one process has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ClusterStatus {
    /// Whether the server answers questions.
    pub ready: bool,
    /// With fewer nodes than this, it waits.
    pub min_nodes: usize,
    /// How often the nodes in use have changed since it started.
    pub rebuilds: u64,
    /// Why they last did.
    pub last_cause: Option<String>,
    /// In the order in which they were given.
    pub items: Vec<NodeRow>,
}

/// A node, as last heard. The figures are zero if it does not answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct NodeRow {
    /// Its address.
    pub node: String,
    /// `in-use`, `idle` (it answers, and is not used now), `down` or `refused`.
    pub state: String,
    /// Its threads for each engine.
    pub workers: usize,
    /// In its shares of relations, with their recent changes. Indexes are not counted.
    pub rows: u64,
    /// Resident, in bytes.
    pub memory: u64,
    /// The bytes that it has sent since it started.
    pub sent: u64,
    /// Likewise.
    pub received: u64,
    /// What is wrong with it, if anything.
    pub problem: Option<String>,
}

impl NodeRow {
    /// Whether it holds a share of the base, or is deriving one.
    pub fn is_in_use(&self) -> bool {
        self.state == word(NodeState::InUse)
    }

    /// Whether it answers, and may be used.
    pub fn is_up(&self) -> bool {
        self.is_in_use() || self.state == word(NodeState::Idle)
    }
}

fn word(state: NodeState) -> &'static str {
    match state {
        NodeState::InUse => "in-use",
        NodeState::Idle => "idle",
        NodeState::Refused => "refused",
        _ => "down",
    }
}

impl Service {
    pub fn least_nodes(&self) -> usize {
        self.settings.cluster.as_ref().map_or(0, |cluster| cluster.least.get())
    }

    pub fn nodes(&self) -> Vec<NodeRow> {
        let rows = self.cluster.iter().flat_map(|cluster| cluster.nodes()).map(|node| NodeRow {
            node: node.address,
            state: word(node.state).into(),
            workers: node.workers,
            rows: node.rows,
            memory: node.memory,
            sent: node.sent,
            received: node.received,
            problem: node.problem,
        });
        rows.collect()
    }

    pub fn cluster_status(&self) -> ClusterStatus {
        ClusterStatus {
            ready: self.base().is_ok(),
            min_nodes: self.least_nodes(),
            rebuilds: self.metrics.rebuilds.get(),
            last_cause: self.last_loss.lock().clone(),
            items: self.nodes(),
        }
    }

    /// Why there is no base to ask. Anyone may read it, so it names no address.
    pub fn absence(&self) -> String {
        let nodes = self.nodes();
        let count = |is_counted: fn(&NodeRow) -> bool| nodes.iter().filter(|node| is_counted(node)).count();
        match (count(NodeRow::is_in_use), count(NodeRow::is_up), nodes.len(), self.least_nodes()) {
            (_, _, 0, _) => "the server is still replaying its log".into(),
            (0, up, all, least) if up >= least => {
                format!("the server is about to replay its log: {up} of {all} nodes are up")
            }
            (0, up, all, least) => {
                format!("the server is waiting for its nodes: {up} of {all} are up, and it needs {least}")
            }
            (used, _, all, _) => format!("the server is replaying its log on {used} of its {all} nodes"),
        }
    }
}
