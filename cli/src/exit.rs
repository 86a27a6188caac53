//! The exit codes.

use corollary_model::Decision;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Error = 2,
    Unknown = 3,
    Conflict = 4,
}

impl From<Decision> for Exit {
    fn from(decision: Decision) -> Exit {
        match decision {
            Decision::Passed => Exit::Done,
            Decision::Failed => Exit::Failed,
            Decision::Unknown => Exit::Unknown,
            Decision::Conflict => Exit::Conflict,
        }
    }
}
