//! An engine's workers, wherever they are.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::orders::Orders;
use super::share::{Share, Summary};
use super::snapshot::Held;
use super::worker::{Command, Outline, Reply, Report};
use super::workers::Workers;
use crate::EngineError;
use crate::budget::Meter;
use crate::cluster::{Formation, Remote};
use crate::program::Program;
use crate::value::Dictionary;

/// Where an engine's workers run, and its rows are held.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Placement {
    /// In this process.
    Threads(NonZeroUsize),
    /// On a cluster.
    Nodes(Formation),
}

impl Placement {
    /// The same, for [an engine that can be done without](Formation::for_spare_engines).
    pub fn spare(&self) -> Placement {
        if let Placement::Nodes(formation) = self {
            Placement::Nodes(formation.for_spare_engines())
        } else {
            self.clone()
        }
    }
}

pub(super) enum Crew {
    Threads(Workers, Arc<Orders>),
    Nodes(Remote),
}

impl Crew {
    pub fn start(program: &Program, placement: &Placement, meter: &Arc<Meter>) -> Result<Crew, EngineError> {
        Ok(match placement {
            Placement::Threads(count) => {
                Crew::Threads(Workers::start(count.get(), Outline::new(program, false), meter.clone())?, Arc::default())
            }
            Placement::Nodes(formation) => Crew::Nodes(Remote::start(formation, program, meter.clone())?),
        })
    }

    pub fn adopt(&mut self, dictionary: &Dictionary) {
        match self {
            Crew::Threads(workers, _) => workers.tell(Command::Adopt(dictionary.clone())),
            Crew::Nodes(remote) => remote.dictionary = dictionary.clone(),
        }
    }

    pub fn tell(&self, command: Command) {
        match self {
            Crew::Threads(workers, _) => workers.tell(command),
            Crew::Nodes(remote) => remote.tell(command),
        }
    }

    /// The replies in the order of the workers.
    pub fn ask(&self, command: Command) -> Result<Vec<Reply>, EngineError> {
        match self {
            Crew::Threads(workers, _) => workers.ask(command),
            Crew::Nodes(remote) => remote.ask(command),
        }
    }

    /// Nodes keep their reports to themselves.
    pub fn settle(&mut self, command: Command) -> Result<(Vec<Report>, Summary), EngineError> {
        match self {
            Crew::Threads(workers, _) => workers.settle(command),
            Crew::Nodes(remote) => Ok((Vec::new(), remote.settle(command)?)),
        }
    }

    /// The rows as of the last settling, for as long as the result lives.
    pub fn keep(&self, workers: Vec<Report>, end: u64) -> Held {
        match self {
            Crew::Threads(_, orders) => {
                Held::Here(Share { first: 0, peers: workers.len(), workers, end, orders: orders.clone() })
            }
            Crew::Nodes(remote) => Held::OnNodes(remote.lease(end)),
        }
    }
}
