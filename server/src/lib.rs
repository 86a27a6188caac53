//! Corollary's HTTP service, and its typed client.

#![warn(missing_docs)]

mod access;
mod beacon;
mod client;
mod cluster;
mod metrics;
mod openapi;
mod page;
mod problem;
mod query;
mod remote;
mod routes;
mod rule_sets;
mod serve;
mod service;
mod supervisor;
mod tls;
mod tokens;
mod upkeep;
mod writer;

pub use self::beacon::server_holding;
pub use self::client::{Client, ClientError, Endpoint};
pub use self::cluster::{ClusterSettings, ClusterStatus, NodeRow};
pub use self::problem::{ProblemDetails, RecordProblem};
pub use self::remote::Remote;
pub use self::routes::ChangeEvent;
pub use self::serve::{ServeError, Settings, serve};
pub use self::tokens::{Grant, IssuedToken, Role, Token, TokenError, TokenList, TokenStore};
