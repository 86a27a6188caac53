//! Tracks which nodes are up, and chooses those to use.
//!
//! Changing the nodes means deriving everything again, so it should happen seldom, but never leave a dead node in use.
//! Each node's heartbeat says which other nodes it can reach. From those the cluster works out the largest group in
//! which all reach each other. It ends the formation at once when a member fails, but waits before it takes a node
//! back.
//!
//! For example, if A and B both reach C but not each other, one of A and B is left out.

use std::io;
use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;

use super::formation::Members;
use super::memory::needs_more;
use super::protocol::Heartbeat;
use super::watch::{HEARTBEAT_INTERVAL, watch};
use super::{ClusterError, Credentials, Formation, handshake};

/// While some node is missing, the others must have stayed the same for this long, since more changes tend to follow
/// one.
const SETTLING_TIME: Duration = Duration::from_secs(1);
/// Taking a node back pauses the server. So the node must first stay up for a time, which doubles with each recent
/// loss.
const LONGEST_PROBATION: Duration = Duration::from_secs(60);
/// A node that has been lost this often lately must serve its probation even if a new formation is being made anyway.
const FLAPPING: usize = 3;
const RECENT: Duration = Duration::from_secs(300);

/// What a node is to its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeState {
    /// It is in the formation.
    InUse,
    /// It answers, but is not in the formation.
    Idle,
    /// It does not answer.
    Down,
    /// It has another secret or build, or is no node.
    Refused,
}

/// A node, as last heard. The figures are of its whole process, and zero if it does not answer.
#[derive(Clone, Debug)]
pub struct NodeStatus {
    /// Its address, as it was given.
    pub address: String,
    /// What it is to the cluster.
    pub state: NodeState,
    /// Why it is not in use, if anything is wrong.
    pub problem: Option<String>,
    /// The threads that each engine has there, or could have.
    pub workers: usize,
    /// The rows that it holds of all relations, with their recent changes. Indexes are not counted.
    pub rows: u64,
    /// Its resident memory, in bytes.
    pub memory: u64,
    /// The bytes that it has sent.
    pub sent: u64,
    /// The bytes that it has received.
    pub received: u64,
}

/// Watches nodes until it is dropped. It ends its formation when a member is lost, and when more nodes could be used.
pub struct Cluster(Arc<Shared>);

struct Shared {
    addresses: Vec<String>,
    least: usize,
    credentials: Arc<Credentials>,
    membership: Mutex<Membership>,
}

struct Membership {
    nodes: Vec<NodeRecord>,
    /// The largest group of nodes that all reach each other, and since when it has been that group.
    best: (Vec<usize>, Instant),
    current: Option<(Vec<usize>, Weak<Members>)>,
    /// Since when a formation has been wanted.
    wanted: Option<Instant>,
}

struct NodeRecord {
    heartbeat: Result<Heartbeat, (NodeState, String)>,
    when: Instant,
    losses: Vec<Instant>,
}

impl Cluster {
    /// Each address is `HOST:PORT`, and must lead to the same node from all the others. No formation has fewer
    /// than `least`.
    pub fn watch(
        addresses: Vec<String>,
        least: NonZeroUsize,
        credentials: Credentials,
    ) -> Result<Cluster, ClusterError> {
        let unheard = || NodeRecord {
            heartbeat: Err((NodeState::Down, "it has not answered yet".into())),
            when: Instant::now(),
            losses: Vec::new(),
        };
        let nodes = addresses.iter().map(|_| unheard()).collect();
        let membership =
            Mutex::new(Membership { nodes, best: (Vec::new(), Instant::now()), current: None, wanted: None });
        let shared = Arc::new(Shared { addresses, least: least.get(), credentials: credentials.into(), membership });
        for (node, address) in shared.addresses.iter().enumerate() {
            let own = Arc::downgrade(&shared);
            let on_heartbeat =
                move |heartbeat| own.upgrade().map(|shared| shared.on_heartbeat(node, heartbeat)).is_some();
            let watched = watch(address.clone(), shared.addresses.clone(), shared.credentials.clone(), on_heartbeat);
            watched.map_err(|cause| ClusterError::Io("start a thread".into(), cause))?;
        }
        Ok(Cluster(shared))
    }

