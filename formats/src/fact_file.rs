//! The files of a batch, as Soufflé reads and writes them: a line for each row, and cells exactly as they stand.

use std::io::{self, Write};

use crate::located::InputError;
use crate::text::Text;

/// The options of an `.input` or an `.output`.
#[derive(Clone, Debug)]
pub struct FactFile {
    /// Between cells.
    pub delimiter: String,
    /// Whether the first line names the columns.
    pub has_header: bool,
    /// Whether cells may be in quotes, as in RFC 4180.
    pub has_quotes: bool,
    /// For each column, its place in the file, where that is not its own.
    pub places: Option<Vec<usize>>,
    /// Whether an empty line is a row.
    pub has_empty_rows: bool,
}

impl Default for FactFile {
    fn default() -> Self {
        FactFile { delimiter: "\t".into(), has_header: false, has_quotes: false, places: None, has_empty_rows: false }
    }
}

/// Where the first delimiter is that is not within a record or a variant.
fn outer_delimiter(line: &str, delimiter: &str) -> Option<usize> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    line.char_indices().find_map(|(at, letter)| {
        match letter {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' if is_quoted => is_escaped = true,
            '"' if depth > 0 => is_quoted = !is_quoted,
            '[' | '(' if !is_quoted => depth += 1,
            ']' | ')' if !is_quoted => depth -= 1,
            _ => return (depth == 0 && line[at..].starts_with(delimiter)).then_some(at),
        }
        None
    })
}

impl FactFile {
    /// Gives `take` the line and the cells of each row. `is_compound` has for each column whether it holds records or variants.
    pub fn read(
        &self,
        text: &Text,
        is_compound: &[bool],
        mut take: impl FnMut(usize, &[&str]) -> Result<(), String>,
    ) -> Result<(), InputError> {
        let mut give = |line: usize, cells: &[&str]| {
            let cell =
                |&at: &usize| cells.get(at).copied().ok_or_else(|| format!("this row has no cell at place {at}"));
            let taken = match (&self.places, cells) {
                (Some(places), _) => {
                    places.iter().map(cell).collect::<Result<Vec<_>, _>>().and_then(|cells| take(line, &cells))
                }
                (_, ["()" | ""]) if is_compound.is_empty() => take(line, &[]),
                _ => take(line, cells),
            };
            taken.map_err(|message| text.fault(Some(line), message))
        };
        if self.has_quotes {
            return self.read_quoted(text, give);
        }
        let is_compound = |place: usize| match &self.places {
            Some(places) => places.iter().zip(is_compound).any(|(&own, &is_compound)| own == place && is_compound),
            None => is_compound.get(place) == Some(&true),
        };
        let (mut cells, delimiter) = (Vec::new(), memchr::memmem::Finder::new(&self.delimiter));
        for (line, mut rest) in (1..)
            .zip(text.as_str().lines())
            .skip(self.has_header.into())
            .filter(|(_, row)| self.has_empty_rows || !row.is_empty())
        {
            cells.clear();
            while let Some(end) = if is_compound(cells.len()) {
                outer_delimiter(rest, &self.delimiter)
            } else {
                delimiter.find(rest.as_bytes())
            } {
                cells.push(&rest[..end]);
                rest = &rest[end + self.delimiter.len()..];
            }
            cells.push(rest);
            give(line, &cells)?;
        }
        Ok(())
    }

    fn read_quoted(
        &self,
        text: &Text,
        mut give: impl FnMut(usize, &[&str]) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let &[delimiter] = self.delimiter.as_bytes() else {
            return Err(text.fault(None, "with `rfc4180`, the delimiter is one ASCII character"));
        };
        let mut options = csv::ReaderBuilder::new();
        let reader = options
            .delimiter(delimiter)
            .has_headers(self.has_header)
            .flexible(true)
            .from_reader(text.as_str().as_bytes());
        // Flexible reading of text in memory cannot fail.
        reader.into_records().flatten().try_for_each(|record| {
            give(record.position().map_or(1, |position| position.line() as usize), &Vec::from_iter(&record))
        })
    }

    /// Writes one row. `is_text` has for each column whether it is put in quotes, where there are any.
    pub fn write_row(&self, out: &mut impl Write, cells: &[String], is_text: &[bool]) -> io::Result<()> {
        for (at, cell) in cells.iter().enumerate() {
            out.write_all(if at > 0 { self.delimiter.as_bytes() } else { b"" })?;
            match self.has_quotes && is_text.get(at) == Some(&true) {
                true => write!(out, "\"{}\"", cell.replace('"', "\"\""))?,
                false => out.write_all(cell.as_bytes())?,
            }
        }
        out.write_all(if cells.is_empty() { b"()\n" } else { b"\n" })
    }
}
