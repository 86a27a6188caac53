//! Chooses which service to run on which test next.
//!
//! Running every service on every test is expensive, and most of those runs cannot change who is best. So the search
//! first makes the runs that the votes need to find each test's oracle. Then it runs the tests that fail most often
//! first, and drops a service once it has more failures than the wanted number of finished services.
//!
//! For example, if the best two are wanted and two services have passed every test, one failure eliminates any other.
//!
//! The search only saves work. The rules in `theory/` decide from the runs who is best, and whether that is settled.

use std::collections::{BinaryHeap, VecDeque};

use corollary_base::Error;
use corollary_engine::Budget;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::oracle::Oracle;
use crate::poll::Poll;
use crate::ranking::Ranking;
use crate::reply::Reply;
use crate::runs::{Pair, ReplyId};
use crate::setup::RankingMode;
use crate::theory::JUDGING;

/// Hands out the runs that a [`Ranking`] lacks: first those of the votes, then those that find the best services.
pub struct Search {
    ranking: Ranking,
    poll: Poll,
    ballots: std::vec::IntoIter<Pair>,
    /// It starts when all votes are closed.
    elimination: Option<Elimination>,
    running: FxHashSet<Pair>,
}

impl Search {
    /// Goes on from the runs that the ranking has.
    pub fn new(ranking: Ranking) -> Search {
        let (poll, running) = (Poll::new(&ranking), FxHashSet::default());
        Search { ranking, poll, ballots: Vec::new().into_iter(), elimination: None, running }
    }

    /// The next run to make. Without one, the search waits for those that were handed out, or else is over.
    pub fn start(&mut self) -> Result<Option<Pair>, Error> {
        if self.elimination.is_none() && self.ballots.len() == 0 && self.running.is_empty() {
            self.poll.advance(&self.ranking)?;
            self.ballots = self.poll.missing(&self.ranking).into_iter();
            self.elimination =
                (self.ballots.len() == 0).then(|| Elimination::new(&self.ranking, self.poll.oracles.clone()));
        }
        let pair = match (&mut self.elimination, self.ranking.setup.mode) {
            (None, _) => self.ballots.next(),
            (Some(elimination), RankingMode::Adaptive) => {
                elimination.fewest_failures_first(&self.ranking, &self.running)?
            }
            (Some(elimination), _) => elimination.one_by_one(&self.ranking, &self.running)?,
        };
        self.running.extend(pair);
        Ok(pair)
    }

    /// Takes the reply of a run that was handed out.
    pub fn finish(&mut self, pair: Pair, reply: &Reply) {
        if self.running.remove(&pair)
            && let Some(id) = self.ranking.add(pair, reply)
            && let Some(elimination) = &mut self.elimination
        {
            elimination.note(&self.ranking, pair, id);
        }
    }

    /// Makes up to `budget` runs, one after the other.
    pub fn replay(&mut self, budget: usize, reply: impl Fn(Pair) -> Reply) -> Result<(), Error> {
        for _ in 0..budget {
            let Some(pair) = self.start()? else { break };
            self.finish(pair, &reply(pair));
        }
        Ok(())
    }

    /// How many services are neither tested in full nor out of reach, or `None` while the votes go on.
    pub fn contenders(&self) -> Option<usize> {
        let elimination = self.elimination.as_ref()?;
        Some(
            (0..elimination.left.len())
                .filter(|&service| elimination.left[service] > 0 && !elimination.is_out(service))
                .count(),
        )
    }

    /// With the runs so far.
    pub fn ranking(&self) -> &Ranking {
        &self.ranking
    }

    pub(crate) fn ranking_mut(&mut self) -> &mut Ranking {
        &mut self.ranking
    }
}

struct Elimination {
    oracles: Vec<Oracle>,
    /// By service: its failures, the tests that it has yet to finish, and how far it has come in `order`.
    failures: Vec<usize>,
    left: Vec<usize>,
    cursors: Vec<usize>,
    /// The failures of the best finished services, as many as are wanted.
    finishers: BinaryHeap<usize>,
    /// Nobody with more failures can be among the best.
    bound: usize,
    /// The tests, most potent first, and at how many runs the rules are asked for that again.
    order: Vec<usize>,
    reorder_at: usize,
    queue: VecDeque<usize>,
    /// The failures up to which services are being tested.
    level: usize,
}

