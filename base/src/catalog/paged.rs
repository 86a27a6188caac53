//! Maps and sets that can stay in a checkpoint until more than a few of their entries are needed.
//!
//! The gate of one application looks up a few keys among hundreds of thousands. So a map from a checkpoint answers
//! `get` and `starting_at` from the pages that have those keys. Any other use reads all of it first, and then goes to
//! the ordinary map. Either way the answer is the same, so no caller has to know which it has.

use std::borrow::Borrow;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use corollary_engine::{Block, BlockFile};
use imbl::{OrdMap, OrdSet};
use itertools::Either;
use rayon::prelude::*;

use super::known::Known;
use super::stored::{In, Out, Stored, read_block, write_block};

/// Few, because an entry's combination is on a page of its own, which is read too.
const ENTRIES_OF_A_PAGE: usize = 64;

pub(crate) trait Entry: Stored + Clone + Send + Sync {}
impl<T: Stored + Clone + Send + Sync> Entry for T {}

struct Page<K, V> {
    first: K,
    block: Block,
    read: OnceLock<Vec<(K, V)>>,
}

/// Entries in ascending order of their keys.
pub(crate) struct Pages<K, V> {
    file: BlockFile,
    known: Known,
    len: usize,
    directory: Block,
    pages: OnceLock<Vec<Page<K, V>>>,
}

impl<K: Entry + Ord, V: Entry> Pages<K, V> {
    pub fn write(entries: &[(&K, &V)], out: &mut Out) {
        let Out { writer, known, .. } = *out;
        let page = |entries: &[(&K, &V)]| {
            let write = |&(key, value): &(&K, &V), out: &mut Out| {
                key.write(out);
                value.write(out);
            };
            (entries[0].0.clone(), write_block(writer, known, |out| out.list(entries.iter(), write)))
        };
        let pages: Vec<_> = entries.par_chunks(ENTRIES_OF_A_PAGE).with_min_len(32).map(page).collect();
        (entries.len(), write_block(writer, known, |out| pages.write(out))).write(out);
    }

    pub fn read(input: &mut In) -> Option<Self> {
        let (len, directory) = Stored::read(input)?;
        Some(Pages { file: input.file.clone(), known: input.known.clone(), len, directory, pages: OnceLock::new() })
    }

    fn block<T: Stored>(&self, block: Block) -> T {
        read_block(&self.file, &self.known, block, T::read).expect("the same build wrote it")
    }

    fn pages(&self) -> &[Page<K, V>] {
        let page = |(first, block)| Page { first, block, read: OnceLock::new() };
        self.pages.get_or_init(|| self.block::<Vec<_>>(self.directory).into_iter().map(page).collect())
    }

    /// The entries from the first key on that is not `below`.
    pub fn beyond(&self, is_below: impl Fn(&K) -> bool) -> impl Iterator<Item = &(K, V)> {
        let start = self.pages().partition_point(|page| is_below(&page.first)).saturating_sub(1);
        self.pages()[start..].iter().flat_map(move |page| {
            let entries = page.read.get_or_init(|| self.block(page.block));
            &entries[entries.partition_point(|entry| is_below(&entry.0))..]
        })
    }

    /// It keeps no page that it has to read.
    fn all(&self) -> impl Iterator<Item = (K, V)> {
        self.pages().iter().flat_map(|page| page.read.get().cloned().unwrap_or_else(|| self.block(page.block)))
    }
}

/// A map, or a set as a map without values.
pub(crate) trait Sorted: Clone + Default {
    type Key: Entry + Ord;
    type Value: Entry;

    fn entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Value)>;
    fn of_entries(entries: impl Iterator<Item = (Self::Key, Self::Value)>) -> Self;
}

impl<K: Entry + Ord, V: Entry> Sorted for OrdMap<K, V> {
    type Key = K;
    type Value = V;

    fn entries(&self) -> impl Iterator<Item = (&K, &V)> {
        self.iter()
    }

    fn of_entries(entries: impl Iterator<Item = (K, V)>) -> Self {
        entries.collect()
    }
}

impl<K: Entry + Ord> Sorted for OrdSet<K> {
    type Key = K;
    type Value = ();

    fn entries(&self) -> impl Iterator<Item = (&K, &())> {
        self.iter().map(|key| (key, &()))
    }

    fn of_entries(entries: impl Iterator<Item = (K, ())>) -> Self {
        entries.map(|(key, ())| key).collect()
    }
}

struct Saved<C: Sorted> {
    pages: Pages<C::Key, C::Value>,
    /// All clones share it, so comparing them stays quick.
    whole: OnceLock<C>,
}

#[derive(Clone, Default)]
pub(crate) struct Paged<C: Sorted> {
    /// Empty while it is `saved`.
    loaded: C,
    saved: Option<Arc<Saved<C>>>,
}

pub(crate) type PagedMap<K, V> = Paged<OrdMap<K, V>>;
pub(crate) type PagedSet<K> = Paged<OrdSet<K>>;

impl<C: Sorted> Paged<C> {
    /// Reads all of it, and lets go of the checkpoint.
    pub fn load(&mut self) {
        if self.saved.is_some() {
            (self.loaded, self.saved) = (C::clone(self), None);
        }
    }

    /// `None` once all of it has been read.
    #[inline]
    fn pages(&self) -> Option<&Pages<C::Key, C::Value>> {
        self.saved.as_ref().filter(|saved| saved.whole.get().is_none()).map(|saved| &saved.pages)
    }
}

impl<C: Sorted> Deref for Paged<C> {
    type Target = C;

    #[inline]
    fn deref(&self) -> &C {
        self.saved.as_ref().map_or(&self.loaded, |saved| saved.whole.get_or_init(|| C::of_entries(saved.pages.all())))
    }
}

impl<C: Sorted> DerefMut for Paged<C> {
    #[inline]
    fn deref_mut(&mut self) -> &mut C {
        self.load();
        &mut self.loaded
    }
}

impl<C: Sorted> From<C> for Paged<C> {
    fn from(loaded: C) -> Self {
        Paged { loaded, saved: None }
    }
}

impl<C: Sorted> Stored for Paged<C> {
    fn write(&self, out: &mut Out) {
        Pages::write(&Vec::from_iter(self.entries()), out)
    }

    fn read(input: &mut In) -> Option<Self> {
        let saved = Some(Saved { pages: Pages::read(input)?, whole: OnceLock::new() });
        Some(Paged { loaded: C::default(), saved: saved.filter(|saved| saved.pages.len > 0).map(Arc::new) })
    }
}

impl<K: Entry + Ord, V: Entry> PagedMap<K, V> {
    pub fn len(&self) -> usize {
        self.pages().map_or_else(|| OrdMap::len(self), |pages| pages.len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let Some(pages) = self.pages() else { return OrdMap::get(self, key) };
        pages.beyond(|own| own.borrow() < key).next().filter(|(own, _)| own.borrow() == key).map(|(_, value)| value)
    }

    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.get(key).is_some()
    }

    pub fn starting_at(&self, least: K) -> impl Iterator<Item = (&K, &V)> {
        match self.pages() {
            Some(pages) => Either::Left(pages.beyond(move |own| *own < least).map(|(key, value)| (key, value))),
            None => Either::Right(self.range(least..)),
        }
    }
}

impl<K: Entry + Ord> PagedSet<K> {
    pub fn starting_at(&self, least: K) -> impl Iterator<Item = &K> {
        match self.pages() {
            Some(pages) => Either::Left(pages.beyond(move |own| *own < least).map(|(key, ())| key)),
            None => Either::Right(self.range(least..)),
        }
    }
}
