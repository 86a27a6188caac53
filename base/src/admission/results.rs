//! Decides what a new result does to the live one with its key.
//!
//! The last report cannot simply win. It may be one shard of four, a rerun of some tests, or an upload that was stuck in
//! a queue. So the rules are lopsided. A failure counts at once. A pass counts only if it is of a whole run, is about as
//! large as the last pass, and leaves no failed test unanswered.
//!
//! | The live result | The report | The new live result |
//! |---|---|---|
//! | passed | shard 1/2 passes | unknown |
//! | unknown | `pay` and `ship` fail in shard 2/2 | failed: `pay`, `ship` |
//! | failed: `pay`, `ship` | shard 2/2 again: `pay` passes, `ship` is skipped | failed: `ship` |
//! | failed: `ship` | shard 2/2 again: both pass | passed |

use std::collections::BTreeSet;
use std::sync::Arc;

use corollary_model::{
    Key, NoticeKind, Outcome, Progress, Record, RunDetails, RunResult, ShardProgress, TestCounts, quoted,
};
use jiff::{SignedDuration, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::findings::{Findings, Ruling};
use super::runs::{Runs, WholeRun, shard_of};
use crate::catalog::{Catalog, LiveResult};
use crate::clock::CLOCK_SKEW;

/// A runner's clock may be this slow, and its failure still counts.
const SLOW_CLOCK: SignedDuration = SignedDuration::from_hours(24);
const IF_MEANT: &str = "if that is the whole suite, say so with `--complete`";

/// Judges the results of one transaction.
pub(super) struct ResultJudge {
    arrival: Timestamp,
    /// The times that failures of this transaction gave, where they were stored with a later one. Within a file, the
    /// times can be compared as they are.
    stated_times: FxHashMap<Key, Timestamp>,
}

/// A report beside the live result.
struct Case<'a> {
    catalog: &'a Catalog,
    new: &'a RunResult,
    live: Option<&'a LiveResult>,
    /// `None` also for a time in the future, which the base got while its clock was wrong.
    live_time: Option<Timestamp>,
    arrival: Timestamp,
    /// The state after the report, as far as it has been judged.
    runs: Runs,
    suite: Option<u64>,
    failed_tests: BTreeSet<&'a String>,
}

/// What becomes of a report.
enum Effect {
    /// It is the live result, in this form.
    Stored(RunResult),
    /// The live result stays, and takes up what the report adds to it.
    Noted,
    Ignored,
}

/// The kind of a notice, and the end of its sentence.
type Remark = Option<(NoticeKind, String)>;

impl ResultJudge {
    pub fn new(arrival: Timestamp) -> ResultJudge {
        ResultJudge { arrival, stated_times: FxHashMap::default() }
    }

    pub fn judge(&mut self, catalog: &Catalog, new: &Arc<RunResult>, at: usize, findings: &mut Findings) -> Ruling {
        let (arrival, key) = (self.arrival, || Record::Result(new.clone()).key());
        // To refuse a failure would leave the pass before it standing. It counts as of its arrival.
        if let Some(time) =
            new.time.filter(|time| time.duration_since(arrival) > CLOCK_SKEW && new.status != Outcome::Failed)
        {
            findings.refuse(at, || format!("the time {time} is more than five minutes ahead; it is now {arrival:.0}"));
        }
        let live = catalog.result(&new.combination, &new.property, &new.source);
        if live.is_none() && new.details.is_none() {
            return Ruling::as_sent(true);
        } else if let Err(why) = new.details().check(new.status) {
            findings.refuse(at, || why);
        }
        let stated = (!self.stated_times.is_empty()).then(|| self.stated_times.remove(&key())).flatten();
        let mut case = Case::new(catalog, new, live, stated, arrival);
        let (effect, remark) = if new.status == Outcome::Failed { case.failure() } else { case.other() };
        if let Some((kind, what)) = remark {
            let (combination, property) = (new.combination.as_str(), &new.property);
            findings.notice(kind, at, || {
                format!("the {} result for {} on {} {what}", new.status, quoted(property), quoted(combination))
            });
        }
        let record = |result: RunResult| Record::Result(Arc::new(result));
        let unless_as_sent = |result: RunResult| (result != **new).then(|| record(result));
        match effect {
            Effect::Stored(result) => {
                let is_postdated = result.status == Outcome::Failed && result.time > new.time;
                self.stated_times.extend(new.time.filter(|_| is_postdated).map(|time| (key(), time)));
                Ruling { instead: unless_as_sent(case.with_state(result)), takes_effect: true, amendment: None }
            }
            Effect::Noted | Effect::Ignored => {
                self.stated_times.extend(stated.map(|time| (key(), time)));
                let amendment = matches!(effect, Effect::Noted).then(|| case.amended_live()).flatten().map(record);
                Ruling { instead: unless_as_sent(for_the_log(new)), takes_effect: false, amendment }
            }
        }
    }
}

