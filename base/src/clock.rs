//! The time of a revision, where clocks can be wrong.

use jiff::{SignedDuration, Timestamp};

/// How far two clocks may differ before we take one of them to be wrong.
pub(crate) const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// The time of whatever follows a revision that arrived at `last`.
///
/// A small correction of the clock must not put later records before earlier ones. But if `last` is far ahead, the clock
/// was wrong then, and keeping to it would date all later records in the future.
pub(crate) fn after(last: Timestamp, now: Timestamp) -> Timestamp {
    if last.duration_since(now) > CLOCK_SKEW { now } else { now.max(last) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_goes_back_only_after_a_large_step_forward() {
        let at = |second| Timestamp::from_second(second).unwrap();
        assert_eq!([900, 1060, 90_000].map(|last| after(at(last), at(1000))), [1000, 1060, 1000].map(at));
    }
}
