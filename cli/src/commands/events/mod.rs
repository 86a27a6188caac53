//! Monitoring: what the events of running processes show.

pub mod deviations;
pub mod expire;
pub mod fluents;
pub mod timeline;
