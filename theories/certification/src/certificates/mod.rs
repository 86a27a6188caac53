//! Certificates: how they are signed, kept, ended and demanded.

mod envelope;
mod keys;
mod ledger;
mod questions;
mod records;
mod statement;

pub use self::envelope::{Envelope, Signature};
pub use self::keys::{PrivateKey, PublicKey};
pub use self::ledger::{CertificateRow, Ledger, Standing};
pub use self::questions::{CertificateList, Certificates, Certified};
pub use self::statement::Certificate;
