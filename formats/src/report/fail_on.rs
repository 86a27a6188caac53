//! Which of a scanner's findings fail.

use std::fmt;
use std::str::FromStr;

use corollary_model::not_one_of;

/// The lowest level of finding that fails a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    /// Warnings and notes pass.
    Error,
    /// Only notes pass.
    Warning,
    /// Notes fail too.
    Note,
}

impl FailOn {
    const ALL: [FailOn; 3] = [FailOn::Error, FailOn::Warning, FailOn::Note];

    fn word(self) -> &'static str {
        match self {
            FailOn::Error => "error",
            FailOn::Warning => "warning",
            FailOn::Note => "note",
        }
    }
}

impl fmt::Display for FailOn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|level| level.word() == word);
        found.ok_or_else(|| not_one_of("level", word, &Self::ALL.map(Self::word)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_level_is_read_as_it_is_written() {
        assert_eq!(FailOn::ALL.map(|level| level.to_string().parse()), FailOn::ALL.map(Ok));
        assert!("warnings".parse::<FailOn>().unwrap_err().contains("`warning`"));
    }
}
