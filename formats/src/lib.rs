//! Reads files into records, and remembers the line that each came from.

#![warn(missing_docs)]

mod fact_file;
mod facts;
mod json;
mod located;
mod logs;
mod matrix;
mod outcome;
mod report;
mod table;
mod text;
mod yaml;

use corollary_rules::{Name, Record, RecordFields, RuleSet};

pub use self::fact_file::FactFile;
pub use self::facts::FactTable;
pub use self::located::{Fault, InputError, Located, Place};
pub use self::logs::{Log, LogKind};
pub use self::matrix::{Matrix, OutcomeColumn};
pub use self::report::Report;
pub use self::table::read_columns;
pub use self::text::{Lines, MAX_BYTES, Text, unzipped};
pub use self::yaml::read_yaml;

/// What is to happen to a file's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Intent {
    /// Each is taken as written.
    Load,
    /// Each becomes the retraction of its key.
    Retract,
}

impl Intent {
    /// The record, or its retraction.
    pub fn applied(self, record: Record) -> Record {
        if self == Intent::Load { record } else { Record::Retraction(record.key()) }
    }

    fn record(self, fields: RecordFields) -> Result<Record, String> {
        match self {
            Intent::Load => fields.into_record(),
            Intent::Retract => fields.into_retraction(),
        }
    }
}

/// The kinds of file that [`Syntax::of`] tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syntax {
    /// JSON Lines, or a JSON array.
    Json,
    /// A YAML list.
    Yaml,
    /// CSV or the like.
    Table,
    /// One rule set.
    Datalog,
}

impl Syntax {
    /// By the name's extension.
    pub fn of(name: &str) -> Option<Syntax> {
        match extension(name)?.as_str() {
            "jsonl" | "ndjson" | "json" => Some(Syntax::Json),
            "yaml" | "yml" => Some(Syntax::Yaml),
            "csv" | "tsv" => Some(Syntax::Table),
            "dl" => Some(Syntax::Datalog),
            _ => None,
        }
    }
}

/// In lower case, and before any `.gz`.
fn extension(name: &str) -> Option<String> {
    Some(name.to_ascii_lowercase().trim_end_matches(".gz").rsplit_once('.')?.1.into())
}

/// Reads JSON Lines, a JSON array, a YAML list or a rule set. Where the name does not say which, the first character does.
pub fn read_records(text: &Text, intent: Intent) -> Result<Located, InputError> {
    let looks_like_json = text.as_str().trim_start().starts_with(['{', '[']);
    if Report::is_named(text.name()) || text.as_str().trim_start().starts_with('<') {
        return Err(text.fault(None, "a report needs `--target` and `--property`, to say what it is about"));
    }
    match Syntax::of(text.name()).unwrap_or(if looks_like_json { Syntax::Json } else { Syntax::Yaml }) {
        Syntax::Json => json::read(text, intent),
        Syntax::Yaml => yaml::read(text, intent),
        Syntax::Datalog => read_rule_set(text, None, intent),
        Syntax::Table => Err(text.fault(
            None,
            "a table needs `--outcome COLUMN=PROPERTY` to say which column has the results, `--relation` if it has facts, or `--case`, `--event` and `--time` if it is a log",
        )),
    }
}

/// Reads a file of Datalog as one record. Without a `name`, the rule set has the file's, less its extension.
pub fn read_rule_set(text: &Text, name: Option<Name>, intent: Intent) -> Result<Located, InputError> {
    let stem = || std::path::Path::new(text.name()).file_stem().unwrap_or_default().to_string_lossy().parse();
    // However the file was saved, it is one version.
    let rules =
        |name| Record::Rules(RuleSet::new(name, text.as_str().replace("\r\n", "\n").replace('\r', "\n").into()).into());
    let record = name.map_or_else(stem, Ok).map(rules).map(|record| intent.applied(record));
    Located::gather([(Place { file: text.name().into(), line: None }, record)])
}
