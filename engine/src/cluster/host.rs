//! One engine's part on a node: its workers, and the commits that the server still reads.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use parking_lot::Mutex;

use super::handshake::{self, TIMEOUT};
use super::link::{Link, Outbound};
use super::memory::{MemoryLimit, needs_more};
use super::protocol::{EngineSpec, Failure, HostCommand, HostReply, Purpose};
use super::sockets::SocketGroup;
use super::{Credentials, mesh};
use crate::EngineError;
use crate::budget::{Interrupt, Meter};
use crate::value::{Dictionary, Excerpt};
use crate::workers::indexes::IndexCache;
use crate::workers::shard::Shard;
use crate::workers::sweep;
use crate::workers::threads::{StopSignal, WorkerThreads};
use crate::workers::worker::Command;

pub(super) struct Commit {
    pub shard: Shard,
    /// The node's own dictionary, if the rows may use values that the server does not have.
    pub dictionary: Option<Dictionary>,
    pub rows: usize,
}

/// What the node's other threads need of a [`Host`], to read its commits and to stop it.
pub(super) struct HostHandle {
    /// The commits that the server has not released, each under the first epoch after it.
    pub commits: Mutex<BTreeMap<u64, Arc<Commit>>>,
    /// Takes the links that the nodes with higher numbers open to this one.
    pub arrivals: Sender<(usize, Link)>,
    mesh: Arc<SocketGroup>,
    stop: Arc<StopSignal>,
    interrupt: Interrupt,
    limit: Arc<MemoryLimit>,
    /// Set while a spare engine derives.
    is_stoppable: AtomicBool,
    shortage: OnceLock<Failure>,
}

impl HostHandle {
    fn stop(&self) {
        self.interrupt.raise();
        self.stop.raise();
    }

    /// Stops the engine for lack of memory, if it is a spare one and at work. Returns whether it did.
    pub fn stop_if_spare(&self) -> bool {
        let may = self.is_stoppable.swap(false, Relaxed);
        if may {
            let reason = self.limit.no_room();
            self.shortage.get_or_init(|| Failure::OverBudget(reason));
            self.stop();
        }
        may
    }

    /// Stops the engine for lack of memory even if it is not spare, which loses the formation.
    pub fn give_up(&self) {
        self.shortage.get_or_init(|| Failure::Full(needs_more(self.limit.bytes)));
        self.stop();
    }

    fn failure(&self, error: EngineError) -> Failure {
        match (self.shortage.get(), self.mesh.reason(), error) {
            (Some(shortage), ..) => shortage.clone(),
            (_, Some(reason), _) => Failure::Disconnected(reason.into()),
            (.., EngineError::OverBudget(reason)) => Failure::OverBudget(reason),
            (.., EngineError::Stopped(reason)) => Failure::Stopped(reason),
            (.., other) => Failure::Stopped(other.to_string()),
        }
    }
}

pub(super) struct Host {
    pub handle: Arc<HostHandle>,
    spec: EngineSpec,
    arrivals: Receiver<(usize, Link)>,
    meter: Arc<Meter>,
    workers: Option<WorkerThreads>,
    dictionary: Dictionary,
    swept: Option<usize>,
    indexes: Arc<IndexCache>,
    /// The first epoch after the current commit.
    end: u64,
}

impl Host {
    pub fn new(spec: EngineSpec, limit: Arc<MemoryLimit>) -> Host {
        let ((inbox, arrivals), interrupt, constants) = (unbounded(), Interrupt::default(), Dictionary::default());
        constants.learn(&spec.constants).expect("a dictionary has no collision with itself");
        let (meter, dictionary) = (Meter::until(spec.budget, interrupt.clone()), Dictionary::over(vec![constants]));
        let (commits, mesh, stop, is_stoppable, shortage, indexes) = Default::default();
        let handle =
            Arc::new(HostHandle { commits, arrivals: inbox, mesh, stop, interrupt, limit, is_stoppable, shortage });
        Host { handle, spec, arrivals, meter, workers: None, dictionary, swept: None, indexes, end: 0 }
    }

    /// Serves the server until the link closes. This thread only listens, so that it notices that while the workers are
    /// busy.
    pub fn serve(self, Link { mut inbound, mut outbound }: Link, credentials: &Credentials) -> io::Result<()> {
        let ((requests, inbox), handle) = (unbounded(), self.handle.clone());
        outbound.send(&0u8)?;
        std::thread::scope(|scope| {
            let execute = move || self.execute_all(&inbox, outbound, credentials);
            std::thread::Builder::new().name("host".into()).spawn_scoped(scope, execute)?;
            while let Ok(request) = inbound.receive() {
                match request {
                    HostCommand::Release(end) => drop(handle.commits.lock().remove(&end)),
                    request => {
                        if let HostCommand::Stop = request {
                            handle.stop();
                        }
                        drop(requests.send(request));
                    }
                }
            }
            handle.mesh.close("lost the server".into());
            handle.stop();
            drop(requests);
            Ok(())
        })
    }

