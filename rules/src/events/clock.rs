//! A revision's clock is its arrival. So when a deadline passes, an empty transaction is stored, and a replay agrees.

use std::sync::atomic::Ordering;

use jiff::Timestamp;

use crate::base::KnowledgeBase;
use crate::error::Error;
use crate::name::Name;
use crate::transaction::Transaction;

impl KnowledgeBase {
    /// The first moment at which something that is pending is violated.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.view().monitored.ledger.next_deadline()? + 1).ok()
    }

    /// Whether a deadline has passed since the latest revision.
    pub fn is_behind_the_clock(&self) -> bool {
        self.next_deadline().is_some_and(|deadline| deadline <= Timestamp::now())
    }

    /// Makes a revision if a deadline has passed. Each question about the present does this first.
    pub fn keep_time(&self) -> Result<(), Error> {
        if !self.is_behind_the_clock() {
            return Ok(());
        }
        let mut tick = Transaction::default();
        tick.author.name = Some(Name("(clock)".into()));
        self.commit_one(|| Ok(self.is_behind_the_clock().then_some(tick)))?;
        self.ticks.fetch_add(1, Ordering::Release);
        Ok(())
    }

    /// Grows after each revision that the clock makes.
    pub fn ticks(&self) -> u64 {
        self.ticks.load(Ordering::Acquire)
    }
}
