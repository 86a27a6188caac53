//! Verdicts as results, embedded and through a server.

use serde_json::{Value, json};

use super::{mended, message, payment, push};
use crate::service::harness::{Server, token};
use crate::support::{CommandOutput, Sandbox};

fn record(sandbox: &Sandbox, design: &Value, flags: &str) -> CommandOutput {
    sandbox.write("design.json", design.to_string()).run(&format!("model-check design.json --brief {flags}"))
}

/// The first letter of the status of the whole design, and then of each requirement.
fn statuses(sandbox: &Sandbox, target: &str) -> String {
    let page = sandbox.run(&format!("status {target} --format json")).exits(0).json();
    let ours = super::list(&page["items"]).iter().filter(|row| super::text(&row["property"]).starts_with("payment"));
    ours.map(|row| &super::text(&row["status"])[..1]).collect()
}

fn without_the_last_requirement(mut design: Value) -> Value {
    design["requirements"].as_array_mut().unwrap().pop();
    design
}

#[test]
fn a_changed_design_withdraws_its_old_verdicts_wherever_they_are() {
    for is_served in [false, true] {
        let sandbox = Sandbox::with_shop();
        let server = is_served.then(|| Server::start(&sandbox));
        let place = server.as_ref().map(|server| format!("--server {}", server.url)).unwrap_or_default();
        let record = |design: &Value, target: &str| record(&sandbox, design, &format!("--target {target} {place}"));

        record(&payment(), "acme/shop")
            .exits(1)
            .says("8 verdicts recorded")
            .says("the gate does not ask for `payment`");
        record(&payment(), "pay").exits(1);
        assert_eq!([statuses(&sandbox, "acme/shop"), statuses(&sandbox, "pay")], ["fppppppf"; 2]);
        sandbox.run("check acme/shop --property payment").exits(1);

        record(&without_the_last_requirement(payment()), "acme/shop")
            .exits(0)
            .says("7 verdicts recorded on acme/shop, 9 withdrawn");
        assert_eq!([statuses(&sandbox, "acme/shop"), statuses(&sandbox, "pay")], ["pppppppu", "uuuuuuuu"]);
        sandbox.run("check acme/shop --property payment").exits(0);
    }
}

#[test]
fn a_design_that_is_not_well_formed_records_no_pass() {
    let sandbox = Sandbox::with_shop();
    let mut stuck = mended(payment());
    push(&mut stuck["messages"], message("Ping", "Rollback", "Create Report", None));
    push(&mut stuck["messages"], message("Sync", "Rollback", "Refund", None));
    for earlier in [mended(payment()), payment()] {
        record(&sandbox, &earlier, "--target acme/shop").says("8 verdicts recorded");
        record(&sandbox, &stuck, "--target acme/shop")
            .exits(1)
            .prints("0 passed, 0 failed, 7 unknown; not well formed");
        assert_eq!(statuses(&sandbox, "acme/shop"), "fuuuuuuu");
    }
}

#[test]
fn a_design_without_verdicts_loses_its_passes_and_keeps_its_failures() {
    let (sandbox, mut unreadable) = (Sandbox::with_shop(), payment());
    unreadable["requirements"][0]["component"] = json!("Sale KO");
    record(&sandbox, &unreadable, "--target acme/shop").exits(2);
    assert_eq!(sandbox.revision(), 1);
    for (design, flags) in [(unreadable, ""), (mended(payment()), "--timeout 0")] {
        record(&sandbox, &payment(), "--target acme/shop").exits(1);
        record(&sandbox, &design, &format!("--target acme/shop {flags}"))
            .exits(2)
            .says("6 earlier passes of this design withdrawn");
        assert_eq!(statuses(&sandbox, "acme/shop"), "fuuuuuuf");
    }
    record(&sandbox, &payment(), "--target acme/shop").exits(1);
    let cut_off_elsewhere = format!("{}  - [", super::payment_text());
    sandbox.pipe("model-check - --target acme/shop", &cut_off_elsewhere).exits(2).says("6 earlier passes");
    let mut empty = payment();
    empty["requirements"] = json!([]);
    record(&sandbox, &empty, "--target acme/shop").exits(3);
    assert_eq!(statuses(&sandbox, "acme/shop"), "uuuuuuuu");
}