    fn execute_all(mut self, requests: &Receiver<HostCommand>, mut outbound: Outbound, credentials: &Credentials) {
        for request in requests {
            let Some(outcome) = self.execute(request, credentials).transpose() else { continue };
            let has_failed = outcome.is_err();
            // The listening thread notices a link that has failed.
            let _ = outbound.send(&outcome.unwrap_or_else(|error| HostReply::Failed(self.handle.failure(error))));
            // Dropping the workers closes their streams, which stops the workers on the other nodes too.
            self.workers.take_if(|_| has_failed);
        }
    }

    fn execute(&mut self, request: HostCommand, credentials: &Credentials) -> Result<Option<HostReply>, EngineError> {
        match request {
            HostCommand::Start => return self.start(credentials).map(|()| Some(HostReply::Replies(Vec::new()))),
            HostCommand::Ask(command) => return self.workers()?.ask(command).map(HostReply::Replies).map(Some),
            HostCommand::Settle(command, excerpt) => return self.settle(command, &excerpt).map(Some),
            HostCommand::Tell(command) => self.tell(command),
            HostCommand::Stop => self.workers = None,
            HostCommand::Release(_) => {}
        }
        Ok(None)
    }

    fn workers(&self) -> Result<&WorkerThreads, EngineError> {
        self.workers.as_ref().ok_or_else(|| EngineError::Stopped("it failed earlier".into()))
    }

    fn start(&mut self, credentials: &Credentials) -> Result<(), EngineError> {
        let (EngineSpec { engine, addresses, number, threads, info, .. }, handle) = (&self.spec, &self.handle);
        let close = |reason: String| EngineError::Stopped(handle.mesh.close(reason).into());
        let mut links = Vec::from_iter(addresses.iter().map(|_| None));
        for turn in (0..addresses.len()).filter(|turn| turn != number) {
            let (peer, link) = if turn < *number {
                let link = handshake::connect(&addresses[turn], credentials, &Purpose::Mesh(*engine, *number));
                let unreached =
                    |error| close(format!("cannot reach {}: {}", addresses[turn], handshake::describe(&error)));
                (turn, link.map_err(unreached)?)
            } else {
                self.arrivals
                    .recv_timeout(3 * TIMEOUT)
                    .map_err(|_| close("was not reached by the other nodes".into()))?
            };
            handle.mesh.add(link.socket());
            links[peer] = Some((link, addresses[peer].clone()));
        }
        let channels = mesh::channels(links, *threads, &handle.mesh, &handle.stop);
        let channels = channels.map_err(|error| close(format!("cannot start its threads: {error}")))?;
        // The threads that carry messages need the cores on which a worker would spin.
        let workers =
            WorkerThreads::over(channels, Duration::ZERO, info.clone(), self.meter.clone(), handle.stop.clone())?;
        self.workers.insert(workers).tell(Command::Adopt(self.dictionary.clone()));
        Ok(())
    }

    fn settle(&mut self, command: Command, excerpt: &Excerpt) -> Result<HostReply, EngineError> {
        self.dictionary.learn(excerpt)?;
        if let Command::Feed(feed) = &command {
            self.end = feed.epochs.end;
            self.meter.begin_commit(feed.is_bounded);
        }
        self.handle.is_stoppable.store(self.spec.is_spare, Relaxed);
        let (workers, summary) = self.workers()?.settle(command)?;
        // Check the memory here too. Otherwise a spare engine could finish between two polls, and the others would be
        // stopped for it.
        if self.spec.is_spare && self.handle.limit.is_passed() {
            return Err(EngineError::OverBudget(self.handle.limit.no_room()));
        }
        self.handle.is_stoppable.store(false, Relaxed);
        let EngineSpec { addresses, number, threads, info, .. } = &self.spec;
        let (first, peers, indexes) = (number * threads, addresses.len() * threads, self.indexes.clone());
        let shard = Shard { workers, first, peers, end: self.end, indexes };
        let commit =
            Commit { shard, dictionary: info.sends_values.then(|| self.dictionary.clone()), rows: summary.updates };
        self.handle.commits.lock().insert(self.end, commit.into());
        let [rows, bytes] = self.meter.held().map(|count| count as usize);
        Ok(HostReply::Settled { summary, rows, bytes, dictionary_bytes: self.dictionary.bytes() })
    }

    fn tell(&mut self, command: Command) {
        let (Some(workers), ends_commit) = (&self.workers, matches!(command, Command::Compact)) else { return };
        workers.tell(command);
        let is_due = ends_commit && self.spec.info.lists_runs && sweep::is_due(&self.dictionary, &mut self.swept);
        if let Some(used) = is_due.then(|| workers.used(&self.dictionary).ok()).flatten() {
            (self.swept, self.dictionary) = (Some(used.bytes()), used.clone());
            workers.tell(Command::Adopt(used));
        }
    }
}
