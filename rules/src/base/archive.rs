//! The whole log as JSON Lines: a backup that depends neither on sled nor on this release.

use std::io::{self, BufRead, Read, Write};

use corollary_engine::Lost;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::KnowledgeBase;
use super::deriver::Deriver;
use super::entry::Entry;
use super::keys::Keys;
use super::replay::Replay;
use crate::error::Error;

const FORMAT: u32 = 1;
/// No record comes near this. A checkpoint's first line can, as it has the idempotency keys.
const LINE_BYTES: u64 = 1 << 30;

/// The first line.
#[derive(Serialize, Deserialize)]
struct Preface {
    corollary_export: u32,
    first: u64,
    last: u64,
}

/// The line before each entry.
#[derive(Serialize, Deserialize)]
struct Frame {
    revision: u64,
    lines: usize,
    crc32: u32,
}

/// What an export held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Restored {
    /// The latest revision.
    pub revision: u64,
    /// The earliest revision that can be asked about.
    pub horizon: u64,
}

impl KnowledgeBase {
    /// Writes every transaction up to the latest revision, and returns that. Writers do not wait for it.
    pub fn export(&self, out: &mut dyn Write) -> Result<u64, Error> {
        let (_, entries) = self.history()?;
        let preface = Preface { corollary_export: FORMAT, first: *entries.revisions().start(), last: entries.last() };
        write_line(out, &preface).map_err(Error::Transfer)?;
        for revision in entries.revisions() {
            let entry = entries.bytes(revision)?;
            let lines = entry.iter().filter(|&&byte| byte == b'\n').count();
            let frame = Frame { revision, lines, crc32: crc32fast::hash(&entry) };
            write_line(out, &frame).and_then(|()| out.write_all(&entry)).map_err(Error::Transfer)?;
        }
        out.flush().map_err(Error::Transfer)?;
        Ok(entries.last())
    }

    /// Fills an empty base from an export: all of it, or nothing.
    pub fn restore(&self, export: &mut dyn BufRead) -> Result<Restored, Error> {
        let mut lines = Lines { export, number: 0 };
        let Preface { corollary_export, first, last } = lines.parse("the start of an export")?;
        if corollary_export > FORMAT {
            return Err(lines.fault(&format!("this export has format {corollary_export}; upgrade Corollary")));
        } else if first == 0 || last >= i64::MAX as u64 || (first > last && (first, last) != (1, 0)) {
            return Err(lines.fault("these are not the revisions of a base"));
        }
        let mut journal = self.journal.lock();
        if journal.prepare()? || self.revision() > 0 {
            return Err(Error::Mismatch("this base already has transactions; restore into an empty one".into()));
        }

        let (mut replay, mut keys, mut derived) = (Replay::default(), Keys::default(), None);
        let mut entries = (first..=last + 1).filter_map(|revision| {
            if revision > last {
                // Deriving comes before the log is switched, so that a base which the machine cannot hold is not stored.
                let derive = || Deriver::start(std::mem::take(&mut replay), &self.placement);
                let deriver = lines.end().and_then(|()| Lost::catch(derive).map_err(|_| Error::Surrendered)?);
                return deriver.map(|deriver| derived = Some(deriver)).err().map(Err);
            }
            Some(lines.entry(revision).and_then(|(entry, bytes)| {
                entry.header.keys.iter().for_each(|used| keys.remember(used));
                replay.apply(&entry).map(|()| bytes)
            }))
        });
        journal.rewrite(first, &mut entries)?;
        journal.keys = keys;

        let mut deriver = self.deriver.lock();
        *deriver = derived.expect("a rewrite reads all its entries");
        self.publish(&journal, &deriver, Vec::new())?;
        Ok(Restored { revision: last, horizon: if first > 1 { first } else { 0 } })
    }
}

fn write_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

struct Lines<'a> {
    export: &'a mut dyn BufRead,
    number: usize,
}

impl Lines<'_> {
    fn fault(&self, cause: &str) -> Error {
        Error::Invalid(format!("line {} of the export: {cause}", self.number))
    }

    /// The next line that is not blank, without its end or a byte order mark.
    fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        loop {
            let mut line = Vec::new();
            self.number += 1;
            if (&mut self.export).take(LINE_BYTES).read_until(b'\n', &mut line).map_err(Error::Transfer)? == 0 {
                return Ok(None);
            }
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if !line.is_empty() {
                return Ok(Some(line.into()));
            }
        }
    }

    fn need(&mut self, what: &str) -> Result<Vec<u8>, Error> {
        self.next()?.ok_or_else(|| self.fault(&format!("it is cut short, before {what}")))
    }

    fn parse<T: DeserializeOwned>(&mut self, what: &str) -> Result<T, Error> {
        serde_json::from_slice(&self.need(what)?).map_err(|_| self.fault(&format!("this is not {what}")))
    }

    fn entry(&mut self, revision: u64) -> Result<(Entry, Vec<u8>), Error> {
        let frame: Frame = self.parse(&format!("the start of revision {revision}"))?;
        if frame.revision != revision {
            return Err(self.fault(&format!("revision {revision} is missing")));
        }
        let (mut bytes, end) = (Vec::new(), format!("the end of revision {revision}"));
        for _ in 0..frame.lines {
            bytes.extend(self.need(&end)?);
            bytes.push(b'\n');
        }
        if crc32fast::hash(&bytes) != frame.crc32 {
            return Err(self.fault(&format!("revision {revision}, which ends here, fails its checksum")));
        }
        let entry = Entry::decode(revision, &bytes);
        Ok((entry.map_err(|cause| self.fault(&format!("revision {revision} cannot be read: {cause}")))?, bytes))
    }

    fn end(&mut self) -> Result<(), Error> {
        self.next()?.map_or(Ok(()), |_| Err(self.fault("there is more after the last revision")))
    }
}
