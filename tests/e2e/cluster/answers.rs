//! A cluster answers as one machine does.

use itertools::Itertools;

use super::{nodes, serve_on_all};
use crate::algebra::{cells_of, histories};
use crate::service::harness::NDJSON;
use crate::service::parity::{SCRIPT, prepared, timeless};
use crate::support::{Sandbox, project};

fn every_history_holds_on(count: usize) {
    let home = Sandbox::new();
    let nodes = nodes(&home, count);
    for history in histories::all() {
        let sandbox = Sandbox::new();
        let server = serve_on_all(&sandbox, &nodes);
        let cells =
            |at: usize| cells_of(&server.get(&format!("/v1/status?all=true&limit=10000&at={at}")).ok()["items"]);
        for (step, (records, expected)) in history.steps.iter().enumerate() {
            server.send("POST /v1/transactions", &[NDJSON], &records.iter().join("\n")).ok();
            assert_eq!(cells(step + 1), *expected, "{} at {}", history.name, step + 1);
        }
        let middle = history.steps.len() / 2;
        assert_eq!(cells(middle + 1), history.steps[middle].1, "{}, rebuilt from the log", history.name);
    }
}

#[test]
fn every_history_holds_on_two_nodes() {
    every_history_holds_on(2);
}

#[test]
fn every_history_holds_on_three_nodes() {
    every_history_holds_on(3);
}

const THEORIES: &[&str] = &[
    "load shop datasets/security",
    "check acme/shop --property builds",
    r#"query 'exposed(c, _), uses(app, c), status(app, "builds", s, _)'"#,
    r#"query 'deny(app, reason), n = strlen(reason)' --format json"#,
    r#"why 'deny("acme/shop", _)'"#,
    r#"why 'exposed("cart", _)'"#,
    "retract datasets/security/facts.yaml",
    "check acme/shop --property builds",
    "watch --relation deny --since 1 --no-follow",
    "query deny --at 1",
    "load datasets/car-rental",
    "deviations --why",
    "check broker --property conforms",
    "fluents",
    "timeline crs",
    "load datasets/authorization/policy.dl datasets/authorization/roles.yaml",
    "load datasets/orders/globex.bpmn datasets/orders/records.yaml",
    "tree globex",
    "load runaway.dl",
    "query up",
    "load divides.dl",
    "query ratio",
    "rules remove runaway",
    "expire --keep 5",
    "deviations --format json",
];

#[test]
fn every_command_prints_the_same_on_a_cluster() {
    for script in [SCRIPT, THEORIES] {
        let [embedded, spread] = [(); 2].map(|()| {
            let sandbox = prepared();
            std::os::unix::fs::symlink(project("datasets"), sandbox.path("datasets")).unwrap();
            let up = ".decl up(s: symbol)\nup(a) :- application(a, _).\nup(cat(s, s)) :- up(s).";
            let ratio = ".decl ratio(n: number)\nratio(1 / (strlen(a) - 9)) :- application(a, _).";
            sandbox.write("runaway.dl", up).write("divides.dl", ratio);
            sandbox
        });
        let nodes = nodes(&spread, 3);
        let _server = serve_on_all(&spread, &nodes);
        for command in script {
            let expected = timeless(embedded.run(command));
            assert!(!expected.err.contains("--help"), "{expected:#?}");
            assert_eq!(timeless(spread.run(command)), expected, "{command}");
        }
    }
}
