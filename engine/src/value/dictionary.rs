//! What the codes of symbols, records and variants stand for.
//!
//! A row has a 64-bit code in place of each such value. If codes were handed out in turn, workers would have to agree
//! on them. So a code is a hash of its content: any thread on any machine gives `"shop"` the same code without asking
//! another. The dictionary has the contents, and checks that no two of them share a code.
//!
//! A dictionary only grows. A sweep makes a new one with the entries that are in use, and readers keep the one that
//! they have.

use std::collections::hash_map::Entry as Slot;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::RwLock;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const SHARDS: usize = 16;
/// A merge of this many entries is worth spreading over several threads.
const MANY: usize = 1 << 14;
/// What an entry takes besides its content.
const OVERHEAD: usize = 80;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    Text(Arc<str>),
    /// A tag, then the fields.
    Compound(Arc<[i64]>),
}

impl Content {
    pub fn text_code(text: &str) -> i64 {
        xxh3_64(text.as_bytes()) as i64
    }

    pub fn compound_code(parts: &[i64]) -> i64 {
        xxh3_64_with_seed(bytemuck::cast_slice(parts), 1) as i64
    }

    fn bytes(&self) -> usize {
        match self {
            Content::Text(text) => text.len(),
            Content::Compound(parts) => size_of_val(&**parts),
        }
    }
}

/// Two contents that have the same hash.
#[derive(Debug)]
pub(crate) struct Collision(pub String, pub String);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    content: Content,
    /// How many entries came before it.
    ordinal: u32,
    /// Its size in bytes with all the values that it holds. Shared parts count each time, as they do in its text.
    weight: u32,
}

#[derive(Debug, Default)]
struct Shared {
    shards: [RwLock<FxHashMap<i64, Entry>>; SHARDS],
    len: AtomicUsize,
    bytes: AtomicUsize,
    /// Where to look for what this one does not have.
    parents: Vec<Dictionary>,
}

/// Some of a dictionary's entries, on their way to another process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Excerpt(FxHashMap<i64, Entry>);

/// The contents of codes. A clone is the same dictionary.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dictionary(Arc<Shared>);

impl Dictionary {
    pub fn over(parents: Vec<Dictionary>) -> Self {
        Dictionary(Arc::new(Shared { parents, ..Shared::default() }))
    }

    pub fn is(&self, other: &Dictionary) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn len(&self) -> usize {
        self.0.len.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes.load(Relaxed)
    }

    fn shard(&self, code: i64) -> &RwLock<FxHashMap<i64, Entry>> {
        &self.0.shards[(code >> 24) as usize % SHARDS]
    }

    fn with<T>(&self, code: i64, read: &impl Fn(&Entry) -> T) -> Option<T> {
        let own = self.shard(code).read().get(&code).map(read);
        own.or_else(|| self.0.parents.iter().find_map(|parent| parent.with(code, read)))
    }

    pub fn contains(&self, code: i64) -> bool {
        self.with(code, &|_| ()).is_some()
    }

    pub fn text(&self, code: i64) -> Option<Arc<str>> {
        self.with(code, &|entry| if let Content::Text(text) = &entry.content { Some(text.clone()) } else { None })?
    }

    pub fn compound(&self, code: i64) -> Option<Arc<[i64]>> {
        self.with(code, &|entry| if let Content::Compound(all) = &entry.content { Some(all.clone()) } else { None })?
    }

    pub fn ordinal(&self, code: i64) -> Option<u32> {
        self.with(code, &|entry| entry.ordinal)
    }

    /// The size of a value with all that it holds, or zero if it is not here.
    pub fn weight(&self, code: i64) -> u32 {
        self.with(code, &|entry| entry.weight).unwrap_or(0)
    }

    pub fn add_text(&self, text: impl AsRef<str> + Into<Arc<str>>) -> Result<i64, Collision> {
        let code = Content::text_code(text.as_ref());
        if self.with(code, &|entry| matches!(&entry.content, Content::Text(t) if **t == *text.as_ref())) != Some(true) {
            self.insert(code, Content::Text(text.into()), 0)?;
        }
        Ok(code)
    }

    pub fn add_compound(&self, parts: &[i64]) -> Result<i64, Collision> {
        let code = Content::compound_code(parts);
        if self.with(code, &|entry| matches!(&entry.content, Content::Compound(p) if **p == *parts)) != Some(true) {
            let held = parts[1..].iter().fold(0, |sum: u32, &field| sum.saturating_add(self.weight(field)));
            self.insert(code, Content::Compound(parts.into()), held)?;
        }
        Ok(code)
    }

