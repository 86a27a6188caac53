//! Rows of text, as aligned columns or as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use console::{Term, measure_text_width, style, truncate_str};
use corollary_model::Combination;

use super::write_in_parallel;

const GAP: usize = 2;
/// No column is cut narrower than this, so a status or a count is always whole.
const NARROWEST: usize = 12;

pub struct Table<'a> {
    header: Vec<&'a str>,
    /// The places of the columns that people get, in their order.
    shown: Vec<usize>,
    len: usize,
    /// Made on demand, as a million rows of cells would take more memory than the base.
    row: Box<dyn Fn(usize) -> Row<'a> + Sync + 'a>,
}

type Row<'a> = Vec<Cow<'a, str>>;

fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { measure_text_width(text) }
}

/// A combination can have thousands of components, and a table is for people.
fn abbreviated(cell: Cow<str>) -> Cow<str> {
    let combination =
        (cell.len() > Combination::SHOWN_BYTES && cell.ends_with(')')).then(|| cell.parse::<Combination>().ok());
    combination.flatten().map_or(cell, |combination| combination.abbreviated().into_owned().into())
}

impl<'a> Table<'a> {
    pub fn new(header: &[&'a str], rows: impl IntoIterator<Item = Row<'a>>) -> Self {
        let rows = Vec::from_iter(rows);
        Table {
            header: header.into(),
            shown: (0..header.len()).collect(),
            len: rows.len(),
            row: Box::new(move |at| rows[at].clone()),
        }
    }

    pub fn of<T: Sync>(header: &[&'a str], items: &'a [T], row: fn(&'a T) -> Row<'a>) -> Self {
        Table {
            header: header.into(),
            shown: (0..header.len()).collect(),
            len: items.len(),
            row: Box::new(move |at| row(&items[at])),
        }
    }

    /// People get only these columns, in this order, and CSV has all. One with a `?` is left out while it is empty.
    pub fn showing(mut self, columns: &str) -> Self {
        let place = |column: &str| {
            let at = self.header.iter().position(|name| *name == column.trim_end_matches('?')).expect("it is a column");
            (!column.ends_with('?') || (0..self.len).any(|row| !(self.row)(row)[at].is_empty())).then_some(at)
        };
        self.shown = columns.split_whitespace().filter_map(place).collect();
        self
    }

    fn names(&self) -> impl Iterator<Item = &'a str> {
        self.shown.iter().map(|&at| self.header[at])
    }

    /// For a terminal, which must not obey a cell.
    fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        let printable = |cell: Cow<'a, str>| {
            if cell.contains(char::is_control) { super::printable(&cell).into() } else { abbreviated(cell) }
        };
        let cells =
            move |mut row: Row<'a>| self.shown.iter().map(|&at| printable(std::mem::take(&mut row[at]))).collect();
        (0..self.len).map(&self.row).map(cells)
    }

    /// Only a terminal has a width to fit. In a pipe only a long combination is cut.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let terminal = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
        let Some(widths) = self.widths(terminal.unwrap_or(usize::MAX)) else { return self.write_stacked(out) };
        let header: Vec<Cow<str>> = self.names().map(|name| name.to_uppercase().into()).collect();
        for (number, row) in [header].into_iter().chain(self.rows()).enumerate() {
            let mut padding = 0;
            for ((cell, &room), name) in row.iter().zip(&widths).zip(self.names()) {
                let text = if width(cell) > room { truncate_str(cell, room, "…") } else { Cow::Borrowed(&**cell) };
                if !text.is_empty() {
                    out.write_all(&b" ".repeat(std::mem::take(&mut padding)))?;
                }
                match name {
                    _ if number == 0 => write!(out, "{}", style(&text).bold())?,
                    "status" | "decision" | "state" | "from" | "to" => write!(out, "{}", super::coloured(&text))?,
                    _ => out.write_all(text.as_bytes())?,
                }
                padding += room.saturating_sub(width(&text)) + GAP;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    /// The widest columns give way first, but no time does. `None` if they cannot give enough.
    fn widths(&self, available: usize) -> Option<Vec<usize>> {
        let mut columns: Vec<_> =
            self.names().map(|name| (name.len(), ["time", "expires", "created", "since"].contains(&name))).collect();
        for row in self.rows() {
            columns.iter_mut().zip(row).for_each(|((widest, _), cell)| *widest = width(&cell).max(*widest));
        }
        let capped = |cap: usize| {
            Vec::from_iter(columns.iter().map(|&(width, is_time)| if is_time { width } else { width.min(cap) }))
        };
        let caps = [usize::MAX].into_iter().chain((NARROWEST..available).rev());
        caps.map(capped).find(|widths| widths.iter().map(|width| width + GAP).sum::<usize>() - GAP <= available)
    }

    /// A line for each cell, and a blank one between rows.
    fn write_stacked(&self, out: &mut dyn Write) -> io::Result<()> {
        for (number, row) in self.rows().enumerate() {
            out.write_all(if number == 0 { b"" } else { b"\n" })?;
            for (name, cell) in self.names().zip(&row).filter(|(_, cell)| !cell.is_empty()) {
                let cell = if name == "status" { super::coloured(cell) } else { style(&**cell) };
                writeln!(out, "{} {cell}", style(format!("{name}:")).bold())?;
            }
        }
        Ok(())
    }

    pub fn write_csv(&self, out: &mut dyn Write, with_header: bool) -> io::Result<()> {
        if with_header {
            out.write_all(&csv_lines([self.header.iter().map(|&name| name.into()).collect()])?)?;
        }
        write_in_parallel(out, self.len, |rows| csv_lines(rows.map(&self.row)))
    }
}

fn csv_lines<'a>(rows: impl IntoIterator<Item = Row<'a>>) -> io::Result<Vec<u8>> {
    let (mut writer, mut record) = (csv::Writer::from_writer(Vec::new()), csv::ByteRecord::new());
    for row in rows {
        record.clear();
        row.iter().for_each(|cell| record.push_field(&as_text(cell)));
        // It is quicker than writing a field at a time.
        writer.write_byte_record(&record)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

/// A spreadsheet would run a cell that starts like a formula, so such a cell gets an apostrophe.
#[inline]
fn as_text(cell: &str) -> Cow<'_, [u8]> {
    let is_negative_number =
        || cell.parse::<f64>().is_ok_and(|number| number.is_finite() && number < 0.0 && number.to_string() == cell);
    let is_word = cell.as_bytes().first().is_none_or(u8::is_ascii_alphanumeric);
    let is_formula = !is_word && cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_negative_number();
    if is_formula { format!("'{cell}").into_bytes().into() } else { cell.as_bytes().into() }
}
