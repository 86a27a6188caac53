//! The worker threads of one process, and the rows that they leave for readers.
//!
//! An [`Engine`](crate::Engine) uses this module directly when its workers are threads of its own process. On a cluster
//! each node uses it, for its part of the engine. So nothing here knows about the network or the whole program.

pub(crate) mod epochs;
pub(crate) mod indexes;
mod input;
mod sample;
pub(crate) mod saved;
pub(crate) mod shard;
pub(crate) mod sweep;
pub(crate) mod threads;
pub(crate) mod worker;
