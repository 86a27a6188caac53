//! Imports point one way: no crate of the workspace has a cycle between its top-level modules.
//!
//! The compiler refuses a cycle between crates, but not one between modules. So this test parses each library and
//! binary, notes every path that leads from one top-level module into another, and looks for a cycle in that graph.
//! Modules marked `#[cfg(test)]` and the test targets are exempt.

mod cycles;
mod examples;
mod source;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

#[test]
fn no_crate_has_a_cycle_between_its_top_level_modules() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let workspace = Path::new(metadata["workspace_root"].as_str().unwrap());
    let read = |file: &Path| std::fs::read_to_string(workspace.join(file)).ok();

    let mut found = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let targets = package["targets"].as_array().unwrap().iter();
        for target in targets.filter(|target| target["kind"][0] != "test") {
            let root = Path::new(target["src_path"].as_str().unwrap()).strip_prefix(workspace).unwrap();
            let cycles = cycles::find(&source::Crate::parse(root, &read));
            found.extend(cycles.iter().map(|cycle| format!("{} has the cycle {cycle}", root.display())));
        }
    }
    assert!(found.is_empty(), "move what both sides need into a module of its own:\n\n{}", found.join("\n\n"));
}
