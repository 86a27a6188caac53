//! Pipelines that shard, crash, skip, retry and upload late or twice, against a hidden truth.
//!
//! The truth is which tests of each version are broken. The test keeps its own account of what the delivered reports
//! showed, and shares no logic with admission.

use std::collections::{BTreeMap, BTreeSet};

use corollary_base::{KnowledgeBase, Options, Question};
use corollary_formats::{Report, Text};
use corollary_model::{Check, Combination, Decision, Outcome, Record, Resolve, RunDetails, RunResult, Shard};
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::json;

use super::{hours_ago, junit};

const VERSIONS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Passed,
    Failed,
    Skipped,
}

/// One job's report, on its way to the base.
#[derive(Clone)]
struct Upload {
    version: usize,
    run: Option<(usize, Shard)>,
    tests: Vec<(usize, Fate)>,
    exit_code: i32,
}

struct World {
    base: KnowledgeBase,
    random: Rng,
    version: usize,
    /// By version.
    broken: [BTreeSet<usize>; VERSIONS],
    runs: usize,
    queue: Vec<Upload>,
    /// By version and test: whether it passed in the last delivered report in which it ran.
    delivered: BTreeMap<(usize, usize), bool>,
    has_opened: bool,
}

fn combination(version: usize) -> Combination {
    Combination::set(["web".into(), format!("pay@{version}")]).unwrap()
}

fn suite(version: usize) -> std::ops::Range<usize> {
    0..12 + version
}

impl World {
    fn commit(&self, record: serde_json::Value) {
        self.base.commit(vec![serde_json::from_value(record).unwrap()].into()).unwrap();
    }

    fn deploy(&mut self, version: usize) {
        self.version = version;
        self.commit(json!({"type": "application", "name": "shop", "combination": combination(version)}));
    }

    fn job(&mut self, run: Option<(usize, Shard)>, tests: &[usize], is_calm: bool) -> Upload {
        let (version, mut chance) = (self.version, |of: u8| !is_calm && self.random.u8(..of) == 0);
        let fate = |&test: &usize| {
            (test, if self.broken[version].contains(&test) || chance(40) { Fate::Failed } else { Fate::Passed })
        };
        let mut tests = Vec::from_iter(tests.iter().map(fate));
        let mut exit_code = None;
        if chance(8) {
            exit_code = Some(137);
            tests.truncate(self.random.usize(..tests.len()));
        } else if chance(8) {
            // A missing database skips most tests, the broken ones among them.
            let ran = (tests.len() - 1) / 2;
            tests.sort_by_key(|test| test.1 == Fate::Failed);
            tests[ran..].iter_mut().for_each(|test| test.1 = Fate::Skipped);
        }
        let exit_code = exit_code.unwrap_or(tests.iter().any(|test| test.1 == Fate::Failed).into());
        Upload { version, run, tests, exit_code }
    }

    fn start_pipeline(&mut self, is_calm: bool) {
        self.runs += 1;
        let (of, is_named) = (self.random.u32(1..4), self.random.bool());
        for number in 1..=of {
            let run = (of > 1 || is_named).then_some((self.runs, Shard { number, of }));
            let tests = Vec::from_iter(suite(self.version).filter(|&test| test as u32 % of == number - 1));
            let first = self.job(run, &tests, is_calm);
            let failed = Vec::from_iter(first.tests.iter().filter(|test| test.1 == Fate::Failed).map(|test| test.0));
            // Some retries run only what failed, and are told from a whole run by the size of an earlier pass.
            let is_partial = self.has_opened && first.exit_code == 1 && of == 1 && self.random.bool();
            let retry = (first.exit_code != 0 && self.random.bool())
                .then(|| self.job(run, if is_partial { &failed } else { &tests }, false));
            let is_lost = !is_calm && self.random.u8(..8) == 0;
            self.queue.extend((!is_lost).then_some(first).into_iter().chain(retry));
        }
        // Somebody's filtered run goes up under the pipeline's source.
        if self.has_opened && !is_calm && self.random.u8(..4) == 0 {
            let filtered = self.job(None, &[0, 1, 2, 3, 4], false);
            self.queue.push(filtered);
        }
    }

