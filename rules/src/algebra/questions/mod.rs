//! What can be asked of the algebra.

mod applications;
mod check;
mod directory;
mod lacks;
mod status;
mod summary;
mod target;
mod upgrade;
mod why;

pub use self::applications::{ApplicationCell, ApplicationPage, ApplicationRow, ApplicationTotals, Applications};
pub use self::check::{Check, Decision, Gate, Warning};
pub use self::directory::{ComponentPage, ComponentRow, Components, TenantPage, TenantRow, Tenants};
pub use self::lacks::{Lack, LackKind};
pub use self::status::{StatusPage, StatusRow, Statuses};
pub use self::summary::{Summarize, Summary, SummaryRow};
pub(crate) use self::target::{Target, gated, properties};
pub use self::upgrade::{Upgrade, UpgradeReport, UpgradedApplication, UpgradedCell};
pub(crate) use self::why::Prover;
pub use self::why::{Evidence, Explanation, Step, Why};
