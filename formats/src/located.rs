//! Records and faults, each with its place in a file.

use std::fmt;
use std::sync::Arc;

use corollary_model::{Record, limits};
use itertools::Itertools;

/// A line of a file, or the file as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file's name.
    pub file: Arc<str>,
    /// From one.
    pub line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// One thing that is wrong with a file, or that a report tells of.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Fault {
    /// Where.
    pub place: Place,
    /// The cause, and the way out where there is one.
    pub message: String,
}

/// Why a file was refused: its first faults, one a line.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.iter().format("\n"))]
pub struct InputError(pub Vec<Fault>);

/// Records, and where each came from.
#[derive(Debug, Default)]
pub struct Located {
    /// In the order of the files.
    pub records: Vec<Record>,
    /// One for each record.
    pub places: Vec<Place>,
    /// What the reader wants the user to know.
    pub notices: Vec<Fault>,
}

impl Located {
    /// Takes the records, or else the first faults among them.
    pub fn gather(read: impl IntoIterator<Item = (Place, Result<Record, String>)>) -> Result<Located, InputError> {
        let (mut located, mut faults) = (Located::default(), Vec::new());
        for (place, record) in read {
            match record {
                Ok(record) => {
                    located.records.push(record);
                    located.places.push(place);
                }
                Err(message) => faults.push(Fault { place, message }),
            }
            if faults.len() == limits::PROBLEMS {
                break;
            }
        }
        if faults.is_empty() { Ok(located) } else { Err(InputError(faults)) }
    }

    /// Puts a record first that is from no file. `origin` is what messages say instead.
    pub fn prepend(&mut self, record: Record, origin: &str) {
        self.records.insert(0, record);
        self.places.insert(0, Place { file: origin.into(), line: None });
    }

    /// Adds the records of a later file.
    pub fn append(&mut self, mut later: Located) {
        self.notices.append(&mut later.notices);
        if self.records.is_empty() {
            (self.records, self.places) = (later.records, later.places);
            return;
        }
        self.records.append(&mut later.records);
        self.places.append(&mut later.places);
    }
}
