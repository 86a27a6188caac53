//! The commands for BPEL and BPMN.

pub mod analyze;
pub mod bpel2ec;
pub mod tree;

use std::path::Path;

use anyhow::Result;
use corollary_model::Name;
use corollary_workflows::Workflows;

use crate::input;
use crate::output::Progress;

fn read(path: &Path, name: Option<&Name>, progress: &Progress) -> Result<Workflows> {
    input::with_text(path, progress, |text| Ok(Workflows::read(text, name)?))
}
