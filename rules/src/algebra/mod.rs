//! The Verification Algebra: its axioms, the things that they speak of, and the questions asked of them.

pub(crate) mod combination;
mod notation;
pub(crate) mod questions;
pub(crate) mod status;
pub(crate) mod theory;
pub(crate) mod within;