impl Elimination {
    fn new(ranking: &Ranking, oracles: Vec<Oracle>) -> Elimination {
        let (services, tests) = (ranking.setup.services.len(), oracles.len());
        let in_turn = if ranking.setup.mode == RankingMode::Adaptive { 0 } else { services };
        let mut elimination = Elimination {
            oracles,
            failures: vec![0; services],
            left: vec![tests; services],
            cursors: vec![0; services],
            finishers: BinaryHeap::new(),
            bound: usize::MAX,
            order: Vec::new(),
            reorder_at: 0,
            queue: ranking.voters(0, in_turn).into(),
            level: 0,
        };
        ranking.runs.all().for_each(|(pair, id)| elimination.note(ranking, pair, id));
        elimination
    }

    fn note(&mut self, Ranking { setup, runs, .. }: &Ranking, Pair { service, test }: Pair, id: ReplyId) {
        let differs = || self.oracles[test].output.is_some_and(|oracle| runs.distance(oracle, id) > 1.0);
        self.failures[service] += usize::from(runs.reply(id).is_error() || differs());
        self.left[service] -= 1;
        if self.left[service] == 0 && setup.mode != RankingMode::Exhaustive {
            self.finishers.push(self.failures[service]);
            if self.finishers.len() > setup.wanted() {
                self.finishers.pop();
            }
            let kth = self.finishers.peek().filter(|_| self.finishers.len() == setup.wanted());
            self.bound = kth.copied().unwrap_or(usize::MAX);
        }
    }

    fn is_out(&self, service: usize) -> bool {
        self.failures[service] > self.bound
    }

    /// Sorts the tests by potency again whenever the runs have grown by a quarter, so that sorting takes a bounded
    /// share of the time.
    fn reorder(&mut self, ranking: &Ranking) -> Result<(), Error> {
        if ranking.runs() >= self.reorder_at {
            let mut facts = JUDGING.facts();
            ranking.add_facts(&mut facts, &self.oracles, ranking.setup.window);
            let potencies =
                facts.derive(Budget::default())?.rows("potency").map(|row| (row.number(0), row.float(1))).collect_vec();
            let order =
                potencies.into_iter().sorted_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0)));
            self.order = order.map(|(test, _)| test).collect();
            self.reorder_at = ranking.runs() + ranking.runs() / 4 + 8;
            self.cursors.fill(0);
        }
        Ok(())
    }

    /// Moves a service's cursor past its next test before `end` that it has not started.
    fn untried(&mut self, ranking: &Ranking, running: &FxHashSet<Pair>, service: usize, end: usize) -> Option<Pair> {
        while self.cursors[service] < end {
            let pair = Pair { service, test: self.order[self.cursors[service]] };
            self.cursors[service] += 1;
            if ranking.runs.get(pair).is_none() && !running.contains(&pair) {
                return Some(pair);
            }
        }
        None
    }

    /// All services without a failure take turns, then all with one, until enough have finished within that.
    fn fewest_failures_first(&mut self, ranking: &Ranking, running: &FxHashSet<Pair>) -> Result<Option<Pair>, Error> {
        loop {
            while let Some(service) = self.queue.pop_front() {
                self.reorder(ranking)?;
                if self.failures[service] <= self.level
                    && let Some(pair) = self.untried(ranking, running, service, self.order.len())
                {
                    self.queue.push_back(service);
                    return Ok(Some(pair));
                }
            }
            let contenders = (0..self.left.len()).filter(|&service| self.left[service] > 0 && !self.is_out(service));
            let lowest = contenders.min_set_by_key(|&service| self.failures[service]);
            let Some(&first) = lowest.first().filter(|_| running.is_empty()) else { return Ok(None) };
            (self.level, self.queue) = (self.failures[first], lowest.into());
        }
    }

    /// The paper's second phase: each service in turn takes layer after layer, until it cannot be among the best.
    fn one_by_one(&mut self, ranking: &Ranking, running: &FxHashSet<Pair>) -> Result<Option<Pair>, Error> {
        let tests = self.oracles.len();
        let layers = ranking.setup.layers.unwrap_or(tests).min(tests);
        while let Some(&service) = self.queue.front() {
            let cursor = self.cursors[service];
            let layer_of = |place: usize| place * layers / tests;
            let is_between_layers = cursor == 0 || layer_of(cursor) != layer_of(cursor - 1);
            if cursor == tests || self.left[service] == 0 || is_between_layers && self.is_out(service) {
                self.queue.pop_front();
                continue;
            }
            if cursor == 0 {
                self.reorder(ranking)?;
            }
            if let Some(pair) = self.untried(ranking, running, service, cursor + 1) {
                return Ok(Some(pair));
            }
        }
        Ok(None)
    }
}
