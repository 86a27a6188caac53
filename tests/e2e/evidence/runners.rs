//! Real test runners, through `report`.

use super::shop;
use crate::support::CommandOutput;

/// The second of three tests passes, fails or kills the runner, as `FATE` says.
fn gives_the_right_results(file: &str, source: &str, command: &str, failed_test: &str) {
    let base = shop("");
    base.write(file, source);
    for (fate, gate) in [("green", 0), ("killed", 3), ("green", 0), ("red", 1), ("killed", 1), ("green", 0)] {
        let mut report = base.command(&format!("report shop --property tests --files out.xml -- {command}"));
        let run = CommandOutput::of(report.env("FATE", fate).env("PATH", std::env::var_os("PATH").unwrap()), b"");
        assert_eq!(run.code == 0, fate == "green", "{fate}: {run:#?}");
        base.run("check shop").exits(gate).prints(if gate == 1 { failed_test } else { "" });
    }
}

#[test]
#[ignore = "needs pytest"]
fn pytest_green_red_and_killed() {
    let source = "import os
def test_first(): pass
def test_second():
    if os.environ['FATE'] == 'killed': os.kill(os.getpid(), 2)
    assert os.environ['FATE'] != 'red'
def test_third(): pass
";
    gives_the_right_results("test_shop.py", source, "pytest --junitxml=out.xml", "test_shop.test_second");
}

#[test]
#[ignore = "needs Node.js"]
fn node_green_red_and_killed() {
    let source = "import test from 'node:test';
test('first', () => {});
test('second', async () => {
  if (process.env.FATE === 'killed') process.kill(process.ppid, 'SIGKILL');
  if (process.env.FATE === 'red') throw new Error('red');
});
test('third', () => {});
";
    let command = "node --test --test-reporter=junit --test-reporter-destination=out.xml shop.test.mjs";
    gives_the_right_results("shop.test.mjs", source, command, "second");
}
