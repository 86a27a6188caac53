//! The rows of one commit in a file, from which a reader takes only the pages that it needs.
//!
//! Each sorted run is cut into pages, and the first row of each page says where a key can be. A page stores each column
//! as the bytes in which its words differ from the least, so a column of times or of statuses takes little or nothing.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::indexes::prefix_length;
use super::shard::{Shard, present};
use crate::blocks::{Block, BlockFile, BlockWriter};
use crate::containment::{Set, SetSearch, Signatures};
use crate::dataflow::time::Time;
use crate::dataflow::updates::{Update, Updates, compare};
use crate::program::Relation;

const UPDATES_OF_A_PAGE: usize = 512;
/// Looking for more keys than this one by one takes longer than reading the whole relation.
const MANY_KEYS: usize = 1 << 14;

fn pack(words: &[u32], stride: usize) -> Vec<u8> {
    let mut bytes = Vec::from((words.len() as u32).to_le_bytes());
    for column in (0..stride).map(|at| words.chunks_exact(stride).map(move |update| update[at])) {
        let (least, most) = column.clone().fold((u32::MAX, 0), |(least, most), own| (own.min(least), own.max(most)));
        let width = (u32::BITS - (most - least).leading_zeros()).div_ceil(8);
        bytes.extend(least.to_le_bytes().into_iter().chain([width as u8]));
        (0..width).for_each(|byte| bytes.extend(column.clone().map(|word| ((word - least) >> (8 * byte)) as u8)));
    }
    bytes
}

