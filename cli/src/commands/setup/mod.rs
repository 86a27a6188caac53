//! Files for shells, `man` and editors. They are made from what the binary itself reads.

pub mod completions;
pub mod man;
pub mod schema;
