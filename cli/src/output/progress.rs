//! Shows that a long command is at work. It draws only on a terminal, and leaves nothing behind.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Progress(ProgressBar);

impl Progress {
    pub fn bar(steps: usize) -> Self {
        Self::start(steps, "{spinner} [{bar:24}] {elapsed:>3} {wide_msg}")
    }

    pub fn spinner(message: &str) -> Self {
        let progress = Self::start(0, "{spinner} {elapsed:>3} {wide_msg}");
        progress.step(message);
        progress
    }

    fn start(steps: usize, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the templates are fixed").progress_chars("=> ");
        let bar = ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Progress(bar)
    }

    /// Begins a step, and so ends the one before.
    pub fn step(&self, message: &str) {
        self.0.inc(u64::from(!self.0.message().is_empty()));
        self.0.set_message(message.to_owned());
    }

    pub fn set(&self, done: usize, all: usize, message: &str) {
        self.0.set_length(all as u64);
        self.0.set_position(done as u64);
        self.0.set_message(message.to_owned());
    }

    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}
