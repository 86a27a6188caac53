//! What a gate asks for, and what policies have against it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::{SHOP, compact, put, result, shop};
use crate::service::harness::Server;
use crate::support::{CommandOutput, Sandbox};

const DENY: &str = ".decl deny(application: symbol, reason: symbol)";

fn add_rules(base: &Sandbox, text: &str) -> CommandOutput {
    base.write("policy.dl", text).run("load policy.dl")
}

#[test]
fn a_combination_gets_the_policies_and_the_gates_of_its_applications() {
    let base = shop("attributes: [any-pass]");
    put(
        &base,
        &[
            "type: property, name: pci, required: false",
            "type: result, combination: web@1, property: tests, status: passed",
        ],
    );
    let _server = Server::start(&base);
    let codes = || {
        ["web@1, pay@1", "web@1, pay@1, tax", "web@1, tax"].map(|parts| base.run(&format!("check 'set({parts})'")).code)
    };
    assert_eq!(codes(), [0, 0, 0]);
    for (body, expected) in [
        (r#"uses(a, "pay@1")"#, [1, 1, 0]),
        (r#"application(a, _), a = "shop""#, [1, 0, 0]),
        (r#"status(a, "tests", $Passed, $Derived), uses(a, "tax")"#, [0, 1, 1]),
        (r#"required(a, _), n = count : { uses(a, _) }, 1 / (n - 3) > 9"#, [0, 3, 0]),
    ] {
        add_rules(&base, &format!("{DENY} deny(a, \"no\") :- {body}.")).exits(0);
        assert_eq!(codes(), expected, "{body}");
    }
    assert_eq!(base.run("query deny --format json").exits(0).json()["rows"], json!([]));
    put(&base, &[&format!("type: application, name: strict, {SHOP}, requires: [pci]")]);
    base.run("check 'set(web@1, pay@1)'").exits(3).prints("pci").prints("tests");
    base.run("check shop").exits(0);
}

#[test]
fn a_policy_that_a_slip_would_make_harmless_is_refused() {
    let base = shop("");
    for name in ["Deny", "dney", "denies", "deny_old"] {
        let policy = format!("{} {name}(a, \"no\") :- uses(a, _).", DENY.replace("deny", name));
        add_rules(&base, &policy).exits(2).says(&format!("`{name}` closes no gate"));
        add_rules(&base, &format!("{DENY} {policy}")).exits(2);
        add_rules(&base, &format!("{DENY} {policy} deny(a, r) :- {name}(a, r).")).exits(0);
    }
    for body in [
        r#"status(a, "NAME", $Failed, _)"#,
        r#"uses(a, _), !required(a, "NAME")"#,
        r#"status(a, p, $Failed, _), p = "NAME""#,
    ] {
        let policy = |name| format!("{DENY} deny(a, \"no\") :- {}.", body.replace("NAME", name));
        add_rules(&base, &policy("test")).exits(2).says("names an unknown property `test`; did you mean `tests`");
        add_rules(&base, &policy("tests")).exits(0);
    }
    base.load("- {type: property, name: tests, retract: true}").exits(2).says("in use by the policy");
}

#[test]
fn requires_stays_until_it_is_dropped_and_the_history_says_what_changed() {
    for is_served in [false, true] {
        let base = shop("");
        let _server = is_served.then(|| Server::start(&base));
        let load = |more: &str| put(&base, &[&format!("type: application, name: shop, {SHOP}, {more}")]);
        put(&base, &["type: property, name: pci, required: false", &result("status: passed")]);
        for dropping in ["requires: null", "requires: null, amend: true"] {
            load("requires: [tests, pci]");
            load("");
            compact(&base);
            base.run("check shop").exits(3);
            load(dropping).says("has no `requires` any more");
            base.run("check shop").exits(0);
        }
        base.run("history shop").prints("shop (requires -pci -tests) = ");
        base.run("upgrade pay@1 pay@2").exits(0);
        base.run(&format!("history --since {}", base.revision() - 1))
            .prints("shop (+pay@2 -pay@1) = set(pay@2, web@1)");
    }
}

#[test]
fn one_scanner_does_not_erase_the_findings_of_another() {
    let base = shop("");
    put(&base, &[&result("status: passed")]);
    add_rules(&base, &format!("{DENY} .decl finding(c: symbol) .input finding deny(a, c) :- finding(c), uses(a, c)."))
        .exits(0);
    for (source, findings, code) in
        [("one", "pay@1", 1), ("two", "", 1), ("two", "pay@1", 1), ("one", "", 1), ("two", "", 0)]
    {
        base.write("findings.csv", format!("c\n{findings}\n"));
        base.run(&format!("load findings.csv --relation finding --replace --source {source}")).exits(0);
        compact(&base);
        base.run("check shop").exits(code);
    }
}

#[test]
fn a_gate_that_waits_goes_on_waiting_for_a_server_that_is_not_up_yet() {
    let base = shop("");
    put(&base, &[&result("status: passed")]);
    let http = Server::start(&base).http.clone();
    base.run(&format!("check shop --wait 0s --server {}", http.url)).exits(2).says("cannot reach");
    let mut check = base.command(&format!("check shop --wait 3m --server {}", http.url));
    let mut check = check.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let notice = BufReader::new(check.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(notice.ends_with("waiting for it"), "{notice}");
    let _server = Server::with(&base, &format!("--listen {}", http.address()));
    assert!(check.wait().unwrap().success());
}

#[test]
fn a_table_abbreviates_a_long_combination_and_the_other_formats_do_not() {
    let base = shop("");
    let components = Vec::from_iter((0..500).map(|number| format!("component-{number}"))).join(", ");
    put(&base, &[&format!("type: application, name: large, combination: [{components}]")]);
    for command in ["status large", "check large", "plan large", "why large tests", "history large"] {
        let (table, csv) =
            (base.run(command).prints("… [500 in all, digest ").out, base.run(&format!("{command} --format csv")).out);
        assert!(table.len() < 600 && csv.contains("component-499"), "{table}");
    }
}
