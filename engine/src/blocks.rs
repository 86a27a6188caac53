//! A file of blocks that is written once, and then read in any order. It is for what can be made again.
//!
//! It has a stamp, the blocks, the address of the block to start from, and a checksum of all that. Opening checks all
//! of it in one quick pass, so that a reader which has begun need not expect damage.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

const BUFFER: usize = 1 << 17;
const ADDRESS: u64 = 24;
const CHECKSUM: u64 = 16;

/// The address of some bytes in a [`BlockFile`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Block {
    offset: u64,
    length: u64,
    checksum: u64,
}

/// Writes a [`BlockFile`], from any number of threads. An error is told at the end.
pub struct BlockWriter(Mutex<Written>);

struct Written {
    file: io::Result<BufWriter<File>>,
    length: u64,
    checksum: Xxh3,
}

impl BlockWriter {
    /// Only a reader that has the same stamp can open the file.
    pub fn new(file: File, stamp: u128) -> BlockWriter {
        let file = Ok(BufWriter::with_capacity(BUFFER, file));
        let writer = BlockWriter(Mutex::new(Written { file, length: 0, checksum: Xxh3::new() }));
        writer.add(&stamp.to_le_bytes());
        writer
    }

    /// Adds bytes, for [`BlockFile::bytes`].
    pub fn add(&self, bytes: &[u8]) -> Block {
        let (checksum, mut written) = (xxh3_64(bytes), self.0.lock());
        if let Ok(Err(cause)) = written.file.as_mut().map(|file| file.write_all(bytes)) {
            written.file = Err(cause);
        }
        written.checksum.update(bytes);
        written.length += bytes.len() as u64;
        Block { offset: written.length - bytes.len() as u64, length: bytes.len() as u64, checksum }
    }

    /// Adds a value, for [`BlockFile::get`]. Its fields are written without their names, so none may be skipped.
    pub fn put(&self, value: &impl Serialize) -> Block {
        let mut bytes = Vec::new();
        bincode::serialize_into(&mut bytes, value).expect("what is put has lists of known length");
        self.add(&bytes)
    }

    /// Ends the file, and gives its size. `root` is the block to start from.
    pub fn finish(self, root: Block) -> io::Result<u64> {
        self.put(&root);
        let Written { file, length, checksum } = self.0.into_inner();
        let mut file = file?;
        file.write_all(&checksum.digest128().to_le_bytes()).and_then(|()| file.flush()).map(|()| length + CHECKSUM)
    }
}

/// Blocks that have been checked, and are read on demand. A clone reads the same.
#[derive(Clone)]
pub struct BlockFile(Arc<Content>);

enum Content {
    OnDisk(File),
    InMemory(Vec<u8>),
}

impl BlockFile {
    /// Gives the block to start from too. It is an error if the file has another stamp, or is not whole.
    ///
    /// The file may then be deleted or replaced. Unless it is read `into_memory`, it must not be written over.
    pub fn open(path: &Path, stamp: u128, into_memory: bool) -> io::Result<(BlockFile, Block)> {
        let (file, mut word) = (File::open(path)?, [0; 16]);
        file.read_exact_at(&mut word, 0)?;
        if u128::from_le_bytes(word) != stamp {
            return Err(io::Error::other("it has another stamp"));
        }
        let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
        if into_memory {
            (&file).read_to_end(&mut bytes)?;
            let root = check(&bytes[..], length)?;
            Ok((BlockFile(Content::InMemory(bytes).into()), root))
        } else {
            let root = check(BufReader::with_capacity(BUFFER, &file), length)?;
            Ok((BlockFile(Content::OnDisk(file).into()), root))
        }
    }

    /// # Panics
    ///
    /// If the disk no longer gives what it gave when the file was opened. No answer is better than a wrong one.
    pub fn bytes(&self, Block { offset, length, checksum }: Block) -> Cow<'_, [u8]> {
        match &*self.0 {
            Content::InMemory(all) => all[offset as usize..][..length as usize].into(),
            Content::OnDisk(file) => {
                let mut bytes = vec![0; length as usize];
                let is_whole = file.read_exact_at(&mut bytes, offset).is_ok() && xxh3_64(&bytes) == checksum;
                assert!(is_whole, "a checkpoint was written over while it was read; run the command again");
                bytes.into()
            }
        }
    }

    /// The value that was [put](BlockWriter::put) there.
    pub fn get<T: DeserializeOwned>(&self, block: Block) -> T {
        bincode::deserialize(&self.bytes(block)).expect("the same build wrote it")
    }
}

fn check(mut all: impl io::BufRead, length: u64) -> io::Result<Block> {
    let (mut checksum, mut end) = (Xxh3::new(), [0; (ADDRESS + CHECKSUM) as usize]);
    let mut blocks = all.by_ref().take(length.saturating_sub(ADDRESS + CHECKSUM));
    while let bytes @ [_, ..] = io::BufRead::fill_buf(&mut blocks)? {
        checksum.update(bytes);
        let length = bytes.len();
        io::BufRead::consume(&mut blocks, length);
    }
    all.read_exact(&mut end)?;
    let (root, stored) = end.split_at(ADDRESS as usize);
    checksum.update(root);
    match stored == checksum.digest128().to_le_bytes() {
        true => bincode::deserialize(root).map_err(io::Error::other),
        false => Err(io::Error::other("it fails its checksum")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_opens_only_whole_and_with_its_stamp() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let writer = BlockWriter::new(file.reopen().unwrap(), 7);
        let root = writer.put(&writer.add(b"abc"));
        let size = writer.finish(root).unwrap();
        let whole = std::fs::read(file.path()).unwrap();
        assert_eq!(whole.len() as u64, size);
        for into_memory in [false, true] {
            let open = |bytes: &[u8], stamp| {
                std::fs::write(file.path(), bytes).unwrap();
                BlockFile::open(file.path(), stamp, into_memory)
            };
            let (blocks, root) = open(&whole, 7).unwrap();
            assert_eq!(*blocks.bytes(blocks.get(root)), *b"abc");
            assert!(open(&whole, 8).is_err());
            for at in 0..whole.len() {
                let mut changed = whole.clone();
                changed[at] ^= 1;
                assert!(open(&changed, 7).is_err() && open(&whole[..at], 7).is_err(), "at byte {at}");
            }
        }
    }
}
