//! The whole log as JSON Lines: a backup that depends neither on sled nor on this release.

use std::io::{self, BufRead, BufReader, Read, Write};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entries::Entries;
use super::entry::{Entry, Header};
use crate::error::Error;

const FORMAT: u32 = 2;
/// No record comes near this. A baseline's first line can, as it has the idempotency keys.
const LINE_BYTES: u64 = 1 << 30;

/// The first line.
#[derive(Serialize, Deserialize)]
struct Preface {
    corollary_export: u32,
    first: u64,
    last: u64,
}

/// The second line, from format 2 on.
#[derive(Serialize, Deserialize)]
struct Access {
    /// The text of the file of tokens, or null if the base asks for none.
    #[serde(deserialize_with = "Option::deserialize")]
    tokens: Option<String>,
    crc32: u32,
}

impl Access {
    fn of(tokens: Option<String>) -> Access {
        Access { crc32: crc32fast::hash(Value::from(tokens.clone()).to_string().as_bytes()), tokens }
    }
}

/// The line before each entry.
#[derive(Serialize, Deserialize)]
struct Frame {
    revision: u64,
    lines: usize,
    crc32: u32,
}

pub(crate) fn export(entries: &Entries, tokens: Option<String>, out: &mut dyn Write) -> Result<(), Error> {
    let preface = Preface { corollary_export: FORMAT, first: *entries.revisions().start(), last: entries.last() };
    write_line(out, &preface).and_then(|()| write_line(out, &Access::of(tokens))).map_err(Error::Transfer)?;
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
    pub first: u64,
    pub last: u64,
    /// Whether the release that wrote it put tokens in its exports.
    pub knows_tokens: bool,
    pub tokens: Option<String>,
}

impl<'a> Export<'a> {
    /// Reads the lines before the entries.
    pub fn open(bytes: &'a mut dyn Read) -> Result<Export<'a>, Error> {
        let text =
            Box::new(BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)));
        let mut export = Export { export: text, number: 0, first: 1, last: 0, knows_tokens: false, tokens: None };
        let Preface { corollary_export, first, last } = export.parse("the start of an export")?;
        if corollary_export > FORMAT {
            return Err(export.fault(&format!("this export has format {corollary_export}; upgrade Corollary")));
        } else if first == 0 || last >= i64::MAX as u64 || (first > last && (first, last) != (1, 0)) {
            return Err(export.fault("these are not the revisions of a base"));
        }
        let knows_tokens = corollary_export > 1;
        let Access { tokens, crc32 } =
            if knows_tokens { export.parse("the list of tokens")? } else { Access::of(None) };
        if Access::of(tokens.clone()).crc32 != crc32 {
            return Err(export.fault("the list of tokens fails its checksum"));
        }
        Ok(Export { first, last, knows_tokens, tokens, ..export })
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

    fn bytes(&mut self, revision: u64) -> Result<Vec<u8>, Error> {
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
        Ok(bytes)
    }

    fn header(&mut self, revision: u64) -> Result<Header, Error> {
        Header::decode(&self.bytes(revision)?).map_err(|cause| self.fault(&cause))
    }

    pub fn entry(&mut self, revision: u64) -> Result<(Entry, Vec<u8>), Error> {
        let bytes = self.bytes(revision)?;
        let entry = Entry::decode(revision, &bytes);
        Ok((entry.map_err(|cause| self.fault(&format!("revision {revision} cannot be read: {cause}")))?, bytes))
    }

    pub fn end(&mut self) -> Result<(), Error> {
        self.next()?.map_or(Ok(()), |_| Err(self.fault("there is more after the last revision")))
    }
}

/// Refuses with [`Error::Mismatch`] unless the new export is of the old one's history, and reaches at least as far.
pub fn check_export_continues(new: &mut dyn Read, old: &mut dyn Read) -> Result<(), Error> {
    let refuse = |cause: String| Err(Error::Mismatch(cause));
    let (mut new, mut old) = match (Export::open(new)?, Export::open(old)) {
        (_, Err(error @ Error::Transfer(_))) => return Err(error),
        (_, Err(error)) => return refuse(format!("it is not an export that this release reads ({error})")),
        (new, Ok(old)) => (new, old),
    };
    if new.last < old.last {
        return refuse(format!("it reaches revision {}, and this base only {}", old.last, new.last));
    } else if old.last == 0 {
        return Ok(());
    }
    // What follows damage could not be restored, so it is not compared.
    let mut old_headers = (old.first..=old.last).map_while(|revision| Some((revision, old.header(revision).ok()?)));
    let Some((first, oldest)) = old_headers.next() else { return refuse("it is damaged".into()) };
    let (began, (last, latest)) = (oldest.beginning(), old_headers.last().unwrap_or((first, oldest)));
    let mut header = new.header(new.first)?;
    if last < new.first {
        // A compaction has dropped that revision, and kept only when the history began.
        return if header.beginning() == began { Ok(()) } else { refuse("it is of another base".into()) };
    }
    for revision in new.first + 1..=last {
        header = new.header(revision)?;
    }
    if header.time == latest.time { Ok(()) } else { refuse(format!("its revision {last} is not this base's")) }
}
