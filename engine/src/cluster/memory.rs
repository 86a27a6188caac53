//! Keeps a node within its memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::host::HostHandle;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long engines that have been stopped may take to be freed.
const FREEING: Duration = Duration::from_secs(2);

pub(super) fn resident() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

pub(super) struct MemoryLimit {
    pub bytes: Option<u64>,
    pub release_memory: fn(),
    pub overflows: AtomicU64,
}

impl MemoryLimit {
    pub fn is_passed(&self) -> bool {
        let is_over = || self.bytes.is_some_and(|most| resident() > most);
        is_over() && {
            (self.release_memory)();
            is_over()
        }
    }

    /// Why a spare engine is stopped.
    pub fn no_room(&self) -> String {
        format!("it does not fit in a node's {} MiB of memory", self.bytes.unwrap_or_default() >> 20)
    }

    /// Polls the process's memory for ever. When it is over the limit, the spare engines that are at work are stopped,
    /// since one of them is the likely cause. If there are none, all engines are.
    pub fn enforce(&self, engines: impl Fn() -> Vec<Arc<HostHandle>>) -> ! {
        loop {
            std::thread::sleep(POLL_INTERVAL);
            if !self.is_passed() {
                continue;
            }
            let (all, started) = (engines(), Instant::now());
            if all.iter().filter(|engine| engine.stop_if_spare()).count() == 0 && !all.is_empty() {
                self.overflows.fetch_add(1, Relaxed);
                all.iter().for_each(|engine| engine.give_up());
            }
            drop(all);
            while started.elapsed() < FREEING && self.is_passed() {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
    }
}

/// Continues a sentence about a node.
pub(super) fn needs_more(limit: Option<u64>) -> String {
    format!("needs more than its {} MiB of memory", limit.unwrap_or_default() >> 20)
}
