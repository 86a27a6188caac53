//! What lies behind the deviations: their events, the warnings about their requirements, and the events that none needs.

mod reasons;
mod retention;
mod warnings;

pub(crate) use self::reasons::{events_behind, reason};
pub(crate) use self::retention::old_events;
pub(crate) use self::warnings::{unit_warning, warnings};
