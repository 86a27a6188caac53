//! What `rank` says beside its table.

use corollary_model::{Name, Outcome};
use corollary_ranking::{RankingState, Report, Resumed};
use corollary_verifiers::group::Stop;

use super::print;
use super::rank::Rank;
use crate::output::{self, counted};

/// `recorded` has the properties on which the ranking gave verdicts before.
pub fn of_stored_runs(rank: &Rank, resumed: &Resumed, recorded: &[Name]) {
    if resumed.is_displacing {
        let name = &rank.name;
        output::notice(&format!(
            "the ranking `{name}` was last made with another table, command, script, variable, folder, time-out or tolerance, and those runs do not count"
        ));
    }
    if resumed.outdated > 0 {
        let runs = counted(resumed.outdated, "stored run is", "stored runs are");
        output::notice(&format!("{runs} dropped, as the file of a service or a test has changed"));
    }
    if rank.record.is_some() && rank.with.is_some() && resumed.ranking.runs() > 0 {
        let runs = counted(resumed.ranking.runs(), "run", "runs");
        output::notice(&format!(
            "the verdicts rest on {runs} stored before; if a service has changed since, add `--rerun SERVICE`"
        ));
    }
    for property in recorded.iter().filter(|&property| Some(property) != rank.record.as_ref()) {
        output::warning(&format!(
            "the results that this ranking recorded on {property} stay as they were, passes too; `--record` renews them"
        ));
    }
}

pub fn of_outcome(rank: &Rank, report: &Report, stop: Stop, voter: Option<&Name>) {
    match stop {
        _ if report.summary.state != RankingState::Incomplete => {}
        Stop::Cancelled => output::notice("interrupted; run this again to go on"),
        Stop::GaveUp => output::warning(
            "every run so far ended in an error, so no more were started; check the command, and add `--retry-errors`",
        ),
        _ => output::notice("the budget is spent; run this again to go on"),
    }
    print::warn(&rank.name.to_string(), &report.summary, report.best());
    if report.oracles.iter().all(|oracle| oracle.output.as_deref() == Some("")) {
        output::warning("every oracle is an empty output; check that the command prints the service's answer");
    }
    if let (Some(property), Some(voter)) = (&rank.record, voter) {
        let [passed, failed, unknown] = [Outcome::Passed, Outcome::Failed, Outcome::Unknown]
            .map(|verdict| report.services.iter().filter(|row| row.verdict == verdict).count());
        let results = counted(report.services.len(), "result", "results");
        output::notice(&format!(
            "{results} on {property} from {voter}: {passed} passed, {failed} failed, {unknown} unknown"
        ));
        if report.best().iter().any(|row| row.verdict == Outcome::Unknown) {
            output::notice("a pass needs a firm oracle for every test; settle those in dispute with `--expected`");
        }
    }
}
