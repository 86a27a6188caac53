//! A test's oracle: the output that counts as right, and how it was found.

use corollary_model::words;

use crate::runs::ReplyId;

words! {
    /// What a test's oracle rests on. With `none` the vote found no oracle, and with `open` it lacks runs.
    pub enum OracleBasis("basis") {
        Expected = "expected",
        Margin = "margin",
        Weak = "weak",
        None = "none",
        Open = "open",
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Oracle {
    pub basis: OracleBasis,
    pub output: Option<ReplyId>,
    pub votes: usize,
    pub cast: usize,
    pub confidence: Option<f32>,
}
