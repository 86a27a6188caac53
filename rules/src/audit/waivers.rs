//! The live waivers.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::base::KnowledgeBase;
use crate::error::Error;
use crate::name::Name;
use crate::question::Question;
use crate::records::Waiver;
use crate::scope::Scope;

/// Asks for the waivers that have not lapsed or been withdrawn.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Waivers {
    /// Only those of this application.
    pub target: Option<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// One waiver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct WaiverRow {
    /// The application's name.
    pub application: Name,
    /// The property that it need not pass.
    pub property: Name,
    /// Why not.
    pub reason: Name,
    /// When it ends.
    #[schema(value_type = String, format = DateTime)]
    pub expires: Timestamp,
    /// False once it has expired.
    pub in_force: bool,
}

impl WaiverRow {
    pub(crate) fn new(waiver: &Waiver, now: Timestamp) -> WaiverRow {
        let Waiver { application, property, reason, expires, .. } = waiver.clone();
        WaiverRow { application, property, reason, expires, in_force: now < expires }
    }
}

/// Waivers in order of their application, then their property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct WaiverList {
    /// The revision that they reflect.
    pub revision: u64,
    /// The waivers.
    pub items: Vec<WaiverRow>,
}

impl Question for Waivers {
    type Answer = WaiverList;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<WaiverList, Error> {
        let view = base.view_at(self.at)?;
        let target = self.target.as_deref().map(|name| view.application(name, scope)).transpose()?;
        let wanted = view.catalog.waivers.values().filter(|waiver| {
            target.is_none_or(|target| target.name == waiver.application)
                && view.catalog.applications.get(&waiver.application).is_some_and(|application| scope.sees(application))
        });
        let now = view.now(self.at);
        Ok(WaiverList { revision: view.revision, items: wanted.map(|waiver| WaiverRow::new(waiver, now)).collect() })
    }
}
