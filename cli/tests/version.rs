//! Having a test here also makes `cargo test` build the binary that the end-to-end tests run.

#[test]
fn the_binary_names_its_version() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_corollary")).arg("--version").output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("corollary {}\n", env!("CARGO_PKG_VERSION")));
}
