//! Names of tests, which must be the same in every run.

use std::borrow::Cow;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

const MAX_NAME_BYTES: usize = 1000;
const UNNAMED: &str = "(unnamed)";

/// Whether a runner colours its output depends on the terminal.
pub(super) fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is fixed"));
    COLOUR.replace_all(text, "")
}

/// Puts a name on one line, with its accents composed, as they are not in file names from macOS. A long name is cut, and
/// ends in a digest of the whole, so that it stays distinct.
pub(super) fn tidy(name: &str) -> String {
    let name = without_colours(name);
    let name = if name.is_ascii() { name } else { name.nfc().collect() };
    let name = name.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).join(" ");
    match name.len() {
        0 => UNNAMED.into(),
        1..=MAX_NAME_BYTES => name,
        _ => {
            let start = &name[..name.floor_char_boundary(MAX_NAME_BYTES - 20)];
            format!("{start}…{:016x}", xxhash_rust::xxh3::xxh3_64(name.as_bytes()))
        }
    }
}

/// `Cart` and `adds` give `Cart.adds`. Some tools have put the group into the name already.
pub(super) fn qualified(group: &str, name: &str) -> String {
    let is_within = |rest: &str| rest.is_empty() || rest.starts_with(['.', ':']);
    if name.strip_prefix(group).is_some_and(is_within) { tidy(name) } else { nested(group, name) }
}

/// Likewise, where no tool repeats the group. Either part may be missing.
pub(super) fn nested(group: &str, name: &str) -> String {
    tidy(&[group, name].into_iter().filter(|part| !part.is_empty()).join("."))
}

/// Whether a runner made this test up to report a failure around the real ones. A green run has no such test. A
/// failure without a name may be one too.
pub(super) fn is_stand_in(name: &str) -> bool {
    static STAND_INS: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            // JUnit and Gradle
            r"(^|\.)(initializationError|executionError|classMethod)$|failed to execute tests$",
            // TestNG, which lists a method that sets up or tears down only if it fails
            r"(^|\.)(setUp|tearDown|(before|after)(Suite|Test|Class|Method))$",
            // pytest, unittest and PHPUnit
            r"^pytest\.internal$|(^|\.)(setUp|tearDown)(Class|Module)\b|^unittest\.loader\.",
            // gotestsum and go-junit-report
            r"(^|\.)TestMain$|\[(build|setup) failed\]|^(Build|Runtime) error\.",
            // Jest, Mocha and Cypress
            r"Test suite failed to run|Test execution failure: could be caused by test hooks",
            r#""(before|after) (all|each)" hook|Uncaught error outside test suite|uncaught error was detected outside"#,
            // xUnit.net
            r"\[Test [A-Za-z ]*Cleanup Failure",
            // tape and Bats
            r"test exited without ending|plan != count|(^|\.)(setup|teardown)_(file|suite)( failed)?$",
        ];
        Regex::new(&patterns.join("|")).expect("the patterns are fixed")
    });
    name == UNNAMED || STAND_INS.is_match(name)
}

/// The file's name, if this is the path of a script. Node's runner reports a script as a test if it has no tests of its
/// own, or if its process ends badly.
pub(super) fn script(name: &str) -> Option<&str> {
    let is_path = name.starts_with('/') || name.get(1..3) == Some(":\\") || !name.contains(' ');
    let is_script = [".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"].iter().any(|ending| name.ends_with(ending));
    name.rsplit(['/', '\\']).next().filter(|_| is_path && is_script)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_short_line_and_stays_distinct() {
        assert_eq!(tidy(" adds\r\n\t two\u{7f}"), "adds two");
        assert_eq!(tidy("\x1b[32mZoe\u{308}\x1b[0m"), "Zoë");
        let [one, other] = ["a", "b"].map(|end| tidy(&("é".repeat(5000) + end)));
        assert!(one != other && one.len() <= MAX_NAME_BYTES && tidy(&one) == one);
    }

    #[test]
    fn a_group_is_said_once() {
        assert_eq!(
            ["adds", "Cart.adds", "Cart", ""].map(|name| qualified("Cart", name)),
            ["Cart.adds", "Cart.adds", "Cart", "Cart"]
        );
        assert_eq!(qualified("Cart", "Carton"), "Cart.Carton");
    }
}
