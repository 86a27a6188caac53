//! The paper's case study, and what each of some edits does to it.

use corollary_model::Outcome;
use corollary_templates::DesignDefectKind;
use itertools::Itertools;
use serde_json::{Value, json};

use super::agreement::assert_agrees;
use super::{as_json, check, mended, message, payment, payment_text, push};
use crate::service::harness::column;
use crate::support::{Sandbox, outside_data};

fn assert_gives_table_six(yaml: &str) {
    let report = Sandbox::new().pipe("model-check - --format json", yaml).exits(1).json();
    let items = report["items"].as_array().unwrap();
    assert_eq!(column(items, "requirement"), ["TR1", "TR2", "TR3", "TR4", "TR5", "TR6", "TR7"]);
    assert_eq!(column(items, "status"), ["passed", "passed", "passed", "passed", "passed", "passed", "failed"]);
    assert_eq!(column(items, "vacuous"), [false; 7]);
    assert_eq!(
        json!([report["states"], report["edges"], report["well_formed"], report["warnings"]]),
        json!([42, 62, true, []])
    );
    let steps = items[6]["counterexample"]["steps"].as_array().unwrap();
    assert_eq!(column(steps, "event"), ["start", "Sync", "step", "step", "Delay"]);
    assert_eq!(column(steps, "to")[1..], ["GET Customer Data", "PUT Card Data", "MultiSale Card", "MultiSale Card"]);

    let design = as_json(yaml);
    let with_transition = |from: &str, to: &str| {
        let mut design = design.clone();
        push(&mut design["operational"]["transitions"][from], json!(to));
        design
    };
    let with_message = |row: Value| {
        let mut design = design.clone();
        push(&mut design["messages"], row);
        design
    };
    let mut without_retries = design.clone();
    without_retries["messages"].as_array_mut().unwrap().retain(|row| row["guard"] != "Resale.SYNCREQ");
    for (edited, failing, deadlocks) in [
        (design.clone(), "TR7", 0),
        (with_transition("GET Sale Result", "Request Processed"), "TR1 TR7", 0),
        (with_message(message("Sync", "Activated", "Resale", Some("Resale.SYNCREQ"))), "TR2 TR7", 0),
        (with_transition("Check Sales", "MultiSale Card"), "TR3 TR7", 0),
        (with_transition("High Fraud Score", "Decline Sale"), "TR4 TR7", 0),
        (with_message(message("Fault", "Sale OK", "Activated", None)), "TR3 TR5 TR7", 0),
        (without_retries, "TR2 TR6 TR7", 1),
        (mended(design.clone()), "", 0),
    ] {
        let report = check(&edited);
        let failed = report.items.iter().filter(|item| item.status == Outcome::Failed);
        assert_eq!(failed.map(|item| &item.requirement).join(" "), failing);
        assert_eq!(
            report.defects.iter().map(|defect| defect.kind).collect_vec(),
            vec![DesignDefectKind::Deadlock; deadlocks]
        );
        assert_agrees(&edited, &report);
    }
}

#[test]
fn the_data_set_gives_the_papers_table_and_each_edit_changes_its_verdicts() {
    assert_gives_table_six(&payment_text());
}

#[test]
#[ignore = "needs outside data"]
fn outside_data_of_the_payment_design_gives_the_same() {
    assert_gives_table_six(&std::fs::read_to_string(outside_data("payment.yaml")).unwrap());
}

#[test]
fn the_mended_design_opens_the_gate() {
    Sandbox::new().pipe("model-check - --strict", &mended(payment()).to_string()).exits(0).prints("7 passed, 0 failed");
}
