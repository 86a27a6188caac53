//! Ed25519 keys, in the files that OpenSSL writes too.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD_INDIFFERENT};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};
use ed25519_dalek::{Signer, SigningKey, VerifyingKey};

use crate::digests::sha256;

/// It signs certificates. Nothing serializes it, so it cannot stray into a record.
pub struct PrivateKey(SigningKey);

/// It checks signatures. As text, it is the one line between the markers of its PEM file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

/// The content of a PEM file, however its lines end. Base64 may be of either alphabet, as in a URL.
fn der(text: &str) -> Option<Vec<u8>> {
    let body = if text.contains("-----") { text.split("-----").nth(2)? } else { text };
    URL_SAFE_NO_PAD_INDIFFERENT
        .decode(String::from_iter(body.split_whitespace()).replace('+', "-").replace('/', "_"))
        .ok()
}

impl PrivateKey {
    /// From the system's source of randomness.
    pub fn generate() -> Result<PrivateKey, String> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| format!("the system gives no randomness: {error}"))?;
        Ok(PrivateKey(SigningKey::from_bytes(&seed)))
    }

    /// Reads PKCS#8. An error never shows the text.
    pub fn from_pem(text: &str) -> Result<PrivateKey, String> {
        der(text).and_then(|der| SigningKey::from_pkcs8_der(&der).ok()).map(PrivateKey).ok_or_else(|| match text {
            _ if text.contains("PUBLIC KEY") => "this is a public key, and signing needs the private one".into(),
            _ if text.contains("ENCRYPTED") => "this key is encrypted; `openssl pkey` decrypts it".into(),
            _ => "this is not an Ed25519 key in PKCS#8 PEM, as `corollary keygen` writes it".into(),
        })
    }

    /// PKCS#8 without the public key, because many libraries refuse the version that has it.
    pub fn to_pem(&self) -> String {
        let bare = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        bare.to_pkcs8_pem(LineEnding::LF).expect("a key has a fixed size").to_string()
    }

    /// The key that checks its signatures.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(super) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl PublicKey {
    /// As a SubjectPublicKeyInfo.
    pub fn to_pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).expect("a key has a fixed size")
    }

    /// The `keyid` that in-toto's and TUF's libraries give this key.
    pub fn id(&self) -> String {
        let public = hex::encode(self.0.as_bytes());
        sha256(format!(r#"{{"keytype":"ed25519","keyval":{{"public":"{public}"}},"scheme":"ed25519"}}"#))
    }

    pub(super) fn accepts(&self, message: &[u8], signature: &[u8]) -> bool {
        ed25519_dalek::Signature::from_slice(signature).is_ok_and(|each| self.0.verify_strict(message, &each).is_ok())
    }
}

impl FromStr for PublicKey {
    type Err = String;

    fn from_str(text: &str) -> Result<PublicKey, String> {
        if text.contains("PRIVATE KEY") {
            return Err("this is a private key; give the public one, whose file ends in `.pub`".into());
        }
        if text.matches("-----BEGIN").count() > 1 {
            return Err("this has several keys; give each by itself".into());
        }
        let key = der(text).and_then(|der| VerifyingKey::from_public_key_der(&der).ok());
        key.map(PublicKey).ok_or("this is not an Ed25519 public key, as `corollary keygen` writes it".into())
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&STANDARD.encode(self.0.to_public_key_der().map_err(|_| fmt::Error)?.as_bytes()))
    }
}
