//! A file's bytes as text.

use std::borrow::Cow;
use std::io::Read;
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
        Self::decode_as(encoding_rs::UTF_8, name, bytes)
    }

    /// Likewise, or in the encoding that its XML declaration names.
    pub fn decode_xml(name: &str, bytes: &'a [u8]) -> Result<Self, InputError> {
        let declared = match quick_xml::Reader::from_reader(bytes).read_event() {
            Ok(quick_xml::events::Event::Decl(declaration)) => {
                declaration.encoding().and_then(|label| encoding_rs::Encoding::for_label(label.ok()?.as_bytes()))
            }
            _ => None,
        };
        // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
        Self::decode_as(declared.map_or(encoding_rs::UTF_8, encoding_rs::Encoding::output_encoding), name, bytes)
    }

    fn decode_as(encoding: &'static encoding_rs::Encoding, name: &str, bytes: &'a [u8]) -> Result<Self, InputError> {
        let (text, _, is_malformed) = encoding.decode(bytes);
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

    /// A line of it, from one.
    pub fn place(&self, line: usize) -> Place {
        Place { file: self.name.clone(), line: Some(line) }
    }

    /// Refuses the file.
    pub fn fault(&self, line: Option<usize>, message: impl Into<String>) -> InputError {
        InputError(vec![self.remark(line, message)])
    }

    /// Says something of a line, or of the whole file.
    pub fn remark(&self, line: Option<usize>, message: impl Into<String>) -> Fault {
        Fault { place: Place { file: self.name.clone(), line }, message: message.into() }
    }

    /// Counts its lines.
    pub fn lines(&self) -> Lines<'_> {
        Lines { bytes: self.text.as_bytes(), offset: 0, line: 1 }
    }
}

/// Turns offsets into line numbers.
pub struct Lines<'a> {
    bytes: &'a [u8],
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    /// The line of a byte. It is quick while the offsets ascend.
    pub fn at(&mut self, offset: usize) -> usize {
        let offset = offset.min(self.bytes.len());
        if offset < self.offset {
            (self.offset, self.line) = (0, 1);
        }
        let ends = memchr::memchr2_iter(b'\n', b'\r', &self.bytes[self.offset..offset]).map(|at| self.offset + at);
        self.line += ends.filter(|&at| !self.bytes[at..].starts_with(b"\r\n")).count();
        self.offset = offset;
        self.line
    }
}

/// The bytes that a gzipped file stands for, up to a limit. Any other file is left as it is.
pub fn unzipped<'a>(name: &str, bytes: &'a [u8], limit: u64) -> Result<Cow<'a, [u8]>, InputError> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(bytes.into());
    }
    let mut plain = Vec::new();
    let message = match flate2::bufread::MultiGzDecoder::new(bytes).take(limit + 1).read_to_end(&mut plain) {
        Ok(length) if length as u64 <= limit => return Ok(plain.into()),
        Ok(_) => format!("unzipped, this is larger than {} MiB; split it", limit >> 20),
        Err(error) => format!("this gzip is broken or cut short: {error}"),
    };
    Err(InputError(vec![Fault { place: Place { file: name.into(), line: None }, message }]))
}
