//! Shows that a long command is at work. It draws only on a terminal, and leaves nothing behind.

use std::io;
use std::time::Duration;

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle, TermLike};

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
            bar.set_draw_target(ProgressDrawTarget::term_like_with_hz(
                Box::new(WithMargin(Term::buffered_stderr())),
                20,
            ));
            crate::signals::clear_line_on_signals();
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

/// After a full line, the terminal's echo of Ctrl-C would begin a new one, and the bar would be left above it.
#[derive(Debug)]
struct WithMargin(Term);

macro_rules! as_the_terminal {
    ($($method:ident($($argument:ident: $type:ty)?)),*) => {$(
        fn $method(&self $(, $argument: $type)?) -> io::Result<()> {
            self.0.$method($($argument)?)
        }
    )*};
}

impl TermLike for WithMargin {
    fn width(&self) -> u16 {
        self.0.size().1.saturating_sub(5).max(1)
    }

    as_the_terminal! {
        move_cursor_up(n: usize), move_cursor_down(n: usize), move_cursor_right(n: usize), move_cursor_left(n: usize),
        write_line(text: &str), write_str(text: &str), clear_line(), flush()
    }
}
