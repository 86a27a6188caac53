//! The data sets.

use crate::support::{Sandbox, project};

fn loaded(dataset: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&format!("load '{}'", project(&format!("datasets/{dataset}")))).exits(0);
    assert_eq!(run.err, "");
    sandbox
}

#[test]
fn the_shop_shows_every_status() {
    let shop = loaded("shop");
    for (application, property, expected) in [
        ("acme/shop", "builds", "passed/observed"),
        ("acme/eu/downloads", "builds", "passed/derived"),
        ("acme/shop", "deadlock-free", "passed/derived"),
        ("globex/shop", "builds", "failed/derived"),
        ("globex/shop", "deadlock-free", "unknown"),
        ("globex/catalog", "pci-compliant", "irrelevant"),
        ("initech/shop", "builds", "conflict"),
        ("initech/outlet", "builds", "infeasible"),
    ] {
        assert_eq!(shop.cell(application, property), expected, "{application}");
    }
}

#[test]
fn the_papers_examples_come_out_as_it_says() {
    for (dataset, application, property, expected) in [
        ("paper-example-1", "TA1", "deadlock", "failed/derived"),
        ("paper-example-1", "Com8", "deadlock", "failed/derived"),
        ("paper-example-1", "Com9", "liveness", "failed/derived"),
        ("paper-example-2", "TA2", "liveness", "passed/derived"),
        ("paper-example-2", "TA2", "boundedness", "passed/derived"),
        ("paper-example-4", "TA", "sound", "passed/derived"),
        ("paper-example-4", "TA", "safe", "failed/derived"),
    ] {
        assert_eq!(loaded(dataset).cell(application, property), expected, "{dataset}");
    }
}

#[test]
fn table_two_is_opt_in_and_relates_the_properties() {
    let base = loaded("paper-example-2");
    base.run("status TA2 --property soundness").exits(2);
    base.run(&format!("load '{}'", project("datasets/paper-table-2"))).exits(0);
    base.load("- {type: result, combination: php, property: well-structured, status: passed}").exits(0);
    for (target, property, expected) in [
        ("TA2", "soundness", "passed/derived"),
        ("TA2", "strong-connection", "passed/derived"),
        ("TA2", "deadlock", "failed/derived"),
        ("TA2", "safety", "unknown"),
        ("php", "safety", "passed/derived"),
        ("php", "coverability", "passed/derived"),
    ] {
        assert_eq!(base.cell(target, property), expected, "{property}");
    }
}
