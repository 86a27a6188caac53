//! Adds the shards of a run up.
//!
//! A pipeline splits its tests into shards, which report in any order, some twice and some never, while other runs on
//! the same combination go on. A pass needs every shard of one run. So the live result remembers, for the last few
//! runs, which shards have passed. A report without a shard is the only shard of its run.
//!
//! A late report of an earlier run must not undo what a later run found. So once a run has failed or passed, the runs
//! that began to report before it are *overtaken*: their failures still count, and nothing else that they report does.

use corollary_model::{Name, RunDetails, RunProgress, Shard, ShardProgress, TestCounts, quoted};
use jiff::Timestamp;

/// How many runs can be under way at once. With one more, the earliest is overtaken.
const OPEN_RUNS: usize = 4;
const REMEMBERED_RUNS: usize = 16;

/// A run of which every shard has passed.
#[derive(Debug, PartialEq)]
pub(super) struct WholeRun {
    /// When its earliest shard ran.
    pub time: Timestamp,
    pub tests: Option<TestCounts>,
    pub complete: bool,
    pub skips_a_failure: bool,
}

impl WholeRun {
    fn of(shards: &[ShardProgress]) -> WholeRun {
        let add = |sum: TestCounts, more: TestCounts| TestCounts {
            passed: sum.passed.saturating_add(more.passed),
            failed: 0,
            skipped: sum.skipped.saturating_add(more.skipped),
        };
        WholeRun {
            time: shards.iter().map(|shard| shard.time).min().unwrap_or_default(),
            tests: shards.iter().filter_map(|shard| shard.tests).reduce(add),
            complete: shards.iter().any(|shard| shard.complete),
            skips_a_failure: shards.iter().any(|shard| shard.skips_a_failure),
        }
    }
}

/// The runs that a source has reported on one cell.
pub(super) struct Runs(pub Vec<RunProgress>);

pub(super) fn shard_of(report: &RunDetails) -> Shard {
    report.shard.unwrap_or(Shard { number: 1, of: 1 })
}

impl Runs {
    fn place(&self, report: &RunDetails) -> Option<usize> {
        self.0.iter().position(|known| Some(&known.run) == report.run.as_ref())
    }

    pub fn has(&self, report: &RunDetails) -> bool {
        self.place(report).is_some()
    }

    pub fn is_overtaken(&self, report: &RunDetails) -> bool {
        self.place(report).is_some_and(|place| self.0[place].passed.is_none())
    }

    /// Its next report then begins it anew, as the latest run.
    pub fn forget_if_overtaken(&mut self, report: &RunDetails) {
        self.0.retain(|known| known.passed.is_some() || Some(&known.run) != report.run.as_ref());
    }

    /// A report that names no run is later than all that do.
    pub fn overtake_those_before(&mut self, report: &RunDetails) {
        let place = self.place(report).unwrap_or(self.0.len());
        self.0[..place].iter_mut().for_each(|earlier| earlier.passed = None);
    }

    /// Notes a report in place of its shard's last one. `pass` is `None` if it did not pass. The error says what the run lacks.
    pub fn note(&mut self, report: &RunDetails, pass: Option<ShardProgress>) -> Result<WholeRun, String> {
        let (Some(name), shard) = (&report.run, shard_of(report)) else {
            return pass.map(|only| WholeRun::of(&[only])).ok_or_else(String::new);
        };
        let place = self.place(report).unwrap_or_else(|| self.begin(name));
        let RunProgress { of, passed: Some(passed), .. } = &mut self.0[place] else { return Err(String::new()) };
        // With fewer shards, a part of the suite would stand for all of it.
        if shard.of < *of {
            passed.clear();
            return Err(format!(
                "run {} has {of} shards, and this report says {}; give a new run another name",
                quoted(name),
                shard.of
            ));
        } else if shard.of > *of {
            (*of, *passed) = (shard.of, Vec::new());
        }
        passed.retain(|earlier| earlier.shard != shard.number);
        passed.extend(pass);
        let mut missing = (1..=*of).filter(|&number| passed.iter().all(|each| each.shard != number));
        let Some(first) = missing.next() else { return Ok(WholeRun::of(passed)) };
        Err(format!(
            "{} of the {of} shards of run {} passed so far, and {first}/{of} has not",
            passed.len(),
            quoted(name)
        ))
    }

    fn begin(&mut self, name: &Name) -> usize {
        self.0.drain(..(self.0.len() + 1).saturating_sub(REMEMBERED_RUNS));
        self.0.push(RunProgress { run: name.clone(), of: 1, passed: Some(Vec::new()) });
        self.0.iter_mut().rev().skip(OPEN_RUNS).for_each(|earlier| earlier.passed = None);
        self.0.len() - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(run: &str, shard: &str) -> RunDetails {
        RunDetails { run: run.parse().ok(), shard: shard.parse().ok(), ..RunDetails::default() }
    }

    /// How many tests the run has, if this report makes it whole.
    fn note(runs: &mut Runs, run: &str, shard: &str, tests: Option<u32>) -> Option<u32> {
        let (report, time) = (report(run, shard), Timestamp::UNIX_EPOCH);
        let pass = tests.map(|passed| {
            let tests = Some(TestCounts { passed, ..TestCounts::default() });
            ShardProgress { shard: shard_of(&report).number, time, tests, complete: false, skips_a_failure: false }
        });
        Some(runs.note(&report, pass).ok()?.tests?.passed)
    }

    #[test]
    fn a_run_is_whole_when_the_latest_report_of_each_of_its_own_shards_has_passed() {
        let runs = &mut Runs(Vec::new());
        for (run, shard, tests, whole) in [
            ("7", "1/2", Some(3), None),
            ("7", "1/2", Some(4), None),
            ("8", "2/2", Some(5), None),
            ("7", "2/2", Some(5), Some(9)),
            ("7", "1/2", None, None),
            ("7", "2/2", Some(5), None),
            ("8", "1/3", Some(1), None),
            ("8", "3/3", Some(1), None),
            ("8", "", Some(1), None),
        ] {
            assert_eq!(note(runs, run, shard, tests), whole, "{run} {shard}");
        }
    }

    #[test]
    fn only_the_last_few_runs_are_open() {
        let runs = &mut Runs(Vec::new());
        (0..100).for_each(|run| _ = note(runs, &run.to_string(), "1/2", Some(1)));
        assert_eq!(runs.0.len(), REMEMBERED_RUNS);
        assert_eq!(["95", "96"].map(|run| note(runs, run, "2/2", Some(1))), [None, Some(2)]);
    }
}
