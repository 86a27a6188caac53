//! Why a base did not do what a client asked.

use std::io;

use corollary_model::ProblemDetails;

/// Why a base, or its server, did not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// An embedded base said why.
    #[error(transparent)]
    Base(#[from] corollary_base::Error),
    /// The server said why.
    #[error(transparent)]
    Refused(ProblemDetails),
    /// The request cannot be made.
    #[error("{0}")]
    Setup(String),
    /// No server answered.
    #[error("cannot reach {url}: {cause}")]
    Unreachable {
        /// The server's URL.
        url: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// The connection ended before the answer did.
    #[error("the connection to {url} was cut off: {cause}")]
    CutOff {
        /// The server's URL.
        url: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// The answer is not one of ours.
    #[error("{url} does not answer as a Corollary server: {cause}")]
    Unexpected {
        /// The server's URL.
        url: String,
        /// What is odd.
        cause: String,
    },
}

impl ClientError {
    /// Whether the server is away or busy, so that the same request may succeed later.
    pub fn may_pass(&self) -> bool {
        match self {
            ClientError::Refused(problem) => problem.is_temporary() || [502, 504].contains(&problem.status),
            ClientError::CutOff { .. } | ClientError::Unreachable { .. } => true,
            _ => false,
        }
    }
    /// Whether a transaction was refused because one of its preconditions no longer holds.
    pub fn is_outdated(&self) -> bool {
        matches!(
            self,
            ClientError::Base(corollary_base::Error::Outdated(_))
                | ClientError::Refused(ProblemDetails { status: 412, .. })
        )
    }
}
