//! Questions about the records themselves: who stored what, and what is excused.

mod documents;
mod history;
mod waivers;

pub use self::documents::{DocumentList, Documents};
pub use self::history::{Action, History, HistoryPage, HistoryRow};
pub use self::waivers::{WaiverList, WaiverRow, Waivers};
