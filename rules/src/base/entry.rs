//! A transaction as the log holds it: a line of JSON about it, then a line for each record.

use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::records::Record;

/// Below this, handing work to other threads costs more than it saves.
const RECORDS_PER_TASK: usize = 2048;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Header {
    pub time: Timestamp,
    /// The places of the records that took no effect. Stored, so that a replay does not depend on today's rules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<usize>,
}

pub(super) struct Entry {
    pub header: Header,
    pub records: Vec<Record>,
}

fn lines(values: &[impl Serialize]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in values {
        serde_json::to_writer(&mut bytes, value).expect("records and headers have only text as keys");
        bytes.push(b'\n');
    }
    bytes
}

impl Entry {
    pub fn encode(&self) -> Vec<u8> {
        let mut pieces = vec![lines(std::slice::from_ref(&self.header))];
        pieces.par_extend(self.records.par_chunks(RECORDS_PER_TASK).map(lines));
        pieces.concat()
    }

    pub fn decode(bytes: &[u8]) -> Result<Entry, String> {
        let mut lines = str::from_utf8(bytes).map_err(|error| error.to_string())?.lines();
        let header = serde_json::from_str(lines.next().unwrap_or_default()).map_err(|error| error.to_string())?;
        let records = Vec::from_iter(lines).into_par_iter().with_min_len(RECORDS_PER_TASK).map(serde_json::from_str);
        Ok(Entry { header, records: records.collect::<Result<_, _>>().map_err(|error| error.to_string())? })
    }

    /// Each record, with whether it took effect.
    pub fn records(&self) -> impl Iterator<Item = (&Record, bool)> {
        self.records.iter().enumerate().map(|(at, record)| (record, self.header.held.binary_search(&at).is_err()))
    }
}
