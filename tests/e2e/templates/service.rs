//! The routes, against the commands.

use super::{payment, payment_text};
use crate::service::harness::Server;
use crate::support::Sandbox;

const YAML: (&str, &str) = ("content-type", "application/yaml");

#[test]
fn the_routes_answer_as_the_commands_do() {
    let (sandbox, yaml) = (Sandbox::new(), payment_text());
    let server = Server::start(&sandbox);
    let report = server.send("POST /v1/model-check", &[YAML], &yaml).ok();
    assert_eq!(report, sandbox.pipe("model-check - --format json", &yaml).exits(1).json());
    assert_eq!(server.post("/v1/model-check?strict=true", payment()).ok()["digest"], report["digest"]);
    assert_eq!(server.get("/v1/templates").ok(), sandbox.run("templates --format json").json());
    for language in ["smv", "promela"] {
        let model = server.send(&format!("POST /v1/model-export?language={language}"), &[YAML], &yaml);
        assert_eq!(model.text, sandbox.pipe(&format!("model-check - --export {language}"), &yaml).exits(0).out);
    }

    let typo = yaml.replace("component: Resale", "component: Resal");
    let problem = server.send("POST /v1/model-check", &[YAML], &typo).fails(400, "did you mean `Resale`?");
    assert_eq!(problem["problems"][0]["line"], typo.lines().position(|line| line.ends_with("Resal")).unwrap() + 1);
    server.send("POST /v1/model-check", &[("content-type", "text/plain")], &yaml).fails(415, "application/yaml");
    server.send("POST /v1/model-export?language=tla", &[YAML], &yaml).fails(400, "smv, promela");
    assert_eq!(server.get("/v1/summary").ok()["revision"], 0);
}
