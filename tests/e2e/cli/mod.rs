//! The binary, as a user runs it.

mod benchmark;
mod datasets;
mod files;
mod gate;
mod matrix;
mod output;
mod records;
mod store;
