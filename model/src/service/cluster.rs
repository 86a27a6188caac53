//! What a server tells of its compute nodes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A server's nodes. One that runs in one process has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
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
        self.state == "in-use"
    }

    /// Whether it answers, and may be used.
    pub fn is_up(&self) -> bool {
        self.is_in_use() || self.state == "idle"
    }
}
