//! A transaction as the log holds it: a line of JSON about it, then a line for each record.
//!
//! Attributes that events share are written once, on a line `{"shared": {…}}`. The events after it have them, up to the
//! next such line.

use std::sync::Arc;

use corollary_model::{Event, EventAttributes, Name, Record, SharedAttributes};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::keys::UsedKey;
use crate::catalog::StoredMemory;
use crate::view::Overruns;

/// Below this, handing work to other threads costs more than it saves.
const RECORDS_PER_TASK: usize = 2048;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Header {
    pub time: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Name>,
    /// The branch that its records are on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<Name>,
    /// The places of the records that took no effect. Stored, so that a replay does not depend on today's rules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<UsedKey>,
    /// The monitors that overran their budget in this revision. It is absent if there was no monitor, and in the entries
    /// of releases that did not log it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overruns: Option<Overruns>,
    /// Only in a baseline: each run of its records, as its length and the transaction that it came from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<(usize, Origin)>,
    /// Only in a baseline, from format 2 on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<StoredMemory>,
    /// Likewise: when the history's first revision arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began: Option<Timestamp>,
}

const SHARED_LINE: &str = "{\"shared\":";

#[derive(Serialize, Deserialize)]
struct SharedLine<T> {
    shared: T,
}

/// When a record arrived, from whom, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub revision: u64,
    pub time: Timestamp,
    pub author: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Name>,
}

pub(crate) struct Entry {
    pub revision: u64,
    pub header: Header,
    pub records: Vec<Record>,
}

pub(crate) struct Logged<'a> {
    pub record: &'a Record,
    pub origin: Origin,
    pub took_effect: bool,
}

fn push_line(bytes: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(&mut *bytes, value).expect("records and headers have only text as keys");
    bytes.push(b'\n');
}

pub(crate) fn encode_lines(values: &[impl Serialize]) -> Vec<u8> {
    let mut bytes = Vec::new();
    values.iter().for_each(|value| push_line(&mut bytes, value));
    bytes
}

fn as_event(record: &Record) -> Option<&Event> {
    if let Record::Event(event) = record { Some(event) } else { None }
}

fn shared_digest(event: &Event) -> Option<u128> {
    event.attributes.shared().map(|shared| shared.digest())
}

/// `in_force` is the digest of the shared attributes of the last event before these records.
fn encode_after(mut in_force: Option<u128>, records: &[Record]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for record in records {
        let Some(event) = as_event(record).filter(|event| in_force.or(shared_digest(event)).is_some()) else {
            push_line(&mut bytes, record);
            continue;
        };
        if std::mem::replace(&mut in_force, shared_digest(event)) != shared_digest(event) {
            let none = &EventAttributes::default();
            push_line(
                &mut bytes,
                &SharedLine { shared: event.attributes.shared().map_or(none, |own| own.attributes()) },
            );
        }
        let attributes = event.attributes.clone().with_shared(None);
        push_line(&mut bytes, &Record::Event(Arc::new(Event { attributes, ..event.clone() })));
    }
    bytes
}

pub(crate) fn encode_records(records: &[Record]) -> Vec<u8> {
    if records.len() <= RECORDS_PER_TASK {
        return encode_after(None, records);
    }
    let (mut in_force, mut tasks) = (None, Vec::new());
    for chunk in records.chunks(RECORDS_PER_TASK) {
        tasks.push((in_force, chunk));
        in_force = chunk.iter().rev().find_map(as_event).map_or(in_force, shared_digest);
    }
    tasks.into_par_iter().map(|(in_force, chunk)| encode_after(in_force, chunk)).collect::<Vec<_>>().concat()
}

fn decode_records(text: &str) -> serde_json::Result<Vec<Record>> {
    let (mut in_force, mut lines) = (None, Vec::new());
    for line in text.lines().skip(1) {
        if line.starts_with(SHARED_LINE) {
            in_force = SharedAttributes::new(serde_json::from_str::<SharedLine<_>>(line)?.shared);
        } else {
            lines.push((line, in_force.clone()));
        }
    }
    let decode = |(line, shared): (&str, Option<_>)| {
        let mut record = serde_json::from_str(line)?;
        if let (Record::Event(event), Some(_)) = (&mut record, &shared) {
            let attributes = &mut Arc::make_mut(event).attributes;
            *attributes = std::mem::take(attributes).with_shared(shared);
        }
        Ok(record)
    };
    lines.into_par_iter().with_min_len(RECORDS_PER_TASK).map(decode).collect()
}

impl Header {
    pub fn encode_before(&self, mut records: Vec<u8>) -> Vec<u8> {
        records.splice(..0, encode_lines(std::slice::from_ref(self)));
        records
    }

    /// Of the first entry of a log.
    pub fn beginning(&self) -> Timestamp {
        self.began.unwrap_or(self.time)
    }

    pub fn decode(entry: &[u8]) -> Result<Header, String> {
        let line = entry.split(|&byte| byte == b'\n').next().unwrap_or_default();
        serde_json::from_slice(line).map_err(|error| error.to_string())
    }
}

impl Entry {
    pub fn encode(&self) -> Vec<u8> {
        self.header.encode_before(encode_records(&self.records))
    }

    pub fn decode(revision: u64, bytes: &[u8]) -> Result<Entry, String> {
        let text = str::from_utf8(bytes).map_err(|error| error.to_string())?;
        let records = decode_records(text).map_err(|error| error.to_string())?;
        Ok(Entry { revision, header: Header::decode(bytes)?, records })
    }

    /// The records that can change a status of main.
    pub fn records_of_main(&self) -> &[Record] {
        if self.header.branch.is_none() { &self.records } else { &[] }
    }

    pub fn records(&self) -> impl Iterator<Item = Logged<'_>> {
        let Header { time, author, reason, held, carried, .. } = &self.header;
        let own = Origin { revision: self.revision, time: *time, author: author.clone(), reason: reason.clone() };
        let carried = carried.iter().flat_map(|(length, origin)| std::iter::repeat_n(origin.clone(), *length));
        let origins = carried.chain(std::iter::repeat(own));
        self.records.iter().zip(origins).enumerate().map(|(at, (record, origin))| Logged {
            record,
            origin,
            took_effect: held.binary_search(&at).is_err(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_attributes_are_written_once_for_each_run_of_events_and_read_back() {
        let attributes = |json: &str| serde_json::from_str::<EventAttributes>(json).unwrap();
        let shared = [r#"{"host": "alpha"}"#, "{}", r#"{"host": "beta"}"#].map(attributes).map(SharedAttributes::new);
        let record = |at: usize| {
            let mut event =
                Event::new(at.to_string().parse().unwrap(), Name::unchecked("c"), Name::unchecked("e"), None);
            event.attributes = attributes(r#"{"own": "1"}"#).with_shared(shared[at / RECORDS_PER_TASK * 2 % 3].clone());
            Record::Event(event.into())
        };
        let mut records = Vec::from_iter((0..3 * RECORDS_PER_TASK).map(record));
        records.insert(7, serde_json::from_str(r#"{"type": "close", "case": "c"}"#).unwrap());
        let entry = Entry { revision: 1, header: Header::default(), records };
        let text = String::from_utf8(entry.encode()).unwrap();
        assert_eq!(["alpha", "beta"].map(|value| text.matches(value).count()), [1, 1]);
        assert!(Entry::decode(1, text.as_bytes()).unwrap().records == entry.records);
    }
}
