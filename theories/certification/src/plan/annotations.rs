//! Finds the assertions that a source file names, and whether each is mandatory.
//!
//! The files are in many languages, so we read them line by line and do not parse them. A `@Mandatory` in a comment
//! marks the next assertion:
//!
//! ```text
//! // @Mandatory
//! ltl safe { [] (n < 10) }
//! ```

use corollary_model::Name;

const COMMENTS: [&str; 7] = ["//", "/*", "*", "#", ";", "--", "%"];
/// How far the name of a `__CPROVER_assert` is looked for.
const CALL_BYTES: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    /// `ltl NAME {`
    Claim,
    /// `__CPROVER_assert(…, "NAME")`
    Call,
    /// `@Property NAME`, in a comment
    Tag,
}

pub(super) struct Assertion {
    pub name: Name,
    pub notation: Notation,
    pub is_mandatory: bool,
}

/// Whether a block comment is open after a line. The `/*` of a pattern such as `src/*` opens none.
fn leaves_comment_open(line: &str, was_open: bool) -> bool {
    let opens = |at: &usize| line[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || ";,{})".contains(c));
    match (line.rmatch_indices("/*").map(|(at, _)| at).find(opens), line.rfind("*/")) {
        (None, None) => was_open,
        (start, end) => start > end,
    }
}

/// What follows a tag in a comment. `in_comment` says whether the line starts in one.
fn tagged<'a>(line: &'a str, tag: &str, in_comment: bool) -> Option<&'a str> {
    let (before, after) = line.split_once(tag)?;
    let before = before.trim_end();
    let is_tag = leaves_comment_open(before, in_comment)
        || before.contains("// ")
        || COMMENTS.iter().any(|mark| before.trim_end_matches(['!', '@']).ends_with(mark) || before.starts_with(mark));
    (is_tag && !after.starts_with(char::is_alphanumeric)).then_some(after)
}

/// The last argument of the call that this starts within, if that is a string.
fn last_string(call: &str) -> Option<&str> {
    let (mut depth, mut quote, mut is_escaped, mut last) = (0, None, false, None);
    for (at, c) in call.char_indices().take(CALL_BYTES) {
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some((mark, start)), _) if c == mark => (quote, last) = (None, Some(&call[start..at])),
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some((c, at + 1)),
            (None, ')') if depth <= 1 => return last,
            (None, ')') => (depth, last) = (depth - 1, None),
            (None, '(') => depth += 1,
            (None, _) if !c.is_whitespace() => last = None,
            _ => {}
        }
    }
    None
}

/// `rest` is the text from the start of the line on.
fn assertion<'a>(line: &'a str, rest: &'a str, in_comment: bool) -> Option<(&'a str, Notation)> {
    let name = |text: &'a str| {
        let text = text.trim_start_matches([' ', '\t', '(', '"']);
        text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).next()
    };
    let code = if line.starts_with("/*") { line.split_once("*/").map_or(line, |(_, code)| code.trim()) } else { line };
    match code.strip_prefix("ltl ").or(code.strip_prefix("ltl\t")) {
        Some(claim) => Some((name(claim)?, Notation::Claim)),
        None if code.contains("__CPROVER_assert") && !code.starts_with("//") => {
            Some((last_string(rest.split_once("__CPROVER_assert")?.1)?, Notation::Call))
        }
        None => Some((name(tagged(line, "@Property", in_comment)?)?, Notation::Tag)),
    }
}

/// A `@Mandatory` that marks nothing is an error, with its line: to pass over it would weaken the certificate.
pub(super) fn assertions(text: &str) -> Result<Vec<Assertion>, (usize, &'static str)> {
    const MISPLACED: &str =
        "`@Mandatory` goes just before `ltl NAME`, `__CPROVER_assert(…, \"NAME\")` or `@Property NAME`";
    let (mut found, mut marked, mut rest, mut number) = (Vec::new(), None, text, 0);
    let mut in_comment = false;
    while !rest.is_empty() {
        let (line, after) = rest.split_once(['\n', '\r']).unwrap_or((rest, ""));
        let after = if rest[line.len()..].starts_with("\r\n") { &after[1..] } else { after };
        let line = line.trim();
        number += 1;
        let is_comment = in_comment || line.is_empty() || COMMENTS.iter().any(|mark| line.starts_with(mark));
        marked = marked.or(tagged(line, "@Mandatory", in_comment).map(|_| number));
        match assertion(line, rest, in_comment).and_then(|(name, notation)| Some((name.parse().ok()?, notation))) {
            Some((name, notation)) => found.push(Assertion { name, notation, is_mandatory: marked.take().is_some() }),
            None if marked.is_some() && !is_comment => break,
            None => {}
        }
        (rest, in_comment) = (after, leaves_comment_open(line, in_comment));
    }
    marked.map_or(Ok(found), |line| Err((line, MISPLACED)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mandatory_marks_only_the_next_assertion() {
        let text = "// @Mandatory\r\nltl safe { true }\n# @Property tagged\n/* @Mandatory */\n__CPROVER_assert(f(\")\"),\n \"bound\");";
        let found = assertions(text).unwrap();
        let found = Vec::from_iter(found.iter().map(|each| (&*each.name, each.is_mandatory)));
        assert_eq!(found, [("safe", true), ("tagged", false), ("bound", true)]);
    }

    #[test]
    fn a_mandatory_that_marks_nothing_is_refused_with_its_line() {
        assert_eq!(assertions("int a;\n// @Mandatory\nint b;\nltl late { true }").err().map(|(line, _)| line), Some(2));
    }
}
