//! A configuration matrix: each row is an application made of `column=value` components, with its results.

use std::str::FromStr;
use std::sync::Arc;

use corollary_model::{Application, Combination, Name, Outcome, Property, Record, RunResult, quoted};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::intent::Intent;
use crate::located::{InputError, Located};
use crate::table::{Row, Table};
use crate::text::Text;
use crate::{outcome, table};

/// `COLUMN=PROPERTY`: the column that has a property's results.
#[derive(Clone, Debug)]
pub struct OutcomeColumn {
    column: String,
    property: Name,
}

impl FromStr for OutcomeColumn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (column, property) = text.rsplit_once('=').ok_or("write it as COLUMN=PROPERTY")?;
        Ok(OutcomeColumn { column: column.parse::<Name>()?.to_string(), property: property.trim().parse()? })
    }
}

/// How to read a configuration matrix.
#[derive(Clone, Debug, Default)]
pub struct Matrix {
    /// At least one.
    pub outcomes: Vec<OutcomeColumn>,
    /// The column that names the rows. Without one, a row is named by a digest of its components.
    pub name: Option<String>,
    /// Columns that are not part of the configuration.
    pub ignored: Vec<String>,
    /// The source of the results.
    pub source: Option<Name>,
}

impl Matrix {
    /// The applications and results, after the declaration of each property that the base does not have yet.
    pub fn read(&self, text: &Text, intent: Intent) -> Result<Located, InputError> {
        let first = self.outcomes.first().ok_or_else(|| text.fault(None, "a table needs an outcome column"))?;
        let table = Table::find(text, &first.column, false)?;
        let mut reader = Reader::new(self, &table, text)?;

        let properties = self.outcomes.iter().filter(|_| intent == Intent::Load).map(|outcome| {
            let mut property = Property::new(outcome.property.clone());
            property.if_absent = true;
            (text.place(table.header.line), Ok(Record::Property(Arc::new(property))))
        });
        let rows = table.body().flat_map(|row| {
            let records = table
                .check_quotes(&row)
                .and_then(|()| reader.row(&row))
                .map_or_else(|fault| vec![Err(fault)], |all| all.into_iter().map(Ok).collect());
            records.into_iter().map(move |record| (text.place(row.line), record.map(|record| intent.applied(record))))
        });
        Located::gather(properties.chain(rows))
    }
}

struct Reader<'a> {
    matrix: &'a Matrix,
    header: &'a csv::StringRecord,
    outcomes: Vec<usize>,
    name: Option<usize>,
    options: Vec<usize>,
    /// A later row would replace an earlier one in silence, so two that disagree are refused. Each has its line.
    applications: FxHashMap<Name, (Combination, usize)>,
    results: FxHashMap<(Combination, Name), (Outcome, usize)>,
}

impl<'a> Reader<'a> {
    fn new(matrix: &'a Matrix, table: &'a Table, text: &Text) -> Result<Self, InputError> {
        let header = &table.header.cells;
        let refuse = |message: String| Err(text.fault(Some(table.header.line), message));
        if let Some(twice) = header.iter().filter(|name| !name.is_empty()).duplicates().next() {
            return refuse(format!("two columns are named {}", quoted(twice)));
        }
        let outcomes: Vec<usize> = matrix.outcomes.iter().map(|outcome| table.column(&outcome.column)).try_collect()?;
        let name = matrix.name.as_ref().map(|name| table.column(name)).transpose()?;
        let ignored: Vec<usize> = matrix.ignored.iter().map(|name| table.column(name)).try_collect()?;
        let is_option = |at: &usize| {
            !header[*at].is_empty() && !outcomes.contains(at) && !ignored.contains(at) && name != Some(*at)
        };
        let options: Vec<usize> = (0..header.len()).filter(is_option).collect();
        if options.is_empty() {
            return refuse("no column is left to make the configuration".into());
        }
        Ok(Reader {
            matrix,
            header,
            outcomes,
            name,
            options,
            applications: FxHashMap::default(),
            results: FxHashMap::default(),
        })
    }

    fn row(&mut self, Row { line, cells }: &Row) -> Result<Vec<Record>, String> {
        let is_named = |at: usize| self.header.get(at).is_some_and(|name| !name.is_empty());
        if let Some((at, cell)) = cells.iter().enumerate().find(|&(at, cell)| !cell.is_empty() && !is_named(at)) {
            return Err(format!("{} is in column {}, which has no name in the header", quoted(cell), at + 1));
        }
        if let Some(missing) = (cells.len()..self.header.len()).find(|&at| is_named(at)) {
            return Err(format!("this row ends before the column {}", quoted(&self.header[missing])));
        }

        if table::is_labelled_total(cells) && self.outcomes.iter().all(|&at| cells[at].is_empty()) {
            return Err("this looks like a row of totals, not a configuration; remove it".into());
        }

        let combination =
            Combination::set(self.options.iter().map(|&at| [&self.header[at], "=", &cells[at]].concat()))?;
        let name: Name = match self.name {
            Some(at) => {
                cells[at].parse().map_err(|cause| format!("in the column {}: {cause}", quoted(&self.header[at])))?
            }
            None => format!("config-{:016x}", xxhash_rust::xxh3::xxh3_64(combination.as_str().as_bytes())).parse()?,
        };
        let (named, first) = self.applications.entry(name.clone()).or_insert_with(|| (combination.clone(), *line));
        if *named != combination {
            return Err(format!("{} is also the name of another configuration, on line {first}", quoted(&name)));
        }

        let mut application = Application::new(name, combination.clone());
        // A table cannot say whose an application is.
        application.amend = true;
        let mut records = vec![Record::Application(Arc::new(application))];
        for (OutcomeColumn { property, .. }, &at) in self.matrix.outcomes.iter().zip(&self.outcomes) {
            // An empty cell has not been run.
            let Some(cell) = Some(&cells[at]).filter(|cell| !cell.is_empty()) else { continue };
            let status = outcome::parse(cell)?;
            let (earlier, first) =
                *self.results.entry((combination.clone(), property.clone())).or_insert((status, *line));
            if earlier != status {
                return Err(format!(
                    "this configuration is {status} here but {earlier} on line {first}; load each run with its own `--source`"
                ));
            }
            let mut result = RunResult::new(combination.clone(), property.clone(), status);
            result.source = self.matrix.source.clone().unwrap_or(result.source);
            records.push(Record::Result(Arc::new(result)));
        }
        Ok(records)
    }
}
