//! Passes by sampling. The base draws at random, so each test holds whatever it draws.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{answer, items, text};
use crate::service::harness::{Server, result, token};
use crate::support::Sandbox;

const BUILD: &str = r#"--with 'case $COROLLARY_COMBINATION in *a=1*b=1*) exit 1; esac'"#;

fn property(risk: Option<f64>) -> String {
    json!({"type": "property", "name": "builds", "risk": risk}).to_string()
}

/// The 256 ways to set eight switches of one program.
fn switches(risk: Option<f64>) -> Sandbox {
    let application = |number: u32| {
        let components = ('a'..='h').zip(0..).map(|(name, at)| format!("{name}={}", number >> at & 1));
        let components = components.chain(["web@1".into()]).collect_vec();
        json!({"type": "application", "name": format!("app-{number}"), "combination": components}).to_string()
    };
    let sandbox = Sandbox::new();
    sandbox.load(&(0..256).map(application).chain([property(risk)]).join("\n")).exits(0);
    sandbox
}

fn with_basis(sandbox: &Sandbox, basis: &str) -> Vec<Value> {
    items(sandbox, "status --status passed").into_iter().filter(|row| row["basis"] == basis).collect()
}

fn state(sandbox: &Sandbox) -> String {
    text(&items(sandbox, "risk builds")[0]["state"]).into()
}

#[test]
fn verify_passes_the_rest_of_a_region_until_something_there_fails() {
    let sandbox = switches(Some(0.25));
    let tally = answer(&sandbox, &format!("verify --whole {BUILD}"));
    let sampled = with_basis(&sandbox, "sampled");
    assert!(sampled.len() > 120 && tally["sampled"] == sampled.len(), "{tally}");
    assert!(sampled.iter().all(|row| !text(&row["combination"]).contains("a=1, b=1")));
    assert_eq!(items(&sandbox, "status --summary")[0]["sampled"], sampled.len());

    let (name, combination) = (text(&sampled[0]["application"]), text(&sampled[0]["combination"]));
    sandbox.run(&format!("check {name}")).exits(0).says("up to 25% of such passes may be wrong");
    sandbox.run(&format!("check {name} --observed")).exits(3).prints("counts no sampled pass");
    let why = format!("why {name} builds");
    sandbox
        .run(&why)
        .exits(0)
        .prints("passed (sampled)")
        .prints("leaves out set(a=1, b=1)")
        .prints("with 95% confidence");
    let step = &answer(&sandbox, &why)["steps"][0];
    assert_eq!(step["sample"]["passed"], step["premises"].as_array().unwrap().len());
    sandbox.run("query 'status(app, _, $Passed, $Sampled)'").exits(0).prints(name);
    // It was not in the region when the sample was drawn.
    assert_eq!(sandbox.cell("set(a=0, b=0)", "builds"), "unknown");

    for risk in [None, Some(0.2)] {
        sandbox.load(&property(risk)).exits(0);
        assert_eq!((with_basis(&sandbox, "sampled").len(), &*state(&sandbox)), (0, "lapsed"));
    }
    sandbox.load(&property(Some(0.25))).exits(0);

    let crash = result(combination, "builds", "unknown").to_string();
    sandbox.load(&crash).exits(0);
    sandbox.run(&format!("check {name}")).exits(3);
    assert_eq!(with_basis(&sandbox, "sampled"), sampled[1..]);
    sandbox.pipe("retract -", &crash).exits(0);

    for status in ["failed", "passed"] {
        sandbox.pipe("load - --branch flaky", &result(combination, "builds", status).to_string()).exits(0);
        sandbox.run(&format!("check {} --branch flaky", text(&sampled[1]["application"]))).exits(3);
    }

    let deployment =
        json!({"type": "deployment", "application": name, "environment": "prod", "combination": combination});
    sandbox.load(&deployment.to_string()).exits(0);
    sandbox.run("can-i-deploy web@1 --env prod --dry-run").exits(0).says("passed only by sampling");
    sandbox.pipe("retract -", &deployment.to_string()).exits(0);

    for failing in [combination, "set(c=0, d=1)"] {
        let [failure, pass] = ["failed", "passed"].map(|status| result(failing, "builds", status).to_string());
        sandbox.load(&failure).exits(0);
        sandbox.load(&pass).exits(0);
        sandbox.run(&format!("compact --horizon {}", sandbox.revision())).exits(0);
        assert_eq!((with_basis(&sandbox, "sampled").len(), &*state(&sandbox)), (0, "reopened"));
        // To withdraw the pass that replaced the failure does not take the failure back.
        sandbox.pipe("retract -", &pass).exits(0);
        assert_eq!(state(&sandbox), "reopened");
        sandbox.load(&failure).exits(0);
        sandbox.pipe("retract -", &failure).exits(0);
        assert_eq!(with_basis(&sandbox, "sampled"), sampled);
    }

    sandbox.load(&result(combination, "builds", "failed").to_string()).exits(0);
    sandbox
        .run(&format!("why {} builds", text(&sampled[1]["application"])))
        .exits(0)
        .prints("has failed since the draw");
    let _server = Server::start(&sandbox);
    sandbox.run(&format!("verify {BUILD} --jobs 3")).exits(0).says("a sample of `builds` is drawn");
    assert!(items(&sandbox, "risk builds").iter().any(|row| row["state"] == "stands" && row["attempt"] == 2));

    // What another command has sampled says nothing of this one.
    sandbox.run("verify --with 'exit 0' --budget 0").exits(3).says("withdrawn");
    assert!(with_basis(&sandbox, "sampled").is_empty());
}

