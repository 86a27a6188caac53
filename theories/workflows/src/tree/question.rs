//! A stored application's tree, with the status of each node.

use corollary_rules::{Error, KnowledgeBase, Query, Question, Scope, Statuses};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Tree;

/// Asks for a target's component disassembly tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Disassemble {
    /// An application's name, or else a combination.
    pub target: String,
    /// Only these properties.
    #[serde(default)]
    pub property: Vec<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// The tree of a target, or of each process of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trees {
    /// The revision that the statuses reflect. A file's trees have none.
    pub revision: Option<u64>,
    /// The trees.
    pub items: Vec<Tree>,
}

impl Disassemble {
    /// In a base without properties there is no status row to learn the combination from. The scope has allowed the
    /// target by now.
    fn without_statuses(&self, base: &KnowledgeBase, scope: &Scope, revision: u64) -> Result<Tree, Error> {
        let (mut query, name) = (Query::default(), crate::datalog::symbol(&self.target));
        (query.query, query.at) = (format!("application({name}, combination)"), Some(revision));
        let rows = if base.has_application(&self.target, scope) { query.ask(base)?.rows } else { Vec::new() };
        let (application, text) = match rows.first().and_then(|row| row.first()) {
            Some(text) => (self.target.parse().ok(), text.as_str()),
            None => (None, self.target.as_str()),
        };
        Ok(Tree::new(application, text.parse().map_err(Error::Invalid)?))
    }
}

impl Question for Disassemble {
    type Answer = Trees;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<Trees, Error> {
        let mut statuses = Statuses::default();
        (statuses.target, statuses.property, statuses.at) = (Some(self.target.clone()), self.property.clone(), self.at);
        let whole = statuses.ask_within(base, scope)?;
        let mut tree = match whole.items.first() {
            Some(row) => Tree::new(row.application.clone(), row.combination.clone()),
            None => self.without_statuses(base, scope, whole.revision)?,
        };
        (statuses.all, statuses.at) = (true, Some(whole.revision));
        let cells = statuses.ask_within(base, scope)?.items.into_iter();
        let cells = cells.map(|row| (row.combination, (row.property, row.status))).into_group_map();
        for node in &mut tree.nodes {
            node.statuses = cells.get(&node.combination).into_iter().flatten().cloned().collect();
        }
        Ok(Trees { revision: Some(whole.revision), items: vec![tree] })
    }
}
