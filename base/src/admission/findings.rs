//! Collects what is wrong with a transaction, and what its sender should know.

use std::collections::BTreeMap;

use corollary_model::{Notice, NoticeKind, Problem, Record, limits};

#[derive(Default)]
pub(super) struct Findings {
    pub problems: Vec<Problem>,
    pub notices: BTreeMap<NoticeKind, Notice>,
}

impl Findings {
    pub fn refuse(&mut self, record: usize, message: impl FnOnce() -> String) {
        if self.problems.len() < limits::PROBLEMS {
            self.problems.push(Problem { record, message: message() });
        }
    }

    /// A notice describes its first case, and counts the rest.
    pub fn notice(&mut self, kind: NoticeKind, record: usize, message: impl FnOnce() -> String) {
        self.notices.entry(kind).or_insert_with(|| Notice { kind, record, message: message(), count: 0 }).count += 1;
    }
}

/// What admission makes of one record.
pub(super) struct Ruling {
    /// What is logged in its place.
    pub instead: Option<Record>,
    /// If not, it goes to history only.
    pub takes_effect: bool,
    /// A record of the base's own, which is logged and applied after it.
    pub amendment: Option<Record>,
}

impl Ruling {
    pub fn as_sent(takes_effect: bool) -> Ruling {
        Ruling { instead: None, takes_effect, amendment: None }
    }
}
