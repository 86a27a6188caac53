//! Durations and deadlines, where they are constants.

use jiff::{Span, SpanRelativeTo, Timestamp};

/// In milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timer {
    For(i64),
    Until(i64),
    /// Computed at run time, or in months, or without an offset.
    Unknown,
}

impl Timer {
    pub fn parse(text: &str) -> Timer {
        let text = text.trim().trim_start_matches('=').trim().trim_matches(['\'', '"']);
        let duration = || text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
        match (duration().filter(|_| text.starts_with('P')), text.parse::<Timestamp>()) {
            (Some(duration), _) => i64::try_from(duration.as_millis()).map_or(Timer::Unknown, Timer::For),
            (_, Ok(time)) => Timer::Until(time.as_millisecond()),
            _ => Timer::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Timer;

    #[test]
    fn only_a_fixed_length_or_moment_is_known() {
        for (text, expected) in [
            ("PT1M30S", Timer::For(90_000)),
            (" 'P2D' ", Timer::For(172_800_000)),
            ("= \"PT0.5S\"", Timer::For(500)),
            ("1970-01-01T01:00:01+01:00", Timer::Until(1000)),
            ("P1M", Timer::Unknown),
            ("2026-01-01T00:00:00", Timer::Unknown),
            ("5 minutes", Timer::Unknown),
            ("${delay}", Timer::Unknown),
        ] {
            assert_eq!(Timer::parse(text), expected, "{text}");
        }
    }
}
