//! Group testing: `rank`, its reports, and the paper's experiment.

mod composites;
mod desk;
mod print;
mod rank;
mod reports;
mod simulate;
mod subjects;

use anyhow::Result;

use crate::Exit;
use crate::arguments::Globals;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the best of several services by a vote on their outputs, with as few runs as possible
    #[command(
        after_help = "Examples:\n  corollary rank --services services.txt --tests tests.txt --with ./ask.sh --top 3 --jobs 8\n  corollary rank --outputs outputs.csv --top 10\n  corollary rank --name shop --slot quote --slot pay --compose 'sequence(quote, pay)' --tests tests.txt --with ./try.sh --top 1"
    )]
    Rank(Box<rank::Rank>),
    /// Show a stored ranking: its services, its tests, its oracles, or why a service has its place
    #[command(
        after_help = "Examples:\n  corollary ranking --oracles --disputed\n  corollary ranking quotes --why acme@2"
    )]
    Ranking(reports::Ranking),
    /// List the stored rankings
    #[command(after_help = "Example:\n  corollary rankings")]
    Rankings(reports::Rankings),
    /// Run the group-testing paper's experiment, in its mode and in ours, against a hidden truth
    #[command(after_help = "Example:\n  corollary simulate-ranking --top 12 --training 5")]
    SimulateRanking(simulate::Simulate),
}

impl Command {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Command::Rank(rank) => rank.run(globals),
            Command::Ranking(ranking) => ranking.run(globals),
            Command::Rankings(rankings) => rankings.run(globals),
            Command::SimulateRanking(simulate) => simulate.run(globals),
        }
    }
}
