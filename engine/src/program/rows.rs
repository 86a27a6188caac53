//! Converts a relation's rows between values, text and words.

use itertools::Itertools;

use super::rule::{Aggregate, Literal, Tally};
use super::{Program, Relation, Spelling, Term};
use crate::EngineError;
use crate::expr::{Comparison, Expr, Var};
use crate::value::{self, Dictionary, Value};

impl Program {
    /// Reads a row from the cells of a table. A symbol is its whole cell.
    pub fn parse_row<'a>(
        &self,
        relation: Relation,
        cells: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<Value>, EngineError> {
        let (mut words, dictionary) = (Vec::new(), Dictionary::default());
        self.parse_words(relation, cells, &dictionary, &mut words)?;
        Ok(self.values(relation, value::codes(&self.declared(relation).columns, &words), &dictionary))
    }

    /// A value as text, if the column at this place can hold it.
    pub fn spell(&self, relation: Relation, column: usize, value: &Value, spelling: Spelling) -> Option<String> {
        let (of, dictionary, mut text) =
            (*self.declared(relation).columns.get(column)?, Dictionary::default(), String::new());
        self.types.write(of, self.types.encode(of, value, Some(&dictionary))?, &dictionary, spelling, &mut text);
        Some(text)
    }

    /// An atom as a rule would write it: `needs("shop", _, 2)`.
    pub fn spell_atom<'a>(&self, relation: Relation, values: impl IntoIterator<Item = Option<&'a Value>>) -> String {
        let spell = |(column, value): (usize, Option<&Value>)| {
            value.and_then(|value| self.spell(relation, column, value, Spelling::Rule))
        };
        let mut cells = values.into_iter().enumerate().map(spell).map(|text| text.unwrap_or_else(|| "_".into()));
        format!("{}({})", self.name(relation), cells.join(", "))
    }

    /// The constants in each atom that reads a relation. No rule can tell whether a row that matches none is there.
    pub fn patterns(&self, relation: Relation) -> Vec<Vec<Option<Value>>> {
        let mut atoms = Vec::new();
        self.rules
            .iter()
            .for_each(|rule| rule.visit_atoms(|atom, _| atoms.extend((atom.relation == relation).then_some(atom))));
        let value = |(term, &of): (&Term, _)| match *term {
            Term::Constant(code) => Some(self.types.decode(of, code, &self.constants)),
            _ => None,
        };
        let columns = &self.declared(relation).columns;
        atoms.into_iter().map(|atom| Vec::from_iter(atom.terms.iter().zip(columns).map(value))).unique().collect()
    }

    /// The constants that rules hold a column of a relation against: in the atom itself, or in a comparison with its variable.
    pub fn constants(&self, relation: Relation, column: usize) -> Vec<Value> {
        let mut codes = Vec::new();
        for rule in &self.rules {
            rule.visit_atoms(|atom, _| match atom.terms.get(column).filter(|_| atom.relation == relation) {
                Some(&Term::Constant(code)) => codes.push(code),
                Some(&Term::Var(var)) => compared_with(var, &rule.body, &mut codes),
                _ => {}
            });
        }
        let of = self.declared(relation).columns.get(column);
        of.into_iter()
            .flat_map(|&of| codes.iter().unique().map(move |&code| self.types.decode(of, code, &self.constants)))
            .collect()
    }

    pub(crate) fn parse_words<'a>(
        &self,
        relation: Relation,
        cells: impl IntoIterator<Item = &'a str>,
        dictionary: &Dictionary,
        words: &mut Vec<u32>,
    ) -> Result<(), EngineError> {
        let (declared, mut count) = (self.declared(relation), 0);
        for cell in cells {
            if let Some(&of) = declared.columns.get(count) {
                let refuse =
                    |reason| EngineError::BadText(format!("column `{}`: {reason}", declared.spelled[count].name));
                value::write(self.types.parse(of, cell, Some(dictionary)).map_err(refuse)?, of.words(), words);
            }
            count += 1;
        }
        let (name, expected) = (&declared.name, declared.columns.len());
        let refusal = || EngineError::BadText(format!("`{name}` has {expected} column(s), but this gives {count}"));
        (count == expected).then_some(()).ok_or_else(refusal)
    }

    /// Appends the words of a row's first columns, if they have the right types.
    pub(crate) fn encode(
        &self,
        relation: Relation,
        values: &[Value],
        into: Option<&Dictionary>,
        words: &mut Vec<u32>,
    ) -> bool {
        let columns = &self.declared(relation).columns;
        let write = |(value, &of)| self.types.encode(of, value, into).map(|code| value::write(code, of.words(), words));
        values.len() <= columns.len() && values.iter().zip(columns).map(write).all(|written| written.is_some())
    }

    pub(crate) fn encode_pattern(
        &self,
        relation: Relation,
        pattern: &[Option<Value>],
        into: Option<&Dictionary>,
    ) -> Option<Vec<Option<i64>>> {
        let code = |(value, &of): (&Option<Value>, _)| {
            value.as_ref().map_or(Some(None), |value| self.types.encode(of, value, into).map(Some))
        };
        pattern.iter().zip(&self.declared(relation).columns).map(code).collect()
    }

    pub(crate) fn encode_whole(
        &self,
        relation: Relation,
        row: &[Value],
        into: &Dictionary,
        words: &mut Vec<u32>,
    ) -> Result<(), EngineError> {
        let fits = row.len() == self.declared(relation).columns.len() && self.encode(relation, row, Some(into), words);
        fits.then_some(())
            .ok_or_else(|| EngineError::BadRow { relation: self.name(relation).into(), row: row.to_vec() })
    }

    pub(crate) fn feed(&self, relation: Relation) -> Result<Relation, EngineError> {
        self.declared(relation).feed.ok_or_else(|| EngineError::NotAnInput(self.name(relation).into()))
    }

    pub(crate) fn values(
        &self,
        relation: Relation,
        codes: impl IntoIterator<Item = i64>,
        dictionary: &Dictionary,
    ) -> Vec<Value> {
        let columns = &self.declared(relation).columns;
        codes.into_iter().zip(columns).map(|(code, &of)| self.types.decode(of, code, dictionary)).collect()
    }
}

fn compared_with(var: Var, body: &[Literal], codes: &mut Vec<i64>) {
    for literal in body {
        match literal {
            Literal::Compare(Comparison::Equal | Comparison::NotEqual, Expr::Var(own), Expr::Constant(code), _)
            | Literal::Compare(Comparison::Equal | Comparison::NotEqual, Expr::Constant(code), Expr::Var(own), _)
                if *own == var =>
            {
                codes.push(*code)
            }
            Literal::Aggregate(Aggregate { body, .. }) | Literal::Tally(Tally { body, .. }) => {
                compared_with(var, body, codes)
            }
            _ => {}
        }
    }
}
