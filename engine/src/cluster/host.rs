//! One engine's share on a node: its workers, and the commits that the server still reads.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use parking_lot::Mutex;

use super::handshake::{self, SILENCE};
use super::link::{Link, Outbound};
use super::memory::{Limit, needs_more};
use super::protocol::{Answer, Charter, Failure, Order, Purpose};
use super::sockets::Tether;
use super::{Credentials, mesh};
use crate::EngineError;
use crate::budget::{Interrupt, Meter};
use crate::value::{Dictionary, Glossary};
use crate::workers::indexes::Orders;
use crate::workers::shard::Share;
use crate::workers::sweep;
use crate::workers::threads::{Halt, Workers};
use crate::workers::worker::Command;

pub(super) struct Commit {
    pub share: Share,
    /// If the server's does not have all that its rows use.
    pub dictionary: Option<Dictionary>,
    pub rows: usize,
}

/// What the node's other threads know of it.
pub(super) struct Hosted {
    /// By the first epoch after each.
    pub commits: Mutex<BTreeMap<u64, Arc<Commit>>>,
    /// For links from the nodes with higher numbers.
    pub arrivals: Sender<(usize, Link)>,
    mesh: Arc<Tether>,
    halt: Arc<Halt>,
    interrupt: Interrupt,
    limit: Arc<Limit>,
    /// Set while a spare engine derives.
    may_give_way: AtomicBool,
    shortage: OnceLock<Failure>,
}

impl Hosted {
    fn stop(&self) {
        self.interrupt.raise();
        self.halt.call();
    }

    /// Stops it for want of memory, if it is spare and at work.
    pub fn give_way(&self) -> bool {
        let may = self.may_give_way.swap(false, Relaxed);
        if may {
            let reason = self.limit.no_room();
            self.shortage.get_or_init(|| Failure::OverBudget(reason));
            self.stop();
        }
        may
    }

    /// Likewise whatever it is, which loses the formation.
    pub fn give_up(&self) {
        self.shortage.get_or_init(|| Failure::Full(needs_more(self.limit.bytes)));
        self.stop();
    }

    fn failure(&self, error: EngineError) -> Failure {
        match (self.shortage.get(), self.mesh.reason(), error) {
            (Some(shortage), ..) => shortage.clone(),
            (_, Some(reason), _) => Failure::Cut(reason.into()),
            (.., EngineError::OverBudget(reason)) => Failure::OverBudget(reason),
            (.., EngineError::Stopped(reason)) => Failure::Stopped(reason),
            (.., other) => Failure::Stopped(other.to_string()),
        }
    }
}

pub(super) struct Host {
    pub hosted: Arc<Hosted>,
    charter: Charter,
    arrivals: Receiver<(usize, Link)>,
    meter: Arc<Meter>,
    workers: Option<Workers>,
    dictionary: Dictionary,
    swept: Option<usize>,
    orders: Arc<Orders>,
    /// The first epoch after the commit in hand.
    end: u64,
}

impl Host {
    pub fn new(charter: Charter, limit: Arc<Limit>) -> Host {
        let ((inbox, arrivals), interrupt, constants) = (unbounded(), Interrupt::default(), Dictionary::default());
        constants.learn(&charter.constants).expect("a dictionary has no collision with itself");
        let (meter, dictionary) = (Meter::until(charter.budget, interrupt.clone()), Dictionary::over(vec![constants]));
        let (commits, mesh, halt, may_give_way, shortage, orders) = Default::default();
        let hosted =
            Arc::new(Hosted { commits, arrivals: inbox, mesh, halt, interrupt, limit, may_give_way, shortage });
        Host { hosted, charter, arrivals, meter, workers: None, dictionary, swept: None, orders, end: 0 }
    }

    /// Until the link closes. This thread only listens, so that it hears of that while the workers are busy.
    pub fn serve(self, Link { mut inbound, mut outbound }: Link, credentials: &Credentials) -> io::Result<()> {
        let ((orders, inbox), hosted) = (unbounded(), self.hosted.clone());
        outbound.send(&0u8)?;
        std::thread::scope(|scope| {
            let obey = move || self.obey_all(&inbox, outbound, credentials);
            std::thread::Builder::new().name("host".into()).spawn_scoped(scope, obey)?;
            while let Ok(order) = inbound.receive() {
                match order {
                    Order::Release(end) => drop(hosted.commits.lock().remove(&end)),
                    order => {
                        if let Order::Stop = order {
                            hosted.stop();
                        }
                        drop(orders.send(order));
                    }
                }
            }
            hosted.mesh.cut("lost the server".into());
            hosted.stop();
            drop(orders);
            Ok(())
        })
    }

