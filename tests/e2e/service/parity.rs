//! A command prints the same whether its base is embedded, named by `--server`, or held by a server.

use super::harness::{Server, fleet};
use crate::support::{CommandOutput, Sandbox, project};

pub const SCRIPT: &[&str] = &[
    "load shop",
    "status",
    "status --summary --format csv",
    "status --all --status failed --status conflict --format jsonl",
    "status 'parallel(db@2, pay, new)' --format json",
    "status acme/shp",
    "check acme/shop",
    "check acme/shop --observed --format json",
    "check globex/shop",
    "check initech/shop --property builds",
    "check acme/shop --expect login",
    "why globex/shop builds",
    "why initech/shop builds --format json",
    "why globex/shop deadlock-free",
    "plan",
    "plan globex/shop --shrink --sub-combinations 2 --format json",
    "plan --matrix",
    "suspects builds",
    "conflicts",
    "backtest builds --format json",
    "upgrade db@1 db@2 --dry-run",
    "upgrade db@9 db@2",
    "load stray.yaml --dry-run",
    "load bad.yaml --dry-run",
    "load bad.yaml",
    "load stray.yaml --idempotency-key once",
    "load stray.yaml --idempotency-key once --format json",
    "load matrix.csv --outcome Test=builds --idempotency-key once",
    "load matrix.csv --outcome Test=builds --format csv",
    "retract stray.yaml",
    "waive globex/shop builds --until 2999-01-01T00:00:00Z --reason 'a & b = c?'",
    "waive globex/shp builds --for 1d --reason typo",
    "waiver list",
    "check globex/shop --property builds",
    "check globex/shop --property builds --at 1",
    "check globex/shop --property deadlock-free --wait 10ms",
    "why 'set(x, y)' builds --at 2",
    "status --at 99",
    "watch --since 0 --no-follow --status failed",
    "watch --since 0 --no-follow --format csv --tenant acme",
    "watch --since 0 --no-follow --property bulids",
    "history globex/shop",
    "history --type result --since 1 --format json",
    "compact --horizon 3",
    "status --at 2",
    "history --property builds --format csv",
    "restore stray.yaml",
    "token list",
    "upgrade search search@2",
    "load report.xml --target globex/catalog --property builds",
    "verify globex/catalog --with 'exit 1'",
    "load fleet.json",
    "status --format csv",
    "history --type application --format jsonl",
];

/// Arrival times are the only difference that is allowed.
pub fn timeless(run: CommandOutput) -> CommandOutput {
    let strip = |text: String| {
        let words = text.split_inclusive([' ', '"', ',', '\n']);
        let is_recent = |word: &str| {
            let time = word.trim_end_matches([' ', '"', ',', '\n']).parse::<jiff::Timestamp>();
            time.is_ok_and(|time| time.duration_until(jiff::Timestamp::now()).as_hours() == 0)
        };
        words.map(|word| if is_recent(word) { "TIME " } else { word }).collect()
    };
    CommandOutput { code: run.code, out: strip(run.out), err: strip(run.err) }
}

/// With the files that the script reads.
pub fn prepared() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(project("datasets/shop"), sandbox.path("shop")).unwrap();
    sandbox.write(
        "bad.yaml",
        "- {type: component, name: a}\n- {type: result, combination: a, property: bulids, status: passed}",
    );
    sandbox.write("stray.yaml", "- {type: result, combination: [x, y], property: builds, status: failed}");
    sandbox.write("report.xml", "<testsuite><testcase name='a'/></testsuite>");
    // More rows than a page has.
    sandbox.write("matrix.csv", "Db,Test\nh2,OK\npg,KO\n").write("fleet.json", fleet(3500).to_string());
    sandbox
}

#[test]
fn every_command_prints_the_same_through_a_server() {
    let [embedded, named, held] = [(); 3].map(|()| prepared());
    let (elsewhere, _holder) = (Server::with(&named, "--db elsewhere"), Server::start(&held));
    let mut codes = std::collections::BTreeSet::new();
    for command in SCRIPT {
        let expected = timeless(embedded.run(command));
        assert!(!expected.err.contains("--help"), "{expected:#?}");
        assert_eq!(timeless(named.run(&format!("{command} --server {}", elsewhere.url))), expected, "{command}");
        assert_eq!(timeless(held.run(command)), expected, "{command}");
        codes.insert(expected.code);
    }
    assert_eq!(Vec::from_iter(codes), [0, 1, 2, 3, 4]);
    assert!(!named.path(".corollary").exists());
}

#[test]
fn without_its_server_a_gate_exits_2_and_a_dead_one_holds_nothing() {
    let sandbox = Sandbox::with_shop();
    let server = Server::start(&sandbox);
    let url = server.url.clone();
    sandbox.run("serve --listen 127.0.0.1:0").exits(2).says(&format!("the server at {url} already holds this base"));
    drop(server);
    sandbox.run(&format!("check acme/shop --server {url}")).exits(2).says(&format!("cannot reach {url}"));
    sandbox.run("check acme/shop --server localhost").exits(2).says("is not a URL");
    sandbox.run(&format!("check acme/shop --server {url} --db .corollary")).exits(2).says("give one");
    sandbox.run("check acme/shop").exits(0);
}
