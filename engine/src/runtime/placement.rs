//! One interface to an engine's workers, whether they are threads of this process or on nodes.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::snapshot::RowLocation;
use crate::EngineError;
use crate::budget::Meter;
use crate::cluster::{Formation, Remote};
use crate::program::Program;
use crate::value::Dictionary;
use crate::workers::indexes::IndexCache;
use crate::workers::shard::{Shard, Summary};
use crate::workers::threads::WorkerThreads;
use crate::workers::worker::{Command, ProgramInfo, Reply, Report};

/// Where an engine's workers run, and its rows are held.
#[derive(Clone, Debug)]
pub enum Placement {
    /// In this process.
    Threads(NonZeroUsize),
    /// On a cluster.
    Nodes(Formation),
}

impl Placement {
    /// The same place, for an engine that its owner can do without. If such an engine fills the memory of a node, it
    /// stops as if it had overrun its budget, and the formation is not lost.
    pub fn spare(&self) -> Placement {
        if let Placement::Nodes(formation) = self {
            Placement::Nodes(formation.for_spare_engines())
        } else {
            self.clone()
        }
    }
}

pub(super) enum Workers {
    Threads(WorkerThreads, Arc<IndexCache>),
    Nodes(Remote),
}

impl Workers {
    pub fn start(program: &Program, placement: &Placement, meter: &Arc<Meter>) -> Result<Workers, EngineError> {
        Ok(match placement {
            Placement::Threads(count) => Workers::Threads(
                WorkerThreads::start(count.get(), ProgramInfo::new(program, false), meter.clone())?,
                Arc::default(),
            ),
            Placement::Nodes(formation) => Workers::Nodes(Remote::start(formation, program, meter.clone())?),
        })
    }

    pub fn adopt(&mut self, dictionary: &Dictionary) {
        match self {
            Workers::Threads(workers, _) => workers.tell(Command::Adopt(dictionary.clone())),
            Workers::Nodes(remote) => remote.dictionary = dictionary.clone(),
        }
    }

    pub fn tell(&self, command: Command) {
        match self {
            Workers::Threads(workers, _) => workers.tell(command),
            Workers::Nodes(remote) => remote.tell(command),
        }
    }

    /// Sends a command to all workers, and returns their replies in the order of the workers.
    pub fn ask(&self, command: Command) -> Result<Vec<Reply>, EngineError> {
        match self {
            Workers::Threads(workers, _) => workers.ask(command),
            Workers::Nodes(remote) => remote.ask(command),
        }
    }

    /// Runs a command that derives rows, and waits for it. Nodes keep their reports, and send only the summary.
    pub fn settle(&mut self, command: Command) -> Result<(Vec<Report>, Summary), EngineError> {
        match self {
            Workers::Threads(workers, _) => workers.settle(command),
            Workers::Nodes(remote) => Ok((Vec::new(), remote.settle(command)?)),
        }
    }

    /// Keeps the rows as of the last [`Workers::settle`], for as long as the result lives.
    pub fn keep(&self, workers: Vec<Report>, end: u64) -> RowLocation {
        match self {
            Workers::Threads(_, indexes) => {
                RowLocation::Here(Shard { first: 0, peers: workers.len(), workers, end, indexes: indexes.clone() })
            }
            Workers::Nodes(remote) => RowLocation::OnNodes(remote.lease(end)),
        }
    }
}
