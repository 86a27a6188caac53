//! The digests of files, by which a verdict or a certificate names the content that it is about.

use std::collections::BTreeMap;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::paths;

/// Each file with its SHA-256.
pub(crate) type Digests = BTreeMap<String, String>;

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Says which file is not as it was, if one is not.
pub(crate) fn first_change<'a>(
    folder: &Path,
    digests: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Option<String> {
    digests.into_iter().find_map(|(file, digest)| match paths::read(folder, file) {
        Ok(bytes) => (sha256(bytes) != *digest).then(|| format!("{} has changed", corollary_model::quoted(file))),
        Err(cause) => Some(cause),
    })
}
