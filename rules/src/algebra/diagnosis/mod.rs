//! Questions about what is wrong: with some components, with a result, or with an assumption.

mod backtest;
mod conflicts;
mod itemsets;
mod suspects;
mod trials;

pub use self::backtest::{Backtest, BacktestReport, BacktestRow, Finding, Mistake};
pub use self::conflicts::{Cause, CauseList, CitedResult, Conflicts};
pub use self::suspects::{Suspect, SuspectList, Suspects};
