//! Reads one commit's rows from the nodes, which keep them for as long as its lease lives.
//!
//! A reader that goes through a relation key by key would spend its time on round trips. So once those of one thread
//! have cost as much as fetching the relation would, it is fetched, and kept until that reading pauses.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::protocol::{Found, Order, Request, Spot};
use super::remote::Hosts;
use crate::containment::SetSearch;
use crate::dataflow::updates::Updates;
use crate::program::Relation;
use crate::value::Dictionary;
use crate::workers::indexes::prefix_length;
use crate::workers::shard::Share;

/// A round trip takes about as long as this many rows do.
const ROWS_PER_TRIP: usize = 1024;
/// Fewer are never worth a copy.
const FEW_TRIPS: usize = 32;
/// A thread that does anything else for this long between two reads is not in one pass.
const GAP: Duration = Duration::from_millis(1);
const RELATIONS_OF_A_PASS: usize = 64;
const IDLE: Duration = Duration::from_secs(1);

pub(crate) struct Lease {
    hosts: Arc<Hosts>,
    end: u64,
    loans: Arc<Loans>,
}

/// Each with the time of its last use in a pass.
type Loans = Mutex<FxHashMap<Spot, (Arc<OnceLock<Arc<Loan>>>, Instant)>>;

thread_local! {
    /// When this thread's last read ended, and how often it has read each relation in its pass.
    static PASS: RefCell<(Instant, FxHashMap<Spot, usize>)> = RefCell::new((Instant::now(), FxHashMap::default()));
}

fn end_read<T>(outcome: T) -> T {
    PASS.with_borrow_mut(|(ended, _)| *ended = Instant::now());
    outcome
}

/// Counts one more, and gives the count.
fn begin_read(at: Spot) -> usize {
    PASS.with_borrow_mut(|(ended, reads)| {
        // Halving lets a pass outlast the odd pause, as when its thread is not given a core.
        if ended.elapsed() > GAP || reads.len() > RELATIONS_OF_A_PASS {
            reads.retain(|_, count| {
                *count /= 2;
                *count > 0
            });
        }
        *reads.entry(at).and_modify(|count| *count += 1).or_insert(1)
    })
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
        Lease { hosts, end, loans: Arc::default() }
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
        end_read(Parcel::new(formation.read(request), known))
    }

    pub fn search_sets(&self, at: Spot, search: &SetSearch) -> Updates {
        let mut rows = Updates::default();
        for mut found in self.hosts.formation.read(|_| Some(Request::Sets(at, search.clone()))) {
            rows.append(&mut found.rows);
        }
        rows.sort();
        rows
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
        let (is_pass, mut loans) = (begin_read(at) > FEW_TRIPS + size / ROWS_PER_TRIP, self.loans.lock());
        if !is_pass {
            return loans.get(&at)?.0.get().cloned().map(end_read);
        } else if !loans.contains_key(&at) {
            let loans = Arc::downgrade(&self.loans);
            std::thread::Builder::new().name("loan".into()).spawn(move || recall_when_idle(&loans, at)).ok()?;
        }
        let (slot, used) = loans.entry(at).or_insert_with(|| (Arc::default(), Instant::now()));
        *used = Instant::now();
        let slot = slot.clone();
        drop(loans);
        let fetch = || {
            let Parcel { rows, dictionary } = self.select(at, &[Vec::new()], None, known);
            Arc::new(Loan { share: Share::of_rows(at.home, rows), dictionary })
        };
        Some(end_read(slot.get_or_init(fetch).clone()))
    }
}

fn recall_when_idle(loans: &Weak<Loans>, at: Spot) {
    loop {
        std::thread::sleep(IDLE);
        let Some(loans) = loans.upgrade() else { return };
        let mut loans = loans.lock();
        if !loans.get(&at).is_some_and(|(slot, used)| Arc::strong_count(slot) > 1 || used.elapsed() < IDLE) {
            return drop(loans.remove(&at));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.hosts.tell_all(&Order::Release(self.end));
    }
}
