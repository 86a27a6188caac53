//! Options, formats and pipes.

use std::process::Stdio;

use serde_json::json;

use crate::support::{CommandOutput, Sandbox, project};

#[test]
fn json_has_the_revision_and_the_rows() {
    let shop = Sandbox::with_shop();
    let row = json!({"application": "globex/catalog", "combination": "sequence(search, browse)", "digest": "273ab16e647d", "property": "live", "status": "unknown", "basis": null});
    assert_eq!(
        shop.run("status globex/catalog --property live --format json").json(),
        json!({"revision": 1, "items": [row], "next": null})
    );
    assert_eq!(shop.run("--format jsonl status globex/catalog --property live").json(), row);
    assert_eq!(
        shop.pipe("load - --format json", "[]").says("has no records").json(),
        json!({"revision": 2, "changed": 0, "notices": []})
    );
}

#[test]
fn filters_narrow_the_rows() {
    let shop = Sandbox::with_shop();
    let column = |arguments: &str, field: &str| {
        let page = shop.run(&format!("status {arguments} --format json")).exits(0).json();
        page["items"].as_array().unwrap().iter().map(|row| row[field].clone()).collect::<Vec<_>>()
    };
    assert_eq!(column("--status failed --status conflict", "application"), ["globex/shop", "initech/shop"]);
    assert_eq!(
        column("--all --status conflict", "combination"),
        ["sequence(sso, cart)", "sequence(sso, cart, invoice)"]
    );
    assert_eq!(
        column("globex/catalog --all --property live", "combination"),
        ["browse", "search", "sequence(search, browse)"]
    );
    assert_eq!(column("--summary --property builds --property live", "passed"), [3, 0]);
}

#[test]
fn a_list_that_several_threads_share_keeps_each_status_with_its_application() {
    let mut records = vec![json!({"type": "property", "name": "p"})];
    let mut expected = vec!["application,combination,property,status".to_string()];
    for n in 0..9000 {
        let (name, part, status) = (format!("a{n:04}"), format!("c{n}"), ["passed", "failed", "unknown"][n % 3]);
        records.push(json!({"type": "application", "name": name, "combination": part}));
        if status != "unknown" {
            records.push(json!({"type": "result", "combination": part, "property": "p", "status": status}));
        }
        expected.push(format!("{name},{part},p,{status}"));
    }
    let run = Sandbox::new().pipe("status --from - --workers 2 --format csv", &json!(records).to_string()).exits(0);
    itertools::assert_equal(run.out.lines().map(|line| line.rsplit_once(',').unwrap().0), expected);
}

#[test]
fn options_come_before_or_after_the_command_or_from_variables() {
    let sandbox = Sandbox::new();
    let [properties, applications] =
        ["1-properties", "2-applications"].map(|name| project(&format!("datasets/shop/{name}.yaml")));
    let expected =
        sandbox.run(&format!("--from '{properties}' --workers 1 status --from '{applications}' --format csv")).exits(0);
    assert_eq!(expected.out.lines().count(), 25);

    let paths = std::env::join_paths([&properties, &applications]).unwrap();
    let variables = [("COROLLARY_FROM", paths), ("COROLLARY_FORMAT", "csv".into()), ("COROLLARY_WORKERS", "3".into())];
    assert_eq!(CommandOutput::of(sandbox.command("status").envs(variables.clone()), b""), expected);
    CommandOutput::of(sandbox.command("status --db other").envs(variables), b"").exits(2).says("no base at other");
    sandbox.run(&format!("status --db other --from '{properties}'")).exits(2).says("give one");
    sandbox.run(&format!("load '{properties}' --from '{properties}'")).exits(2).says("throwaway");
    sandbox.run("status --workers 0").exits(2);
    assert!(!sandbox.path(".corollary").exists());
}

#[test]
fn a_name_stays_text_in_a_spreadsheet() {
    let base = Sandbox::new();
    base.load("- {type: property, name: '@p'}\n- {type: application, name: '=cmd|calc', combination: '-1+2'}").exits(0);
    base.run("status --format csv").prints("\n'=cmd|calc,'-1+2,'@p,unknown,\n");
}

#[test]
fn a_pipe_gets_no_colour_and_closing_it_keeps_the_exit_code() {
    let shop = Sandbox::with_shop();
    assert!(!shop.run("why initech/shop builds").out.contains('\u{1b}'));
    for format in ["table", "json", "jsonl", "csv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = shop
            .command(&format!("check globex/shop --format {format}"))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(1), &b""[..]));
    }
}

#[test]
fn an_unknown_cell_says_what_it_lacks() {
    let base = Sandbox::new();
    base.load(
        "- {type: property, name: api, attributes: [all-agree, any-fail], contrapositive: false}
- {type: application, name: app, combination: [a, b, c]}
- {type: result, combination: [a, b], property: api, status: passed}
- {type: result, combination: [a, c], property: api, status: passed}",
    )
    .exits(0);
    base.run("why app api").exits(0).prints("2 of 3 have one [all-agree]\n    missing: set(b, c)\n");

    base.load("- {type: result, combination: b, property: api, status: failed}").exits(0);
    base.load("- {type: result, combination: b, property: api, status: passed, source: other}").exits(0);
    base.run("why 'sequence(b, d)' api")
        .prints("is unknown")
        .prints("nothing follows from a conflict")
        .prints("b: api failed (itself in conflict)");
}
