//! Four classic Datalog programs, and their seeded facts.

use fastrand::Rng;

pub type Pairs = Vec<(u32, u32)>;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Job {
    Closure,
    Generation,
    Andersen,
    Triangles,
}

impl Job {
    pub fn title(self) -> &'static str {
        match self {
            Job::Closure => "Transitive closure",
            Job::Generation => "Same generation",
            Job::Andersen => "Andersen's analysis",
            Job::Triangles => "Triangles",
        }
    }

    /// Each has the input `edge`, and the output `answer`.
    pub fn text(self) -> &'static str {
        match self {
            Job::Closure => include_str!("programs/closure.dl"),
            Job::Generation => include_str!("programs/generation.dl"),
            Job::Andersen => include_str!("programs/andersen.dl"),
            Job::Triangles => include_str!("programs/triangles.dl"),
        }
    }

    /// `edge` comes first. The work is about in proportion to the `size`.
    pub fn facts(self, size: usize, seed: u64) -> Vec<(&'static str, Pairs)> {
        let (mut random, size, root) = (Rng::with_seed(seed), size as u32, size.isqrt() as u32);
        let mut pairs = |count: u32, pair: &dyn Fn(&mut Rng, u32) -> (u32, u32)| {
            Pairs::from_iter((0..count).map(|at| pair(&mut random, at)))
        };
        match self {
            Job::Closure => {
                vec![("edge", pairs(20 * root, &|random, _| (random.u32(..10 * root), random.u32(..10 * root))))]
            }
            // Twenty layers, in which each node has two parents.
            Job::Generation => {
                let parent = |random: &mut Rng, at: u32| {
                    (at / 2 / (2 * root) * 2 * root + random.u32(..2 * root), 2 * root + at / 2)
                };
                vec![("edge", pairs(2 * 19 * 2 * root, &parent))]
            }
            // Modules of a hundred variables, of which the first twenty have their address taken.
            Job::Andersen => {
                let mut statements = |each: u32, targets: u32| {
                    pairs(size / 25 * each, &|random, at| {
                        (at / each * 100 + random.u32(..100), at / each * 100 + random.u32(..targets))
                    })
                };
                vec![
                    ("edge", statements(100, 100)),
                    ("address", statements(30, 20)),
                    ("load", statements(20, 100)),
                    ("store", statements(20, 100)),
                ]
            }
            // Degrees follow a power law, and the hubs' numbers are scattered.
            Job::Triangles => {
                let node = |random: &mut Rng| {
                    ((random.f64().powf(2.5) * f64::from(size)) as u64 * 7919 % u64::from(size)) as u32
                };
                let edge = |random: &mut Rng, _| {
                    let ends = [node(random), node(random)];
                    (ends[0].min(ends[1]), ends[0].max(ends[1]))
                };
                vec![("edge", Pairs::from_iter(pairs(20 * size, &edge).into_iter().filter(|(from, to)| from != to)))]
            }
        }
    }
}
