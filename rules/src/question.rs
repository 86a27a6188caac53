//! A question is one request and one answer, the same embedded and remote.

use crate::base::KnowledgeBase;
use crate::error::Error;
use crate::scope::Scope;

/// A request that a [`KnowledgeBase`] can answer.
pub trait Question {
    /// It reflects exactly one revision, and names it.
    type Answer;

    /// Answers with nothing in it, or in an error, that lies outside the scope.
    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<Self::Answer, Error>;

    /// Answers from the whole base.
    fn ask(&self, base: &KnowledgeBase) -> Result<Self::Answer, Error> {
        self.ask_within(base, &Scope::ALL)
    }
}
