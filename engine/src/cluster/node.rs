//! A compute node: it holds shares of engines for whoever proves the secret, and stores nothing.

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::handshake::{self, SILENCE};
use super::host::{Commit, Host, Hosted};
use super::link::{Link, TRAFFIC};
use super::protocol::{Charter, Found, Id, Pulse, Purpose, Request, Spot, new_id};
use super::tether::hang_up;
use super::watch::watch;
use super::{ClusterError, Credentials};
use crate::dataflow::updates::Updates;
use crate::runtime::share::difference;

/// Past this many connections that have proved nothing, the oldest is closed. So strangers cannot keep the server out.
const UNPROVED: usize = 128;
/// A refusal is logged once in this time, since the refused keep trying.
const REMINDER: Duration = Duration::from_secs(60);
const MEMORY_GLANCE: Duration = Duration::from_millis(20);

/// A process that runs workers for a [`Cluster`](crate::Cluster).
#[derive(Debug)]
#[non_exhaustive]
pub struct Node {
    /// Threads for each engine. A formation uses as many on each node as its smallest offers.
    pub workers: NonZeroUsize,
    /// If the process takes more bytes than this, it gives up all its shares, and the formations that use it are lost.
    pub memory: Option<u64>,
    /// Called when an engine's share has been freed, so that the program can give the memory back.
    pub after_freeing: fn(),
    listener: TcpListener,
    credentials: Arc<Credentials>,
}

struct Shared {
    node: Node,
    id: Id,
    engines: Mutex<FxHashMap<Id, Arc<Hosted>>>,
    unproved: Mutex<VecDeque<Weak<TcpStream>>>,
    refusals: Mutex<VecDeque<(IpAddr, String, Instant)>>,
}

fn memory() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

impl Node {
    /// Listens on `HOST:PORT`.
    pub fn bind(address: &str, credentials: Credentials, workers: NonZeroUsize) -> Result<Node, ClusterError> {
        let listener = TcpListener::bind(address);
        let listener = listener.map_err(|cause| ClusterError::Io(format!("listen on {address}"), cause))?;
        Ok(Node { workers, memory: None, after_freeing: || (), listener, credentials: credentials.into() })
    }

    /// Where it listens.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until the process ends.
    pub fn serve(self) -> ! {
        let (engines, unproved, refusals) = Default::default();
        let shared = Arc::new(Shared { node: self, id: new_id(), engines, unproved, refusals });
        if let Some(most) = shared.node.memory {
            let shared = shared.clone();
            std::thread::spawn(move || shared.keep_within(most));
        }
        loop {
            let own = shared.clone();
            let spawn = |(socket, from)| std::thread::Builder::new().spawn(move || own.greet(Arc::new(socket), from));
            if let Err(error) = shared.node.listener.accept().and_then(spawn) {
                tracing::warn!(%error, "a connection cannot be taken");
                std::thread::sleep(SILENCE / 10);
            }
        }
    }
}

impl Shared {
    fn keep_within(&self, most: u64) -> ! {
        let reason = format!("needs more than its {} MiB of memory", most >> 20);
        loop {
            if memory() > most {
                self.engines.lock().values().for_each(|engine| engine.give_up(&reason));
            }
            std::thread::sleep(MEMORY_GLANCE);
        }
    }

    fn greet(&self, socket: Arc<TcpStream>, from: SocketAddr) {
        let (own, mut unproved) = (Arc::downgrade(&socket), self.unproved.lock());
        unproved.push_back(own.clone());
        (unproved.len() > UNPROVED).then(|| unproved.pop_front().map(hang_up));
        drop(unproved);
        let accepted = handshake::accept(socket, &self.node.credentials);
        self.unproved.lock().retain(|other| !other.ptr_eq(&own));
        // However a link ends, its other end is the one to act.
        let _ = match accepted {
            Ok((link, Purpose::Watch(peers))) => self.give_pulses(link, peers),
            Ok((link, Purpose::Host(charter))) => self.host(link, *charter, from),
            Ok((link, Purpose::Read)) => self.answer_requests(link),
            Ok((link, Purpose::Mesh(engine, peer))) => {
                self.engines.lock().get(&engine).inspect(|own| drop(own.arrivals.send((peer, link))));
                Ok(())
            }
            Err(error) if handshake::is_refusal(&error) => return self.note_refusal(from.ip(), error.to_string()),
            Err(error) => Err(error),
        };
    }