/// Without the lists that only admission needs.
fn for_the_log(result: &RunResult) -> RunResult {
    let RunDetails { run, shard, application, tests, failed_tests, complete, aborted, reason, audit, .. } =
        result.details();
    let kept = RunDetails {
        run: run.clone(),
        shard: *shard,
        application: application.clone(),
        tests: *tests,
        failed_tests: failed_tests.clone(),
        complete: *complete,
        aborted: *aborted,
        reason: reason.clone(),
        audit: audit.clone(),
        ..RunDetails::default()
    };
    let bare = RunResult::new(result.combination.clone(), result.property.clone(), result.status);
    RunResult { source: result.source.clone(), url: result.url.clone(), time: result.time, ..bare }.with_details(kept)
}

/// How large the suite is at least, by a run that did not get to all its tests. To rerun only what failed there is not enough.
fn least_suite(report: &RunResult) -> Option<u64> {
    let (details, has_failed) = (report.details(), report.status == Outcome::Failed);
    match details.tests? {
        // Some runners skip whatever comes after the first failure.
        tests if has_failed && u64::from(tests.skipped) > tests.ran() => Some(tests.ran() + u64::from(tests.skipped)),
        tests => (details.aborted || (has_failed && details.failed_tests.is_empty())).then(|| tests.ran()),
    }
}

impl<'a> Case<'a> {
    fn new(
        catalog: &'a Catalog,
        new: &'a RunResult,
        live: Option<&'a LiveResult>,
        stated_time: Option<Timestamp>,
        arrival: Timestamp,
    ) -> Self {
        let live_time =
            stated_time.or(live.map(|live| live.time)).filter(|time| time.duration_since(arrival) <= CLOCK_SKEW);
        let before = live.map(|live| live.record.details());
        let Progress { suite, runs } = before.map(|before| before.progress.clone()).unwrap_or_default();
        let failed_tests = before.iter().flat_map(|before| &before.failed_tests).collect();
        let suite = suite.max(least_suite(new));
        Case { catalog, new, live, live_time, arrival, runs: Runs(runs), suite, failed_tests }
    }

    fn live_status(&self) -> Option<Outcome> {
        self.live.map(LiveResult::status)
    }

    /// A report without a time is as new as its arrival, whatever the clock said before.
    fn is_older_by(&self, margin: SignedDuration) -> bool {
        self.new.time.zip(self.live_time).is_some_and(|(new, live)| live.duration_since(new) > margin)
    }

    fn too_old(&self) -> (Effect, Remark) {
        let what =
            format!("is older than the live one of {}, so it goes to history only", self.live_time.unwrap_or_default());
        (Effect::Ignored, Some((NoticeKind::OlderResult, what)))
    }

    /// Two tests can share a name, so one that the report also has as skipped is not cleared.
    fn clear_passed_tests(&mut self) {
        if !self.failed_tests.is_empty() {
            let report = self.new.details();
            let skipped = FxHashSet::from_iter(&report.skipped_tests);
            report
                .passed_tests
                .iter()
                .filter(|name| !skipped.contains(name))
                .for_each(|name| _ = self.failed_tests.remove(name));
        }
    }

