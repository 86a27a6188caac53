//! Reads the values of flags.

use std::ffi::OsStr;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValue, TypedValueParser};
use jiff::{Span, SpanRelativeTo, Timestamp};

/// A day is 24 hours, and a bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let span: Option<Span> = text.parse().or_else(|_| format!("{text}s").parse()).ok();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    duration.and_then(|signed| signed.try_into().ok()).ok_or("write it like `90s`, `10m`, `1h 30m` or `7d`".into())
}

/// For a name that a command makes up.
pub fn name(text: &str) -> anyhow::Result<corollary_model::Name> {
    text.parse().map_err(anyhow::Error::msg)
}

pub fn time(text: &str) -> Result<Timestamp, String> {
    text.parse().map_err(|_| "write it as in RFC 3339, like `2026-03-01T10:00:00Z`".into())
}

/// One of some words, which `--help` and the completions list. A typo gets the same message as in a file.
#[derive(Clone)]
pub struct Words<T: 'static>(pub &'static [T], pub fn(T) -> &'static str);

impl<T: FromStr<Err = String> + Copy + Send + Sync> TypedValueParser for Words<T> {
    type Value = T;

    fn parse_ref(&self, command: &clap::Command, flag: Option<&clap::Arg>, value: &OsStr) -> Result<T, clap::Error> {
        (|word: &str| word.parse::<T>()).parse_ref(command, flag, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(|&each| PossibleValue::new(self.1(each)))))
    }
}
