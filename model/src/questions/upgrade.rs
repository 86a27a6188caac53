//! What replacing a component would do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::combination::Combination;
use crate::name::Name;
use crate::records::{Application, Record};
use crate::request;
use crate::status::Status;
use crate::transaction::Notice;

/// Asks what an upgrade would do. It stores nothing; [`UpgradeReport::records`] carries it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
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
        self.items.iter().map(|item| Record::upgrade(&item.application, &item.replaces, &item.combination)).collect()
    }
}

impl Record {
    /// Makes an application that is still `old` into `new`, and leaves its other fields as they are.
    pub fn upgrade(application: &Name, old: &Combination, new: &Combination) -> Record {
        let upgraded = Application::new(application.clone(), new.clone());
        Record::Application(Arc::new(Application { amend: true, replaces: Some(old.clone()), ..upgraded }))
    }
}

request!("upgrade": Upgrade -> UpgradeReport, latest);
