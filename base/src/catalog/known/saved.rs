//! The known combinations in a checkpoint, where one can be found without reading the others.

use std::sync::{Arc, OnceLock};

use corollary_model::Combination;
use corollary_rules::values::Id;

use super::{Holders, Known, Tables};
use crate::catalog::ids::Ids;
use crate::catalog::paged::Pages;
use crate::catalog::stored::{In, Out, Stored, stored_as};

pub(super) struct SavedTables {
    by_id: Pages<Id, (Option<Combination>, Holders)>,
    /// A hash of each text, with its id.
    by_hash: Pages<(u32, Id), ()>,
    pub whole: OnceLock<Tables>,
}

stored_as!(Holders, (u32, u32, u32), |own| own.0.into(), |own| Some(Holders(own.into())));

fn hash(text: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32
}

impl SavedTables {
    pub fn get(&self, id: Id) -> Option<&(Option<Combination>, Holders)> {
        self.by_id.beyond(|&own| own < id).next().map(|(_, entry)| entry)
    }

    pub fn id(&self, text: &str) -> Option<Id> {
        let wanted = hash(text);
        let alike = self.by_hash.beyond(|own| own.0 < wanted).take_while(|(own, ())| own.0 == wanted);
        let is_it = |&id: &Id| self.get(id).and_then(|own| own.0.as_ref()).is_some_and(|own| own.as_str() == text);
        alike.map(|(own, ())| own.1).find(is_it)
    }

    /// It goes through the pages, so that each text stays the one that they have given.
    pub fn read_all(&self) -> Tables {
        let mut tables = Tables::default();
        for (id, (combination, holders)) in self.by_id.beyond(|_| false) {
            tables.by_text.extend(combination.clone().map(|own| (own, *id)));
            tables.by_id.push_back(combination.clone());
            tables.holders.push_back(*holders);
        }
        tables
    }
}

impl Known {
    /// Only between transactions.
    pub(in crate::catalog) fn save(&self, out: &mut Out) {
        let Tables { by_id, holders, .. } = self.tables();
        let entries = Vec::from_iter((0..Id::MAX).zip(by_id.iter().cloned().zip(holders.iter().copied())));
        let hashes = entries.iter().filter_map(|(id, (own, _))| Some((hash(own.as_ref()?.as_str()), *id)));
        let mut hashes = Vec::from_iter(hashes);
        hashes.sort_unstable();
        self.ids.write(out);
        Pages::write(&Vec::from_iter(entries.iter().map(|(id, entry)| (id, entry))), out);
        Pages::write(&Vec::from_iter(hashes.iter().map(|key| (key, &()))), out);
    }

    pub(in crate::catalog) fn open(input: &mut In) -> Option<Known> {
        let (ids, by_id, by_hash) = (Ids::read(input)?, Pages::read(input)?, Pages::read(input)?);
        let saved = Some(Arc::new(SavedTables { by_id, by_hash, whole: OnceLock::new() }));
        Some(Known { saved, ids, ..Known::default() })
    }
}

/// It is saved before the rest of the catalog, which refers to it.
impl Stored for Known {
    fn write(&self, _: &mut Out) {}

    fn read(input: &mut In) -> Option<Known> {
        Some(input.known.clone())
    }
}
