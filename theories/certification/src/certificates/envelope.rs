//! The Dead Simple Signing Envelope.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Certificate, PrivateKey, PublicKey};

const IN_TOTO: &str = "application/vnd.in-toto+json";

/// A DSSE envelope around an in-toto statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    /// `application/vnd.in-toto+json`.
    pub payload_type: String,
    /// The statement, in base64.
    pub payload: String,
    /// Of the type and the payload together.
    pub signatures: Vec<Signature>,
}

/// One signature of an envelope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Signature {
    /// A hint at the key. It is not signed, and so never believed.
    #[serde(default)]
    pub keyid: String,
    /// In base64.
    pub sig: String,
}

fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD_PAD_INDIFFERENT.decode(text).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(text)).ok()
}

/// DSSE's pre-authentication encoding.
fn message(payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len()).as_bytes(), payload].concat()
}

impl Envelope {
    pub(super) fn seal(payload: &[u8], key: &PrivateKey) -> Envelope {
        let signature = Signature { keyid: key.public().id(), sig: STANDARD.encode(key.sign(&message(payload))) };
        Envelope { payload_type: IN_TOTO.into(), payload: STANDARD.encode(payload), signatures: vec![signature] }
    }

    fn statement(&self) -> Result<Vec<u8>, String> {
        if self.payload_type != IN_TOTO {
            return Err("its payload is not of in-toto's type".into());
        }
        decode(&self.payload).ok_or("its payload is not base64".into())
    }

    /// What it claims, whoever signed it.
    pub(super) fn claims(&self) -> Result<Certificate, String> {
        Certificate::read(&self.statement()?)
    }

    /// What it says, if one of these keys signed it.
    pub fn verify(&self, trusted: &[PublicKey]) -> Result<Certificate, String> {
        let statement = self.statement()?;
        let (message, mut signatures) =
            (message(&statement), self.signatures.iter().filter_map(|each| decode(&each.sig)));
        if signatures.any(|signature| trusted.iter().any(|key| key.accepts(&message, &signature))) {
            return Certificate::read(&statement);
        }
        Err(match trusted.iter().any(|key| self.signatures.iter().any(|each| each.keyid == key.id())) {
            true => "its signature does not match, so it has been altered".into(),
            false => "no trusted key signed it".into(),
        })
    }
}
