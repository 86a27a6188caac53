//! Engines whose workers are in other processes.
//!
//! A [`Cluster`] watches its nodes, and makes a [`Formation`] of those that reach each other. Each engine on it has a
//! link to each [`Node`], and a timely instance of its own across them. The server plans the rules and sends commands.
//! The nodes derive and hold the rows, and store nothing on disk.
//!
//! Timely cannot go on without one of its processes, so there is no repair of a running formation. When any link fails,
//! all its sockets are closed, every use of it unwinds with [`Lost`], and its owner derives everything again on a new
//! one.

mod credentials;
mod formation;
mod handshake;
mod host;
mod lease;
mod link;
mod membership;
mod memory;
mod mesh;
mod node;
mod protocol;
mod remote;
mod sockets;
mod watch;

pub use self::credentials::{ClusterError, Credentials};
pub use self::formation::{Formation, Lost};
pub(crate) use self::lease::Lease;
pub use self::membership::{Cluster, NodeState, NodeStatus};
pub use self::node::Node;
pub(crate) use self::remote::Remote;
