//! What a file's name says of its syntax.

/// The kinds of file that [`Syntax::of`] tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// JSON Lines, or a JSON array.
    Json,
    /// A YAML list.
    Yaml,
    /// CSV or the like.
    Table,
    /// One rule set.
    Datalog,
}

impl Syntax {
    /// By the name's extension.
    pub fn of(name: &str) -> Option<Syntax> {
        match extension(name)?.as_str() {
            "jsonl" | "ndjson" | "json" => Some(Syntax::Json),
            "yaml" | "yml" => Some(Syntax::Yaml),
            "csv" | "tsv" => Some(Syntax::Table),
            "dl" => Some(Syntax::Datalog),
            _ => None,
        }
    }
}

/// In lower case, and before any `.gz`.
pub(crate) fn extension(name: &str) -> Option<String> {
    Some(name.to_ascii_lowercase().trim_end_matches(".gz").rsplit_once('.')?.1.into())
}

/// In any letter case, and before any `.gz`.
pub(crate) fn has_ending(name: &str, endings: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    endings.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letter_case_and_gzip_do_not_hide_an_extension() {
        assert_eq!(Syntax::of("out/Results.JSONL.gz"), Some(Syntax::Json));
        assert_eq!(Syntax::of("results.gz"), None);
    }
}
