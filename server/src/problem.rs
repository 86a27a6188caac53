//! Errors on the wire.

use std::io::ErrorKind;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use corollary_formats::InputError;
use corollary_rules::{EngineError, Error, LogError};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::tokens::TokenError;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// An error, as in RFC 9457.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
#[non_exhaustive]
pub struct ProblemDetails {
    /// Always `about:blank`: the status tells the kind.
    #[serde(rename = "type")]
    pub kind: String,
    /// The status's name.
    pub title: String,
    /// The HTTP status.
    pub status: u16,
    /// The cause, and the way out where there is one.
    pub detail: String,
    /// For a refused transaction, its first faults.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<RecordProblem>,
}

/// What is wrong at one place of a transaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RecordProblem {
    /// The record's place, from zero. Null if the body could not be read as records.
    pub record: Option<usize>,
    /// The line of the body, from one.
    pub line: Option<usize>,
    /// The cause.
    pub message: String,
}

impl ProblemDetails {
    pub(crate) fn new(status: StatusCode, detail: impl ToString) -> Self {
        ProblemDetails {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail: detail.to_string(),
            problems: Vec::new(),
        }
    }

    pub(crate) fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn too_many(what: &str) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, format!("the server has too many {what}; try again"))
    }

    pub(crate) fn stopping() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping")
    }

    pub(crate) fn rebuilding() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server's nodes have changed, and it must replay its log")
    }

    /// Whether the same request may succeed in a moment.
    pub(crate) fn is_passing(&self) -> bool {
        [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].iter().any(|&status| status == self.status)
    }
}

fn status_of(cause: &std::io::Error) -> StatusCode {
    match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => StatusCode::INSUFFICIENT_STORAGE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl From<std::io::Error> for ProblemDetails {
    fn from(cause: std::io::Error) -> Self {
        ProblemDetails::new(status_of(&cause), cause)
    }
}

impl From<&Error> for ProblemDetails {
    fn from(error: &Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Mismatch(_) | Error::Stopped(_) | Error::Engine(EngineError::OverBudget(_)) => StatusCode::CONFLICT,
            Error::Gone { .. } => StatusCode::GONE,
            Error::Refused(_) | Error::KeyReused { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Busy | Error::Surrendered => StatusCode::SERVICE_UNAVAILABLE,
            Error::Log(LogError::Io { cause, .. }) => status_of(cause),
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let mut details = ProblemDetails::new(status, error);
        if let Error::Refused(problems) | Error::Forbidden(problems) = error {
            details.problems.extend(problems.iter().map(|problem| RecordProblem {
                record: Some(problem.record),
                line: None,
                message: problem.message.clone(),
            }));
        }
        details
    }
}

impl From<Error> for ProblemDetails {
    fn from(error: Error) -> Self {
        ProblemDetails::from(&error)
    }
}

impl From<InputError> for ProblemDetails {
    fn from(InputError(faults): InputError) -> Self {
        let problems = faults.into_iter().map(|fault| RecordProblem {
            record: None,
            line: fault.place.line,
            message: fault.message,
        });
        let problems: Vec<_> = problems.collect();
        let line = |problem: &RecordProblem| format!("line {}: {}", problem.line.unwrap_or(1), problem.message);
        let detail = problems.iter().map(line).join("\n");
        ProblemDetails { problems, ..ProblemDetails::bad_request(detail) }
    }
}

impl From<TokenError> for ProblemDetails {
    fn from(error: TokenError) -> Self {
        let status = match &error {
            TokenError::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            TokenError::Taken(_) => StatusCode::CONFLICT,
            TokenError::Unknown(_) => StatusCode::NOT_FOUND,
            TokenError::File { cause, .. } => status_of(cause),
        };
        ProblemDetails::new(status, error)
    }
}

impl IntoResponse for ProblemDetails {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(&self)).into_response();
        if self.is_passing() {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        } else if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
