//! One test binary, because each one costs a link.

mod algebra;
mod cli;
mod datalog;
mod planning;
mod service;
mod support;
