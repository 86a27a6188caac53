use anyhow::Result;

use crate::Bench;

pub fn run(_bench: &Bench) -> Result<()> {
    Ok(())
}
