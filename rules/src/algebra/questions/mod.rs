//! What can be asked of the algebra. Each question is one request and one answer, the same embedded and remote.

mod check;
mod lacks;
mod status;
mod summary;
mod target;
mod why;

pub use self::check::{Check, Decision, Gate, Warning};
pub use self::lacks::{Lack, LackKind};
pub use self::status::{StatusPage, StatusRow, Statuses};
pub use self::summary::{Summarize, Summary, SummaryRow};
pub use self::why::{Evidence, Explanation, Step, Why};
use crate::base::KnowledgeBase;
use crate::error::Error;

/// A request that a [`KnowledgeBase`] can answer.
pub trait Question {
    /// It reflects exactly one revision, and names it.
    type Answer;

    /// Answers from the latest revision.
    fn ask(&self, base: &KnowledgeBase) -> Result<Self::Answer, Error>;
}
