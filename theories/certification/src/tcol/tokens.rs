//! Splits the text of a condition into tokens.

use corollary_model::quoted;

/// The longer of two that start alike comes first.
const SIGNS: [&str; 14] = ["==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "(", ")", "[", "]", ","];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Sign(&'a str),
    Text(&'a str),
    Word(&'a str),
    End,
}

impl Token<'_> {
    pub fn shown(self) -> String {
        match self {
            Token::Sign(text) | Token::Text(text) | Token::Word(text) => quoted(text),
            Token::End => "the end".into(),
        }
    }
}

/// Returns the tokens in reverse order, so that the parser can pop the next one.
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, String> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let word = rest.split(|c: char| !c.is_alphanumeric() && !"_-.+#".contains(c)).next().unwrap_or_default();
        let (token, length) = match (SIGNS.iter().find(|sign| rest.starts_with(**sign)), word) {
            (Some(sign), _) => (Token::Sign(sign), sign.len()),
            _ if first == '"' || first == '\'' => {
                let (inside, _) = rest[1..].split_once(first).ok_or("a quotation mark is not closed")?;
                (Token::Text(inside), inside.len() + 2)
            }
            (_, "") if first == '=' => return Err("write `==` to compare".into()),
            (_, "") => return Err(format!("{} has no meaning here", quoted(&first.to_string()))),
            (_, "and") => (Token::Sign("&&"), 3),
            (_, "or") => (Token::Sign("||"), 2),
            (_, "not") => (Token::Sign("!"), 3),
            _ => (Token::Word(word), word.len()),
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    tokens.reverse();
    Ok(tokens)
}

#[cfg(test)]
mod tests {
    use super::Token::{Sign, Text, Word};
    use super::tokens;

    #[test]
    fn words_signs_and_strings_are_told_apart() {
        let mut found = tokens("not a<=-1.5 or android['x && y']").unwrap();
        found.reverse();
        let expected = [
            Sign("!"),
            Word("a"),
            Sign("<="),
            Word("-1.5"),
            Sign("||"),
            Word("android"),
            Sign("["),
            Text("x && y"),
            Sign("]"),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [("a = b", "write `==`"), ("'open", "not closed"), ("a & b", "`&` has no meaning")] {
            assert!(tokens(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
