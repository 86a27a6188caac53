//! Printing. Results go to standard output; progress, notices and errors to standard error.

pub mod changes;
mod datalog;
mod events;
mod evidence;
mod files;
mod gate;
mod messages;
mod plot;
mod progress;
mod proof;
mod table;

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use anyhow::{Context, Result};
use console::{Style, StyledObject};
use corollary_model::Receipt;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

pub use self::datalog::{cells, write_fact_proof, write_plans};
pub use self::events::{attributes, write_deviation};
pub use self::evidence::{failed_test_names, failed_tests};
pub use self::files::{make_folder, name_of, remove_stale, save};
pub use self::gate::GateReport;
pub use self::messages::{aside, error, event, failure, notice, tail, warning};
pub use self::plot::{Chart, plot};
pub use self::progress::Progress;
pub use self::proof::write_proof;
pub use self::table::Table;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
}

impl Format {
    /// `json` is the whole answer, `jsonl` a line for each of its items, and the others its table.
    pub fn write<'a>(
        self,
        out: &mut dyn Write,
        answer: &impl Serialize,
        items: &[impl Serialize + Sync],
        table: impl FnOnce() -> Table<'a>,
    ) -> io::Result<()> {
        match self {
            Format::Table => table().write(out),
            Format::Csv => table().write_csv(out, true),
            Format::Json => json_line(out, answer),
            Format::Jsonl => write_in_parallel(out, items.len(), |share| {
                let mut lines = Vec::new();
                items[share]
                    .iter()
                    .try_for_each(|item| serde_json::to_writer(&mut lines, item).map(|()| lines.push(b'\n')))?;
                Ok(lines)
            }),
        }
    }

    /// People get the table, if it has rows, and then the closing sentence.
    pub fn print_list(
        self,
        answer: &impl Serialize,
        items: &[impl Serialize + Sync],
        table: Table,
        closing: &str,
    ) -> Result<()> {
        print(|out| match self {
            Format::Table if items.is_empty() => writeln!(out, "{closing}"),
            Format::Table => table.write(out).and_then(|()| writeln!(out, "\n{closing}")),
            _ => self.write(out, answer, items, || table),
        })
    }

    /// For a command that has stored something.
    pub fn print_receipt(self, receipt: &Receipt, what: &str) -> Result<()> {
        let branch = receipt.branch.as_ref().map(|name| format!(", on the branch {name}")).unwrap_or_default();
        let printed = self.print_one(receipt, &format!("revision {}{branch}: {what}", receipt.revision));
        printed.with_context(|| format!("revision {} is stored", receipt.revision))
    }

    /// For an answer that is one object: people get the sentence, and `csv` the fields that are not lists.
    pub fn print_one(self, answer: &(impl Serialize + Sync), sentence: &str) -> Result<()> {
        let object = serde_json::to_value(answer)?;
        let fields = object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_array());
        let text = |value: &Value| {
            if value.is_number() { value.to_string() } else { value.as_str().unwrap_or_default().into() }
        };
        let (header, row): (Vec<&str>, Vec<_>) = fields.map(|(name, value)| (&**name, text(value).into())).unzip();
        print(|out| match self {
            Format::Table => writeln!(out, "{sentence}"),
            _ => self.write(out, answer, &[answer], || Table::new(&header, [row])),
        })
    }
}

/// Writes the text of the rows `0..len` in order, and holds only a few shares of it at a time.
fn write_in_parallel(
    out: &mut dyn Write,
    len: usize,
    text_of: impl Fn(Range<usize>) -> io::Result<Vec<u8>> + Sync,
) -> io::Result<()> {
    const SHARE: usize = 2048;
    let mut ready: Vec<io::Result<Vec<u8>>> = Vec::new();
    // The next shares are made while the last ones are written, as a pipe can be as slow as that.
    for starts in Vec::from_iter((0..len).step_by(SHARE)).chunks(8).chain([&[][..]]) {
        let last = std::mem::take(&mut ready);
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| ready = starts.par_iter().map(|&start| text_of(start..len.min(start + SHARE))).collect());
            last.into_iter().try_for_each(|text| out.write_all(&text?))
        })?;
    }
    Ok(())
}

pub fn json_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// A reader that has gone away is no error, and must not change a gate's exit code.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    print_if_read(write).map(drop)
}

/// Returns whether the reader is still there.
pub fn print_if_read(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<bool> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write the output"),
    }
}

/// A status in its colour, on a terminal.
pub fn coloured(word: &str) -> StyledObject<&str> {
    style_of(word).apply_to(word)
}

fn style_of(word: &str) -> Style {
    match word {
        "passed" => Style::new().green(),
        "failed" | "infeasible" | "violated" => Style::new().red(),
        "conflict" => Style::new().magenta(),
        "unknown" | "irrelevant" | "pending" => Style::new().yellow(),
        _ => Style::new(),
    }
}

/// For text that has not been through the checks on names.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().collect() } else { String::from(c) }).collect()
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The usual closing sentence of a list.
pub fn listed(count: usize, one: &str, many: &str, revision: u64) -> String {
    format!("{} at revision {revision}", counted(count, one, many))
}

/// What a transaction did to the statuses. Those of a branch are derived only when somebody asks.
pub fn changed(receipt: &Receipt) -> String {
    match receipt.branch {
        Some(_) => "no status of main changed".into(),
        None => format!("{} changed", counted(receipt.changed, "status", "statuses")),
    }
}

pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
