//! Group testing: `rank`, its reports, and the paper's experiment.

mod composites;
mod recorder;
mod notices;
mod print;
pub mod rank;
pub mod reports;
mod simulate;
mod subjects;
mod verdicts;
