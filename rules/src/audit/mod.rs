//! Questions about the records themselves: who stored what, and what is excused.

mod history;
mod waivers;

pub use self::history::{Action, History, HistoryPage, HistoryRow};
pub use self::waivers::{WaiverList, WaiverRow, Waivers};
