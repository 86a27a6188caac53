//! The Event Calculus. It is derived before the algebra, which its violations feed, and within the same revision.

mod clock;
mod feed;
mod ledger;
mod monitors;
pub(crate) mod questions;
mod retention;
mod theory;

pub(crate) use self::feed::EventFeed;
pub(crate) use self::ledger::{Ledger, Shift};
pub(crate) use self::monitors::{Monitored, Monitors};
pub use self::retention::{Expire, Expired};
pub(crate) use self::theory::{LIBRARY, included, is_fed};
