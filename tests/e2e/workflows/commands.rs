//! `tree`, `load` and `analyze`, embedded and through a server.

use serde_json::{Value, json};

use super::builders::diagram;
use crate::service::harness::{Server, token};
use crate::support::{Sandbox, project};

fn order(tenant: &str) -> String {
    project(&format!("datasets/orders/{tenant}.bpmn"))
}

fn orders() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("load '{}'", project("datasets/orders"))).exits(0);
    sandbox
}

#[test]
fn example_four_is_the_combination_of_the_paper() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!(
            "load '{}' '{}'",
            project("datasets/paper-example-4"),
            project("datasets/workflows/example-4.bpmn")
        ))
        .exits(0);
    let tree =
        |target| sandbox.run(&format!("tree {target} --format json")).exits(0).json()["items"][0]["nodes"].clone();
    assert_eq!(tree("example-4"), tree("TA"));
    assert_eq!(tree("TA")[0]["statuses"], json!({"safe": "failed", "sound": "passed"}));
}

#[test]
fn tenants_share_the_verification_of_a_fragment() {
    let sandbox = orders();
    assert_eq!([sandbox.cell("acme", "audited"), sandbox.cell("globex", "audited")], ["passed/derived", "unknown"]);
    let nodes = sandbox.run("tree globex --format json").json()["items"][0]["nodes"].clone();
    let open =
        nodes.as_array().unwrap().iter().filter(|node| node["parent"] == 0 && node["statuses"]["audited"] != "passed");
    let [choice] = Vec::from_iter(open)[..] else { panic!("{nodes}") };
    let result =
        json!({"type": "result", "combination": choice["combination"], "property": "audited", "status": "passed"});
    sandbox.load(&result.to_string()).exits(0);
    assert_eq!(sandbox.cell("globex", "audited"), "passed/derived");
    sandbox.run(&format!("retract '{}'", order("globex"))).exits(0);
    sandbox.run("tree globex").exits(2).says("neither an application nor");
}

#[test]
fn recorded_verdicts_open_and_close_the_gate() {
    let sandbox = orders();
    sandbox.run(&format!("analyze '{}' --record --sarif out.sarif", project("datasets/orders"))).exits(1);
    sandbox.run("check acme").exits(0);
    sandbox.run("check initech --property deadlock-free").exits(1);
    sandbox.write("acme.bpmn", std::fs::read_to_string(order("acme")).unwrap().replace("Ship", "Send"));
    sandbox.run("load acme.bpmn").exits(0);
    sandbox.run("check acme --property deadlock-free").exits(3);

    let sarif: Value = serde_json::from_slice(&std::fs::read(sandbox.path("out.sarif")).unwrap()).unwrap();
    let (run, deadlock) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!(run["tool"]["driver"]["rules"][deadlock["ruleIndex"].as_u64().unwrap() as usize]["id"], "deadlock");
    assert_eq!(deadlock["locations"][0]["physicalLocation"]["region"]["startLine"], 13);
    assert_eq!(deadlock["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().len(), 5);
}

#[test]
fn our_own_reader_takes_the_sarif_for_what_the_analysis_said() {
    let sandbox = orders();
    sandbox.write("odd.bpmn", diagram("start g end", "<complexGateway id=\"g\"/>"));
    for (file, code, outcome) in
        [(order("acme"), 0, "passed"), (order("initech"), 1, "failed"), ("odd.bpmn".into(), 3, "unknown")]
    {
        sandbox.run(&format!("analyze '{file}' --sarif out.sarif")).exits(code);
        sandbox
            .run("load out.sarif --target acme --property audited --dry-run")
            .exits(0)
            .prints(&format!("1 result, {outcome}"));
    }
    sandbox.run("analyze missing.bpmn --sarif out.sarif").exits(2);
    assert!(!sandbox.path("out.sarif").exists());
    sandbox.run("analyze --sarif odd.bpmn missing.bpmn").exits(2).says("would overwrite");
}

#[test]
fn a_label_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write("w.bpmn", diagram("start a end", "<task id=\"a\" name=\"=say(&quot;hi&quot;], \\n&#10; &lt;b>\"/>"));
    sandbox.run("tree w.bpmn --export dot").exits(0).prints(r#"[label="w\n=say(\"hi\"], \\n <b>", shape=box]"#);
    sandbox
        .run("tree w.bpmn --export mermaid")
        .exits(0)
        .prints(r#"["w<br>#61;say#40;#34;hi#34;#93;, #92;n #60;b#62;"]"#);
    // A base with no property has no status to show.
    sandbox.run("load w.bpmn").exits(0);
    assert_eq!(sandbox.run("tree w").exits(0).out, "w\n=say(\"hi\"], \\n <b>\n");
}

#[test]
fn the_service_shows_a_tenant_its_own_tree_and_analyzes_a_file() {
    let sandbox = orders();
    sandbox.run(&format!("load '{}' --name acme/order --tenant acme", order("acme"))).exits(0);
    let (embedded, [root, tenant]) = (
        sandbox.run("tree globex").out,
        ["root --role admin", "acme --role reader --tenant acme"].map(|grant| token(&sandbox, grant)),
    );
    let server = Server::start(&sandbox);
    let remote = |arguments: &str| sandbox.run(&format!("--server {} --token {root} {arguments}", server.url));
    assert_eq!(remote("tree globex").exits(0).out, embedded);
    remote(&format!("analyze '{}' --record", order("acme"))).exits(0);

    let acme = server.bearing(&tenant);
    assert_eq!(
        acme.get("/v1/tree?target=acme/order").ok()["items"][0]["nodes"][0]["statuses"]["deadlock-free"],
        "passed"
    );
    acme.get("/v1/tree?target=globex").fails(404, "neither an application");
    let post = |query: &str, body: &str| {
        acme.send(&format!("POST /v1/analyses{query}"), &[("content-type", "application/xml")], body)
    };
    let file = std::fs::read_to_string(order("initech")).unwrap();
    let local = sandbox.pipe("analyze - --format json", &file).exits(1).json();
    assert_eq!(post("?file=stdin", &file).ok(), local);
    assert_eq!(post("?sarif=true", &file).ok()["runs"][0]["results"][0]["ruleId"], "deadlock");
    post("", &file[..400]).fails(422, "cut short");
}

#[test]
fn a_workflow_that_has_lost_a_pool_is_refused_until_that_is_retracted() {
    for sandbox in [Sandbox::new(), Sandbox::with_shop()] {
        let load = |pools: &[&str], more: &str| {
            let process = |pool| format!(r#"<process id="{pool}" name="{pool}"><task id="{pool}-task"/></process>"#);
            let file = super::builders::definitions(&String::from_iter(pools.iter().map(process)));
            sandbox.write("acme.bpmn", file).run(&format!("load acme.bpmn {more}"))
        };
        load(&["buyer"], "").exits(0);
        load(&["buyer", "seller", "bank"], "").exits(2).says("`acme` is an application, but no longer a process");
        sandbox.pipe("retract -", "- {type: application, name: acme}").exits(0);
        sandbox.load("- {type: application, name: other, combination: [acme, cart]}").exits(0);
        load(&["buyer", "seller", "bank"], "").exits(0);
        let revision = sandbox.revision();
        load(&["buyer", "seller"], "").exits(2).says("`acme/bank` is an application");
        assert_eq!(sandbox.revision(), revision);
        sandbox.write("gone.yaml", "- {type: application, name: acme/bank, retract: true}");
        load(&["buyer", "seller"], "gone.yaml").exits(0);
        load(&["buyer", "seller"], "").exits(0);
    }
}
