//! One relation of a batch. Nothing is ever retracted, so a row is only there or not, and has no history.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::rows::{Layers, Rows};
use crate::budget::Charge;
use crate::program::Declared;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Age {
    Any,
    /// From before the last round.
    Old,
    Recent,
}

pub(super) struct Index {
    pub columns: Vec<usize>,
    /// For each word of this index's rows, its position in a row of the declared order.
    order: Vec<usize>,
    old: Layers,
    recent: Rows,
}

impl Index {
    #[inline]
    pub fn runs(&self, age: Age) -> impl Iterator<Item = &Rows> {
        let old = if age == Age::Recent { &[] } else { &self.old.0[..] };
        old.iter().chain(Some(&self.recent).filter(|recent| age != Age::Old && !recent.is_empty()))
    }
}

pub(super) struct Table {
    /// The first index has the columns in their declared order.
    pub indexes: Vec<Index>,
    /// Where each column's words start, and where the last one's end.
    offsets: Vec<usize>,
    /// For each choice, the places of its words, and the values that they have taken.
    choices: Vec<(Vec<usize>, FxHashSet<Vec<u32>>)>,
    pub charge: Charge,
}

impl Table {
    pub fn new(declared: &Declared) -> Table {
        let mut offsets = vec![0];
        declared.columns.iter().for_each(|column| offsets.push(offsets[offsets.len() - 1] + column.words()));
        let mut table = Table { indexes: Vec::new(), offsets, choices: Vec::new(), charge: Charge::default() };
        table.choices = declared.choices.iter().map(|key| (table.places(key), FxHashSet::default())).collect();
        table.index(&[]);
        table
    }

    /// The words in a row. A relation without columns stores its one row as a zero.
    pub fn width(&self) -> usize {
        self.offsets[self.offsets.len() - 1].max(1)
    }

    fn places(&self, columns: &[usize]) -> Vec<usize> {
        columns.iter().flat_map(|&column| self.offsets[column]..self.offsets[column + 1]).collect()
    }

    /// The number of an index that starts with these columns, in some order.
    pub fn index(&mut self, key: &[usize]) -> usize {
        let starts_with_key = |index: &Index| index.columns[..key.len()].iter().all(|column| key.contains(column));
        self.indexes.iter().position(starts_with_key).unwrap_or_else(|| {
            let rest = (0..self.offsets.len() - 1).filter(|column| !key.contains(column));
            let columns = Vec::from_iter(key.iter().copied().chain(rest));
            let (order, recent) = (self.places(&columns), Rows::new(self.width(), Vec::new()));
            let mut index = Index { columns, order, old: Layers::default(), recent };
            if let Some(first) = self.indexes.first() {
                index.old.0 = first.old.0.iter().map(|run| run.permuted(&index.order)).collect();
                index.recent = first.recent.permuted(&index.order);
            }
            self.indexes.push(index);
            self.indexes.len() - 1
        })
    }

    pub fn len(&self) -> usize {
        self.indexes[0].old.len() + self.recent_len()
    }

    pub fn recent_len(&self) -> usize {
        self.indexes[0].recent.len()
    }

    /// Sorts the rows, and drops those that the table has already.
    pub fn unknown(&self, rows: Rows) -> Rows {
        let mut rows = rows.sorted();
        self.indexes[0].runs(Age::Any).for_each(|run| rows.subtract(run));
        rows
    }

    /// Starts a round with these rows, which are sorted and new.
    pub fn advance(&mut self, mut new: Rows, is_parallel: bool) {
        if !self.choices.is_empty() {
            new.retain(|row| self.choose(row));
        }
        let advance = |(number, index): (usize, &mut Index)| {
            index.old.push(index.recent.take());
            if number > 0 {
                index.recent = new.permuted(&index.order);
            }
        };
        match is_parallel && self.indexes.len() > 1 && new.len() + self.recent_len() > 1 << 12 {
            true => self.indexes.par_iter_mut().enumerate().for_each(advance),
            false => self.indexes.iter_mut().enumerate().for_each(advance),
        }
        self.indexes[0].recent = new;
    }

    fn choose(&mut self, row: &[u32]) -> bool {
        let key = |places: &[usize]| Vec::from_iter(places.iter().map(|&at| row[at]));
        let is_free = self.choices.iter().all(|(places, taken)| !taken.contains(&key(places)));
        is_free && self.choices.iter_mut().all(|(places, taken)| taken.insert(key(places)))
    }

    pub fn remove(&mut self, rows: &Rows) {
        for (number, index) in self.indexes.iter_mut().enumerate() {
            let rows = if number == 0 { rows.clone() } else { rows.permuted(&index.order) };
            let runs = index.old.0.iter_mut().chain([&mut index.recent]);
            runs.filter(|run| rows.iter().any(|row| !run.find(row).is_empty())).for_each(|run| run.subtract(&rows));
        }
    }

    /// Merges the table into one run in the declared order, and frees its other indexes.
    pub fn complete(&mut self) {
        self.indexes.truncate(1);
        self.choices.clear();
        let Index { old, recent, .. } = &mut self.indexes[0];
        old.push(recent.take());
        old.0 = Vec::from_iter(old.merged());
    }
}
