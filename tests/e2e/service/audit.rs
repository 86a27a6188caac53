//! History, earlier revisions and waivers.

use serde_json::{Value, json};

use super::harness::{Server, application, column, fleet, result, token};
use crate::support::{Sandbox, eventually};

#[test]
fn the_history_tells_who_reported_what_and_what_became_of_it() {
    let sandbox = Sandbox::new();
    sandbox.load(&fleet(2).to_string()).exits(0);
    let secret = token(&sandbox, "nightly --role deployer --source default");
    let server = Server::start(&sandbox);
    let nightly = server.bearing(&secret);
    let failure = result("core", "builds", "failed");
    nightly.commit(json!([failure, result("c1", "builds", "passed")])).ok();
    nightly.commit(json!([result("core", "builds", "unknown")])).ok();
    nightly.commit(json!([{"type": "application", "name": "app-00001", "retract": true}])).ok();

    let rows = nightly.all("/v1/history?target=app-00000&limit=1");
    assert_eq!(column(&rows, "revision"), [1, 2, 3]);
    assert_eq!(column(&rows, "author"), [Value::Null, "nightly".into(), "nightly".into()]);
    assert_eq!(column(&rows, "action"), ["stored", "stored", "held"]);
    assert_eq!(
        (&rows[1]["record"]["combination"], &rows[1]["record"]["status"]),
        (&failure["combination"], &failure["status"])
    );
    assert_eq!(column(&nightly.all("/v1/history?target=app-00001"), "action"), ["stored", "retracted"]);
    for (query, count) in [
        ("", 7),
        ("author=nightly", 4),
        ("source=default", 3),
        ("source=ci", 0),
        ("type=property", 1),
        ("property=builds", 4),
        ("since=2&at=3", 1),
    ] {
        assert_eq!(nightly.all(&format!("/v1/history?limit=2&{query}")).len(), count, "{query}");
    }
    nightly.get("/v1/history?target=app-0000").fails(404, "did you mean");
    nightly.get("/v1/history?property=bulids").fails(404, "did you mean `builds`");
}

#[test]
fn earlier_revisions_answer_as_they_did_then() {
    let sandbox = Sandbox::new();
    let questions =
        ["history app-00000", "check app-00000", "why app-00000 builds", "why 'set(core, other)' builds", "status"];
    let mut then = Vec::new();
    for records in
        [fleet(2), result("core", "builds", "failed"), application("app-00000", "c0"), result("c0", "builds", "passed")]
    {
        sandbox.load(&records.to_string()).exits(0);
        then.push(questions.map(|question| sandbox.run(question)));
    }
    let _server = Server::start(&sandbox);
    for revision in [2, 3, 1, 4] {
        assert_eq!(questions.map(|question| sandbox.run(&format!("{question} --at {revision}"))), then[revision - 1]);
    }
    assert_eq!(then.iter().map(|runs| runs[1].code).collect::<Vec<_>>(), [3, 1, 3, 0]);
}

fn waived() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.load(&fleet(1).to_string()).exits(0);
    sandbox
        .load(&json!([result("core", "builds", "failed"), application("twin", "set(core, c0)")]).to_string())
        .exits(0);
    sandbox.run("waive app-00000 builds --for 1h --reason 'fix is on its way'").exits(0).prints("revision 3");
    sandbox
}

#[test]
fn a_waiver_opens_one_gate_says_so_and_is_no_evidence() {
    let sandbox = waived();
    sandbox.run("check app-00000").exits(0).prints("with 1 waiver").says("fix is on its way");
    assert_eq!(sandbox.run("check app-00000 --format json").json()["waivers"][0]["in_force"], true);
    assert_eq!(sandbox.cell("app-00000", "builds"), "failed/derived");
    sandbox.run("check twin").exits(1);
    sandbox.run("check 'set(core, c0)'").exits(1);
    sandbox.run("check app-00000 --at 2").exits(1);
    sandbox.load("- {type: property, name: secure}").exits(0);
    sandbox.run("check app-00000").exits(3);
    sandbox.run("waiver remove app-00000 bulids").exits(2).says("did you mean `builds`");
    sandbox.run("waiver remove app-00000 builds").exits(0);
    sandbox.run("check app-00000").exits(1);
}

#[test]
fn a_waiver_lapses_for_good_when_its_application_changes_or_goes() {
    let same = application("app-00000", "set(c0, core)");
    for change in [
        application("app-00000", "set(core, c1)"),
        json!({"type": "application", "name": "app-00000", "retract": true}),
    ] {
        let sandbox = waived();
        sandbox.load(&same.to_string()).exits(0);
        sandbox.run("compact --horizon 4").exits(0);
        sandbox.run("check app-00000").exits(0);
        sandbox.load(&json!([change, same]).to_string()).exits(0).says("the waiver of `builds` for `app-00000` lapses");
        sandbox.run("check app-00000").exits(1);
        sandbox.run("compact --horizon 5").exits(0);
        sandbox.run("check app-00000").exits(1);
    }
}

#[test]
fn a_tenant_sees_its_waiver_in_a_baseline() {
    let sandbox = Sandbox::with_shop();
    sandbox.run("waive globex/shop builds --for 1h --reason known").exits(0);
    sandbox.run(&format!("load '{}'", crate::support::project("datasets/shop"))).exits(0);
    sandbox.run("compact --horizon 3").exits(0);
    let secret = token(&sandbox, "globex --role reader --tenant globex");
    assert_eq!(Server::start(&sandbox).bearing(&secret).all("/v1/history?type=waiver").len(), 1);
}

#[test]
fn a_waiver_expires_by_the_clock_and_is_refused_for_what_it_does_not_fit() {
    let sandbox = waived();
    let expires = jiff::Timestamp::now() + jiff::SignedDuration::from_millis(1500);
    sandbox
        .load(&format!("- {{type: waiver, application: twin, property: builds, reason: brief, expires: {expires}}}"))
        .exits(0);
    let arrival = sandbox.run("history --since 3 --format json").json()["items"][0]["time"]
        .as_str()
        .unwrap()
        .parse::<jiff::Timestamp>();
    sandbox.run("check twin --at 4").exits(if arrival.unwrap() < expires { 0 } else { 1 });
    eventually("the expiry", || (jiff::Timestamp::now() > expires).then_some(()));
    sandbox.run("check twin").exits(1).says("expired");
    sandbox.run("waiver list twin --format csv").exits(0).prints("false,brief");

    sandbox.run("waive twin builds --for 1h --reason x --expect core").exits(2).says("is now set(c0, core), not core");
    sandbox.run("waive twin bulids --for 1h --reason x").exits(2).says("did you mean `builds`");
    sandbox.run("waive twin builds --until 2020-01-01T00:00:00Z --reason x").exits(2).says("in the past");
    sandbox.run("waive twin builds --reason x").exits(2);
    sandbox.load("- {type: waiver, application: twin, property: builds, reason: x}").exits(2).says("needs `expires`");
}
