//! Whether a result takes the place of the live one with its key.

use corollary_model::{NoticeKind, Outcome, RunResult, quoted};
use jiff::{SignedDuration, Timestamp};

use super::findings::Findings;
use crate::catalog::Catalog;

/// How far a pipeline's clock may run ahead of ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

pub(super) fn replaces_live_result(
    catalog: &Catalog,
    new: &RunResult,
    arrival: Timestamp,
    at: usize,
    findings: &mut Findings,
) -> bool {
    let time = new.time.unwrap_or(arrival);
    if time.duration_since(arrival) > CLOCK_SKEW {
        findings.refuse(at, || format!("the time {time} is more than five minutes ahead; it is now {arrival:.0}"));
    }
    let Some(live) = catalog.result(&new.combination, &new.property, &new.source) else { return true };
    // A failure that is stamped in whole seconds may have come at any moment of its second.
    let is_coarse_failure = new.status == Outcome::Failed && time.subsec_nanosecond() == 0;
    let is_older = if is_coarse_failure { time.as_second() < live.time.as_second() } else { time < live.time };
    let (kind, what) = match (live.record.status, new.status) {
        _ if is_older => (
            NoticeKind::OlderResult,
            format!("is older than the live one of {}, so it goes to history only", live.time),
        ),
        (Outcome::Failed, Outcome::Passed) => (NoticeKind::PassReplacesFailure, "replaces a failure".into()),
        (Outcome::Failed, Outcome::Unknown | Outcome::Irrelevant) => {
            (NoticeKind::FailureKept, "cannot clear a failure, so it goes to history only".into())
        }
        _ => return true,
    };
    let (combination, property) = (new.combination.as_str(), &new.property);
    findings.notice(kind, at, || {
        format!("the {} result for {} on {} {what}", new.status, quoted(property), quoted(combination))
    });
    kind == NoticeKind::PassReplacesFailure
}
