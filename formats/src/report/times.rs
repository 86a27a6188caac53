//! When a report says that it ran.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// The start of 1971. A tool that does not know the time writes the epoch, in any zone, or the year 1.
const EARLIEST_SECOND: i64 = 365 * 24 * 3600;

/// ISO 8601 or RFC 2822. A time without a zone is in UTC. `None` for a placeholder, and for any other text.
pub(super) fn parse(text: &str) -> Option<Timestamp> {
    let in_utc = || Offset::UTC.to_timestamp(text.trim_end_matches("UTC").trim_end().parse::<DateTime>().ok()?).ok();
    let in_words = || Some(jiff::fmt::rfc2822::parse(text).ok()?.timestamp());
    text.parse().ok().or_else(in_utc).or_else(in_words).filter(is_real)
}

/// Milliseconds since the epoch. Some tools write seconds, and no real time is small enough to be mistaken for those.
pub(super) fn since_epoch(number: f64) -> Option<Timestamp> {
    let milliseconds = if number < 1e10 { number * 1000.0 } else { number };
    Timestamp::from_millisecond(milliseconds as i64).ok().filter(is_real)
}

fn is_real(time: &Timestamp) -> bool {
    time.as_second() >= EARLIEST_SECOND
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_the_same_time() {
        let expected = Some(Timestamp::from_second(1_700_000_000).unwrap());
        for text in [
            "2023-11-14T22:13:20",
            "2023-11-14 22:13:20Z",
            "2023-11-14T22:13:20 UTC",
            "2023-11-14T17:13:20.0000000-05:00",
            "2023-11-14T23:13:20+0100",
            "Tue, 14 Nov 2023 22:13:20 GMT",
        ] {
            assert_eq!(parse(text), expected, "{text}");
        }
        assert_eq!([1.7e9, 1.7e12].map(since_epoch), [expected; 2]);
    }

    #[test]
    fn a_placeholder_is_no_time() {
        assert_eq!(["", "0.5", "1970-01-01T01:00:00", "0001-01-01T00:00:00+00:00"].map(parse), [None; 4]);
        assert_eq!([0.0, -1.0, 1e300].map(since_epoch), [None; 3]);
    }
}
