//! Keeps an engine between questions, which take turns on it.

use std::time::{Duration, Instant};

use corollary_engine::Interrupt;
use parking_lot::Mutex;

use crate::cancellation::Cancellation;
use crate::error::Error;

pub(crate) struct Spare<T> {
    /// With its interrupt, and the time of its last use.
    slot: [Mutex<Option<(T, Interrupt, Instant)>>; 1],
}

impl<T> Default for Spare<T> {
    fn default() -> Self {
        Spare { slot: [Mutex::new(None)] }
    }
}

impl<T> Spare<T> {
    /// `work` gets the engine that the last question left, or starts one with the interrupt that it is given. An engine
    /// that failed or was cancelled may be in the middle of anything, so it is not kept.
    pub fn with<R>(
        &self,
        cancellation: &Cancellation,
        work: impl FnOnce(&mut Option<T>, &Interrupt) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let mut slot = cancellation.take_turn(&self.slot)?;
        cancellation.check()?;
        let (mut engine, interrupt) =
            slot.take().map_or_else(Default::default, |(engine, interrupt, _)| (Some(engine), interrupt));
        let answer = cancellation.stopping(&interrupt, || work(&mut engine, &interrupt));
        if !matches!(answer, Err(Error::Engine(_) | Error::Log(_) | Error::Cancelled)) {
            *slot = engine.map(|engine| (engine, interrupt, Instant::now()));
        }
        answer
    }

    /// Returns whether there was an engine to free.
    pub fn release_idle(&self, idle: Duration) -> bool {
        self.slot[0].try_lock().and_then(|mut slot| slot.take_if(|(.., used)| used.elapsed() >= idle)).is_some()
    }
}
