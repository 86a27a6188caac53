//! What goes into the base, and what comes back.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::name::{Name, words};
use crate::records::Record;

/// Records that are stored together or not at all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Transaction {
    /// Applied in this order.
    pub records: Vec<Record>,
    /// Who sends it.
    pub author: Author,
    /// If the author has sent these records under this key before, they get the same receipt and are not stored again.
    pub key: Option<Name>,
}

/// Who sends a transaction. By default, someone nameless who may write anything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Author {
    /// What the history shows.
    pub name: Option<Name>,
    /// Makes the author a reporter, who may write only applications, components, and results under this source.
    pub source: Option<Name>,
}

impl From<Vec<Record>> for Transaction {
    fn from(records: Vec<Record>) -> Self {
        Transaction { records, ..Transaction::default() }
    }
}

/// A transaction is on disk, and everything that follows from it is derived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Receipt {
    /// The transaction's number.
    pub revision: u64,
    /// How many statuses of applications changed. One that comes or goes as `unknown` is no change.
    pub changed: usize,
    /// What the sender should know.
    pub notices: Vec<Notice>,
}

words! {
    /// What a notice is about.
    #[non_exhaustive]
    pub enum NoticeKind("kind of notice") {
        OlderResult = "older-result",
        FailureKept = "failure-kept",
        PassReplacesFailure = "pass-replaces-failure",
        StrayComponent = "stray-component",
        NothingToRetract = "nothing-to-retract",
        NewProperty = "new-property",
        WaiverLapsed = "waiver-lapsed",
        WaiverExpired = "waiver-expired",
        NoPolicy = "no-policy",
        CaseReopened = "case-reopened",
    }
}

/// Something in a transaction that is allowed, but may not be what was meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Notice {
    /// What it is about.
    pub kind: NoticeKind,
    /// The place in the transaction, from zero, of the first such record.
    pub record: usize,
    /// Describes the first case.
    pub message: String,
    /// How many cases there are.
    pub count: usize,
}
