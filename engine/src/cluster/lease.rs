//! Reads one commit's rows from the nodes, which keep them for as long as its [`Lease`] lives.
//!
//! A read is a round trip to the node that owns the key. A reader that goes through a relation key by key would spend
//! all its time on those. So each thread counts its reads of each relation while they follow each other closely, which
//! we call a pass. Once they have cost as much as fetching the whole relation would, it is fetched and cached until the
//! reading pauses.
//!
//! For example, a relation of 100,000 rows is fetched after about 130 reads in a row.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::protocol::{HostCommand, ReadReply, ReadRequest, RelationVersion};
use super::remote::Hosts;
use crate::containment::SetSearch;
use crate::dataflow::updates::Updates;
use crate::program::Relation;
use crate::value::Dictionary;
use crate::workers::indexes::prefix_length;
use crate::workers::shard::Shard;

/// A round trip takes about as long as fetching this many rows.
const ROWS_PER_TRIP: usize = 1024;
/// Fewer reads than this are never worth a copy, however small the relation.
const FEW_TRIPS: usize = 32;
/// A thread that does anything else for this long between two reads is not in one pass.
const GAP: Duration = Duration::from_millis(1);
const RELATIONS_OF_A_PASS: usize = 64;
const IDLE: Duration = Duration::from_secs(1);

pub(crate) struct Lease {
    hosts: Arc<Hosts>,
    end: u64,
    cache: Arc<Cache>,
}

/// The cached relations, each with the time of its last use in a pass.
type Cache = Mutex<FxHashMap<RelationVersion, (Arc<OnceLock<Arc<CachedRelation>>>, Instant)>>;

thread_local! {
    /// When this thread's last read ended, and how often it has read each relation in its pass.
    static PASS: RefCell<(Instant, FxHashMap<RelationVersion, usize>)> =
        RefCell::new((Instant::now(), FxHashMap::default()));
}

fn end_read<T>(outcome: T) -> T {
    PASS.with_borrow_mut(|(ended, _)| *ended = Instant::now());
    outcome
}

/// Counts one more read of the relation in this thread's pass, and returns the count.
fn begin_read(at: RelationVersion) -> usize {
    PASS.with_borrow_mut(|(ended, reads)| {
        // After a pause the counts are halved and not cleared, so that a pass survives its thread losing the core
        // briefly.
        if ended.elapsed() > GAP || reads.len() > RELATIONS_OF_A_PASS {
            reads.retain(|_, count| {
                *count /= 2;
                *count > 0
            });
        }
        *reads.entry(at).and_modify(|count| *count += 1).or_insert(1)
    })
}

/// A temporary local copy of a relation.
pub(crate) struct CachedRelation {
    pub shard: Shard,
    pub dictionary: Dictionary,
}

pub(crate) struct FetchedRows {
    rows: Updates,
    pub dictionary: Dictionary,
}

impl FetchedRows {
    /// Joins the nodes' replies. `known` is the server's dictionary, whose entries the nodes need not send.
    fn new(parts: Vec<ReadReply>, known: &Dictionary) -> FetchedRows {
        let (mut rows, dictionary) = (Updates::default(), Dictionary::over(vec![known.clone()]));
        for mut part in parts {
            rows.append(&mut part.rows);
            // Two values with one code stop the engine when they meet on a node. Until then, either is what the code
            // means.
            part.excerpts.iter().for_each(|excerpt| _ = dictionary.learn(excerpt));
        }
        rows.sort();
        FetchedRows { rows, dictionary }
    }

    pub fn changes(&self) -> impl Iterator<Item = (&[u32], i32)> {
        self.rows.iter().map(|update| (update.row, update.diff))
    }
}

impl Lease {
    pub(super) fn new(hosts: Arc<Hosts>, end: u64) -> Lease {
        Lease { hosts, end, cache: Arc::default() }
    }

    pub fn version(&self, home: Relation, epoch: u64) -> RelationVersion {
        RelationVersion { engine: self.hosts.engine, end: self.end, epoch, home }
    }

