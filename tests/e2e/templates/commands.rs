//! The formats, `--watch` and `templates`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use super::{list, mended, payment, payment_text, text};
use crate::support::{Sandbox, project};

#[test]
fn each_format_has_a_row_for_each_requirement() {
    let run = |flags: &str| Sandbox::new().pipe(&format!("model-check - {flags}"), &payment_text());
    let report = run("--format json").exits(1).json();
    let lines = run("--format jsonl").exits(1).out;
    assert_eq!(Value::from_iter(lines.lines().map(|line| line.parse::<Value>().unwrap())), report["items"]);
    let table =
        run("--format csv").exits(1).prints("requirement,status,vacuous,template,sentence,formula\nTR1,passed,false,");
    assert_eq!(table.out.lines().count(), 8);
    run("")
        .exits(1)
        .prints(text(&report["items"][6]["counterexample"]["mermaid"]))
        .prints(text(&report["items"][0]["formula"]));
    run("--requirement TR2 --requirement TR1").exits(0).prints("2 passed, 0 failed");
    run("--requirement TR8").exits(2).says("the design has no requirement `TR8`");
    run("--export smv").exits(0).prints("LTLSPEC NAME req_TR1 := (F G rest) -> ").prints("CTLSPEC NAME req_TR7 := AG(");
}

#[test]
fn every_template_is_explained_with_an_example_that_can_be_checked() {
    let sandbox = Sandbox::new();
    let catalog = sandbox.run("templates --format json").exits(0).json();
    let (entries, manual) = (list(&catalog["items"]), std::fs::read_to_string(project("docs/templates.md")).unwrap());
    assert_eq!((entries.len(), entries.iter().map(|entry| list(&entry["forms"]).len()).sum()), (12, 54));
    for entry in entries {
        let (name, example) = (text(&entry["template"]), text(&entry["example"]));
        assert!(manual.contains(&format!("| {name} |")));
        sandbox.run(&format!("templates {name}")).exits(0).prints(text(&entry["forms"][0]["formula"]));
        let states = "Charge, Release Hold, Refund, Card, Invoice, Wallet, Ship, Fraud, Notify, Recall";
        let design = format!("operational: {{states: [{states}]}}\nmessages: []\nrequirements: [{example}]");
        sandbox.pipe("model-check -", &design).exits(1).prints(&format!("({name})"));
    }
    sandbox.run("templates Alternate").exits(2).says("did you mean `Alternative`?");
}

struct Watcher(Child);

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

#[test]
fn watching_follows_edits_through_errors_and_records_each_version() {
    let sandbox = Sandbox::with_shop();
    let mut command =
        sandbox.write("design.yaml", payment_text()).command("model-check design.yaml --watch --target late");
    let mut watcher = Watcher(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let ((sender, lines), stderr) = (mpsc::channel(), BufReader::new(watcher.0.stderr.take().unwrap()));
    std::thread::spawn(move || stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let wait_for = |text: &str| while !lines.recv_timeout(Duration::from_secs(120)).unwrap().contains(text) {};
    let save = |design: String| {
        std::fs::rename(sandbox.write("new", design).path("new"), sandbox.path("design.yaml")).unwrap()
    };

    wait_for("trying the base again");
    sandbox.load("- {type: application, name: late, combination: [cart, pay]}").exits(0);
    wait_for("8 verdicts recorded on late");
    assert_eq!(sandbox.cell("late", "payment/TR7"), "failed/observed");
    save(payment_text().replace("component: Resale", "component: Resal"));
    wait_for("did you mean `Resale`?");
    std::fs::remove_file(sandbox.path("design.yaml")).unwrap();
    wait_for("cannot read design.yaml");
    save(mended(payment()).to_string());
    wait_for("passed: TR7, which had failed");
    assert_eq!(sandbox.cell("late", "payment"), "passed/observed");
    std::fs::remove_file(sandbox.path("design.yaml")).unwrap();
    wait_for("8 earlier passes of this design withdrawn");
}

#[test]
fn no_row_of_a_design_that_is_not_well_formed_says_passed() {
    let stuck = "operational: {states: [Charge]}
messages: [{type: Sync, from: Activated, to: Charge}]
requirements: [{id: once, template: NonRetriable, component: Charge}]";
    let run = |format: &str| Sandbox::new().pipe(&format!("model-check - --brief --format {format}"), stuck).exits(1);
    assert_eq!(run("jsonl").json()["status"], "unknown");
    run("csv").prints("once,unknown,");
    run("table").prints("unknown  ").prints("0 passed, 0 failed, 1 unknown");
}