    fn insert(&self, code: i64, content: Content, held: u32) -> Result<(), Collision> {
        match self.shard(code).write().entry(code) {
            Slot::Occupied(known) if known.get().content == content => Ok(()),
            Slot::Occupied(known) => Err(Collision(format!("{:?}", known.get().content), format!("{content:?}"))),
            Slot::Vacant(free) => {
                self.0.bytes.fetch_add(content.bytes() + OVERHEAD, Relaxed);
                let weight = held.saturating_add(content.bytes().try_into().unwrap_or(u32::MAX));
                free.insert(Entry { content, ordinal: self.0.len.fetch_add(1, Relaxed) as u32, weight });
                Ok(())
            }
        }
    }

    fn copy(&self, code: i64, entry: &Entry) -> Result<(), Collision> {
        self.insert(code, entry.content.clone(), entry.weight.saturating_sub(entry.content.bytes() as u32))
    }

    /// Adds the other's own entries, in their order.
    pub fn absorb(&self, other: &Dictionary) -> Result<(), Collision> {
        let shards = other.0.shards.each_ref().map(RwLock::read);
        let mut entries = Vec::from_iter(shards.iter().flat_map(|shard| shard.iter()));
        entries.sort_unstable_by_key(|(_, entry)| entry.ordinal);
        entries.into_iter().try_for_each(|(&code, entry)| self.copy(code, entry))
    }

    /// Like [`Dictionary::absorb`] in any order, which is several times as fast. The order matters only to `ord`, in a
    /// batch.
    pub fn merge(&self, other: &Dictionary) -> Result<(), Collision> {
        let merge = |at: usize| {
            let theirs = other.0.shards[at].read();
            if !theirs.is_empty() {
                self.0.shards[at].write().reserve(theirs.len());
            }
            theirs.iter().try_for_each(|(&code, entry)| self.copy(code, entry))
        };
        match other.len() {
            ..MANY => (0..SHARDS).try_for_each(merge),
            _ => (0..SHARDS).into_par_iter().try_for_each(merge),
        }
    }

    /// Visits the entries of the codes that are here. If `is_new` returns true for a record, its fields are visited
    /// too.
    fn reach(&self, mut used: impl Iterator<Item = i64>, mut is_new: impl FnMut(i64, &Entry) -> bool) {
        let mut codes = Vec::new();
        while let Some(code) = codes.pop().or_else(|| used.next()) {
            let entry = self.with(code, &Entry::clone).filter(|entry| is_new(code, entry));
            if let Some(Entry { content: Content::Compound(parts), .. }) = entry {
                codes.extend(&parts[1..]);
            }
        }
    }

    /// A new dictionary with only the entries that the rows may use.
    pub fn only<'a>(&self, rows: impl Iterator<Item = &'a [u32]>) -> Dictionary {
        let kept = Dictionary::over(self.0.parents.clone());
        self.reach(possible_codes(rows), |code, entry| !kept.contains(code) && kept.copy(code, entry).is_ok());
        kept
    }

    /// The entries that the rows may use.
    pub fn excerpt<'a>(&self, rows: impl Iterator<Item = &'a [u32]>) -> Excerpt {
        let mut entries = FxHashMap::default();
        self.reach(possible_codes(rows), |code, entry| entries.insert(code, entry.clone()).is_none());
        Excerpt(entries)
    }

    /// All its own entries, without those of its parents.
    pub fn full_excerpt(&self) -> Excerpt {
        Excerpt(self.0.shards.iter().flat_map(|shard| shard.read().clone()).collect())
    }

    /// Adds the entries of an excerpt. Those that collide are left out, and one of them is reported.
    pub fn learn(&self, excerpt: &Excerpt) -> Result<(), Collision> {
        let mut outcome = Ok(());
        for (&code, entry) in &excerpt.0 {
            outcome = outcome.and(self.copy(code, entry));
        }
        outcome
    }
}

/// An index does not know its columns' types, so any two adjacent words count as a possible code.
fn possible_codes<'a>(rows: impl Iterator<Item = &'a [u32]>) -> impl Iterator<Item = i64> {
    rows.flat_map(|row| row.windows(2).map(super::read))
}
