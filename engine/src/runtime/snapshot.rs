//! Every relation as of one epoch, readable from any thread.
//!
//! A question must not wait for a commit, and copying the relations for each commit would be too slow. But a trace is a
//! list of immutable sorted runs. So a snapshot just holds on to the runs that the traces had after its commit, and
//! adds up the updates of a row when it is read. Later commits add and merge runs without touching these.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;

use super::changes::Changes;
use super::planning::sample_of;
use crate::cluster::Lease;
use crate::containment::SetSearch;
use crate::dataflow::updates::Updates;
use crate::optimizer::Sample;
use crate::plan::Homes;
use crate::program::{Program, Relation};
use crate::value::{self, Dictionary, Value};
use crate::workers::saved::SavedRows;
use crate::workers::shard::{Shard, Summary, difference};

pub(super) struct State {
    pub program: Arc<Program>,
    pub homes: Homes,
    pub dictionary: Dictionary,
    pub rows: RowLocation,
    pub summary: Summary,
    /// Those that queries have needed.
    samples: Mutex<BTreeMap<Relation, Arc<Sample>>>,
}

impl State {
    pub fn new(
        program: &Arc<Program>,
        homes: &Homes,
        dictionary: &Dictionary,
        rows: RowLocation,
        summary: Summary,
    ) -> State {
        let (program, homes, dictionary) = (program.clone(), homes.clone(), dictionary.clone());
        State { program, homes, dictionary, rows, summary, samples: Mutex::default() }
    }
}

pub(super) enum RowLocation {
    Here(Shard),
    OnNodes(Lease),
    Saved(SavedRows),
}

/// Every relation as of one commit. It never changes, and reading it never waits for the engine.
///
/// On a [`Formation`](crate::Formation), a read asks the nodes, and unwinds with [`Lost`](crate::Lost) if one is.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) state: Arc<State>,
    pub(super) epoch: u64,
}

impl Snapshot {
    /// The rows whose first columns are `prefix`, in an order that depends only on their values.
    ///
    /// A containment is not stored, and has no rows here. [`Snapshot::matching`] gives them.
    pub fn rows(&self, relation: Relation, prefix: &[Value]) -> Vec<Vec<Value>> {
        let mut rows = Vec::new();
        self.visit(relation, prefix, |row| rows.push(row.to_vec()));
        rows
    }

    /// Like [`Snapshot::rows`], without a list for each row.
    pub fn visit(&self, relation: Relation, prefix: &[Value], visit: impl FnMut(&[Value])) {
        self.visit_each(relation, [prefix], visit);
    }

    /// Like [`Snapshot::visit`] for several prefixes, in no particular order. On a cluster they share one request to
    /// each node.
    pub fn visit_each(
        &self,
        relation: Relation,
        prefixes: impl IntoIterator<Item = impl AsRef<[Value]>>,
        mut visit: impl FnMut(&[Value]),
    ) {
        if self.classes(relation).is_some() {
            return prefixes.into_iter().for_each(|prefix| self.visit_pairs(relation, prefix.as_ref(), &mut visit));
        }
        let encode = |prefix: &[Value]| {
            let mut key = Vec::new();
            self.state.program.encode(relation, prefix, None, &mut key).then_some(key)
        };
        let keys = Vec::from_iter(prefixes.into_iter().filter_map(|prefix| encode(prefix.as_ref())));
        self.select(relation, &keys, None, |rows, dictionary| {
            self.decode(relation, rows.iter().map(|&row| (row, 1)), dictionary, |row, _| visit(row))
        });
    }

    /// Visits each row that this commit added (`true`) or removed (`false`), in no particular order.
    pub fn visit_changes(&self, relation: Relation, mut visit: impl FnMut(&[Value], bool)) {
        if let Some(classes) = self.classes(relation) {
            return self.visit_changed_pairs(classes, None, &mut visit);
        }
        let Some(home) = self.state.homes.get(relation) else { return };
        match &self.state.rows {
            RowLocation::Here(shard) => {
                self.decode(relation, shard.at(home, self.epoch).changes(), self.dictionary(), visit)
            }
            RowLocation::OnNodes(lease) => {
                let fetched = lease.changes(lease.version(home, self.epoch), self.dictionary());
                self.decode(relation, fetched.changes(), &fetched.dictionary, visit)
            }
            RowLocation::Saved(_) => {}
        }
    }

