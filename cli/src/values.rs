//! Reads the values of flags.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};

/// A day is 24 hours, and a bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let span: Option<Span> = text.parse().or_else(|_| format!("{text}s").parse()).ok();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    duration.and_then(|signed| signed.try_into().ok()).ok_or("write it like `90s`, `10m`, `1h 30m` or `7d`".into())
}

pub fn time(text: &str) -> Result<Timestamp, String> {
    text.parse().map_err(|_| "write it as in RFC 3339, like `2026-03-01T10:00:00Z`".into())
}
