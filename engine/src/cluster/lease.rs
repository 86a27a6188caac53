//! Reads one commit's rows from the nodes, which keep them for as long as its lease lives.
//!
//! A reader that goes through a relation key by key would spend its time on round trips. So once those have cost as much as
//! fetching the relation would, it is fetched, and kept until the reading pauses.

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::protocol::{Found, Order, Request, Spot};
use super::remote::Hosts;
use crate::dataflow::updates::Updates;
use crate::program::Relation;
use crate::runtime::orders::prefix_length;
use crate::runtime::share::Share;
use crate::value::Dictionary;

/// A round trip takes about as long as this many rows do.
const ROWS_PER_TRIP: usize = 1024;
/// Fewer are never worth a copy.
const FEW_TRIPS: usize = 32;
/// Reads that are further apart than this are not one pass.
const GAP: Duration = Duration::from_millis(20);
const IDLE: Duration = Duration::from_secs(1);

pub(crate) struct Lease {
    hosts: Arc<Hosts>,
    end: u64,
    demands: Arc<Demands>,
}

type Demands = Mutex<FxHashMap<Spot, Demand>>;

struct Demand {
    trips: usize,
    last: Instant,
    loan: Option<Arc<OnceLock<Arc<Loan>>>>,
}

/// A passing copy of a relation.
pub(crate) struct Loan {
    pub share: Share,
    pub dictionary: Dictionary,
}

pub(crate) struct Parcel {
    rows: Updates,
    pub dictionary: Dictionary,
}

impl Parcel {
    /// `known` has what the nodes are not sent.
    fn new(parts: Vec<Found>, known: &Dictionary) -> Parcel {
        let (mut rows, dictionary) = (Updates::default(), Dictionary::over(vec![known.clone()]));
        for mut part in parts {
            rows.append(&mut part.rows);
            // Two values with one code stop the engine when they meet on a node. Until then, either is what the code means.
            part.glossaries.iter().for_each(|glossary| _ = dictionary.learn(glossary));
        }
        rows.sort();
        Parcel { rows, dictionary }
    }

    pub fn changes(&self) -> impl Iterator<Item = (&[u32], i32)> {
        self.rows.iter().map(|update| (update.row, update.diff))
    }
}

impl Lease {
    pub(super) fn new(hosts: Arc<Hosts>, end: u64) -> Lease {
        Lease { hosts, end, demands: Arc::default() }
    }

    pub fn spot(&self, home: Relation, epoch: u64) -> Spot {
        Spot { engine: self.hosts.engine, end: self.end, epoch, home }
    }

    /// Whether equal rows of the two are on one node.
    pub fn is_beside(&self, other: &Lease) -> bool {
        Arc::ptr_eq(&self.hosts.formation.0, &other.hosts.formation.0)
    }

    pub fn select(&self, at: Spot, keys: &[Vec<u32>], offsets: Option<&[usize]>, known: &Dictionary) -> Parcel {
        let (formation, has_prefix) = (&self.hosts.formation, offsets.is_none_or(|all| prefix_length(all) > 0));
        let request = |node| {
            let may_have = |key: &&Vec<u32>| key.is_empty() || !has_prefix || formation.owner(key) == node;
            let keys = Vec::from_iter(keys.iter().filter(may_have).cloned());
            (!keys.is_empty()).then(|| Request::Select { at, keys, offsets: offsets.map(<[_]>::to_vec) })
        };
        Parcel::new(formation.read(request), known)
    }

    pub fn count(&self, at: Spot) -> i64 {
        self.hosts.formation.read(|_| Some(Request::Count(at))).iter().map(|found| found.number).sum()
    }

    pub fn round(&self, at: Spot, row: &[u32]) -> i64 {
        let request = |node| (self.hosts.formation.owner(row) == node).then(|| Request::Round(at, row.to_vec()));
        self.hosts.formation.read(request).iter().map(|found| found.number).sum()
    }

    pub fn changes(&self, at: Spot, known: &Dictionary) -> Parcel {
        Parcel::new(self.hosts.formation.read(|_| Some(Request::Changes(at))), known)
    }

    pub fn difference(&self, sides: [Option<Spot>; 2], known: &Dictionary) -> Parcel {
        Parcel::new(self.hosts.formation.read(|_| Some(Request::Difference(sides))), known)
    }

    /// Counts one more read of a relation of this size, and gives its copy if there should be one.
    pub fn borrowed(&self, at: Spot, size: usize, known: &Dictionary) -> Option<Arc<Loan>> {
        let (mut demands, now) = (self.demands.lock(), Instant::now());
        let demand = demands.entry(at).or_insert(Demand { trips: 0, last: now, loan: None });
        demand.trips = if now - std::mem::replace(&mut demand.last, now) > GAP { 1 } else { demand.trips + 1 };
        if demand.loan.is_none() && demand.trips > FEW_TRIPS + size / ROWS_PER_TRIP {
            let demands = Arc::downgrade(&self.demands);
            std::thread::Builder::new().name("loan".into()).spawn(move || recall_when_idle(&demands, at)).ok()?;
            demand.loan = Some(Arc::default());
        }
        let slot = demand.loan.clone()?;
        drop(demands);
        let fetch = || {
            let Parcel { rows, dictionary } = self.select(at, &[Vec::new()], None, known);
            Arc::new(Loan { share: Share::of_rows(at.home, rows), dictionary })
        };
        Some(slot.get_or_init(fetch).clone())
    }
}

fn recall_when_idle(demands: &Weak<Demands>, at: Spot) {
    let is_in_use = |demand: &Demand| {
        let is_awaited = demand.loan.as_ref().is_some_and(|slot| Arc::strong_count(slot) > 1);
        is_awaited || demand.last.elapsed() < IDLE
    };
    loop {
        std::thread::sleep(IDLE);
        let Some(demands) = demands.upgrade() else { return };
        let mut demands = demands.lock();
        if !demands.get(&at).is_some_and(is_in_use) {
            return drop(demands.remove(&at));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.hosts.tell_all(&Order::Release(self.end));
    }
}
