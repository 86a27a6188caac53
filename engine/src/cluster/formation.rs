//! The nodes that engines run on, until one of them is lost.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use super::Credentials;
use super::handshake::{self, TIMEOUT};
use super::link::Link;
use super::protocol::{Purpose, ReadReply, ReadRequest};
use super::sockets::SocketGroup;
use super::watch::HEARTBEAT_INTERVAL;
use crate::dataflow::exchange::owner;

/// The most links for reading that are opened to one node. Each takes a thread there, so further readers wait.
const READERS: usize = 32;

/// The payload with which any use of a lost [`Formation`], its engines or their snapshots unwinds.
///
/// It is no error value, so that no caller can take it for an empty relation or for a stopped program.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Lost(String);

impl Lost {
    /// Does the work, and turns the loss of a formation into an error. Any other panic keeps unwinding.
    pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Lost> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|panic| *panic.downcast().unwrap_or_else(|own| resume_unwind(own)))
    }
}

/// The nodes that are in use, which hold each engine's rows between them. Once it is lost, it stays so. A clone is the
/// same formation.
#[derive(Clone)]
pub struct Formation(pub(super) Arc<Members>, pub(super) Spare);

type Spare = bool;

pub(super) struct Members {
    pub addresses: Vec<String>,
    /// The worker threads of an engine on each node. Timely needs the same number on all of them.
    pub threads: usize,
    pub sockets: SocketGroup,
    credentials: Arc<Credentials>,
    readers: Vec<(Mutex<Readers>, Condvar)>,
}

#[derive(Default)]
struct Readers {
    idle: Vec<Link>,
    opened: usize,
}

impl Formation {
    pub(super) fn new(addresses: Vec<String>, threads: usize, credentials: Arc<Credentials>) -> Formation {
        let readers = addresses.iter().map(|_| Default::default()).collect();
        Formation(
            Arc::new(Members { addresses, threads, sockets: SocketGroup::default(), credentials, readers }),
            false,
        )
    }

    /// The addresses of its nodes.
    pub fn addresses(&self) -> &[String] {
        &self.0.addresses
    }

    /// The same nodes, for engines that can be done without. One that fills a node stops as if it had overrun its
    /// budget, and the formation is not lost.
    pub(crate) fn for_spare_engines(&self) -> Formation {
        Formation(self.0.clone(), true)
    }

    /// Why it is lost, if it is.
    pub fn loss(&self) -> Option<&str> {
        self.0.sockets.reason()
    }

    /// Unwinds with [`Lost`] if it is.
    pub fn check(&self) {
        self.loss().inspect(|&reason| self.lose(reason.into()));
    }

    pub(super) fn lose(&self, reason: String) -> ! {
        resume_unwind(Box::new(Lost(self.0.sockets.close(reason).into())))
    }

    pub(super) fn describe(&self, node: usize, error: &io::Error) -> String {
        format!("{} is lost: {}", self.0.addresses[node], handshake::describe(error))
    }

    /// Unwraps the outcome of talking to a node. An error loses the formation.
    pub(super) fn expect<T>(&self, node: usize, outcome: io::Result<T>) -> T {
        outcome.unwrap_or_else(|error| self.lose(self.describe(node, &error)))
    }

    /// Opens a link to a node. A node with too many new connections may hang up, so this tries again for a while. If
    /// the node is really gone, its missing heartbeat ends the formation meanwhile.
    pub(super) fn connect(&self, node: usize, purpose: &Purpose) -> Link {
        let started = Instant::now();
        loop {
            self.check();
            let link = handshake::connect(&self.0.addresses[node], &self.0.credentials, purpose);
            if link.is_ok() || started.elapsed() > TIMEOUT {
                let link = self.expect(node, link);
                self.0.sockets.add(link.socket());
                return link;
            }
            std::thread::sleep(HEARTBEAT_INTERVAL / 5);
        }
    }

    fn reader(&self, node: usize) -> Link {
        let (readers, returned) = &self.0.readers[node];
        let mut readers = readers.lock();
        while readers.idle.is_empty() && readers.opened == READERS {
            returned.wait_for(&mut readers, HEARTBEAT_INTERVAL);
            self.check();
        }
        readers.idle.pop().unwrap_or_else(move || {
            readers.opened += 1;
            drop(readers);
            self.connect(node, &Purpose::Read)
        })
    }

    /// The node that has the rows which begin with this.
    pub(super) fn owner(&self, row: &[u32]) -> usize {
        owner(row, self.0.addresses.len() * self.0.threads) / self.0.threads
    }

    /// Sends each node its request, if it has one, and then collects the replies. So the nodes work at the same time.
    pub(super) fn read(&self, request: impl Fn(usize) -> Option<ReadRequest>) -> Vec<ReadReply> {
        self.check();
        let send = |node: usize| {
            let (request, mut link) = (request(node)?, self.reader(node));
            self.expect(node, link.outbound.send(&request));
            Some((node, link))
        };
        let receive = |(node, mut link): (usize, Link)| {
            let found: Option<ReadReply> = self.expect(node, link.inbound.receive());
            let (readers, returned) = &self.0.readers[node];
            readers.lock().idle.push(link);
            returned.notify_one();
            found.unwrap_or_else(|| self.lose(format!("{} has dropped its share", self.0.addresses[node])))
        };
        // Links are taken in the order of the nodes, so no two readers wait for each other's.
        Vec::from_iter((0..self.0.addresses.len()).filter_map(send)).into_iter().map(receive).collect()
    }
}

impl std::fmt::Debug for Formation {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_tuple("Formation").field(&self.0.addresses).finish()
    }
}
