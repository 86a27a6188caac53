//! An XML report as a tree.
//!
//! Runners copy a test's output into their XML without care, so this is more lenient than the standard: text may have
//! control characters and a bare `&`, and one file may hold several documents. Tags must still match. Prefixes and the
//! letter case of tags are dropped. No entity that the file declares is expanded.

use std::borrow::Cow;

use itertools::Itertools;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::file_report::Line;
use crate::located::InputError;
use crate::text::Text;

/// The readers recurse, so this bounds their stack.
const MAX_DEPTH: usize = 128;

#[derive(Default)]
pub(super) struct Element<'a> {
    /// In lower case.
    pub tag: String,
    pub line: Line,
    pub children: Vec<Element<'a>>,
    /// Its first piece of text that is not blank.
    pub text: Cow<'a, str>,
    pub comments: Vec<Cow<'a, str>>,
    attributes: Vec<(String, String)>,
}

impl<'a> Element<'a> {
    /// Trimmed, and empty if it is missing.
    pub fn attribute(&self, name: &str) -> &str {
        self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }

    /// The sum of the numbers in these attributes.
    pub fn count(&self, names: &[&str]) -> usize {
        names.iter().map(|name| count(self.attribute(name))).fold(0, usize::saturating_add)
    }

    pub fn child(&self, tag: &str) -> Option<&Element<'a>> {
        self.children.iter().find(|child| child.tag == tag)
    }

    /// Itself and all below it, in the order of the file.
    pub fn descendants(&self) -> impl Iterator<Item = &Element<'a>> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|element| pending.extend(element.children.iter().rev())))
    }

    fn new(start: &BytesStart, line: usize) -> Result<Self, String> {
        let mut attributes = Vec::new();
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let value = quick_xml::escape::unescape(&attribute.value).unwrap_or(Cow::Borrowed(&attribute.value));
            attributes.push((attribute.key.as_ref().to_owned(), value.trim().to_owned()));
        }
        if !attributes.iter().map(|(key, _)| key).all_unique() {
            return Err("an element has one attribute twice".into());
        }
        let tag = start.local_name().as_ref().to_lowercase();
        Ok(Element { tag, line: Some(line), attributes, ..Element::default() })
    }
}

/// A number such as `2` or `2.0`, and 0 for any other text.
pub(super) fn count(text: &str) -> usize {
    text.trim().parse::<f64>().map_or(0, |number| number as usize)
}

/// The root of each document in the file.
pub(super) fn parse<'a>(text: &'a Text) -> Result<Vec<Element<'a>>, InputError> {
    let (mut reader, mut lines) = (Reader::from_str(text.as_str()), text.lines());
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    // At first, the current element stands for the file.
    let (mut current, mut parents) = (Element::default(), Vec::new());
    loop {
        let line = lines.at(reader.buffer_position() as usize);
        let broken = |cause: &str| text.fault(Some(line), format!("this XML is broken or cut short: {cause}"));
        match reader.read_event().map_err(|error| broken(&error.to_string()))? {
            Event::Start(_) if parents.len() == MAX_DEPTH => {
                return Err(text.fault(Some(line), format!("this XML is nested more than {MAX_DEPTH} deep")));
            }
            Event::Start(start) => {
                let child = Element::new(&start, line).map_err(|cause| broken(&cause))?;
                parents.push(std::mem::replace(&mut current, child));
            }
            Event::End(_) => {
                let parent = parents.pop().ok_or_else(|| broken("an element ends that never began"))?;
                let child = std::mem::replace(&mut current, parent);
                current.children.push(child);
            }
            Event::Text(piece) if current.text.is_empty() && !piece.trim().is_empty() => {
                current.text = piece.into_inner()
            }
            Event::CData(piece) if current.text.is_empty() => current.text = piece.into_inner(),
            Event::Comment(comment) => current.comments.push(comment.into_inner()),
            Event::Eof if parents.is_empty() => return Ok(current.children),
            Event::Eof => return Err(text.fault(Some(line), "this XML is cut short")),
            _ => {}
        }
    }
}
