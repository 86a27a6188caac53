//! A table as the facts of a rule set's input.

use corollary_model::{Fact, Key, Name, Record};

use crate::fact_file::FactFile;
use crate::intent::Intent;
use crate::located::{InputError, Located};
use crate::table::Table;
use crate::text::Text;

/// Where a table's rows go.
#[derive(Clone, Debug)]
pub struct FactTable {
    rules: Name,
    relation: Name,
    source: Option<Name>,
    columns: Vec<String>,
}

impl FactTable {
    /// The relation has these columns. Without a source, the facts are from `default`.
    pub fn new(rules: Name, relation: Name, source: Option<Name>, columns: Vec<String>) -> Self {
        FactTable { rules, relation, source, columns }
    }

    fn fact(&self, cells: &[&str]) -> Fact {
        let fact = Fact::new(self.rules.clone(), self.relation.clone(), cells.iter().map(|&cell| cell.into()));
        Fact { source: self.source.clone().unwrap_or(fact.source), ..fact }
    }

    /// Retracts all of this source's facts of the relation.
    pub fn retraction_of_all(&self) -> Record {
        let Fact { rules, relation, source, .. } = self.fact(&[]);
        Record::Retraction(Key::Fact { rules, relation, source, row: None })
    }

    /// The header names the relation's columns, in any order and among any others. A `.facts` file is Soufflé's, and has none.
    pub fn read(&self, text: &Text, intent: Intent) -> Result<Located, InputError> {
        if text.as_str().trim().is_empty() {
            return Err(
                text.fault(None, "this is empty, as a crash would leave it; a table with only its header has no facts")
            );
        }
        let record = |cells: &[&str]| intent.applied(Record::Fact(self.fact(cells).into()));
        let Some(first) = self.columns.first().filter(|_| !text.name().ends_with(".facts")) else {
            let mut read = Vec::new();
            FactFile::default().read(text, &vec![false; self.columns.len()], |line, cells| {
                read.push((text.place(line), Ok(record(cells))));
                Ok(())
            })?;
            return Located::gather(read);
        };
        let table = Table::find(text, first, self.columns.len() == 1).map_err(|mut error| {
            error.0.push(
                text.remark(None, format!("expected the header `{}`, or a `.facts` file", self.columns.join(","))),
            );
            error
        })?;
        if let Some(line) = table.full_row_above() {
            return Err(
                text.fault(Some(line), "this is above the header, and could be a title or a fact; remove or move it")
            );
        }
        let places: Vec<usize> = self.columns.iter().map(|name| table.column(name)).collect::<Result<_, _>>()?;
        Located::gather(
            table.body().map(|row| (text.place(row.line), table.cells(&row, &places).map(|cells| record(&cells)))),
        )
    }
}
