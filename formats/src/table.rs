//! A table as people save it: with any usual separator, a title above the header, and empty rows.
//!
//! Nothing in such a file says which separator it has or where its header is, but the caller knows the name of one
//! column. So we try each separator, and look for the first row that has this name as a cell. For the column `Test`, the
//! lines `Nightly, May` and `Db;Os;Test` give the separator `;`, and a header on line 2.

use corollary_model::{quoted, suggestion};
use csv::StringRecord;
use itertools::Itertools;

use crate::located::InputError;
use crate::text::Text;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header may be.
const TITLE_ROWS: usize = 100;

/// Its cells are trimmed.
pub(crate) struct Row {
    pub line: usize,
    pub cells: StringRecord,
}

pub(crate) struct Table<'a> {
    text: &'a Text<'a>,
    separator: u8,
    pub header: Row,
}

pub(crate) fn is_labelled_total(cells: &StringRecord) -> bool {
    let label = cells.iter().find(|cell| !cell.is_empty()).unwrap_or_default().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].contains(&&*label.to_lowercase())
}

fn filled(row: &Row) -> usize {
    row.cells.iter().filter(|cell| !cell.is_empty()).count()
}

fn same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.trim().to_lowercase()
}

/// The rows that are not empty.
fn rows<'a>(text: &'a Text, separator: u8) -> impl Iterator<Item = Row> + 'a {
    let bytes = text.as_str().as_bytes();
    let reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(bytes);
    let mut lines = text.lines();
    // Flexible reading of text in memory cannot fail.
    reader.into_records().flatten().filter_map(move |record| {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let line = lines.at(start + bytes[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count());
        let mut cells = StringRecord::with_capacity(record.as_slice().len(), record.len());
        record.iter().for_each(|cell| cells.push_field(unpadded(cell)));
        (!cells.as_slice().is_empty()).then_some(Row { line, cells })
    })
}

/// After a space, the CSV reader takes a cell's quotes for part of its text.
fn unpadded(cell: &str) -> &str {
    let trimmed = cell.trim();
    let quoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|inner| !inner.contains('"'));
    quoted.filter(|_| cell.starts_with(char::is_whitespace)).map_or(trimmed, str::trim)
}

impl<'a> Table<'a> {
    /// The header is the first row that has this column and, unless it `may_be_alone`, another. The separator is
    /// whichever gives it the most.
    pub fn find(text: &'a Text, column: &str, may_be_alone: bool) -> Result<Table<'a>, InputError> {
        let candidates = SEPARATORS.into_iter().filter_map(|separator| {
            let is_header =
                |row: &Row| (may_be_alone || filled(row) > 1) && row.cells.iter().any(|cell| same_name(cell, column));
            Some(Table { text, separator, header: rows(text, separator).take(TITLE_ROWS).find(is_header)? })
        });
        candidates.max_by_key(|table| filled(&table.header)).ok_or_else(|| {
            let top: Vec<Row> = SEPARATORS.into_iter().flat_map(|separator| rows(text, separator).take(5)).collect();
            let hint =
                suggestion(column, top.iter().flat_map(|row| &row.cells).filter(|cell| !same_name(cell, column)));
            let beside = if may_be_alone { "" } else { " beside others" };
            text.fault(None, format!("no header has a column {}{beside}{hint}", quoted(column)))
        })
    }

    /// Letter case matters only where it tells two columns apart.
    pub fn column(&self, name: &str) -> Result<usize, InputError> {
        let cells = &self.header.cells;
        let exact = cells.iter().positions(|cell| cell == name).exactly_one().ok();
        let mut alike = cells.iter().enumerate().filter(|(_, cell)| same_name(cell, name));
        let message = match (exact, alike.next(), alike.next()) {
            (Some(at), ..) | (None, Some((at, _)), None) => return Ok(at),
            (None, None, _) => format!("there is no column {}{}", quoted(name), suggestion(name, cells)),
            _ => format!("several columns could be {}", quoted(name)),
        };
        Err(self.text.fault(Some(self.header.line), message))
    }

    /// A quote that is never closed makes one cell of the rows below it, and their results would be lost.
    pub fn check_quotes(&self, row: &Row) -> Result<(), String> {
        let (separator, breaks) = (char::from(self.separator), ['\n', '\r']);
        let columns = self.header.cells.iter().filter(|name| !name.is_empty()).count();
        let is_whole_row = |line: &&str| line.split(separator).count() >= columns;
        if row.cells.as_slice().contains(breaks)
            && row.cells.iter().join(&separator.to_string()).split(breaks).filter(is_whole_row).count() > 1
        {
            return Err("a quote opens here, and takes in lines that look like rows; close it, or double it".into());
        }
        Ok(())
    }

    /// The line of a row above the header that is as full as that, and so may be data.
    pub fn full_row_above(&self) -> Option<usize> {
        let mut above = rows(self.text, self.separator).take_while(|row| row.line < self.header.line);
        above.find(|row| filled(row) >= filled(&self.header)).map(|row| row.line)
    }

    /// The row's cells at these places, unless it does not fit the header.
    pub fn cells<'r>(&self, row: &'r Row, places: &[usize]) -> Result<Vec<&'r str>, String> {
        self.check_quotes(row)?;
        let (expected, found) = (self.header.cells.len(), row.cells.len());
        let cells = places.iter().map(|&at| row.cells.get(at)).collect::<Option<Vec<_>>>();
        let cells = cells.filter(|_| row.cells.iter().skip(expected).all(str::is_empty));
        let cells = cells.ok_or_else(|| format!("this row has {found} cell(s), and the header has {expected}"))?;
        match is_labelled_total(&row.cells) && cells.contains(&"") {
            true => Err("this looks like a row of totals; remove it".into()),
            false => Ok(cells),
        }
    }

    pub fn body(&self) -> impl Iterator<Item = Row> {
        rows(self.text, self.separator).skip_while(|row| row.line <= self.header.line)
    }
}

/// Gives `take` each row's line and its cells in the named columns. The header has them in any order, among any others.
pub fn read_columns(
    text: &Text,
    columns: &[&str],
    mut take: impl FnMut(usize, &[&str]) -> Result<(), String>,
) -> Result<(), InputError> {
    let table = Table::find(text, columns.first().unwrap_or(&""), columns.len() == 1)?;
    let places: Vec<usize> = columns.iter().map(|name| table.column(name)).collect::<Result<_, _>>()?;
    table.body().try_for_each(|row| {
        let taken = table.cells(&row, &places).and_then(|cells| take(row.line, &cells));
        taken.map_err(|message| text.fault(Some(row.line), message))
    })
}
