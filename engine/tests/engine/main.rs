//! One test binary, because each one costs a link.

mod errors;
mod generate;
mod language;
mod log;
mod naive;
mod random;