    /// The changes that bring an engine with empty inputs to this state.
    pub fn inputs(&self) -> Changes {
        let (program, mut changes) = (self.program(), Changes::new(self.program()));
        for input in program.inputs().filter(|&input| input != Relation::UNIT) {
            if program.declared(input).columns.iter().any(|column| column.is_hashed()) {
                self.visit(input, &[], |row| changes.insert(input, row).expect("an input's own row fits it"));
            } else {
                self.select(input, &[Vec::new()], None, |rows, _| changes.insert_words(input, rows));
            }
        }
        changes
    }

    /// The changes that take this commit back.
    pub fn reversal(&self) -> Changes {
        let mut changes = Changes::new(&self.state.program);
        for input in self.state.program.inputs().filter(|&input| input != Relation::UNIT) {
            self.visit_changes(input, |row, added| changes.set(input, row, !added).expect("its own row fits it"));
        }
        changes
    }

    /// The engine's number for its commit. A later commit has a higher one.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The program whose relations it holds.
    pub fn program(&self) -> &Arc<Program> {
        &self.state.program
    }

    /// How many rows a relation has.
    pub fn count(&self, relation: Relation) -> usize {
        if let Some(classes) = self.classes(relation) {
            return self.count_pairs(classes);
        }
        let count = |home| match &self.state.rows {
            RowLocation::Here(shard) => shard.at(home, self.epoch).count(),
            RowLocation::OnNodes(lease) => lease.count(lease.version(home, self.epoch)),
            RowLocation::Saved(saved) => saved.whole(home).at(home, 0).count(),
        };
        self.state.homes.get(relation).map_or(0, count) as usize
    }

    /// Visits each row that is here and not in an earlier snapshot of the same engine (`true`), or the reverse.
    pub fn visit_difference(&self, earlier: &Snapshot, relation: Relation, mut visit: impl FnMut(&[Value], bool)) {
        if Arc::ptr_eq(&self.state, &earlier.state) && self.epoch == earlier.epoch {
            return;
        } else if let Some(classes) = self.classes(relation) {
            return self.visit_changed_pairs(classes, Some(earlier), &mut visit);
        }
        let mut tell = |changes: &[(&[u32], i32)], [new, old]: [&Dictionary; 2]| {
            for alike in changes.chunk_by(|one, other| one.1 == other.1) {
                let (side, dictionary) = if alike[0].1 > 0 { (self, new) } else { (earlier, old) };
                side.decode(relation, alike.iter().copied(), dictionary, &mut visit);
            }
        };
        let homes = [self, earlier].map(|side| side.state.homes.get(relation));
        match (&self.state.rows, &earlier.state.rows) {
            (RowLocation::Here(new), RowLocation::Here(old)) => {
                let sides = [homes[0].map(|at| new.at(at, self.epoch)), homes[1].map(|at| old.at(at, earlier.epoch))];
                tell(&difference(sides), [self.dictionary(), earlier.dictionary()])
            }
            (RowLocation::OnNodes(new), RowLocation::OnNodes(old)) if new.has_same_nodes(old) => {
                let sides =
                    [homes[0].map(|at| new.version(at, self.epoch)), homes[1].map(|at| old.version(at, earlier.epoch))];
                let both = Dictionary::over(vec![self.dictionary().clone(), earlier.dictionary().clone()]);
                let fetched = new.difference(sides, &both);
                tell(&Vec::from_iter(fetched.changes()), [&fetched.dictionary; 2])
            }
            _ => self.select(relation, &[Vec::new()], None, |new, of_new| {
                earlier.select(relation, &[Vec::new()], None, |old, of_old| {
                    let lone = new.iter().merge_join_by(old, Ord::cmp).filter(|pair| !pair.is_both());
                    let changes = lone.map(|pair| pair.map_any(|&row| (row, 1), |&row| (row, -1)).reduce(|one, _| one));
                    tell(&Vec::from_iter(changes), [of_new, of_old])
                })
            }),
        }
    }

    /// A sentence for each rule in which an expression has no value on the current facts, as in a division by zero.
    /// Those derivations are missing from the results.
    pub fn faults(&self) -> Vec<String> {
        let mut counts = BTreeMap::new();
        let faults = self.state.summary.faults.iter();
        for &((rule, fault, _), change) in faults.filter(|((.., epoch), _)| *epoch <= self.epoch) {
            *counts.entry((rule, fault)).or_insert(0) += change;
        }
        let current = counts.into_iter().filter(|(_, count)| *count != 0);
        current.map(|((rule, fault), _)| self.state.program.describe_fault(rule, fault)).collect()
    }

