//! A question in Datalog.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::rule_sets::{Column, columns};
use super::subject::{Subject, data};
use crate::base::KnowledgeBase;
use crate::error::Error;
use crate::limits;
use crate::name::Name;
use crate::question::Question;
use crate::records::Datum;
use crate::scope::Scope;

/// Asks for the values that make a question true.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Query {
    /// Declarations and rules, if any, and then a relation's name or the body of a rule: `uses(a, "db@2"), tenant(a, t)`.
    pub query: String,
    /// The rule set whose relations it reads. It is needed only where several have them.
    pub rules: Option<String>,
    /// The most rows to give. A million is the most, and the default.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroUsize>,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// The answer to a query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct QueryAnswer {
    /// The revision that it reflects.
    pub revision: u64,
    /// The rule set that it was about.
    pub rules: Option<Name>,
    /// One for each variable of the question, except those that start with `_`.
    pub columns: Vec<Column>,
    /// How many rows there are. Without columns, 1 means yes.
    pub count: usize,
    /// In ascending order: all of them, or as many of the first as the limit allows.
    pub rows: Vec<Vec<Datum>>,
}

impl Question for Query {
    type Answer = QueryAnswer;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<QueryAnswer, Error> {
        let subject = Subject::new(base, (scope, self.at), self.rules.as_deref(), &self.query)?;
        let (program, answer) = (subject.query.program(), subject.query.answer());
        let limit = self.limit.map_or(usize::MAX, NonZeroUsize::get).min(limits::QUERY_ROWS);
        let (count, rows) =
            subject.run(|outcome| (outcome.count(answer), outcome.least(answer, limit, limits::ANSWER_BYTES)))?;
        let rows = rows.map_err(super::subject::halted)?.into_iter().map(|row| data(program, answer, &row)).collect();
        Ok(QueryAnswer {
            revision: subject.view.revision,
            rules: subject.rules_name(),
            columns: columns(program, answer),
            count,
            rows,
        })
    }
}
