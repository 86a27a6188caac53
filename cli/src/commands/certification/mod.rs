//! `certify`, `certifiers`, `keygen` and `certificate`.

mod certificate;
mod certifiers;
mod certify;
mod check;
mod desk;
mod keys;
mod progress;
mod summary;
mod targets;

use std::path::{Path, PathBuf};

use anyhow::Result;
use corollary_certification::Catalog;

pub use self::keys::trusted_keys;
use crate::arguments::Globals;
use crate::output::Progress;
use crate::{Exit, input};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the verifiers that a catalog gives to components, and sign what they proved
    #[command(
        after_help = "Examples:\n  corollary certify pay --catalog catalog.yaml\n  corollary certify acme/shop --catalog catalog.yaml --key ci.key --out certificates.jsonl"
    )]
    Certify(certify::Certify),
    /// List a catalog's certifiers with their measured times, or those that fit a component
    #[command(after_help = "Example:\n  corollary certifiers pay --catalog catalog.yaml")]
    Certifiers(certifiers::Certifiers),
    /// Make a key to sign certificates with
    #[command(after_help = "Example:\n  corollary keygen ci.key")]
    Keygen(keys::Keygen),
    /// Check, list, show and revoke certificates
    #[command(subcommand, after_help = "Example:\n  corollary certificate check certificates.jsonl --trust ci.key.pub")]
    Certificate(certificate::Certificate),
}

impl Command {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Command::Certify(certify) => certify.run(globals),
            Command::Certifiers(certifiers) => certifiers.run(globals),
            Command::Keygen(keygen) => keygen.run(globals),
            Command::Certificate(certificate) => certificate.run(globals),
        }
    }
}

#[derive(clap::Args)]
struct CatalogOption {
    /// The catalog of tactics, certifiers and components
    #[arg(long, value_name = "FILE", default_value = "catalog.yaml")]
    catalog: PathBuf,
}

impl CatalogOption {
    fn read(&self, progress: &Progress) -> Result<Catalog> {
        let folder = self.catalog.parent().unwrap_or(Path::new(""));
        input::with_text(&self.catalog, progress, |text| Ok(Catalog::read(text, folder)?))
    }
}
