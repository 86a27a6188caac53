//! Knows which nodes are up, and which of them to use.

use std::io;
use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;

use super::formation::Members;
use super::memory::needs_more;
use super::protocol::Pulse;
use super::watch::{BEAT, watch};
use super::{ClusterError, Credentials, Formation, handshake};

/// While some node is missing, the others must have stayed the same for this long, since more changes tend to follow one.
const CALM: Duration = Duration::from_secs(1);
/// A node that returns costs a pause. So it must first stay up for a time, which doubles with each recent loss.
const LONGEST_PROBATION: Duration = Duration::from_secs(60);
/// A node that has been lost this often lately is not used before that time even if there is a pause anyway.
const FLAPPING: usize = 3;
const RECENT: Duration = Duration::from_secs(300);

/// What a node is to its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeState {
    /// It is in the formation.
    InUse,
    /// It answers, and is not.
    Idle,
    /// It does not answer.
    Down,
    /// It has another secret or build, or is no node.
    Refused,
}

/// A node, as last heard. The figures are of its whole process, and zero if it does not answer.
#[derive(Clone, Debug)]
pub struct NodeStatus {
    /// As it was given.
    pub address: String,
    /// What it is to the cluster.
    pub state: NodeState,
    /// Why it is not in use, if anything is wrong.
    pub problem: Option<String>,
    /// The threads that each engine has there, or could have.
    pub workers: usize,
    /// In its shares of relations, with their recent changes. Indexes are not counted.
    pub rows: u64,
    /// Resident, in bytes.
    pub memory: u64,
    /// In bytes.
    pub sent: u64,
    /// In bytes.
    pub received: u64,
}

/// Watches nodes until it is dropped. It ends its formation when a member is lost, and when more nodes could be used.
pub struct Cluster(Arc<Shared>);

struct Shared {
    addresses: Vec<String>,
    least: usize,
    credentials: Arc<Credentials>,
    roll: Mutex<Roll>,
}

struct Roll {
    nodes: Vec<Heard>,
    /// The most nodes that all reach each other, and since when.
    best: (Vec<usize>, Instant),
    current: Option<(Vec<usize>, Weak<Members>)>,
    /// Since when a formation has been wanted.
    wanted: Option<Instant>,
}

struct Heard {
    pulse: Result<Pulse, (NodeState, String)>,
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
        let unheard = || Heard {
            pulse: Err((NodeState::Down, "it has not answered yet".into())),
            when: Instant::now(),
            losses: Vec::new(),
        };
        let nodes = addresses.iter().map(|_| unheard()).collect();
        let roll = Mutex::new(Roll { nodes, best: (Vec::new(), Instant::now()), current: None, wanted: None });
        let shared = Arc::new(Shared { addresses, least: least.get(), credentials: credentials.into(), roll });
        for (node, address) in shared.addresses.iter().enumerate() {
            let own = Arc::downgrade(&shared);
            let hear = move |pulse| own.upgrade().map(|shared| shared.hear(node, pulse)).is_some();
            let watched = watch(address.clone(), shared.addresses.clone(), shared.credentials.clone(), hear);
            watched.map_err(|cause| ClusterError::Io("start a thread".into(), cause))?;
        }
        Ok(Cluster(shared))
    }

    /// Ends the last formation. It gives one of the most nodes that work together, once they have settled, if they are
    /// more than `more_than`. Call it until it does.
    pub fn form(&self, more_than: usize) -> Option<Formation> {
        let roll = &mut *self.0.roll.lock();
        roll.formation().inspect(|(_, last)| _ = last.tether.cut("another formation is wanted".into()));
        let ((mut members, since), wanted) = (roll.best.clone(), *roll.wanted.get_or_insert_with(Instant::now));
        // A link can tell of a loss before the pulse does.
        let is_stale = members.iter().any(|&node| roll.nodes[node].when <= wanted);
        if is_stale || members.len() < roll.nodes.len() && since.elapsed() < CALM {
            return None;
        }
        let is_steady = |&node: &usize| roll.losses(node) < FLAPPING || since.elapsed() > roll.probation(node);
        if members.iter().copied().filter(is_steady).count() >= self.0.least {
            members.retain(is_steady);
        }
        if members.len() < self.0.least || members.len() <= more_than {
            return None;
        }
        roll.wanted = None;
        let threads = members.iter().filter_map(|&node| Some(roll.pulse(node)?.workers)).min()?;
        let addresses = members.iter().map(|&node| self.0.addresses[node].clone()).collect();
        let formation = Formation::new(addresses, threads, self.0.credentials.clone());
        roll.current = Some((members, Arc::downgrade(&formation.0)));
        Some(formation)
    }

    /// In the order of their addresses.
    pub fn nodes(&self) -> Vec<NodeStatus> {
        let (roll, addresses) = (self.0.roll.lock(), &self.0.addresses);
        let (members, threads) = roll.formation().map(|(members, own)| (members, own.threads)).unwrap_or_default();
        let status = |node: usize| {
            let Pulse { workers, rows, memory, traffic, .. } = roll.pulse(node).cloned().unwrap_or_default();
            let (state, problem, workers) = match &roll.nodes[node].pulse {
                Err((state, problem)) => (*state, Some(problem.clone()), workers),
                Ok(_) if members.contains(&node) => (NodeState::InUse, None, threads),
                Ok(_) => (
                    NodeState::Idle,
                    roll.best
                        .0
                        .iter()
                        .find_map(|&other| self.0.rift(&roll, [node, other]))
                        .or_else(|| roll.shortage(node)),
                    workers,
                ),
            };
            let (address, [sent, received]) = (addresses[node].clone(), traffic);
            NodeStatus { address, state, problem, workers, rows, memory, sent, received }
        };
        (0..addresses.len()).map(status).collect()
    }
}

