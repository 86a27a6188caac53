//! Symbols in quotes.

const ESCAPES: [(char, char); 10] = [
    ('"', '"'),
    ('\\', '\\'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('f', '\x0c'),
    ('v', '\x0b'),
    ('\'', '\''),
];

pub(crate) fn quote(text: &str) -> String {
    let escape = |c| ESCAPES.iter().find(|(_, plain)| *plain == c && c != '\'').map(|(letter, _)| *letter);
    let inner = text.chars().flat_map(|c| [escape(c).map(|_| '\\'), escape(c).or(Some(c))]).flatten();
    ['"'].into_iter().chain(inner).chain(['"']).collect()
}

/// The symbol that the text starts with, and the bytes that it takes there.
pub(crate) fn unquote(text: &str) -> Result<(String, usize), String> {
    let (mut symbol, mut chars) = (String::new(), text.char_indices().skip(1));
    while let Some((at, c)) = chars.next() {
        symbol.push(match c {
            '"' => return Ok((symbol, at + 1)),
            '\n' => break,
            '\\' => {
                let Some((_, letter)) = chars.next() else { break };
                let unknown = || format!("unknown escape `\\{}`; a backslash is `\\\\`", letter.escape_debug());
                ESCAPES.iter().find(|(known, _)| *known == letter).ok_or_else(unknown)?.1
            }
            plain => plain,
        });
    }
    Err("this string is never closed".into())
}