    /// Ends the last formation, and makes a new one of the most nodes that work together. It gives `None` until they
    /// have settled, and while they are not more than `more_than`. Call it until it gives a formation.
    pub fn form(&self, more_than: usize) -> Option<Formation> {
        let membership = &mut *self.0.membership.lock();
        membership.formation().inspect(|(_, last)| _ = last.sockets.close("another formation is wanted".into()));
        let ((mut members, since), wanted) =
            (membership.best.clone(), *membership.wanted.get_or_insert_with(Instant::now));
        // A link can fail before a heartbeat is missed, so only heartbeats that came after the request count.
        let is_stale = members.iter().any(|&node| membership.nodes[node].when <= wanted);
        if is_stale || members.len() < membership.nodes.len() && since.elapsed() < SETTLING_TIME {
            return None;
        }
        let is_steady =
            |&node: &usize| membership.losses(node) < FLAPPING || since.elapsed() > membership.probation(node);
        if members.iter().copied().filter(is_steady).count() >= self.0.least {
            members.retain(is_steady);
        }
        if members.len() < self.0.least || members.len() <= more_than {
            return None;
        }
        membership.wanted = None;
        let threads = members.iter().filter_map(|&node| Some(membership.heartbeat(node)?.workers)).min()?;
        let addresses = members.iter().map(|&node| self.0.addresses[node].clone()).collect();
        let formation = Formation::new(addresses, threads, self.0.credentials.clone());
        membership.current = Some((members, Arc::downgrade(&formation.0)));
        Some(formation)
    }

    /// The status of each node, in the order of their addresses.
    pub fn nodes(&self) -> Vec<NodeStatus> {
        let (membership, addresses) = (self.0.membership.lock(), &self.0.addresses);
        let (members, threads) =
            membership.formation().map(|(members, own)| (members, own.threads)).unwrap_or_default();
        let status = |node: usize| {
            let Heartbeat { workers, rows, memory, traffic, .. } =
                membership.heartbeat(node).cloned().unwrap_or_default();
            let (state, problem, workers) = match &membership.nodes[node].heartbeat {
                Err((state, problem)) => (*state, Some(problem.clone()), workers),
                Ok(_) if members.contains(&node) => (NodeState::InUse, None, threads),
                Ok(_) => (
                    NodeState::Idle,
                    membership
                        .best
                        .0
                        .iter()
                        .find_map(|&other| self.0.conflict(&membership, [node, other]))
                        .or_else(|| membership.shortage(node)),
                    workers,
                ),
            };
            let (address, [sent, received]) = (addresses[node].clone(), traffic);
            NodeStatus { address, state, problem, workers, rows, memory, sent, received }
        };
        (0..addresses.len()).map(status).collect()
    }
}

impl Membership {
    fn heartbeat(&self, node: usize) -> Option<&Heartbeat> {
        self.nodes[node].heartbeat.as_ref().ok()
    }

    /// The current formation with its members, unless it is lost.
    fn formation(&self) -> Option<(&[usize], Arc<Members>)> {
        let (members, formation) = self.current.as_ref()?;
        Some((members, formation.upgrade().filter(|own| own.sockets.reason().is_none())?))
    }

    fn losses(&self, node: usize) -> usize {
        self.nodes[node].losses.iter().filter(|when| when.elapsed() < RECENT).count()
    }

    fn probation(&self, node: usize) -> Duration {
        (HEARTBEAT_INTERVAL * (2 << self.losses(node).min(10))).min(LONGEST_PROBATION)
    }

    /// The memory that these nodes offer together. They all hold equal parts, so the smallest node decides.
    fn room(&self, nodes: impl Iterator<Item = usize> + Clone) -> u128 {
        let least = nodes
            .clone()
            .map(|node| self.heartbeat(node).and_then(|heartbeat| heartbeat.limit).unwrap_or(u64::MAX))
            .min();
        nodes.count() as u128 * u128::from(least.unwrap_or_default())
    }

    fn shortage(&self, node: usize) -> Option<String> {
        self.heartbeat(node)
            .filter(|heartbeat| heartbeat.overflows > 0)
            .map(|heartbeat| format!("it {}", needs_more(heartbeat.limit)))
    }
}

