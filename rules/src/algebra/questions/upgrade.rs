//! What replacing a component would do to the applications that have it.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::target::{Target, gated};
use crate::algebra::combination::{Combination, leaves_of};
use crate::algebra::status::Status;
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::error::Error;
use crate::name::{Name, quoted, suggestion};
use crate::question::Question;
use crate::records::{Application, Record};
use crate::scope::{Scope, is_under};
use crate::transaction::Notice;

/// Asks what an upgrade would do. It stores nothing; [`UpgradeReport::records`] carries it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Upgrade {
    /// The name of the component that goes.
    pub old: String,
    /// The component, or the combination, that takes its place.
    pub new: String,
    /// Only these applications.
    #[serde(default)]
    #[param(required = false)]
    pub application: Vec<String>,
    /// Only the applications of this tenant and its sub-tenants.
    pub tenant: Option<String>,
}

/// A required property of an upgraded application.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct UpgradedCell {
    /// The property's name.
    pub property: Name,
    /// The status before.
    pub from: Status,
    /// The status after. If it is `unknown`, the property must be verified again.
    pub to: Status,
}

/// An application that has the old component.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct UpgradedApplication {
    /// Its name.
    pub application: Name,
    /// Whose it is.
    pub tenant: Option<Name>,
    /// What it is made of before.
    pub replaces: Combination,
    /// What it is made of after.
    pub combination: Combination,
    /// The properties of its gate.
    pub cells: Vec<UpgradedCell>,
}

/// Who is affected, and what must be verified again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct UpgradeReport {
    /// The revision that it was tried on.
    pub revision: u64,
    /// In order of their names.
    pub items: Vec<UpgradedApplication>,
    /// Such as waivers that would lapse.
    pub notices: Vec<Notice>,
}

impl UpgradeReport {
    /// The transaction that carries it out. It is refused if one of the applications has changed meanwhile.
    pub fn records(&self) -> Vec<Record> {
        self.items.iter().map(|item| record(&item.application, &item.replaces, item.combination.clone())).collect()
    }
}

fn record(name: &Name, old: &Combination, new: Combination) -> Record {
    Record::Application(Arc::new(Application {
        amend: true,
        replaces: Some(old.clone()),
        ..Application::new(name.clone(), new)
    }))
}

impl Question for Upgrade {
    type Answer = UpgradeReport;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<UpgradeReport, Error> {
        if !scope.is_all() {
            return Err(Error::Invalid("an upgrade would tell a tenant what others have run".into()));
        }
        base.trying(
            |view| self.records(view).map(Into::into),
            |[before, after], transaction, notices| {
                let names = transaction
                    .records
                    .iter()
                    .filter_map(|record| if let Record::Application(new) = record { Some(&new.name) } else { None });
                let items = names.map(|name| compare([before, after], name)).try_collect()?;
                Ok(UpgradeReport { revision: before.revision, items, notices })
            },
        )
    }
}

impl Upgrade {
    fn records(&self, view: &View) -> Result<Vec<Record>, Error> {
        let read = |text: &String| text.parse().or_else(|_| Combination::set([text])).map_err(Error::Invalid);
        let [old, new] = [&self.old, &self.new].map(read);
        let (old, new) = (old?, new?);
        if old == new {
            return Err(Error::Invalid("the old and the new component are the same".into()));
        }
        let has_old =
            |application: &&Arc<Application>| leaves_of(application.combination.as_str()).contains(&old.as_str());
        let named: Vec<_> =
            self.application.iter().sorted().dedup().map(|name| view.application(name, &Scope::ALL)).try_collect()?;
        if let Some(without) = named.iter().find(|application| !has_old(application)) {
            return Err(Error::Mismatch(format!("{} does not have {}", quoted(&without.name), quoted(&self.old))));
        }
        let mut chosen =
            if named.is_empty() { view.catalog.applications.values().filter(has_old).collect() } else { named };
        if let Some(wanted) = &self.tenant {
            chosen.retain(|application| application.tenant.as_ref().is_some_and(|tenant| is_under(tenant, wanted)));
        }
        if chosen.is_empty() {
            let components = view.catalog.known.all().filter(|known| known.pattern().is_none() && **known != old);
            let hint = if self.tenant.is_some() {
                " in that tenant".into()
            } else {
                suggestion(&self.old, components.map(Combination::as_str))
            };
            return Err(Error::NotFound(format!("no application has {}{hint}", quoted(&self.old))));
        }
        let upgraded = |Application { name, combination, .. }: &Application| {
            let new = combination
                .replacing(&old, &new)
                .map_err(|cause| Error::Mismatch(format!("in {}: {cause}", quoted(name))))?;
            Ok(record(name, combination, new))
        };
        chosen.into_iter().map(|application| upgraded(application)).collect()
    }
}

fn compare(views: [&View; 2], name: &Name) -> Result<UpgradedApplication, Error> {
    let [old, new] = views.map(|view| &view.catalog.applications[name]);
    let [from, to] =
        [(views[0], old), (views[1], new)].map(|(view, application)| view.cells_of(application.combination.as_str()));
    let cells = gated(views[1], &Target::from(new), &[])?.into_iter();
    Ok(UpgradedApplication {
        application: name.clone(),
        tenant: new.tenant.clone(),
        replaces: old.combination.clone(),
        combination: new.combination.clone(),
        cells: cells
            .map(|(id, property)| UpgradedCell {
                property: property.name.clone(),
                from: from.get(id).0,
                to: to.get(id).0,
            })
            .collect(),
    })
}