    fn failure(&mut self) -> (Effect, Remark) {
        let (report, is_older) = (self.new.details(), self.is_older_by(SignedDuration::ZERO));
        let is_old = self.is_older_by(SLOW_CLOCK);
        if is_old && matches!(self.live_status(), Some(Outcome::Passed | Outcome::Irrelevant)) {
            return self.too_old();
        } else if !is_older && !self.runs.is_overtaken(report) {
            self.clear_passed_tests();
        }
        self.failed_tests.extend(&report.failed_tests);
        let _ = self.runs.note(report, None);
        self.runs.overtake_those_before(report);
        let time = match (self.live_status(), self.new.time, self.live_time) {
            (Some(Outcome::Failed), ..) if is_older => {
                let what = "is older than the live failure, which now stands for both".into();
                return (Effect::Noted, Some((NoticeKind::OlderResult, what)));
            }
            // It is dated after what it replaces, so that a repeat of that cannot replace it in turn.
            (Some(status), Some(own), Some(live)) if status != Outcome::Failed && own <= live && !is_old => {
                live.checked_add(SignedDuration::from_nanos(1)).ok()
            }
            (_, own, _) => own,
        };
        (Effect::Stored(RunResult { time, ..for_the_log(self.new) }), None)
    }

    /// For a report that is not a failure.
    fn other(&mut self) -> (Effect, Remark) {
        let (report, has_failed) = (self.new.details(), self.live_status() == Some(Outcome::Failed));
        // A pipeline that is run again keeps its name. Only a time can tell that from a late upload.
        if self.live_status() != Some(Outcome::Passed)
            && self.new.time.zip(self.live_time).is_some_and(|(new, live)| new > live)
        {
            self.runs.forget_if_overtaken(report);
        }
        if self.runs.is_overtaken(report) {
            let what =
                "is of a run that a later one has overtaken, so it goes to history only; give a new run another name";
            return (Effect::Ignored, Some((NoticeKind::OlderResult, what.into())));
        }
        // Shards overlap in time with each other, and with those of other runs.
        let is_sibling =
            |live: &LiveResult| live.record.details().run == report.run && live.record.details().shard != report.shard;
        let may_overlap = shard_of(report).of > 1 && (!has_failed || self.live.is_some_and(is_sibling));
        // So does a job that is cancelled with the one that takes its place.
        let may_overlap = may_overlap || self.live.is_some_and(|live| live.record.status == Outcome::Unknown);
        if self.is_older_by(if may_overlap { SLOW_CLOCK } else { SignedDuration::ZERO }) {
            return self.too_old();
        }
        self.clear_passed_tests();
        let (goes_on, own) = (self.runs.has(report), self.own_pass());
        let whole = self.runs.note(report, own.clone().ok());
        let is_waiting = own.is_ok() && whole.is_err();
        match own.and(whole).and_then(|whole| self.check_size(whole)) {
            Ok(whole) => self.whole_pass(whole, has_failed),
            Err(why) if has_failed => self.failure_stays(why),
            // Another run has passed since this one began.
            Err(_)
                if is_waiting && goes_on && self.live_status() == Some(Outcome::Passed) && self.is_of_another_run() =>
            {
                (Effect::Noted, None)
            }
            Err(_) if self.new.status != Outcome::Passed => (Effect::Stored(for_the_log(self.new)), None),
            Err(why) => {
                let result = RunResult { status: Outcome::Unknown, ..for_the_log(self.new) };
                let details = RunDetails { reason: why.parse().ok(), ..result.details().clone() };
                (
                    Effect::Stored(result.with_details(details)),
                    Some((NoticeKind::NotAPass, format!("counts as unknown: {why}"))),
                )
            }
        }
    }

    fn is_of_another_run(&self) -> bool {
        self.live.is_some_and(|live| live.record.details().run != self.new.details().run)
    }