    fn deliver(&mut self, Upload { version, run, tests, exit_code }: Upload, is_calm: bool) {
        let written = tests.iter().map(|&(test, fate)| format!("t{test}{} ", ["", "!", "?"][fate as usize]));
        let mut report = Report::new(None);
        report.read(&Text::decode("report.xml", junit(&String::from_iter(written)).as_bytes()).unwrap()).unwrap();
        let (status, details) = report.conclusion(Some(exit_code), false);

        // As `report` does it, as `load --expect` does, and as `load` does with the name alone.
        let way = if is_calm { 0 } else { self.random.u8(..4) };
        let expect = (way == 2).then(|| combination(version).digest().to_string());
        let question = Resolve { target: "shop".into(), expect, tested: Some(Timestamp::now()), ..Resolve::default() };
        let Ok(tested) =
            (if way < 2 { Ok(combination(version)) } else { question.ask(&self.base).map(|own| own.combination) })
        else {
            return;
        };
        let skew = if status == Outcome::Failed { self.random.i64(-100..23) } else { self.random.i64(0..50) };
        let time = (!is_calm && self.random.u8(..3) == 0).then(|| hours_ago(skew));
        let (run, shard) = run.map(|(run, shard)| (run.to_string().parse().unwrap(), shard)).unzip();
        let details = RunDetails { run, shard, application: "shop".parse().ok(), ..details };
        let result =
            RunResult { time, ..RunResult::new(tested, "tests".parse().unwrap(), status) }.with_details(details);
        self.base.commit(vec![Record::Result(result.into())].into()).unwrap();
        let ran = tests.into_iter().filter(|test| test.1 != Fate::Skipped);
        self.delivered.extend(ran.map(|(test, fate)| ((version, test), fate == Fate::Passed)));
    }

    fn is_open(&mut self, seed: u64) -> bool {
        let is_open =
            Check { target: "shop".into(), ..Check::default() }.ask(&self.base).unwrap().decision == Decision::Passed;
        let unproved = suite(self.version).find(|&test| self.delivered.get(&(self.version, test)) != Some(&true));
        assert!(!is_open || unproved.is_none(), "seed {seed}: the gate is open, and test {unproved:?} has not passed");
        self.has_opened |= is_open;
        is_open
    }
}

/// How often the gate was closed, and how often open.
fn simulate(seed: u64) -> [usize; 2] {
    let mut random = Rng::with_seed(seed);
    let broken = std::array::from_fn(|version| suite(version).filter(|_| random.u8(..20) == 0).collect());
    let base = KnowledgeBase::in_memory(&Options { workers: 1.try_into().unwrap(), ..Options::default() }).unwrap();
    let (queue, delivered) = Default::default();
    let mut world = World { base, random, version: 0, broken, runs: 0, queue, delivered, has_opened: false };
    world.commit(json!({"type": "property", "name": "tests"}));
    world.deploy(0);
    let mut gates = [0; 2];
    for _ in 0..150 {
        match (world.random.u8(..30), world.random.choice(0..world.queue.len())) {
            (0, _) => {
                let version = world.random.usize(..VERSIONS);
                world.deploy(version);
            }
            (1..=3, _) | (_, None) => world.start_pipeline(false),
            (4..=8, Some(repeated)) => world.deliver(world.queue[repeated].clone(), false),
            (_, Some(next)) => {
                let upload = world.queue.remove(next);
                world.deliver(upload, false);
            }
        }
        gates[usize::from(world.is_open(seed))] += 1;
    }

    (world.broken, world.queue) = Default::default();
    world.start_pipeline(true);
    world.random.shuffle(&mut world.queue);
    std::mem::take(&mut world.queue).into_iter().for_each(|upload| world.deliver(upload, true));
    assert!(world.is_open(seed), "seed {seed}: a whole green run has come, and the gate is closed");
    gates
}

#[test]
fn no_gate_opens_before_the_whole_suite_has_passed_and_each_opens_after_a_green_run() {
    let seeds = std::env::var("COROLLARY_TEST_SEEDS").map_or(30, |count| count.parse().unwrap());
    let gates = (0..seeds).map(simulate).fold([0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    assert!(gates.iter().all(|&count| count as u64 > 5 * seeds), "{gates:?}");
}
