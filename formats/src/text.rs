//! A file's bytes as text.

use std::borrow::Cow;
use std::sync::Arc;

use crate::located::{Fault, InputError, Place};

/// The size of the largest file.
pub const MAX_BYTES: u64 = 1 << 30;

/// UTF-8, or UTF-16 with a byte order mark.
pub struct Text<'a> {
    name: Arc<str>,
    text: Cow<'a, str>,
}

impl<'a> Text<'a> {
    /// `name` is what messages call the file.
    pub fn decode(name: &str, bytes: &'a [u8]) -> Result<Self, InputError> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let text = Text { name: name.into(), text };
        if is_malformed {
            let line = text.lines().at(text.text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default());
            return Err(text.fault(Some(line), "this is not UTF-8 text; save the file as UTF-8"));
        }
        Ok(text)
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn place(&self, line: usize) -> Place {
        Place { file: self.name.clone(), line: Some(line) }
    }

    pub(crate) fn fault(&self, line: Option<usize>, message: impl Into<String>) -> InputError {
        InputError(vec![self.remark(line, message)])
    }

    pub(crate) fn remark(&self, line: Option<usize>, message: impl Into<String>) -> Fault {
        Fault { place: Place { file: self.name.clone(), line }, message: message.into() }
    }

    pub(crate) fn lines(&self) -> Lines<'_> {
        Lines { bytes: self.text.as_bytes(), offset: 0, line: 1 }
    }
}

/// Turns ascending offsets into line numbers.
pub(crate) struct Lines<'a> {
    bytes: &'a [u8],
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    pub fn at(&mut self, offset: usize) -> usize {
        let ends = memchr::memchr2_iter(b'\n', b'\r', &self.bytes[self.offset..offset]).map(|at| self.offset + at);
        self.line += ends.filter(|&at| !self.bytes[at..].starts_with(b"\r\n")).count();
        self.offset = offset;
        self.line
    }
}
