//! The live waivers.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::name::Name;
use crate::records::{Record, Waiver};
use crate::request;

/// Asks for the waivers that have not lapsed or been withdrawn.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Waivers {
    /// Only those of this application.
    pub target: Option<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// One waiver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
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

/// Waivers in order of their application, then their property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WaiverList {
    /// The revision that they reflect.
    pub revision: u64,
    /// The waivers.
    pub items: Vec<WaiverRow>,
}

impl WaiverRow {
    /// The record that it shows.
    pub fn record(&self) -> Record {
        let WaiverRow { application, property, reason, expires, .. } = self.clone();
        Record::Waiver(Waiver::new(application, property, reason, expires).into())
    }
    /// The waiver as it stands at this time.
    pub fn new(waiver: &Waiver, now: Timestamp) -> WaiverRow {
        let Waiver { application, property, reason, expires, .. } = waiver.clone();
        WaiverRow { application, property, reason, expires, in_force: now < expires }
    }
}

request!("waivers": Waivers -> WaiverList, at);
