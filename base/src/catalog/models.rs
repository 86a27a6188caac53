//! Stored models. Their constraints become the same facts as `infeasible` records do.

use std::sync::Arc;

use corollary_engine::EngineError;
use corollary_model::{Combination, SpaceModel};
use corollary_spaces::{Dialect, Forbidden, Model};
use itertools::Itertools;

use super::edit::Edit;
use super::known::Holder;

/// A proof quotes this much of a constraint, and this many of them.
const QUOTED_CHARACTERS: usize = 200;
const QUOTED_CONSTRAINTS: usize = 10;

pub(crate) struct LiveModel {
    pub record: Arc<SpaceModel>,
    pub model: Model,
    forbidden: Vec<Forbidden>,
}

pub(crate) fn read_model(record: &SpaceModel) -> Result<Model, corollary_spaces::Error> {
    let separator = record.separator.unwrap_or(Dialect::default().separator);
    Model::read(&record.text, Dialect { separator, case_sensitive: record.case_sensitive })
}

super::stored::stored_as!(LiveModel, Arc<SpaceModel>, |own| own.record.clone(), |own| {
    Arc::into_inner(LiveModel::new(&own))
});

impl LiveModel {
    /// Admission has refused a text that cannot be read, so only a restored export can have one. It forbids nothing.
    pub(super) fn new(record: &Arc<SpaceModel>) -> Arc<LiveModel> {
        let model = read_model(record).unwrap_or_default();
        Arc::new(LiveModel { record: record.clone(), forbidden: model.forbidden(), model })
    }

    fn declaration(&self, forbidden: &Forbidden) -> String {
        let cited = forbidden.constraints.iter().map(|&at| &self.model.constraints[at]).map(|constraint| {
            let mut text = constraint.text.chars();
            let start = String::from_iter(text.by_ref().take(QUOTED_CHARACTERS));
            format!("line {}: {start}{}", constraint.line, if text.next().is_some() { "…" } else { "" })
        });
        let more = if forbidden.constraints.len() > QUOTED_CONSTRAINTS { " and more" } else { "" };
        format!("{}, {}{more}", self.record.name, cited.take(QUOTED_CONSTRAINTS).join(" with "))
    }
}

impl Edit {
    pub(super) fn model(&mut self, live: Arc<LiveModel>, present: bool) -> Result<(), EngineError> {
        for (clause, forbidden) in (1..).zip(&live.forbidden) {
            let mut terms = Vec::new();
            for names in &forbidden.choices {
                let components = names.iter().filter_map(|name| Combination::set([name]).ok());
                terms.push(components.map(|own| self.hold(&own, Holder::Mention, present)).try_collect()?);
            }
            self.facts(present).forbids(&live.declaration(forbidden), clause, &terms)?;
        }
        let (models, name) = (&mut self.catalog.models, live.record.name.clone());
        drop(if present { models.insert(name, live) } else { models.remove(&name) });
        Ok(())
    }
}
