//! A stored application's tree, with the status of each node.

use corollary_base::{Error, Question, Reader};
use corollary_model::{Resolve, Statuses, request};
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

request!("tree": Disassemble -> Trees, at);

impl Question for Disassemble {
    fn answer(&self, reader: &Reader) -> Result<Trees, Error> {
        let target = Resolve { target: self.target.clone(), ..Resolve::default() }.answer(reader)?;
        let mut tree = Tree::new(target.application, target.combination);
        let statuses = Statuses {
            target: Some(self.target.clone()),
            property: self.property.clone(),
            all: true,
            ..Statuses::default()
        };
        let cells = statuses.answer(reader)?.items.into_iter();
        let cells = cells.map(|row| (row.combination, (row.property, row.status))).into_group_map();
        for node in &mut tree.nodes {
            node.statuses = cells.get(&node.combination).into_iter().flatten().cloned().collect();
        }
        Ok(Trees { revision: Some(reader.revision()), items: vec![tree] })
    }
}
