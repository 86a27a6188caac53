//! Entries in sled, each cut into chunks.
//!
//! A chunk's key is its revision and its number, big-endian. The last chunk has the number `u32::MAX` and is written
//! last: it is the commit marker, and ends with a byte that tells how the entry is packed, then the CRC-32 of the
//! revision and all bytes before it.

use std::fs::{self, File};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::Xxh3;

use super::Problem;

/// sled moves a page of over 128 KB to a file that it never syncs, and a page holds up to about 16 values.
const CHUNK: usize = 4000;
const MARKER: u32 = u32::MAX;
const PLAIN: u8 = 0;
const LZ4: u8 = 1;
const CACHE_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub(super) struct Entries {
    db: sled::Db,
    file: Arc<File>,
}

fn key(revision: u64, chunk: u32) -> Vec<u8> {
    [&revision.to_be_bytes()[..], &chunk.to_be_bytes()].concat()
}

fn begin_checksum(revision: u64) -> crc32fast::Hasher {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&revision.to_be_bytes());
    hasher
}

fn checksum(revision: u64, entry: &[u8]) -> [u8; 4] {
    let mut hasher = begin_checksum(revision);
    hasher.update(entry);
    hasher.finalize().to_be_bytes()
}

fn missing(revision: u64) -> Problem {
    Problem::Damaged(format!("revision {revision} is missing or fails its checksum"))
}

impl Entries {
    pub fn open(path: &Path) -> Result<Entries, Problem> {
        let is_new = !path.join("db").exists();
        fs::create_dir_all(path)?;
        for file in fs::read_dir(path)? {
            let file = file?.path();
            // sled reports corruption for as long as a half-written snapshot lies here.
            if file.extension().is_some_and(|extension| extension == "generating") {
                fs::remove_file(file)?;
            }
        }
        let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let started = Instant::now();
        let db = loop {
            match config.open() {
                // We hold the folder's lock, so this is a handle whose threads or process are still winding down.
                Err(error)
                    if error.to_string().contains("could not acquire lock") && started.elapsed().as_secs() < 5 =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                opened => break opened?,
            }
        };
        if is_new {
            for made in [&path.join("conf"), path, &path.join("..")] {
                super::folder::sync(made)?;
            }
        }
        Ok(Entries { db, file: Arc::new(File::options().write(true).open(path.join("db"))?) })
    }

    pub fn write(&self, revision: u64, entry: &[u8]) -> Result<(), Problem> {
        // An LZ4 block starts with its length, in 32 bits.
        let is_packed = (CHUNK..=u32::MAX as usize).contains(&entry.len());
        let mut entry = if is_packed { lz4_flex::compress_prepend_size(entry) } else { entry.to_vec() };
        entry.push(if is_packed { LZ4 } else { PLAIN });
        let (whole_chunks, rest) = entry.as_chunks::<CHUNK>();
        for (number, chunk) in (0..).zip(whole_chunks) {
            self.db.insert(key(revision, number), &chunk[..])?;
        }
        self.db.insert(key(revision, MARKER), [rest, &checksum(revision, &entry)].concat())?;
        Ok(())
    }

    /// On Linux, sled's own flush only hands the bytes to the drive's cache.
    pub fn sync(&self) -> Result<(), Problem> {
        self.db.flush()?;
        Ok(self.file.sync_data()?)
    }

    /// Whether its file has been neither deleted, moved nor replaced.
    pub fn is_still_in(&self, path: &Path) -> std::io::Result<bool> {
        super::folder::is_still_at(&self.file, &path.join("db"))
    }

    /// Gives up a log that was being made, and its room on the disk. After an I/O error, sled can hang as it shuts
    /// down.
    pub fn abandon(&self) {
        std::mem::forget(self.clone());
        let _ = self.file.set_len(0);
    }

