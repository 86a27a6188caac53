//! `load --dry-run` and `upgrade`.

use serde_json::json;

use super::{base_of, rows};
use crate::support::{Sandbox, project};

#[test]
fn a_dry_run_shows_the_changes_and_stores_nothing() {
    let base = base_of(&["any-fail"], ["set(a, b)", "set(b, c)", "c"]);
    base.write("new.yaml", "- {type: result, combination: b, property: builds, status: failed}");
    let changes = rows(&base, "load new.yaml --dry-run", &["application", "from", "to"]);
    assert_eq!(changes, json!([["app-0", "unknown", "failed"], ["app-1", "unknown", "failed"]]));
    base.pipe("load - --dry-run", "- {type: result, combination: b, property: bulids, status: failed}")
        .exits(2)
        .says("stdin:1: unknown");
    base.pipe("retract - --dry-run", "- {type: application, name: app-2}").exits(0).prints("0 statuses would change");
    assert_eq!(base.revision(), 1);

    let empty = Sandbox::new();
    empty.run(&format!("load --dry-run '{}'", project("datasets/shop"))).exits(0).prints("dry run at revision 0");
    assert!(!empty.path(".corollary").exists());
}

#[test]
fn an_upgrade_reopens_what_had_the_old_component_and_keeps_tenants_and_gates() {
    let shop = Sandbox::with_shop();
    shop.run("upgrade db@1 db@3 --dry-run").exits(0).prints("2 applications would be upgraded; 5 cells to verify");
    shop.run("check acme/shop").exits(0);
    assert_eq!(
        rows(&shop, "upgrade db@1 db@3 --tenant acme/eu --dry-run", &["application"]),
        json!([["acme/eu/downloads"]])
    );
    shop.run("upgrade db@1 db@2 --dry-run").prints("2 that cannot pass");

    shop.run("upgrade ship 'sequence(pack, post)' --dry-run").prints("pay), pack, post)");

    let upgraded = rows(&shop, "upgrade db@1 'db (3)' --application acme/shop", &["tenant", "combination"]);
    assert_eq!(upgraded, json!([["acme", "sequence(login, cart, parallel(\"db (3)\", pay), ship)"]]));
    shop.run("check acme/shop").exits(3).prints("pci-compliant");
    shop.run("check acme/eu/downloads --property builds").exits(0);
}

#[test]
fn an_upgrade_that_makes_no_sense_changes_nothing() {
    let shop = Sandbox::with_shop();
    for (arguments, cause) in [
        ("lgoin sso", "no application has `lgoin`; did you mean `login`?"),
        ("login cart", "in `acme/eu/downloads`: `cart` is in this sequence twice"),
        ("db@1 db@2 --application globex/shop", "`globex/shop` does not have `db@1`"),
        ("db@1 db@1", "the same"),
    ] {
        shop.run(&format!("upgrade {arguments}")).exits(2).says(cause);
    }
    shop.load("- {type: application, name: globex/catalog, combination: b, replaces: a, amend: true}")
        .exits(2)
        .says("is now sequence(search, browse), not a");
    assert_eq!(shop.revision(), 1);
}
