//! Questions about what is wrong: with some components, with a result, or with an assumption.

mod backtest;
mod conflicts;
mod itemsets;
mod suspects;
mod trials;
