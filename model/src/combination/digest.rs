//! Short forms of a combination, for people and for pipelines.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Combination;
use super::canonical::leaves_of;

/// Twelve hexadecimal digits that stand for a combination. They are the same in every release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String)]
pub struct Digest(u64);

impl Combination {
    /// A longer text is abbreviated.
    pub const SHOWN_BYTES: usize = 200;
    /// What `expect` takes in place of the text.
    pub fn digest(&self) -> Digest {
        Digest(xxhash_rust::xxh3::xxh3_64(self.as_str().as_bytes()) >> 16)
    }

    /// The text. Of a long one only the start, with its number of components and its digest.
    pub fn abbreviated(&self) -> Cow<'_, str> {
        let text = self.as_str();
        if text.len() <= Self::SHOWN_BYTES {
            return text.into();
        }
        let start = &text[..text.floor_char_boundary(Self::SHOWN_BYTES / 2)];
        let start = start.rfind(", ").map_or(start, |end| &start[..end + 2]);
        format!("{start}… [{} in all, digest {}]", leaves_of(text).len(), self.digest()).into()
    }
}

impl Digest {
    /// Each row of a listing has a digest, and `{:012x}` takes several times as long.
    fn with_text<T>(self, then: impl FnOnce(&str) -> T) -> T {
        let mut digits = [0; 12];
        hex::encode_to_slice(&self.0.to_be_bytes()[2..], &mut digits).expect("six bytes are twelve digits");
        then(str::from_utf8(&digits).expect("digits are ASCII"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.with_text(|text| f.write_str(text))
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Digest, Self::Err> {
        let is_digest = text.len() == 12 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        u64::from_str_radix(text, 16).ok().filter(|_| is_digest).map(Digest).ok_or("a digest has 12 hexadecimal digits")
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Digest, Self::Error> {
        text.parse()
    }
}

impl Serialize for Digest {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_text(|text| serializer.serialize_str(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_depends_on_the_canonical_text_alone() {
        let digest = |text: &str| text.parse::<Combination>().unwrap().digest();
        assert_eq!(digest("set(b,a)").to_string().parse(), Ok(digest("set(a, b)")));
        assert_ne!(digest("sequence(b, a)"), digest("sequence(a, b)"));
        assert!(["abc", "+bcdef012345", "set(a, bcde)"].iter().all(|text| text.parse::<Digest>().is_err()));
    }

    #[test]
    fn a_digest_is_written_with_its_leading_zeros() {
        for number in [0, 0xab, 0x0123_4567_89ab, 0xffff_ffff_ffff] {
            assert_eq!(Digest(number).to_string(), format!("{number:012x}"));
            assert_eq!(serde_json::json!(Digest(number)), format!("{number:012x}"));
        }
    }

    #[test]
    fn a_long_text_is_cut_after_a_whole_component() {
        let long = Combination::set((1000..2000).map(|number| format!("é{number}"))).unwrap();
        assert!(long.abbreviated().ends_with(&format!("é1011, … [1000 in all, digest {}]", long.digest())));
        assert_eq!(Combination::set(["a", "b"]).unwrap().abbreviated(), "set(a, b)");
    }
}
