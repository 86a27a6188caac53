//! Files of records, as people save them.

use crate::support::Sandbox;

const RECORDS: [&str; 3] = [
    r#"{"type":"property","name":"builds"}"#,
    r#"{"type":"application","name":"Zoë","combination":["no","1.10"]}"#,
    r#"{"type":"result","combination":"set(1.10, no)","property":"builds","status":"passed","url":null}"#,
];

const YAML: &str = "# A comment
- {type: property, name: builds}
- type: application
  name: Zoë
  combination: &parts [no, 1.10]
- {type: result, combination: *parts, property: builds, status: passed, time: 2026-03-01T10:00:00Z}
";

#[test]
fn every_spelling_gives_the_same_base() {
    let lines = RECORDS.join("\n");
    let utf16: Vec<u8> = format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, content) in [
        ("plain.jsonl", lines.clone().into_bytes()),
        ("windows.JSONL", format!("\u{feff}{}\r\n\r\n", RECORDS.join("\r\n")).into()),
        ("powershell.jsonl", utf16),
        ("pretty.json", lines.replace(",\"", ",\n  \"").into()),
        ("array.json", format!("[\n{}\n]", RECORDS.join(",\n")).into()),
        ("array.yaml", format!("[{}]", RECORDS.join(",")).into()),
        ("list.yml", YAML.into()),
        ("documents.yaml", YAML.replace("- type:", "---\n- type:").replace('\n', "\r\n").into()),
        ("json-without-extension", lines.clone().into()),
        ("yaml-without-extension", YAML.into()),
    ] {
        let run = Sandbox::new().write(name, content).run(&format!("status --from {name} --format csv")).exits(0);
        assert_eq!(
            run.out, "application,combination,property,status,basis\nZoë,\"set(1.10, no)\",builds,passed,observed\n",
            "{name}"
        );
    }
}

#[test]
fn a_fault_names_its_line_in_every_syntax() {
    let typo = RECORDS[2].replace("builds", "bilds");
    let bomb: String = (1..30).map(|n| format!("- &a{n} {{x: [*a{m}, *a{m}, *a{m}]}}\n", m = n - 1)).collect();
    for (name, content, message) in [
        ("a.json", format!("[\n{},\n\n{typo}\n]", RECORDS[0]).into_bytes(), "a.json:4: unknown property `bilds`"),
        ("b.json", format!("[\n{},\n]", RECORDS[0]).into(), "b.json:3: not JSON: trailing comma"),
        ("c.jsonl", format!("{}\r{typo}", RECORDS[0]).into(), "c.jsonl:2: unknown property `bilds`"),
        ("d.yaml", YAML.replace("property: builds", "property: bilds").into(), "d.yaml:6: unknown property `bilds`"),
        ("e.yaml", YAML.replace("passed", "pased").into(), "e.yaml:6: in `status`: unknown status `pased`"),
        ("f.yaml", YAML.replace("name: Zoë", "nmae: Zoë").into(), "f.yaml:3: unknown application field `nmae`"),
        ("g.yaml", b"type: property\nname: builds".into(), "g.yaml:1: expected a list"),
        ("h.yaml", format!("- &a0 {{x: y}}\n{bomb}").into(), "h.yaml:"),
        ("i.jsonl", b"\n{\"type\":\"component\",\"name\":\"Zo\xeb\"}".into(), "i.jsonl:2: this is not UTF-8"),
        ("j.json", "[".repeat(100_000).into(), "j.json:1: not JSON"),
        ("l.yaml", YAML.replace("[no, 1.10]", "[parallel(a, b), c]").into(), "`parallel(a` is a piece of a pattern"),
        ("m.yaml", YAML.replace("name: Zoë", "name: [Zoë]").into(), "m.yaml:3: in `name`: expected text"),
        ("k.csv", b"a,b\n1,2".into(), "k.csv: a table needs `--outcome"),
    ] {
        Sandbox::new().write(name, content).run(&format!("load {name}")).exits(2).says(message);
    }
}

#[test]
fn several_faults_are_listed_at_once() {
    let run = Sandbox::new().load(&"{\"type\":\"component\"}\n".repeat(1000)).exits(2).says("stdin:20: ");
    assert_eq!(run.err.lines().count(), 20);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge.jsonl")).unwrap().set_len(1 << 31).unwrap();
    sandbox.run("load huge.jsonl").exits(2).says("larger than 1 GiB");
    sandbox.run("load missing.jsonl").exits(2).says("cannot read missing.jsonl");
}

#[test]
fn the_deepest_and_the_widest_combination_work() {
    let deep = format!("{}x{}", "loop(".repeat(100), ")".repeat(100));
    let wide: Vec<String> = (1..100_000).map(|n| format!("c{n}")).chain(["x".into()]).collect();
    let base = Sandbox::new();
    base.load(
        &serde_json::json!([
            {"type": "property", "name": "builds", "attributes": ["any-fail"]},
            {"type": "application", "name": "deep", "combination": deep},
            {"type": "application", "name": "wide", "combination": wide},
            {"type": "result", "combination": "x", "property": "builds", "status": "failed"},
        ])
        .to_string(),
    )
    .exits(0)
    .prints("2 statuses changed");
    assert_eq!(base.run("why deep builds --format json").json()["steps"].as_array().unwrap().len(), 101);
}

#[test]
fn the_faults_of_all_files_are_listed() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.yaml", "- {type: proprety}")
        .write("b.yaml", "- {type: property, name: p}")
        .write("c.jsonl", "\n{}");
    sandbox.run("load a.yaml b.yaml gone.yaml c.jsonl").exits(2).says("a.yaml:1").says("gone.yaml").says("c.jsonl:2");
    assert!(!sandbox.path(".corollary").exists());
}
