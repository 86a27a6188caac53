//! `keygen`, and the reading of key files.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use corollary_certification::{PrivateKey, PublicKey};
use corollary_formats::Text;
use serde_json::json;

use crate::exit::Exit;
use crate::globals::Globals;
use crate::{input, output};

#[derive(clap::Args)]
pub struct Keygen {
    /// The file for the private key. The public one goes beside it, with `.pub` added
    key: PathBuf,
}

/// Never over another file: a key that is lost cannot be made again.
fn create(path: &Path, mode: u32, text: &str) -> Result<()> {
    let cannot = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => anyhow!("{} exists already, and is left as it is", path.display()),
        _ => anyhow!("cannot write {}: {error}", path.display()),
    };
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path).map_err(cannot)?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    written.inspect_err(|_| _ = std::fs::remove_file(path)).map_err(cannot)
}

impl Keygen {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (key, public) = (PrivateKey::generate().map_err(anyhow::Error::msg)?, self.key.with_added_extension("pub"));
        create(&self.key, 0o600, &key.to_pem())?;
        create(&public, 0o644, &key.public().to_pem()).inspect_err(|_| _ = std::fs::remove_file(&self.key))?;
        let [private, public] = [&self.key, &public].map(|path| output::printable(&path.to_string_lossy()));
        let answer = json!({"private": private, "public": public, "keyid": key.public().id()});
        globals.format.print_one(&answer, &format!("keep {private} secret, and give {public} to those who check"))?;
        Ok(Exit::Done)
    }
}

fn read<K>(path: &Path, parse: fn(&str) -> Result<K, String>) -> Result<K> {
    let bytes = input::bytes(path)?;
    let text = Text::decode(&path.to_string_lossy(), &bytes)?;
    Ok(parse(text.as_str()).map_err(|cause| text.fault(None, cause))?)
}

pub fn private_key(path: &Path) -> Result<PrivateKey> {
    read(path, PrivateKey::from_pem)
}

pub fn trusted_keys(paths: &[PathBuf]) -> Result<Vec<PublicKey>> {
    paths.iter().map(|path| read(path, str::parse)).collect()
}