    /// Adds entries to a digest as they are stored, and checks that they are whole. That is much quicker than reading them.
    pub fn digest(&self, revisions: RangeInclusive<u64>, digest: &mut Xxh3) -> Result<(), Problem> {
        let (mut revision, mut sum) = (*revisions.start(), begin_checksum(*revisions.start()));
        for chunk in self.db.range(key(revision, 0)..key(revisions.end() + 1, 0)) {
            let (own, bytes) = chunk?;
            digest.update(&bytes);
            if *own != *key(revision, MARKER) {
                sum.update(&bytes);
                continue;
            }
            let (rest, stored) = bytes.split_at(bytes.len().saturating_sub(4));
            sum.update(rest);
            if std::mem::replace(&mut sum, begin_checksum(revision + 1)).finalize().to_be_bytes() != stored {
                break;
            }
            revision += 1;
        }
        if revision > *revisions.end() { Ok(()) } else { Err(missing(revision)) }
    }

    pub fn read(&self, revision: u64) -> Result<Vec<u8>, Problem> {
        let mut entry = Vec::new();
        for chunk in self.db.range(key(revision, 0)..=key(revision, MARKER)).values() {
            entry.extend_from_slice(&chunk?);
        }
        let stored = entry.split_off(entry.len().saturating_sub(4));
        let unpacked = match (stored == checksum(revision, &entry), entry.pop()) {
            (true, Some(PLAIN)) => Some(entry),
            (true, Some(LZ4)) => lz4_flex::decompress_size_prepended(&entry).ok(),
            _ => None,
        };
        unpacked.ok_or_else(|| missing(revision))
    }

    pub fn last_complete(&self) -> Result<Option<u64>, Problem> {
        for key in self.db.iter().keys().rev() {
            if let Some((revision, chunk)) = key?.split_first_chunk()
                && chunk == MARKER.to_be_bytes()
            {
                return Ok(Some(u64::from_be_bytes(*revision)));
            }
        }
        Ok(None)
    }

    /// Removes what a writer left when it died within an entry, and says whether there was any.
    pub fn remove_after(&self, last: u64) -> Result<bool, Problem> {
        let mut removed = false;
        for key in self.db.range(key(last + 1, 0)..).keys() {
            removed |= self.db.remove(key?)?.is_some();
        }
        Ok(removed)
    }
}

#[cfg(test)]
mod tests {
    use super::{CHUNK, Entries, MARKER, Problem, key};

    fn with_entries(test: impl FnOnce(&Entries) -> Result<(), Problem>) {
        let folder = tempfile::tempdir().unwrap();
        let outcome = Entries::open(&folder.path().join("log")).and_then(|entries| test(&entries));
        outcome.map_err(|problem| problem.at(folder.path())).unwrap();
    }

    /// Bytes that do not compress.
    fn noise(length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        bytes
    }

    /// The checksum is that of zlib's `crc32` on the revision, the entry and the byte that says it is not packed.
    #[test]
    fn a_short_entry_is_stored_as_the_format_says() {
        with_entries(|entries| {
            entries.write(2, b"abc")?;
            let stored = entries.db.get([0, 0, 0, 0, 0, 0, 0, 2, 255, 255, 255, 255])?.unwrap();
            assert_eq!(*stored, [b'a', b'b', b'c', 0, 0x87, 0x0c, 0x22, 0x43]);
            Ok(())
        });
    }

    #[test]
    fn an_entry_without_its_last_chunk_does_not_count_and_is_removed() {
        with_entries(|entries| {
            (1..=2).try_for_each(|revision| entries.write(revision, &noise(3 * CHUNK)))?;
            entries.db.remove(key(2, MARKER))?;
            assert_eq!(entries.last_complete()?, Some(1));
            assert_eq!([entries.remove_after(1)?, entries.remove_after(1)?], [true, false]);
            assert!(entries.read(1)? == noise(3 * CHUNK));
            Ok(())
        });
    }

    #[test]
    fn a_missing_chunk_and_an_entry_under_another_revision_are_damage() {
        with_entries(|entries| {
            entries.write(1, &noise(3 * CHUNK))?;
            entries.db.remove(key(1, 1))?;
            entries.write(2, b"two")?;
            entries.db.insert(key(3, MARKER), entries.db.get(key(2, MARKER))?.unwrap())?;
            let is_damaged = |revision| matches!(entries.read(revision), Err(Problem::Damaged(_)));
            assert_eq!([1, 2, 3, 4].map(is_damaged), [true, false, true, true]);
            Ok(())
        });
    }
}
