//! The whole log as JSON Lines: a backup that depends neither on sled nor on this release.

use std::io::{self, BufRead, BufReader, Read, Write};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entries::Entries;
use super::entry::Entry;
use crate::error::Error;

const FORMAT: u32 = 2;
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

pub(crate) fn export(entries: &Entries, out: &mut dyn Write) -> Result<(), Error> {
    let preface = Preface { corollary_export: FORMAT, first: *entries.revisions().start(), last: entries.last() };
    write_line(out, &preface).map_err(Error::Transfer)?;
    for revision in entries.revisions() {
        let entry = entries.bytes(revision)?;
        let lines = entry.iter().filter(|&&byte| byte == b'\n').count();
        let frame = Frame { revision, lines, crc32: crc32fast::hash(&entry) };
        write_line(out, &frame).and_then(|()| out.write_all(&entry)).map_err(Error::Transfer)?;
    }
    out.flush().map_err(Error::Transfer)
}

fn write_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// An export that is being read.
pub(crate) struct Export<'a> {
    export: Box<dyn BufRead + 'a>,
    /// Of the line that was read last.
    number: usize,
}

impl<'a> Export<'a> {
    /// Reads the first line, and gives the first and the last revision.
    pub fn open(bytes: &'a mut dyn Read) -> Result<(Export<'a>, u64, u64), Error> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut export = Export { export: Box::new(BufReader::new(text)), number: 0 };
        let Preface { corollary_export, first, last } = export.parse("the start of an export")?;
        if corollary_export > FORMAT {
            Err(export.fault(&format!("this export has format {corollary_export}; upgrade Corollary")))
        } else if first == 0 || last >= i64::MAX as u64 || (first > last && (first, last) != (1, 0)) {
            Err(export.fault("these are not the revisions of a base"))
        } else {
            Ok((export, first, last))
        }
    }
    fn fault(&self, cause: &str) -> Error {
        Error::Invalid(format!("line {} of the export: {cause}", self.number))
    }

    /// The next line that is not blank, without its end.
    fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        loop {
            let mut line = Vec::new();
            self.number += 1;
            if (&mut self.export).take(LINE_BYTES).read_until(b'\n', &mut line).map_err(Error::Transfer)? == 0 {
                return Ok(None);
            }
            let line = line.trim_ascii();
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

    pub fn entry(&mut self, revision: u64) -> Result<(Entry, Vec<u8>), Error> {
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

    pub fn end(&mut self) -> Result<(), Error> {
        self.next()?.map_or(Ok(()), |_| Err(self.fault("there is more after the last revision")))
    }
}
