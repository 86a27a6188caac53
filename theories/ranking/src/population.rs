//! The paper's population of services, drawn at random, with a truth to hold a ranking against.

use corollary_base::Error;
use corollary_model::Name;
use itertools::Itertools;

use crate::ranking::Ranking;
use crate::reply::Reply;
use crate::runs::Pair;
use crate::search::Search;
use crate::setup::Setup;

const TESTS: usize = 32;
const FAULTLESS: usize = 12;
const FAULTS: usize = 18;
const WITH_SEVERAL: usize = 30;

/// 60 services and 32 tests: 12 services without fault, 18 with one each, and 30 with 2 to 4 of those faults. A fault
/// spoils 2 to 7 tests, and in the same way wherever it is, so wrong outputs vote together.
pub struct Population {
    seed: u64,
    /// By service, then test: the faults that spoil the output, as bits.
    spoiled: Vec<[u32; TESTS]>,
}

/// How one ranking of a [`Population`] went.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// The share of all runs that it made.
    pub cost: f64,
    /// Whether its best services are truly the best, ties and all.
    pub is_right: bool,
}

fn names(prefix: char, count: usize) -> Vec<Name> {
    (0..count).map(|number| format!("{prefix}{number:02}").parse().expect("it is a name")).collect()
}

impl Population {
    /// The same for the same seed.
    pub fn new(seed: u64) -> Population {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut some = |of: usize, counts| {
            let count = random.usize(counts);
            random.choose_multiple(0..of, count)
        };
        let faults = (0..FAULTS).map(|_| some(TESTS, 2..=7)).collect_vec();
        let faultless_or_single = (0..FAULTLESS).map(|_| Vec::new()).chain((0..FAULTS).map(|fault| vec![fault]));
        let services = faultless_or_single.chain((0..WITH_SEVERAL).map(|_| some(FAULTS, 2..=4)));
        let spoil = |own: Vec<usize>| {
            std::array::from_fn(|test| {
                own.iter().filter(|&&fault| faults[fault].contains(&test)).map(|fault| 1 << fault).sum()
            })
        };
        let mut spoiled = services.map(spoil).collect_vec();
        random.shuffle(&mut spoiled);
        Population { seed, spoiled }
    }

    /// For the best `top` of its services.
    pub fn setup(&self, top: usize) -> Setup {
        Setup { seed: self.seed, ..Setup::new(names('s', self.spoiled.len()), names('t', TESTS), top) }
    }

    /// Ranks it by a setup that came from [`Population::setup`].
    pub fn rank(&self, setup: Setup) -> Result<Trial, Error> {
        if (setup.services.len(), setup.tests.len()) != (self.spoiled.len(), TESTS) {
            return Err(Error::Invalid("the setup is of another population".into()));
        }
        let mut search = Search::new(Ranking::new(setup)?);
        let output = |Pair { service, test }| Reply::output(self.spoiled[service][test].to_string().as_bytes(), None);
        search.replay(usize::MAX, output)?;
        let (report, setup) = (search.ranking().report()?, search.ranking().setup());

        let failures = self.spoiled.iter().map(|tests| tests.iter().filter(|&&faults| faults != 0).count());
        let bound = failures.clone().sorted().nth(setup.wanted() - 1);
        let truth = setup.services.iter().zip(failures).filter(|&(_, failures)| Some(failures) <= bound);
        let is_right = report.best().iter().map(|row| &row.service).sorted().eq(truth.map(|(name, _)| name));
        Ok(Trial { cost: 1.0 - report.summary.saved, is_right })
    }
}