    /// The report as a shard that has passed, or why it is none. That is empty if the report itself says so.
    fn own_pass(&self) -> Result<ShardProgress, String> {
        let report @ &RunDetails { tests, complete, .. } = self.new.details();
        match tests {
            _ if self.new.status != Outcome::Passed => Err(String::new()),
            _ if report.aborted => Err("its run was aborted".into()),
            Some(TestCounts { passed: 0, .. }) => Err("no test ran".into()),
            Some(TestCounts { passed, skipped, .. }) if skipped > passed && !complete => {
                Err(format!("{skipped} tests were skipped, and {passed} ran; {IF_MEANT}"))
            }
            _ => Ok(ShardProgress {
                shard: shard_of(report).number,
                time: self.new.time.map_or(self.arrival, |time| time.min(self.arrival)),
                tests,
                complete,
                skips_a_failure: report
                    .skipped_tests
                    .iter()
                    .any(|name| self.failed_tests.contains(name) && !report.passed_tests.contains(name)),
            }),
        }
    }

    /// A run that lost a quarter of its tests has more likely been filtered or cut short than changed.
    fn check_size(&self, whole: WholeRun) -> Result<WholeRun, String> {
        let Some(ran) = whole.tests.filter(|_| !whole.complete).map(TestCounts::ran) else { return Ok(whole) };
        let applications =
            self.new.details().application.iter().chain(self.catalog.applications_of(&self.new.combination));
        match applications.filter_map(|name| self.catalog.memory.suite(name, self.new)).chain(self.suite).max() {
            Some(before) if ran.saturating_mul(4) < before.saturating_mul(3) => Err(format!(
                "the run has {ran} of the {before} tests that an earlier one ran, which is under three quarters; {IF_MEANT}"
            )),
            _ => Ok(whole),
        }
    }

    fn whole_pass(&mut self, whole: WholeRun, has_failed: bool) -> (Effect, Remark) {
        // The tests that the whole suite no longer has cannot pass any more.
        if whole.complete && !whole.skips_a_failure {
            self.failed_tests.clear();
        } else if !self.failed_tests.is_empty() {
            let advice = "give `--complete` if the suite has changed";
            return self
                .failure_stays(if whole.skips_a_failure { "a skipped test clears nothing" } else { advice }.into());
        }
        let report = self.new.details();
        if report.run.is_some() {
            self.runs.overtake_those_before(report);
        }
        self.suite = whole.tests.map(TestCounts::ran).or(self.suite);
        let time = if shard_of(report).of > 1 { Some(whole.time) } else { self.new.time };
        let result = RunResult { time, ..for_the_log(self.new) };
        let details = RunDetails { tests: whole.tests, ..result.details().clone() };
        (
            Effect::Stored(result.with_details(details)),
            has_failed.then(|| (NoticeKind::PassReplacesFailure, "replaces a failure".into())),
        )
    }

    fn failure_stays(&self, why: String) -> (Effect, Remark) {
        let standing = self.failed_tests.first().map(|first| match self.failed_tests.len() {
            1 => format!("{} has not passed since it failed", quoted(first)),
            count => format!("{} and {} more have not passed since they failed", quoted(first), count - 1),
        });
        let reasons =
            standing.into_iter().chain(Some(why).filter(|why| !why.is_empty())).map(|reason| format!("; {reason}"));
        (
            Effect::Noted,
            Some((
                NoticeKind::FailureKept,
                format!("cannot clear a failure, so it goes to history only{}", String::from_iter(reasons)),
            )),
        )
    }

    /// With the failed tests and the runs as they stand after the report.
    fn with_state(&self, result: RunResult) -> RunResult {
        let (failed_tests, runs) = (self.failed_tests.iter().map(|&name| name.clone()).collect(), self.runs.0.clone());
        let details =
            RunDetails { failed_tests, progress: Progress { suite: self.suite, runs }, ..result.details().clone() };
        result.with_details(details)
    }

    /// `None` if the report adds nothing to the live result.
    fn amended_live(&self) -> Option<RunResult> {
        let live = self.live?;
        let amended =
            Some(self.with_state(RunResult::clone(&live.record))).filter(|amended| *amended != *live.record)?;
        // Its own audit has had its effect, which may have been lifted since.
        let audit = if self.new.status == Outcome::Failed { self.new.details().audit.clone() } else { Vec::new() };
        let details = RunDetails { audit, ..amended.details().clone() };
        Some(RunResult { time: Some(live.time), ..amended }.with_details(details))
    }
}
