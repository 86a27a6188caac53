//! What can be asked of events.

mod deviations;
mod doubts;
mod fluents;
mod reasons;
mod timeline;

pub(crate) use self::deviations::violations_behind;
pub use self::deviations::{Deviation, DeviationChange, DeviationPage, DeviationState, Deviations};
pub use self::fluents::{FluentList, Fluents, Interval};
pub(super) use self::reasons::{behind, events_in_proof};
pub use self::timeline::{CaseTimeline, EventRow, Moment, Timeline};
