//! What a target stands for.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::combination::Combination;
use crate::name::Name;
use crate::request;

/// Asks which combination an application's name, or a combination's text, stands for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Resolve {
    /// An application's name, or else a combination.
    pub target: String,
    /// Refuse to answer unless the target is this combination.
    pub expect: Option<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
}

/// A target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Resolved {
    /// The revision that it reflects.
    pub revision: u64,
    /// Null if the target is a combination as such.
    pub application: Option<Name>,
    /// The canonical text.
    pub combination: Combination,
}

request!("target": Resolve -> Resolved, at);