fn unpack(mut bytes: &[u8], stride: usize, all: &mut Vec<u32>) {
    let mut take = |length: usize| bytes.split_off(..length).expect("a page is whole");
    let (number, start) = (|four: &[u8]| bytemuck::pod_read_unaligned::<u32>(four).to_le(), all.len());
    all.resize(start + number(take(4)) as usize, 0);
    let words = &mut all[start..];
    for at in 0..stride {
        let (least, width) = (number(take(4)), take(1)[0]);
        words.chunks_exact_mut(stride).for_each(|update| update[at] = least);
        for byte in 0..width {
            let column = take(words.len() / stride).iter().zip(words.chunks_exact_mut(stride));
            column.for_each(|(&own, update)| update[at] += u32::from(own) << (8 * byte));
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Page {
    first: Box<[u32]>,
    block: Block,
    #[serde(skip)]
    read: OnceLock<Box<Updates>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedRun {
    width: usize,
    stride: usize,
    pages: Vec<Page>,
}

impl SavedRun {
    fn write(run: &Updates, writer: &BlockWriter) -> SavedRun {
        let (width, stride) = (run.width(), run.stride());
        let page = |words: &[u32]| Page {
            first: words[..width].into(),
            block: writer.add(&pack(words, stride)),
            read: OnceLock::new(),
        };
        let pages = run.as_words().par_chunks(UPDATES_OF_A_PAGE * stride).with_min_len(64).map(page).collect();
        SavedRun { width, stride, pages }
    }

    fn updates<'a>(&'a self, file: &'a BlockFile, key: &[u32]) -> impl Iterator<Item = Update<'a>> {
        let start = self.pages.partition_point(|page| compare(&page.first, key).is_lt()).saturating_sub(1);
        self.pages[start..].iter().take_while(|page| compare(&page.first, key).is_le()).flat_map(move |page| {
            let updates = page.read.get_or_init(|| {
                let mut words = Vec::new();
                unpack(&file.bytes(page.block), self.stride, &mut words);
                Updates::from_words(self.width, words).into()
            });
            updates.group(updates.seek(0, key), key)
        })
    }
}

#[derive(Default, Serialize, Deserialize)]
struct SavedRelation {
    rows: Vec<SavedRun>,
    rounds: Vec<SavedRun>,
    /// Those of each run, if it has the members of a containment.
    signatures: Vec<Block>,
    #[serde(skip)]
    read_signatures: OnceLock<Vec<Signatures>>,
    #[serde(skip)]
    whole: OnceLock<Shard>,
}

#[derive(Serialize, Deserialize)]
struct Directory {
    epoch: u64,
    relations: BTreeMap<Relation, SavedRelation>,
}

/// The relations of one epoch, by their homes.
pub(crate) struct SavedRows {
    file: BlockFile,
    directory: Directory,
}

impl SavedRows {
    /// `members` are the relations whose sets can be searched.
    pub fn write(shard: &Shard, epoch: u64, members: &[Relation], writer: &BlockWriter) -> Block {
        let mut relations = BTreeMap::<Relation, SavedRelation>::new();
        for report in &shard.workers {
            for (is_rows, traces) in [(true, &report.rows), (false, &report.rounds)] {
                for (&home, runs) in traces {
                    let SavedRelation { rows, rounds, .. } = relations.entry(home).or_default();
                    if is_rows { rows } else { rounds }.extend(runs.all.iter().map(|run| SavedRun::write(run, writer)));
                }
            }
        }
        for &home in members {
            let runs = shard.at(home, epoch).runs_by_worker().flat_map(|runs| (1..=runs.len()).map(|end| &runs[..end]));
            let write = |runs| shard.indexes.with_signatures(runs, |signatures| writer.put(signatures));
            relations.entry(home).or_default().signatures = Vec::from_iter(runs).into_par_iter().map(write).collect();
        }
        writer.put(&Directory { epoch, relations })
    }

    /// Writes the same rows to another file.
    pub fn copy(&self, writer: &BlockWriter) -> Block {
        let copy = |block: &Block| writer.add(&self.file.bytes(*block));
        let page = |own: &Page| Page { first: own.first.clone(), block: copy(&own.block), read: OnceLock::new() };
        let run = |own: &SavedRun| SavedRun { pages: own.pages.iter().map(page).collect(), ..*own };
        let relations = self.directory.relations.iter().map(|(&home, own)| {
            let [rows, rounds] = [&own.rows, &own.rounds].map(|runs| runs.iter().map(run).collect());
            let signatures = own.signatures.iter().map(copy).collect();
            (home, SavedRelation { rows, rounds, signatures, ..SavedRelation::default() })
        });
        writer.put(&Directory { epoch: self.directory.epoch, relations: relations.collect() })
    }

    pub fn read(file: &BlockFile, block: Block) -> SavedRows {
        SavedRows { directory: file.get(block), file: file.clone() }
    }

    fn updates<'a>(&'a self, runs: &'a [SavedRun], key: &[u32]) -> impl Iterator<Item = Update<'a>> {
        let updates = runs.iter().flat_map(|run| run.updates(&self.file, key));
        updates.filter(|update| update.time.epoch() <= self.directory.epoch)
    }

    /// All its rows, at every epoch. They are read when first needed.
    pub fn whole(&self, home: Relation) -> &Shard {
        static EMPTY: OnceLock<Shard> = OnceLock::new();
        let relation = self.directory.relations.get(&home).filter(|own| !own.rows.is_empty());
        let Some(relation) = relation else { return EMPTY.get_or_init(|| Shard::of_rows(home, Updates::default())) };
        relation.whole.get_or_init(|| {
            let (SavedRun { width, stride, .. }, mut words) = (&relation.rows[0], Vec::new());
            let pages = relation.rows.iter().flat_map(|run| &run.pages);
            words.reserve(pages.clone().count() * UPDATES_OF_A_PAGE * stride);
            pages.for_each(|page| unpack(&self.file.bytes(page.block), *stride, &mut words));
            let mut rows = Updates::from_words(*width, words);
            rows.retain(|update| (update.time.epoch() <= self.directory.epoch).then_some(Time::default()));
            rows.consolidate();
            Shard::of_rows(home, rows)
        })
    }

    /// For each key in turn, the sorted rows that have it at the offsets, or else begin with it.
    pub fn select(&self, home: Relation, keys: &[Vec<u32>], offsets: Option<&[usize]>) -> Vec<&[u32]> {
        let Some(relation) = self.directory.relations.get(&home) else { return Vec::new() };
        let prefix = |key: &Vec<u32>| offsets.map_or(key.len(), prefix_length);
        if relation.whole.get().is_some() || keys.len() > MANY_KEYS || keys.iter().any(|key| prefix(key) == 0) {
            return self.whole(home).at(home, 0).select(keys, offsets);
        }
        let rows = |key: &Vec<u32>| {
            let fits =
                |update: &Update| offsets.into_iter().flatten().zip(key).all(|(&at, &own)| update.row[at] == own);
            present(self.updates(&relation.rows, &key[..prefix(key)]).filter(fits))
        };
        keys.iter().flat_map(rows).collect()
    }

    /// The round in which a row of a recursive relation first appears, and zero for any other.
    pub fn round(&self, home: Relation, row: &[u32]) -> i64 {
        let updates = self.directory.relations.get(&home).into_iter().flat_map(|own| self.updates(&own.rounds, row));
        updates.map(|update| i64::from(update.diff) * i64::from(update.time.round())).sum()
    }

    /// The sorted answer to a search among the sets of a relation of members.
    pub fn search_sets(&self, home: Relation, search: &SetSearch) -> Updates {
        let (mut ids, mut found) = (Vec::new(), Updates::default());
        let Some(relation) = self.directory.relations.get(&home) else { return found };
        let read = || relation.signatures.iter().map(|&block| self.file.get(block)).collect();
        relation.read_signatures.get_or_init(read).iter().for_each(|own| own.candidates(search, &mut ids));
        ids.sort_unstable();
        ids.dedup();
        for id in ids {
            if let Some(set) = Set::of_rows(self.select(home, &[vec![id]], None).into_iter()) {
                search.answer(id, &set, &mut found);
            }
        }
        found.sort();
        found
    }
}