    fn note_refusal(&self, from: IpAddr, reason: String) {
        let mut refusals = self.refusals.lock();
        refusals.retain(|(.., when)| when.elapsed() < REMINDER);
        if refusals.len() < UNPROVED && !refusals.iter().any(|(other, same, _)| *other == from && *same == reason) {
            tracing::warn!(%from, reason, "refused a connection");
            refusals.push_back((from, reason, Instant::now()));
        }
    }

    fn give_pulses(&self, mut link: Link, peers: Vec<String>) -> io::Result<()> {
        let reaches = Arc::new(Mutex::new(vec![None; peers.len()]));
        for (number, peer) in peers.into_iter().enumerate() {
            let reaches = Arc::downgrade(&reaches);
            watch(peer, Vec::new(), self.node.credentials.clone(), move |pulse| {
                reaches.upgrade().map(|all| all.lock()[number] = pulse.ok().map(|pulse| pulse.id)).is_some()
            })?;
        }
        loop {
            link.inbound.receive::<u8>()?;
            let latest =
                |engine: &Arc<Hosted>| engine.commits.lock().last_key_value().map(|(_, last)| last.rows as u64);
            let pulse = Pulse {
                id: self.id,
                workers: self.node.workers.get(),
                rows: self.engines.lock().values().filter_map(latest).sum(),
                memory: memory(),
                traffic: TRAFFIC.each_ref().map(|bytes| bytes.load(Relaxed)),
                reaches: reaches.lock().clone(),
            };
            link.outbound.send(&pulse)?;
        }
    }

    fn host(&self, link: Link, charter: Charter, server: SocketAddr) -> io::Result<()> {
        tracing::debug!(%server, nodes = charter.addresses.len(), "an engine starts");
        let (engine, host) = (charter.engine, Host::new(charter));
        self.engines.lock().insert(engine, host.hosted.clone());
        let served = host.serve(link, &self.node.credentials);
        let freed = self.engines.lock().remove(&engine);
        drop(freed);
        (self.node.after_freeing)();
        served
    }

    fn answer_requests(&self, mut link: Link) -> io::Result<()> {
        loop {
            let found = self.find(link.inbound.receive()?);
            link.outbound.send(&found)?;
        }
    }

    fn commit(&self, at: Spot) -> Option<Arc<Commit>> {
        self.engines.lock().get(&at.engine)?.commits.lock().get(&at.end).cloned()
    }

    fn find(&self, request: Request) -> Option<Found> {
        let spots = match request {
            Request::Difference(sides) => sides,
            Request::Select { at, .. } | Request::Count(at) | Request::Round(at, _) | Request::Changes(at) => {
                [Some(at), None]
            }
        };
        let commits = spots.map(|at| self.commit(at?));
        let sides = [0, 1].map(|side| Some(commits[side].as_ref()?.share.at(spots[side]?.home, spots[side]?.epoch)));
        let mut found = Found::default();
        match request {
            _ if sides.iter().flatten().count() < spots.iter().flatten().count() => return None,
            Request::Select { keys, offsets, .. } => {
                found.rows =
                    Updates::of_rows(sides[0]?.select(&keys, offsets.as_deref()).into_iter().map(|row| (row, 1)))
            }
            Request::Count(_) => found.number = sides[0]?.count(),
            Request::Round(_, row) => found.number = sides[0]?.round(&row),
            Request::Changes(_) => found.rows = Updates::of_rows(sides[0]?.changes()),
            Request::Difference(_) => found.rows = Updates::of_rows(difference(sides)),
        }
        let dictionaries = commits.iter().flatten().filter_map(|commit| commit.dictionary.as_ref());
        found.glossaries = dictionaries.map(|own| own.glossary(found.rows.iter().map(|update| update.row))).collect();
        Some(found)
    }
}