#[test]
fn a_design_whose_file_is_gone_loses_its_passes() {
    let sandbox = Sandbox::with_shop();
    for flags in ["", "--watch"] {
        std::fs::create_dir_all(sandbox.path("pay")).unwrap();
        sandbox.write("pay/design.json", mended(payment()).to_string());
        sandbox.run("model-check pay/design.json --target acme/shop").exits(0);
        std::fs::remove_dir_all(sandbox.path("pay")).unwrap();
        sandbox.run("model-check other.json --target acme/shop").exits(2);
        assert_eq!(statuses(&sandbox, "acme/shop"), "pppppppp");
        sandbox
            .run(&format!("model-check ./pay/design.json --target acme/shop {flags}"))
            .exits(2)
            .says("8 earlier passes");
        assert_eq!(statuses(&sandbox, "acme/shop"), "uuuuuuuu");
    }
}

#[test]
fn a_design_whose_properties_are_too_long_loses_its_passes() {
    let sandbox = Sandbox::with_shop();
    record(&sandbox, &mended(payment()), "--target acme/shop").exits(0);
    record(&sandbox, &payment(), &format!("--target acme/shop --property {}", "x".repeat(4095))).exits(2);
    assert_eq!(statuses(&sandbox, "acme/shop"), "uuuuuuuu");
}

#[test]
fn a_design_is_not_recorded_under_the_name_of_its_file() {
    let (sandbox, mut unnamed) = (Sandbox::with_shop(), mended(payment()));
    unnamed.as_object_mut().unwrap().remove("name");
    record(&sandbox, &unnamed, "--target acme/shop --property payment").exits(0);
    assert_eq!(statuses(&sandbox, "acme/shop"), "pppppppp");
    record(&sandbox, &unnamed, "--target acme/shop").exits(2).says("give the design a `name`, or use `--property`");
    assert_eq!(statuses(&sandbox, "acme/shop"), "uuuuuuuu");
}

#[test]
fn a_renamed_design_is_known_by_its_file_and_other_designs_are_left_alone() {
    let (sandbox, mut renamed) = (Sandbox::with_shop(), mended(payment()));
    renamed["name"] = json!("checkout");
    record(&sandbox, &payment(), "--target acme/shop").exits(1);
    sandbox.write("other.json", renamed.to_string()).run("model-check other.json --target acme/shop").exits(0);
    assert_eq!(statuses(&sandbox, "acme/shop"), "fppppppf");
    record(&sandbox, &renamed, "--target acme/shop").exits(0);
    assert_eq!(statuses(&sandbox, "acme/shop"), "uuuuuuuu");
    assert_eq!(sandbox.cell("acme/shop", "checkout/TR7"), "passed/observed");
}

#[test]
fn an_application_that_requires_the_design_is_gated_on_it() {
    let sandbox = Sandbox::new();
    record(&sandbox, &payment(), "--target shop").exits(2).says("there is no base");
    sandbox.load("- {type: application, name: shop, combination: [cart, pay]}").exits(0);
    record(&sandbox, &payment(), "--target shpo").exits(2).says("did you mean `shop`?");
    assert_eq!(sandbox.revision(), 1);
    record(&sandbox, &payment(), "--target shop").exits(1);
    record(&sandbox, &mended(payment()), "--target shop --expect pay")
        .exits(2)
        .says("`shop` is now set(cart, pay), not pay");
    sandbox.load("- {type: application, name: shop, combination: [cart, pay], requires: [payment]}").exits(0);
    sandbox.run("check shop").exits(1);
    assert!(!record(&sandbox, &mended(payment()), "--target shop").exits(0).err.contains("does not ask"));
    sandbox.run("check shop").exits(0);
    record(&sandbox, &payment(), "--target shop --source laptop")
        .says("`model-check` still has verdicts on another version");
    sandbox.run("check shop").exits(4);
}

#[test]
fn a_reporter_that_cannot_declare_a_new_requirement_leaves_no_old_pass() {
    let (sandbox, shorter) = (Sandbox::with_shop(), without_the_last_requirement(payment()));
    record(&sandbox, &shorter, "--target acme/shop --source ci").exits(0);
    let reporter = format!("--target acme/shop --token {}", token(&sandbox, "ci --role reporter"));
    let server = Server::start(&sandbox);
    record(&sandbox, &shorter, &reporter).exits(0).says("7 verdicts recorded");
    record(&sandbox, &payment(), &reporter).exits(2).says("only an administrator").says("7 earlier passes");
    drop(server);
    assert_eq!(statuses(&sandbox, "acme/shop"), "uuuuuuu");
}