impl Roll {
    fn pulse(&self, node: usize) -> Option<&Pulse> {
        self.nodes[node].pulse.as_ref().ok()
    }

    /// Unless it is lost.
    fn formation(&self) -> Option<(&[usize], Arc<Members>)> {
        let (members, formation) = self.current.as_ref()?;
        Some((members, formation.upgrade().filter(|own| own.tether.reason().is_none())?))
    }

    fn losses(&self, node: usize) -> usize {
        self.nodes[node].losses.iter().filter(|when| when.elapsed() < RECENT).count()
    }

    fn probation(&self, node: usize) -> Duration {
        (BEAT * (2 << self.losses(node).min(10))).min(LONGEST_PROBATION)
    }

    /// The shares are equal, so the smallest node decides.
    fn room(&self, nodes: impl Iterator<Item = usize> + Clone) -> u128 {
        let least = nodes.clone().map(|node| self.pulse(node).and_then(|pulse| pulse.limit).unwrap_or(u64::MAX)).min();
        nodes.count() as u128 * u128::from(least.unwrap_or_default())
    }

    fn shortage(&self, node: usize) -> Option<String> {
        self.pulse(node).filter(|pulse| pulse.overflows > 0).map(|pulse| format!("it {}", needs_more(pulse.limit)))
    }
}

impl Shared {
    /// Why two nodes that answer cannot work together.
    fn rift(&self, roll: &Roll, [one, other]: [usize; 2]) -> Option<String> {
        let reaches = |from: usize, to: usize| Some(roll.pulse(from)?.reaches[to]? == roll.pulse(to)?.id);
        let unreached = [(one, other), (other, one)].into_iter().find(|&(from, to)| reaches(from, to) != Some(true));
        match unreached {
            _ if one == other => None,
            _ if roll.pulse(one)?.id == roll.pulse(other)?.id => {
                Some(format!("{} and {} are the same node", self.addresses[one], self.addresses[other]))
            }
            unreached => {
                unreached.map(|(from, to)| format!("{} cannot reach {}", self.addresses[from], self.addresses[to]))
            }
        }
    }

    /// Leaves out the node with the most rifts until there is none, and then those that have run out of memory, if
    /// the others have more room without them.
    fn best(&self, roll: &Roll) -> Vec<usize> {
        let mut nodes = Vec::from_iter((0..roll.nodes.len()).filter(|&node| roll.pulse(node).is_some()));
        loop {
            let rifts = |&node: &usize| nodes.iter().filter_map(|&other| self.rift(roll, [node, other])).count();
            let Some(worst) = nodes.iter().map(rifts).position_max().filter(|&at| rifts(&nodes[at]) > 0) else { break };
            nodes.remove(worst);
        }
        let small = nodes.iter().copied().filter(|&node| roll.shortage(node).is_some());
        let small = small.sorted_by_key(|&node| roll.room([node].into_iter())).collect_vec();
        let without = |count: usize| Vec::from_iter(nodes.iter().copied().filter(|own| !small[..count].contains(own)));
        let choices = (0..=small.len()).rev().map(without).filter(|rest| rest.len() >= self.least);
        choices.max_by_key(|rest| roll.room(rest.iter().copied())).unwrap_or_else(|| nodes.clone())
    }

    fn hear(&self, node: usize, pulse: io::Result<Pulse>) {
        let (roll, address) = (&mut *self.roll.lock(), &self.addresses[node]);
        let state = |error: &io::Error| if handshake::is_refusal(error) { NodeState::Refused } else { NodeState::Down };
        let pulse = pulse.map_err(|error| (state(&error), handshake::describe(&error)));
        roll.nodes[node].when = Instant::now();
        match (std::mem::replace(&mut roll.nodes[node].pulse, pulse), &roll.nodes[node].pulse) {
            (Ok(old), Ok(new)) if new.overflows > old.overflows => {
                let formation = roll.formation().filter(|(members, _)| members.contains(&node));
                formation.inspect(|(_, own)| _ = own.tether.cut(format!("{address} {}", needs_more(new.limit))));
            }
            (Err(_), Ok(_)) => tracing::info!(node = address, "a node is up"),
            (old, Err(new)) if old.as_ref().err() != Some(new) => {
                tracing::warn!(node = address, problem = new.1, "a node cannot be used")
            }
            _ => {}
        }
        let best = self.best(roll);
        if best != roll.best.0 {
            for &lost in roll.best.0.iter().filter(|node| !best.contains(node)) {
                roll.nodes[lost].losses.retain(|when| when.elapsed() < RECENT);
                roll.nodes[lost].losses.push(Instant::now());
            }
            roll.best = (best, Instant::now());
        }
        let Some((members, formation)) = roll.formation() else { return };
        if let Some(reason) = self.objection(roll, members) {
            formation.tether.cut(reason);
        }
    }

    /// Why a formation of these should end.
    fn objection(&self, roll: &Roll, members: &[usize]) -> Option<String> {
        let lost = |&node: &usize| {
            Some(format!("{} is lost: {}", self.addresses[node], roll.nodes[node].pulse.as_ref().err()?.1))
        };
        let rift = || members.iter().array_combinations().find_map(|[&one, &other]| self.rift(roll, [one, other]));
        let growth = || {
            let (best, since) = &roll.best;
            let mut new = best.iter().filter(|node| !members.contains(node));
            let is_due = best.len() > members.len() && new.all(|&node| since.elapsed() > roll.probation(node));
            is_due.then(|| format!("{} nodes could be used", best.len()))
        };
        members.iter().find_map(lost).or_else(rift).or_else(growth)
    }
}
