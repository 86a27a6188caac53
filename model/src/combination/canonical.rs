//! Takes a combination's canonical text apart without allocating. The text must come from a
//! [`Combination`](crate::Combination).

use std::borrow::Cow;

use crate::status::Pattern;

/// `None` for a single component.
pub fn pattern_of(canonical: &str) -> Option<Pattern> {
    // A component's name is quoted if it has a parenthesis.
    canonical.strip_suffix(')')?.split_once('(')?.0.parse().ok()
}

/// The canonical text of each direct part. A component has none.
pub fn parts_of(canonical: &str) -> impl Iterator<Item = &str> {
    let mut rest = canonical.strip_suffix(')').and_then(|open| open.split_once('(')).map(|(_, parts)| parts);
    let is_flat = rest.is_some_and(|parts| memchr::memchr2(b'(', b'"', parts.as_bytes()).is_none());
    std::iter::from_fn(move || {
        let text = rest?;
        let (mut depth, mut in_quotes, mut escaped) = (0, false, false);
        let is_end = |byte| {
            match byte {
                _ if escaped => escaped = false,
                b'"' => in_quotes = !in_quotes,
                _ if in_quotes => escaped = byte == b'\\',
                b'(' => depth += 1,
                b')' => depth -= 1,
                _ => return byte == b',' && depth == 0,
            }
            false
        };
        let end = if is_flat { memchr::memchr(b',', text.as_bytes()) } else { text.bytes().position(is_end) };
        rest = end.map(|end| &text[end + ", ".len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

/// The canonical text of each component, sorted and once each.
pub fn leaves_of(canonical: &str) -> Vec<&str> {
    fn collect<'a>(text: &'a str, leaves: &mut Vec<&'a str>) {
        if text.ends_with(')') { parts_of(text).for_each(|part| collect(part, leaves)) } else { leaves.push(text) }
    }
    let mut leaves = Vec::new();
    collect(canonical, &mut leaves);
    leaves.sort_unstable();
    leaves.dedup();
    leaves
}

/// A component's name, without the quotes that its canonical text may have.
pub fn component_name(canonical: &str) -> Cow<'_, str> {
    let unquoted = canonical.starts_with('"').then(|| serde_json::from_str(canonical).ok()).flatten();
    unquoted.map_or(Cow::Borrowed(canonical), Cow::Owned)
}

/// The ways to take `size` of `parts`.
pub fn choices(parts: usize, size: usize) -> f64 {
    let Some(left) = parts.checked_sub(size) else { return 0.0 };
    (0..size.min(left)).fold(1.0, |ways, taken| ways * (parts - taken) as f64 / (taken + 1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_and_parentheses_in_quoted_names_do_not_split_parts() {
        let text = r#"sequence("a, (b", parallel(c, "d\")"), e)"#;
        assert_eq!(pattern_of(text), Some(Pattern::Sequence));
        assert_eq!(Vec::from_iter(parts_of(text)), [r#""a, (b""#, r#"parallel(c, "d\")")"#, "e"]);
        assert_eq!(Vec::from_iter(leaves_of(text).into_iter().map(component_name)), ["a, (b", "d\")", "c", "e"]);
    }

    #[test]
    fn choices_are_binomial_coefficients() {
        assert_eq!([0, 1, 2, 5, 10, 11].map(|size| choices(10, size)), [1.0, 10.0, 45.0, 252.0, 1.0, 0.0]);
    }
}