    /// How many updates it holds, for all relations. Merging keeps that in proportion to their rows.
    pub fn update_count(&self) -> usize {
        self.state.summary.updates
    }

    /// How many symbols' texts are held in memory.
    pub fn symbol_count(&self) -> usize {
        self.state.dictionary.len()
    }

    /// Reads the rows that have one of the keys at the word offsets, or that begin with one if there are no offsets.
    /// `read` also gets the dictionary that has their values.
    pub(super) fn select<T>(
        &self,
        relation: Relation,
        keys: &[Vec<u32>],
        offsets: Option<&[usize]>,
        read: impl FnOnce(&[&[u32]], &Dictionary) -> T,
    ) -> T {
        let Some(home) = self.state.homes.get(relation) else { return read(&[], self.dictionary()) };
        let lease = match &self.state.rows {
            RowLocation::Here(shard) => {
                return read(&shard.at(home, self.epoch).select(keys, offsets), self.dictionary());
            }
            RowLocation::Saved(saved) => return read(&saved.select(home, keys, offsets), self.dictionary()),
            RowLocation::OnNodes(lease) => lease,
        };
        let version = lease.version(home, self.epoch);
        match lease.cached_copy(version, self.state.summary.size(home), self.dictionary()) {
            Some(cached) => read(&cached.shard.at(home, self.epoch).select(keys, offsets), &cached.dictionary),
            None => {
                let fetched = lease.select(version, keys, offsets, self.dictionary());
                read(&Vec::from_iter(fetched.changes().map(|(row, _)| row)), &fetched.dictionary)
            }
        }
    }

    /// The sorted answer to a search among the sets of a relation of members.
    pub(super) fn search_sets(&self, members: Relation, search: SetSearch) -> Updates {
        self.state.homes.get(members).map_or_else(Updates::default, |home| match &self.state.rows {
            RowLocation::Here(shard) => shard.at(home, self.epoch).search_sets(&search),
            RowLocation::OnNodes(lease) => lease.search_sets(lease.version(home, self.epoch), &search),
            RowLocation::Saved(saved) => saved.search_sets(home, &search),
        })
    }

    /// The round in which a row of a recursive relation first appears, and zero for any other.
    pub(super) fn round(&self, relation: Relation, row: &[u32]) -> i64 {
        self.state.homes.get(relation).map_or(0, |home| match &self.state.rows {
            RowLocation::Here(shard) => shard.at(home, self.epoch).round(row),
            RowLocation::OnNodes(lease) => lease.round(lease.version(home, self.epoch), row),
            RowLocation::Saved(saved) => saved.round(home, row),
        })
    }

    pub(crate) fn sample(&self, relation: Relation) -> Arc<Sample> {
        let Some(home) = self.state.homes.get(relation) else { return Arc::default() };
        if let Some(known) = self.state.samples.lock().get(&home) {
            return known.clone();
        }
        let size = self.state.summary.size(home);
        let parts = match &self.state.rows {
            RowLocation::Here(shard) => vec![shard.at(home, self.epoch).sample(Sample::rate(size))],
            RowLocation::OnNodes(lease) => lease.sample(lease.version(home, self.epoch), Sample::rate(size)),
            RowLocation::Saved(saved) => vec![saved.whole(home).at(home, 0).sample(Sample::rate(size))],
        };
        let sample = sample_of(self.program().declared(home), size, &parts);
        self.state.samples.lock().entry(home).or_insert(sample).clone()
    }

    pub(crate) fn dictionary(&self) -> &Dictionary {
        &self.state.dictionary
    }

    fn decode<'a>(
        &self,
        relation: Relation,
        changes: impl Iterator<Item = (&'a [u32], i32)>,
        dictionary: &Dictionary,
        mut visit: impl FnMut(&[Value], bool),
    ) {
        let (program, mut values) = (&self.state.program, Vec::new());
        for (row, diff) in changes {
            let columns = &program.declared(relation).columns;
            let codes = value::codes(columns, row).zip(columns);
            values.extend(codes.map(|(code, &column)| program.types.decode(column, code, dictionary)));
            visit(&values, diff > 0);
            values.clear();
        }
    }
}
