//! The service, through HTTP and through the command line.

mod access;
mod archive;
mod audit;
mod changes;
mod durability;
pub mod harness;
mod operation;
mod parity;
mod tenants;
mod transactions;
