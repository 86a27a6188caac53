//! What the rules make of a ranking's runs.

mod questions;
mod rows;
mod why;

use std::cmp::Reverse;
use std::sync::Arc;

use corollary_base::Error;
use corollary_engine::Budget;
use corollary_engine::theory::Derived;
use corollary_model::{Combination, Name, Outcome, Record, RunResult};
use itertools::Itertools;

pub use self::questions::{
    OracleList, Oracles, RankExplanation, RankedServiceList, RankedServices, RankedTestList, RankedTests, RankingList,
    RankingRow, Rankings, WhyRanked,
};
pub use self::rows::{Dispute, OracleRow, RankedService, RankedTest, RankingState, RankingSummary, Standing};
pub use self::why::{FailedTest, WhyPlaced};
use crate::oracle::{Oracle, OracleBasis};
use crate::poll::Poll;
use crate::ranking::Ranking;
use crate::theory::{STANDING, number};

/// The three reports.
pub struct Report<'a> {
    /// The ranking as a whole.
    pub summary: RankingSummary,
    /// Best first.
    pub services: Vec<RankedService>,
    /// Most potent first.
    pub tests: Vec<RankedTest>,
    /// In order of the tests' names.
    pub oracles: Vec<OracleRow>,
    ranking: &'a Ranking,
    derived: Derived,
}

impl Ranking {
    /// Derives the reports from the runs alone.
    pub fn report(&self) -> Result<Report<'_>, Error> {
        let (mut poll, mut facts, setup) = (Poll::new(self), STANDING.facts(), &self.setup);
        poll.advance(self)?;
        self.add_facts(&mut facts, &poll.oracles, usize::MAX);
        facts.add("service", (0..setup.services.len()).map(|service| [number(service)]));
        facts.add("top", [[number(setup.wanted())]]);
        facts.add("open", poll.open().into_iter().map(|test| [number(test)]));
        let derived = facts.derive(Budget::default())?;

        let (services, (tests, oracles)) = (self.service_rows(&derived), self.test_rows(&derived, &poll.oracles));
        let pairs = services.len() * tests.len();
        let summary = RankingSummary {
            state: derived.rows("state").next().map_or(RankingState::Incomplete, |row| row.word(0)),
            mode: setup.mode,
            top: setup.top,
            margin: setup.margin,
            services: services.len(),
            tests: tests.len(),
            runs: self.runs(),
            saved: (pairs - self.runs()) as f64 / pairs as f64,
            best: services.iter().filter(|row| row.standing == Standing::Best).count(),
            bound: derived.rows("bound").next().map(|row| row.number(0)),
            oracles: oracles.iter().filter(|row| row.output.is_some()).count(),
            weak: oracles.iter().filter(|row| row.basis == OracleBasis::Weak).count(),
            disputed: oracles.iter().filter(|row| row.disputed).count(),
            left_out: setup.left_out.len(),
        };
        Ok(Report { summary, services, tests, oracles, ranking: self, derived })
    }

    fn service_rows(&self, derived: &Derived) -> Vec<RankedService> {
        let scores = derived.rows("score").sorted_by_key(|row| row.number(0));
        let mut rows = Vec::from_iter(scores.map(|row| RankedService {
            service: self.setup.services[row.number(0)].clone(),
            failures: row.number(3),
            place: None,
            standing: Standing::Undecided,
            errors: row.number(4),
            runs: row.number(1),
            reliability: 0.0,
            deviation: None,
            verdict: Outcome::Unknown,
        }));
        derived.rows("place").for_each(|row| rows[row.number(0)].place = Some(row.number(1)));
        derived.rows("standing").for_each(|row| rows[row.number(0)].standing = row.word(1));
        derived.rows("reliability").for_each(|row| rows[row.number(0)].reliability = row.float(1));
        derived.rows("verdict").for_each(|row| rows[row.number(0)].verdict = row.word(1));
        for row in derived.rows("deviation") {
            rows[row.number(0)].deviation = self.setup.tolerance.map(|tolerance| tolerance.scaled(row.float(1)));
        }
        rows.sort_by_key(|row| (row.place.unwrap_or(usize::MAX), row.standing, row.failures, Reverse(row.runs)));
        rows
    }

    fn test_rows(&self, derived: &Derived, found: &[Oracle]) -> (Vec<RankedTest>, Vec<OracleRow>) {
        let text = |id| self.runs.reply(id).text().to_string();
        let (mut tests, mut oracles) = (Vec::new(), Vec::new());
        for (row, oracle) in derived.rows("record").sorted_by_key(|row| row.number(0)).zip(found) {
            let (test, [answers, agreeing, failures, errors]) =
                (&self.setup.tests[row.number(0)], [1, 2, 3, 4].map(|column| row.number(column)));
            tests.push(RankedTest { test: test.clone(), potency: 0.0, runs: answers + errors, failures, errors });
            oracles.push(OracleRow {
                test: test.clone(),
                output: oracle.output.map(text),
                basis: oracle.basis,
                confidence: oracle.confidence,
                votes: oracle.votes,
                cast: oracle.cast,
                agreeing,
                answers,
                rival: None,
                rival_runs: 0,
                disputed: false,
                disputes: Vec::new(),
            });
        }
        derived.rows("potency").for_each(|row| tests[row.number(0)].potency = row.float(1));
        for row in derived.rows("rival") {
            // Of rivals that are tied, the same one whatever the order of the runs.
            let (oracle, rival) = (&mut oracles[row.number(0)], self.runs.reply(row.number(1)).text());
            if oracle.rival.as_deref().is_none_or(|other| rival < other) {
                (oracle.rival, oracle.rival_runs) = (Some(rival.into()), row.number(2));
            }
        }
        for row in derived.rows("dispute").sorted_by_key(|row| row.word::<Dispute>(1)) {
            oracles[row.number(0)].disputed = true;
            oracles[row.number(0)].disputes.push(row.word(1));
        }
        tests.sort_by(|one, other| other.potency.total_cmp(&one.potency));
        (tests, oracles)
    }
}

impl Report<'_> {
    /// The first of [`Report::services`]. There are none unless the ranking is complete.
    pub fn best(&self) -> &[RankedService] {
        &self.services[..self.summary.best]
    }

    /// Each service's verdict, as a result.
    pub fn results(&self, property: &Name, source: &Name) -> Result<Vec<Record>, Error> {
        let result = |RankedService { service, verdict, .. }: &RankedService| {
            let combination =
                if self.ranking.setup.is_composite { service.parse() } else { Combination::set([&**service]) };
            let mut result = RunResult::new(combination.map_err(Error::Invalid)?, property.clone(), *verdict);
            result.source = source.clone();
            Ok(Record::Result(Arc::new(result)))
        };
        self.services.iter().map(result).collect()
    }
}
