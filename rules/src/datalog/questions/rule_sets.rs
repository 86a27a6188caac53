//! The rule sets, their relations and their health.

use std::sync::Arc;

use corollary_engine::{Program, Relation, Snapshot};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::subject::view_for;
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::catalog::StoredRules;
use crate::datalog::{BUILT_IN, is_built_in};
use crate::error::Error;
use crate::name::{Name, words};
use crate::question::Question;
use crate::scope::Scope;

/// Asks for the rule sets.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct RuleSets {
    /// Only this one.
    pub name: Option<String>,
    /// Do not wait for them to run, and leave out what only that tells.
    pub declared: bool,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// A column of a relation or of an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The name of its type.
    #[serde(rename = "type")]
    pub of_type: String,
}

/// A relation, as it is declared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RelationRow {
    /// Its name.
    pub name: String,
    /// Its columns.
    pub columns: Vec<Column>,
    /// Whether it takes `fact` records.
    pub input: bool,
    /// How many rows it has, if its rule set is running.
    pub rows: Option<usize>,
}

words! {
    /// Whether a rule set's relations can be read.
    #[non_exhaustive]
    pub enum RuleSetState("state") {
        Running = "running",
        Stopped = "stopped",
    }
}

/// One rule set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RuleSetRow {
    /// Its name.
    pub name: Name,
    /// A digest of its text.
    pub version: String,
    /// Whether it can close a gate.
    pub policy: bool,
    /// Whether it reads events, and can derive deviations.
    pub monitor: bool,
    /// Null if only what is declared was asked for.
    pub state: Option<RuleSetState>,
    /// Why it is stopped.
    pub problem: Option<String>,
    /// The rows that count against `max_rows`.
    pub held_rows: Option<u64>,
    /// The bytes that count against `max_megabytes`.
    pub held_bytes: Option<u64>,
    /// As in its record.
    pub max_seconds: f64,
    /// As in its record.
    pub max_rows: u64,
    /// As in its record.
    pub max_megabytes: u64,
    /// Its own relations.
    pub relations: Vec<RelationRow>,
    /// Its declarations and rules.
    pub text: String,
}

/// The rule sets, in order of their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RuleSetList {
    /// The revision that it reflects.
    pub revision: u64,
    /// The rule sets.
    pub items: Vec<RuleSetRow>,
    /// The relations that all of them can read.
    pub built_in: Vec<RelationRow>,
}

pub(super) fn columns(program: &Program, relation: Relation) -> Vec<Column> {
    program
        .columns(relation)
        .iter()
        .map(|own| Column { name: own.name.clone(), of_type: own.type_name.clone() })
        .collect()
}

fn relation_row(program: &Program, relation: Relation, input: bool, snapshot: Option<&Snapshot>) -> RelationRow {
    RelationRow {
        name: program.name(relation).into(),
        columns: columns(program, relation),
        input,
        rows: snapshot.map(|snapshot| snapshot.count(relation)),
    }
}

impl RuleSets {
    fn row(&self, base: &KnowledgeBase, view: &View, rules: &Arc<StoredRules>) -> Result<RuleSetRow, Error> {
        let run = (!self.declared).then(|| base.run((view, self.at), Some(rules), &[])).transpose()?;
        let (record, running) = (&rules.record, run.as_ref().and_then(|run| run.as_ref().ok()));
        let own = |program: &Arc<Program>| {
            let own = program.relations().filter(|&relation| !is_built_in(relation));
            own.map(|relation| {
                relation_row(
                    program,
                    relation,
                    rules.takes_facts(program, relation),
                    running.map(|(snapshot, _)| snapshot),
                )
            })
            .collect()
        };
        Ok(RuleSetRow {
            name: record.name.clone(),
            version: format!("{:012x}", xxhash_rust::xxh3::xxh3_64(record.text.as_bytes()) >> 16),
            policy: rules.is_policy(),
            monitor: rules.is_monitor(),
            state: run.as_ref().map(|run| if run.is_ok() { RuleSetState::Running } else { RuleSetState::Stopped }),
            problem: run.as_ref().and_then(|run| run.as_ref().err().cloned()),
            held_rows: running.map(|(_, held)| held.0),
            held_bytes: running.map(|(_, held)| held.1),
            max_seconds: record.max_seconds,
            max_rows: record.max_rows,
            max_megabytes: record.max_megabytes,
            relations: rules.program().map(own).unwrap_or_default(),
            text: record.text.to_string(),
        })
    }
}

impl Question for RuleSets {
    type Answer = RuleSetList;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<RuleSetList, Error> {
        let view = view_for(base, scope, self.at)?;
        let asked = match &self.name {
            Some(name) => vec![view.catalog.rules(name).map_err(Error::NotFound)?],
            None => view.catalog.rule_sets.values().collect(),
        };
        let items = asked.into_iter().map(|rules| self.row(base, &view, rules)).collect::<Result<_, _>>()?;
        let built_in = BUILT_IN.relations().map(|relation| relation_row(&BUILT_IN, relation, false, None)).collect();
        Ok(RuleSetList { revision: view.revision, items, built_in })
    }
}
