//! The JSON Schema for editors.

use std::path::{Path, PathBuf};
use std::process::Command;

use corollary_formats::{Text, read_yaml};
use corollary_model::RecordType;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{CommandOutput, Sandbox, project};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Each file of records as an editor sees it: a line of JSON Lines, or a whole list. Designs and catalogs are maps.
fn documents_of_the_data_sets() -> Vec<Value> {
    let read = |path: PathBuf| match path.extension().and_then(|extension| extension.to_str()) {
        Some("jsonl") => std::fs::read_to_string(path).unwrap().lines().map(|line| line.parse().unwrap()).collect(),
        Some("yaml") => {
            let documents = read_yaml::<Value>(&Text::decode("records", &std::fs::read(path).unwrap()).unwrap());
            documents.unwrap().into_iter().filter(Value::is_array).collect()
        }
        _ => Vec::new(),
    };
    files_in(Path::new(&project("datasets"))).into_iter().flat_map(read).collect()
}

#[test]
fn each_field_of_each_type_has_a_description() {
    let schema = Sandbox::new().run("schema").exits(0).json();
    let cases = schema["definitions"]["record"]["allOf"].as_array().unwrap();
    assert_eq!(cases.len(), RecordType::ALL.len());
    for case in cases {
        for (name, field) in case["then"]["properties"].as_object().unwrap() {
            assert!(field["description"].is_string(), "`{name}` of {}", case["if"]);
        }
    }
}

#[test]
#[ignore = "needs Python with jsonschema"]
fn the_data_sets_fit_the_schema_and_what_load_refuses_does_not() {
    let sandbox = Sandbox::with_shop();
    sandbox.write("schema.json", sandbox.run("schema").exits(0).out);
    let mut good = documents_of_the_data_sets();
    assert!(good.len() > 20);
    good.extend([
        json!({"type": "result", "combination": ["a", "b"], "property": "builds", "retract": true}),
        json!({"type": "application", "name": "a", "combination": "b", "tenant": null, "retract": false}),
    ]);
    let bad = [
        json!({"name": "builds"}),
        json!({"type": "proprety", "name": "builds"}),
        json!({"type": "property", "name": "builds", "atributes": []}),
        json!({"type": "property", "name": "builds", "attributes": ["any-fial"]}),
        json!({"type": "property", "name": "builds", "strength": 0}),
        json!({"type": "application", "name": "shop"}),
        json!({"type": "application", "name": "", "combination": "cart"}),
        json!({"type": "application", "retract": true}),
        json!({"type": "result", "combination": "cart", "property": "builds", "status": "ok"}),
        json!({"type": "result", "combination": [], "property": "builds", "status": "passed"}),
        json!({"type": "relation", "name": "r", "if": {"builds": "unknown"}, "then": {"live": "passed"}}),
        json!({"type": "requirement", "name": "r", "pattern": "eventually", "target": "ship"}),
        json!([{"type": "close", "case": "a"}, {"type": "event", "id": "e"}]),
        json!([7]),
    ];
    bad.iter().for_each(|record| _ = sandbox.load(&record.to_string()).exits(2));

    let mut python = Command::new("python3");
    python.arg(project("tests/e2e/cli/validate.py")).arg(sandbox.path("schema.json"));
    let verdicts = CommandOutput::of(&mut python, good.iter().chain(&bad).join("\n").as_bytes()).exits(0).out;
    let expected = good.iter().map(|each| (each, "valid")).chain(bad.iter().map(|each| (each, "invalid")));
    expected
        .zip_eq(verdicts.lines())
        .for_each(|((document, expected), found)| assert_eq!(found, expected, "{document}"));
}