#[test]
fn without_a_risk_nothing_is_sampled() {
    let sandbox = switches(None);
    let tally = sandbox.run(&format!("verify --whole {BUILD} --budget 50 --format json")).exits(3).json();
    assert_eq!((&tally["saved"], &tally["culprits"][0]["combination"]), (&json!(0), &json!("set(a=1, b=1)")));
    sandbox.load(r#"{"type": "sample", "property": "builds", "name": "1"}"#).exits(2).says("has no `risk`");
    sandbox.load(&property(Some(2.0))).exits(2).says("a risk is a share");
}

#[test]
fn a_sender_can_neither_claim_a_bound_nor_choose_the_sample() {
    let sandbox = switches(Some(0.25));
    let all = items(&sandbox, "status").iter().map(|row| row["combination"].clone()).collect_vec();
    let grants = ["root --role admin", "ci --role reporter", "one --role reporter --application app-1"];
    let [root, ci, limited] = grants.map(|grant| token(&sandbox, grant));
    let server = Server::start(&sandbox);
    let [root, ci, limited] = [root, ci, limited].map(|own| server.bearing(&own));
    let forged = json!([{"type": "sample", "property": "builds", "name": "1", "draw": {"risk": 0.25, "looks": [1], "members": all}}]);
    ci.commit(forged.clone()).fails(422, "whose components have all passed");

    let known = all.iter().step_by(5).map(|own| result(text(own), "builds", "passed")).collect_vec();
    root.commit(json!(known)).ok();
    limited.commit(forged.clone()).fails(403, "a token with limits");
    assert_eq!(ci.commit(forged.clone()).ok()["changed"], 0);
    let sample = root.get("/v1/risk?property=builds").ok()["items"][0].clone();
    assert_eq!(
        [&sample["state"], &sample["region"], &sample["passed"]],
        [&json!("open"), &json!(256 - known.len()), &json!(0)]
    );

    // Each new draw needs more runs, so to draw until one is lucky gains nothing.
    ci.commit(forged).ok();
    let next = root.get("/v1/risk?property=builds").ok()["items"][0].clone();
    assert!(next["attempt"] == 2 && next["size"].as_u64() > sample["size"].as_u64(), "{next}");
    let runs = root.get("/v1/plan").ok()["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| result(text(&run["combination"]), "builds", "passed"))
        .collect_vec();
    assert_eq!(root.commit(json!(runs[1..])).ok()["changed"], runs.len() - 1);
    assert_eq!(root.commit(json!(runs[..1])).ok()["changed"], 256 - known.len() - (runs.len() - 1));
}

#[test]
fn a_backtest_replays_sampling_on_the_stored_results() {
    let sandbox = switches(None);
    let verdict = |row: &Value| {
        let own = text(&row["combination"]);
        result(own, "builds", if own.contains("a=1, b=1") { "failed" } else { "passed" })
    };
    sandbox.load(&items(&sandbox, "status").iter().map(verdict).join("\n")).exits(0);
    let report = answer(&sandbox, "backtest builds --risk 0.25");
    let trial = &report["sampling"];
    assert!(
        trial["sampled"].as_u64() > Some(120) && trial["wrong"] == 0 && trial["culprits"] == json!(["set(a=1, b=1)"]),
        "{trial}"
    );
    assert_eq!([&report["items"][0]["finding"], &report["items"][0]["saved"]], [&json!("held"), &trial["sampled"]]);
    sandbox.run("backtest builds --risk 0.25 --budget 5").exits(0).prints("5 runs with 0 samples pass nothing more");
}

#[test]
fn a_failure_reopens_a_sample_although_a_violation_had_already_failed_its_application() {
    let sandbox = switches(Some(0.25));
    answer(&sandbox, &format!("verify --whole {BUILD}"));
    let sampled = with_basis(&sandbox, "sampled");
    // It came after the draw, so it is in the region and is no member.
    let (late, failing) = ("late", "set(c=0, d=1)");
    let event = json!({"type": "event", "id": "e", "case": "k", "name": "boom"});
    let records = [
        json!({"type": "application", "name": late, "combination": failing}),
        json!({"type": "requirement", "name": "r", "pattern": "absence", "target": "boom", "application": late, "property": "builds"}),
        event.clone(),
    ];
    sandbox.load(&records.iter().join("\n")).exits(0);
    sandbox.run("check late").exits(1);
    sandbox.load(&result(failing, "builds", "failed").to_string()).exits(0);
    sandbox.pipe("retract -", &event.to_string()).exits(0);
    assert_eq!(state(&sandbox), "reopened");
    sandbox.run(&format!("check {}", text(&sampled[0]["application"]))).exits(3);
}
