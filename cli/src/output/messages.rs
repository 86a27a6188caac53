//! What goes to standard error.

use std::io::{self, Write};

use console::Style;

use super::{printable, style_of};

fn say(label: &str, style: Style, message: &str) {
    // There is nowhere left to report that standard error is closed.
    let _ = writeln!(io::stderr(), "{}: {}", style.for_stderr().bold().apply_to(label), printable(message));
}

pub fn error(message: &str) {
    say("error", Style::new().red(), message);
}

/// Each line is an error of its own, up to a compiler's diagnostics, which are laid out already.
pub fn failure(cause: &anyhow::Error) {
    let mut is_laid_out = false;
    for line in format!("{cause:#}").lines() {
        is_laid_out |= line.starts_with("error: ");
        match line.strip_prefix("error: ") {
            None if is_laid_out => _ = writeln!(io::stderr(), "{}", printable(line)),
            message => error(message.unwrap_or(line)),
        }
    }
}

pub fn warning(message: &str) {
    say("warning", Style::new().yellow(), message);
}

pub fn notice(message: &str) {
    say("notice", Style::new().cyan(), message);
}

/// Something that has happened, under a word such as `passed`.
pub fn event(word: &str, message: &str) {
    say(word, style_of(word), message);
}

/// The last lines that another program printed.
pub fn tail(text: &str, most: usize) {
    let lines = Vec::from_iter(text.lines());
    lines[lines.len().saturating_sub(most)..].iter().for_each(|line| aside(line));
}

/// A line that belongs to the message before it.
pub fn aside(line: &str) {
    let _ = writeln!(io::stderr(), "  | {}", printable(&console::strip_ansi_codes(line).replace('\t', "    ")));
}