    fn obey_all(mut self, orders: &Receiver<Order>, mut outbound: Outbound, credentials: &Credentials) {
        for order in orders {
            let Some(outcome) = self.obey(order, credentials).transpose() else { continue };
            let has_failed = outcome.is_err();
            // The listening thread notices a link that has failed.
            let _ = outbound.send(&outcome.unwrap_or_else(|error| Answer::Failed(self.hosted.failure(error))));
            // That halts the other nodes' workers.
            self.workers.take_if(|_| has_failed);
        }
    }

    fn obey(&mut self, order: Order, credentials: &Credentials) -> Result<Option<Answer>, EngineError> {
        match order {
            Order::Start => return self.start(credentials).map(|()| Some(Answer::Replies(Vec::new()))),
            Order::Ask(command) => return self.workers()?.ask(command).map(Answer::Replies).map(Some),
            Order::Settle(command, glossary) => return self.settle(command, &glossary).map(Some),
            Order::Tell(command) => self.tell(command),
            Order::Stop => self.workers = None,
            Order::Release(_) => {}
        }
        Ok(None)
    }

    fn workers(&self) -> Result<&Workers, EngineError> {
        self.workers.as_ref().ok_or_else(|| EngineError::Stopped("it failed earlier".into()))
    }

    fn start(&mut self, credentials: &Credentials) -> Result<(), EngineError> {
        let (Charter { engine, addresses, number, threads, outline, .. }, hosted) = (&self.charter, &self.hosted);
        let cut = |reason: String| EngineError::Stopped(hosted.mesh.cut(reason).into());
        let mut links = Vec::from_iter(addresses.iter().map(|_| None));
        for turn in (0..addresses.len()).filter(|turn| turn != number) {
            let (peer, link) = if turn < *number {
                let link = handshake::connect(&addresses[turn], credentials, &Purpose::Mesh(*engine, *number));
                let unreached =
                    |error| cut(format!("cannot reach {}: {}", addresses[turn], handshake::describe(&error)));
                (turn, link.map_err(unreached)?)
            } else {
                self.arrivals.recv_timeout(3 * SILENCE).map_err(|_| cut("was not reached by the other nodes".into()))?
            };
            hosted.mesh.tie(link.socket());
            links[peer] = Some((link, addresses[peer].clone()));
        }
        let fabric = mesh::fabric(links, *threads, &hosted.mesh, &hosted.halt);
        let fabric = fabric.map_err(|error| cut(format!("cannot start its threads: {error}")))?;
        // The threads that carry messages need the cores on which a worker would spin.
        let workers = Workers::over(fabric, Duration::ZERO, outline.clone(), self.meter.clone(), hosted.halt.clone())?;
        self.workers.insert(workers).tell(Command::Adopt(self.dictionary.clone()));
        Ok(())
    }

    fn settle(&mut self, command: Command, glossary: &Glossary) -> Result<Answer, EngineError> {
        self.dictionary.learn(glossary)?;
        if let Command::Feed(feed) = &command {
            self.end = feed.epochs.end;
            self.meter.begin_commit(feed.is_bounded);
        }
        self.hosted.may_give_way.store(self.charter.is_spare, Relaxed);
        let (workers, summary) = self.workers()?.settle(command)?;
        // Or it could end between two looks at the memory, and leave the blame to the others.
        if self.charter.is_spare && self.hosted.limit.is_passed() {
            return Err(EngineError::OverBudget(self.hosted.limit.no_room()));
        }
        self.hosted.may_give_way.store(false, Relaxed);
        let Charter { addresses, number, threads, outline, .. } = &self.charter;
        let (first, peers, orders) = (number * threads, addresses.len() * threads, self.orders.clone());
        let share = Share { workers, first, peers, end: self.end, orders };
        let commit =
            Commit { share, dictionary: outline.is_glossing.then(|| self.dictionary.clone()), rows: summary.updates };
        self.hosted.commits.lock().insert(self.end, commit.into());
        let [rows, bytes] = self.meter.held().map(|count| count as usize);
        Ok(Answer::Settled { summary, rows, bytes, dictionary_bytes: self.dictionary.bytes() })
    }

    fn tell(&mut self, command: Command) {
        let (Some(workers), ends_commit) = (&self.workers, matches!(command, Command::Compact)) else { return };
        workers.tell(command);
        let is_due = ends_commit && self.charter.outline.lists_runs && sweep::is_due(&self.dictionary, &mut self.swept);
        if let Some(used) = is_due.then(|| workers.used(&self.dictionary).ok()).flatten() {
            (self.swept, self.dictionary) = (Some(used.bytes()), used.clone());
            workers.tell(Command::Adopt(used));
        }
    }
}
