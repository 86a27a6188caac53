//! Numbers values in the order in which they first come.

use std::borrow::Borrow;
use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(crate) struct Numbering<T> {
    numbers: FxHashMap<T, u32>,
    pub values: Vec<T>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub fn new() -> Self {
        Numbering { numbers: FxHashMap::default(), values: Vec::new() }
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, value: &Q) -> Option<u32>
    where
        T: Borrow<Q>,
    {
        self.numbers.get(value).copied()
    }

    pub fn of(&mut self, value: &T) -> u32 {
        self.get(value).unwrap_or_else(|| {
            self.numbers.insert(value.clone(), self.values.len() as u32);
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}
