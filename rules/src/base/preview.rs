//! What a transaction would change.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::deriver::Step;
use super::feed::{Change, ChangeFilter, Changes};
use super::replay::Replay;
use super::view::View;
use super::{KnowledgeBase, difference};
use crate::catalog::admit;
use crate::error::Error;
use crate::events::{Monitored, questions::DeviationChange};
use crate::limits;
use crate::scope::Scope;
use crate::transaction::{Notice, Transaction};

/// What a transaction would do. Nothing was stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Preview {
    /// The revision that it was tried on.
    pub revision: u64,
    /// How many statuses of applications would change.
    pub changed: usize,
    /// What the sender should know.
    pub notices: Vec<Notice>,
    /// The first 100,000 of those changes. Their `revision` and `time` are those of the revision that it was tried on.
    pub items: Vec<Change>,
    /// Likewise, the first 100,000 deviations that would change.
    pub deviations: Vec<DeviationChange>,
}

impl KnowledgeBase {
    /// Judges and derives a transaction as a commit would, and stores nothing.
    pub fn preview(&self, transaction: Transaction) -> Result<Preview, Error> {
        self.trying(
            |_| Ok(transaction),
            |[before, after], transaction, notices| {
                let changes = difference::between(before, after, &transaction.records);
                let (changed, changes) = (changes.len(), Changes(changes.into()));
                let items = changes.select(&ChangeFilter::default(), &Scope::ALL).take(limits::PREVIEWED).collect();
                let deviations =
                    changes.deviations(&ChangeFilter::default(), &Scope::ALL).take(limits::PREVIEWED).collect();
                Ok(Preview { revision: before.revision, changed, notices, items, deviations })
            },
        )
    }

    /// Answers from the latest revision and from what a transaction would make of it. Writers wait meanwhile.
    pub(crate) fn trying<T>(
        &self,
        transaction: impl FnOnce(&View) -> Result<Transaction, Error>,
        answer: impl FnOnce([&View; 2], Transaction, Vec<Notice>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.keep_time()?;
        let mut deriver = self.deriver.lock();
        let before = deriver.view.clone();
        let transaction = transaction(&before)?;
        let (revision, time) = (before.revision, Timestamp::now().max(before.time));
        let admitted = admit(&before.catalog, &transaction, time)?;
        let step = Step { time: before.time, ..deriver.step(Replay { edit: admitted.edit, revision, time })? };
        deriver.trying_step(step, |after, _| answer([&before, after], transaction, admitted.notices))
    }

    /// What would follow from the events after a transaction, by the clock of the latest revision.
    pub(crate) fn monitored_after(&self, transaction: Transaction) -> Result<Monitored, Error> {
        let mut deriver = self.deriver.lock();
        let (revision, time) = (deriver.view.revision, deriver.view.time);
        let edit = admit(&deriver.view.catalog, &transaction, time)?.edit;
        Ok(deriver.step(Replay { edit, revision, time })?.monitored)
    }
}
