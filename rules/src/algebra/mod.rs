//! The Verification Algebra: its axioms, the things that they speak of, and the questions asked of them.

pub(crate) mod combination;
pub(crate) mod diagnosis;
mod notation;
pub(crate) mod planning;
pub(crate) mod questions;
pub(crate) mod simulation;
pub(crate) mod status;
mod subs;
pub(crate) mod theory;
pub(crate) mod within;