impl Shared {
    /// Why two nodes that answer cannot work together.
    fn conflict(&self, membership: &Membership, [one, other]: [usize; 2]) -> Option<String> {
        let reaches =
            |from: usize, to: usize| Some(membership.heartbeat(from)?.reaches[to]? == membership.heartbeat(to)?.id);
        let unreached = [(one, other), (other, one)].into_iter().find(|&(from, to)| reaches(from, to) != Some(true));
        match unreached {
            _ if one == other => None,
            _ if membership.heartbeat(one)?.id == membership.heartbeat(other)?.id => {
                Some(format!("{} and {} are the same node", self.addresses[one], self.addresses[other]))
            }
            unreached => {
                unreached.map(|(from, to)| format!("{} cannot reach {}", self.addresses[from], self.addresses[to]))
            }
        }
    }

    /// Chooses the nodes to use. It leaves out the node with the most conflicts until there are none. Then it leaves
    /// out nodes that have run out of memory, if the others have more room without them.
    fn best(&self, membership: &Membership) -> Vec<usize> {
        let mut nodes =
            Vec::from_iter((0..membership.nodes.len()).filter(|&node| membership.heartbeat(node).is_some()));
        loop {
            let conflicts =
                |&node: &usize| nodes.iter().filter_map(|&other| self.conflict(membership, [node, other])).count();
            let Some(worst) = nodes.iter().map(conflicts).position_max().filter(|&at| conflicts(&nodes[at]) > 0) else {
                break;
            };
            nodes.remove(worst);
        }
        let small = nodes.iter().copied().filter(|&node| membership.shortage(node).is_some());
        let small = small.sorted_by_key(|&node| membership.room([node].into_iter())).collect_vec();
        let without = |count: usize| Vec::from_iter(nodes.iter().copied().filter(|own| !small[..count].contains(own)));
        let choices = (0..=small.len()).rev().map(without).filter(|rest| rest.len() >= self.least);
        choices.max_by_key(|rest| membership.room(rest.iter().copied())).unwrap_or_else(|| nodes.clone())
    }

    fn on_heartbeat(&self, node: usize, heartbeat: io::Result<Heartbeat>) {
        let (membership, address) = (&mut *self.membership.lock(), &self.addresses[node]);
        let state = |error: &io::Error| if handshake::is_refusal(error) { NodeState::Refused } else { NodeState::Down };
        let heartbeat = heartbeat.map_err(|error| (state(&error), handshake::describe(&error)));
        membership.nodes[node].when = Instant::now();
        match (std::mem::replace(&mut membership.nodes[node].heartbeat, heartbeat), &membership.nodes[node].heartbeat) {
            (Ok(old), Ok(new)) if new.overflows > old.overflows => {
                let formation = membership.formation().filter(|(members, _)| members.contains(&node));
                formation.inspect(|(_, own)| _ = own.sockets.close(format!("{address} {}", needs_more(new.limit))));
            }
            (Err(_), Ok(_)) => tracing::info!(node = address, "a node is up"),
            (old, Err(new)) if old.as_ref().err() != Some(new) => {
                tracing::warn!(node = address, problem = new.1, "a node cannot be used")
            }
            _ => {}
        }
        let best = self.best(membership);
        if best != membership.best.0 {
            for &lost in membership.best.0.iter().filter(|node| !best.contains(node)) {
                membership.nodes[lost].losses.retain(|when| when.elapsed() < RECENT);
                membership.nodes[lost].losses.push(Instant::now());
            }
            membership.best = (best, Instant::now());
        }
        let Some((members, formation)) = membership.formation() else { return };
        if let Some(reason) = self.reason_to_end(membership, members) {
            formation.sockets.close(reason);
        }
    }

    /// Why a formation of these members should end, if it should.
    fn reason_to_end(&self, membership: &Membership, members: &[usize]) -> Option<String> {
        let lost = |&node: &usize| {
            Some(format!("{} is lost: {}", self.addresses[node], membership.nodes[node].heartbeat.as_ref().err()?.1))
        };
        let conflict =
            || members.iter().array_combinations().find_map(|[&one, &other]| self.conflict(membership, [one, other]));
        let growth = || {
            let (best, since) = &membership.best;
            let mut new = best.iter().filter(|node| !members.contains(node));
            let is_due = best.len() > members.len() && new.all(|&node| since.elapsed() > membership.probation(node));
            is_due.then(|| format!("{} nodes could be used", best.len()))
        };
        members.iter().find_map(lost).or_else(conflict).or_else(growth)
    }
}
