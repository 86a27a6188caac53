//! How a relation has changed since a revision.

use std::collections::BTreeSet;

use corollary_engine::{Relation, Snapshot, Value};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::rule_sets::{Column, columns};
use super::subject::{Subject, data};
use crate::base::KnowledgeBase;
use crate::datalog::{fits, is_built_in};
use crate::error::Error;
use crate::limits;
use crate::name::Name;
use crate::question::Question;
use crate::records::Datum;
use crate::scope::Scope;

/// Asks what a relation has gained and lost. To follow it, ask again with the answer's revision.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct WatchRelation {
    /// A relation's name, or an atom of it with some values given: `deny("shop", _)`.
    pub relation: String,
    /// Its rule set. It is needed only where several have such a relation.
    pub rules: Option<String>,
    /// The revision to compare with. With 0 all rows are new, and without it none is.
    pub since: Option<u64>,
}

/// A row that has come or gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RowChange {
    /// Whether it has come.
    pub added: bool,
    /// Its values.
    pub row: Vec<Datum>,
}

/// The difference between two revisions. A row that came and went between them is not in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RowChanges {
    /// The later revision.
    pub revision: u64,
    /// The relation's rule set.
    pub rules: Option<Name>,
    /// The relation's name.
    pub relation: String,
    /// Its columns now.
    pub columns: Vec<Column>,
    /// The rows that have gone, and then those that have come.
    pub items: Vec<RowChange>,
}

type Pattern = (Relation, Vec<Option<Value>>);

fn all_rows(snapshot: &Snapshot, (relation, values): &Pattern) -> BTreeSet<Vec<Datum>> {
    snapshot.matching(*relation, values).iter().map(|row| data(snapshot.program(), *relation, row)).collect()
}

impl WatchRelation {
    /// `None` if there was no such relation then.
    fn earlier(
        &self,
        base: &KnowledgeBase,
        now: &RowChanges,
        since: u64,
    ) -> Result<Option<(Snapshot, Pattern)>, Error> {
        let watched = base.runners.recall(&(now.rules.clone(), now.relation.clone(), since));
        if let Some(snapshot) = watched {
            let source = corollary_engine::Source { name: "query", text: &self.relation };
            let pattern =
                corollary_engine::Query::compile(snapshot.program(), source).ok().and_then(|query| query.pattern());
            return Ok(pattern.map(|pattern| (snapshot, pattern)));
        } else if since == 0 {
            return Ok(None);
        }
        base.view_at(Some(since))?;
        match Subject::new(base, (&Scope::ALL, Some(since)), now.rules.as_deref(), &self.relation) {
            Err(Error::NotFound(_) | Error::Invalid(_)) => Ok(None),
            subject => {
                let (subject, pattern) =
                    subject.and_then(|subject| subject.pattern().map(|pattern| (subject, pattern)))?;
                Ok(Some((subject.snapshot_with(pattern.0)?, pattern)))
            }
        }
    }
}

impl Question for WatchRelation {
    type Answer = RowChanges;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<RowChanges, Error> {
        let subject = Subject::new(base, (scope, None), self.rules.as_deref(), &self.relation)?;
        let pattern @ (relation, values) = &subject.pattern()?;
        let (snapshot, revision) = (subject.snapshot_with(*relation)?, subject.view.revision);
        let (program, rules) = (snapshot.program(), subject.rules_name().filter(|_| !is_built_in(*relation)));
        let (name, columns) = (program.name(*relation).to_string(), columns(program, *relation));
        let mut changes = RowChanges { revision, rules, relation: name, columns, items: Vec::new() };

        let mut items = Vec::new();
        match self
            .since
            .filter(|&since| since != revision)
            .map(|since| self.earlier(base, &changes, since))
            .transpose()?
        {
            None => {}
            Some(Some((earlier, _))) if std::sync::Arc::ptr_eq(earlier.program(), program) => {
                snapshot.visit_difference(&earlier, *relation, |row, added| {
                    let is_wanted = fits(row, values) && items.len() <= limits::QUERY_ROWS;
                    items.extend(is_wanted.then(|| (added, data(program, *relation, row))));
                });
            }
            Some(earlier) => {
                let (old, new) = (
                    earlier.map(|(snapshot, own)| all_rows(&snapshot, &own)).unwrap_or_default(),
                    all_rows(&snapshot, pattern),
                );
                items.extend(old.symmetric_difference(&new).map(|row| (new.contains(row), row.clone())));
            }
        }
        if items.len() > limits::QUERY_ROWS {
            return Err(Error::Stopped(format!(
                "over {} rows have changed; give some of their values",
                limits::QUERY_ROWS
            )));
        }
        items.sort_unstable();
        changes.items = items.into_iter().map(|(added, row)| RowChange { added, row }).collect();
        base.runners.remember((changes.rules.clone(), changes.relation.clone(), revision), &snapshot);
        Ok(changes)
    }
}
