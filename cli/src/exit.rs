//! The exit codes.

use corollary_model::Decision;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done,
    Failed,
    Error,
    Unknown,
    Conflict,
    /// That of a command which was run for the user.
    Wrapped(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Error => 2,
            Exit::Unknown => 3,
            Exit::Conflict => 4,
            Exit::Wrapped(code) => code,
        }
    }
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