    /// Whether both leases are on the same formation, so that equal rows are on the same node.
    pub fn has_same_nodes(&self, other: &Lease) -> bool {
        Arc::ptr_eq(&self.hosts.formation.0, &other.hosts.formation.0)
    }

    pub fn select(
        &self,
        at: RelationVersion,
        keys: &[Vec<u32>],
        offsets: Option<&[usize]>,
        known: &Dictionary,
    ) -> FetchedRows {
        let (formation, has_prefix) = (&self.hosts.formation, offsets.is_none_or(|all| prefix_length(all) > 0));
        let request = |node| {
            let may_have = |key: &&Vec<u32>| key.is_empty() || !has_prefix || formation.owner(key) == node;
            let keys = Vec::from_iter(keys.iter().filter(may_have).cloned());
            (!keys.is_empty()).then(|| ReadRequest::Select { at, keys, offsets: offsets.map(<[_]>::to_vec) })
        };
        end_read(FetchedRows::new(formation.read(request), known))
    }

    pub fn search_sets(&self, at: RelationVersion, search: &SetSearch) -> Updates {
        let mut rows = Updates::default();
        for mut found in self.hosts.formation.read(|_| Some(ReadRequest::Sets(at, search.clone()))) {
            rows.append(&mut found.rows);
        }
        rows.sort();
        end_read(rows)
    }

    pub fn count(&self, at: RelationVersion) -> i64 {
        self.hosts.formation.read(|_| Some(ReadRequest::Count(at))).iter().map(|found| found.number).sum()
    }

    pub fn sample(&self, at: RelationVersion, rate: f64) -> Vec<Updates> {
        self.hosts.formation.read(|_| Some(ReadRequest::Sample(at, rate))).into_iter().map(|found| found.rows).collect()
    }

    pub fn round(&self, at: RelationVersion, row: &[u32]) -> i64 {
        let request = |node| (self.hosts.formation.owner(row) == node).then(|| ReadRequest::Round(at, row.to_vec()));
        end_read(self.hosts.formation.read(request).iter().map(|found| found.number).sum())
    }

    pub fn changes(&self, at: RelationVersion, known: &Dictionary) -> FetchedRows {
        FetchedRows::new(self.hosts.formation.read(|_| Some(ReadRequest::Changes(at))), known)
    }

    pub fn difference(&self, sides: [Option<RelationVersion>; 2], known: &Dictionary) -> FetchedRows {
        FetchedRows::new(self.hosts.formation.read(|_| Some(ReadRequest::Difference(sides))), known)
    }

    /// Counts one more read of a relation of this size, and gives its copy if there should be one.
    pub fn cached_copy(&self, at: RelationVersion, size: usize, known: &Dictionary) -> Option<Arc<CachedRelation>> {
        let (is_pass, mut cache) = (begin_read(at) > FEW_TRIPS + size / ROWS_PER_TRIP, self.cache.lock());
        if !is_pass {
            return cache.get(&at)?.0.get().cloned().map(end_read);
        } else if !cache.contains_key(&at) {
            let cache = Arc::downgrade(&self.cache);
            std::thread::Builder::new().name("cache".into()).spawn(move || evict_when_idle(&cache, at)).ok()?;
        }
        let (slot, used) = cache.entry(at).or_insert_with(|| (Arc::default(), Instant::now()));
        *used = Instant::now();
        let slot = slot.clone();
        drop(cache);
        let fetch = || {
            let FetchedRows { rows, dictionary } = self.select(at, &[Vec::new()], None, known);
            Arc::new(CachedRelation { shard: Shard::of_rows(at.home, rows), dictionary })
        };
        Some(end_read(slot.get_or_init(fetch).clone()))
    }
}

fn evict_when_idle(cache: &Weak<Cache>, at: RelationVersion) {
    loop {
        std::thread::sleep(IDLE);
        let Some(cache) = cache.upgrade() else { return };
        let mut cache = cache.lock();
        if !cache.get(&at).is_some_and(|(slot, used)| Arc::strong_count(slot) > 1 || used.elapsed() < IDLE) {
            return drop(cache.remove(&at));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.hosts.tell_all(&HostCommand::Release(self.end));
    }
}
