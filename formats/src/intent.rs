//! Whether a file is loaded or retracted.

use corollary_model::{Record, RecordFields};

/// What is to happen to a file's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Each is taken as written.
    Load,
    /// Each becomes the retraction of its key.
    Retract,
}

impl Intent {
    /// The record, or its retraction.
    pub fn applied(self, record: Record) -> Record {
        if self == Intent::Load { record } else { Record::Retraction(record.key()) }
    }

    pub(crate) fn record(self, fields: RecordFields) -> Result<Record, String> {
        match self {
            Intent::Load => fields.into_record(),
            Intent::Retract => fields.into_retraction(),
        }
    }
}
