//! `check`, and what a target is.

use crate::support::Sandbox;

#[test]
fn the_exit_code_is_that_of_the_worst_status() {
    let shop = Sandbox::with_shop();
    for (arguments, code) in [
        ("acme/shop", 0),
        ("acme/shop --observed", 3),
        ("acme/shop --observed --property builds", 0),
        ("acme/shop --property live", 3),
        ("globex/shop", 1),
        ("globex/shop --observed", 1),
        ("initech/outlet", 1),
        ("initech/shop", 4),
        ("globex/catalog", 3),
        ("globex/catalog --property pci-compliant", 3),
        ("'sequence(login, ship)'", 0),
        ("'sequence(ship, login)' --property builds", 3),
        ("'sequence(login, parallel(db@2, pay))'", 1),
        ("'set(login, never-seen)'", 3),
        ("acme/shop --property biulds", 2),
        ("'sequence(login'", 2),
    ] {
        assert_eq!(shop.run(&format!("check {arguments}")).code, code, "{arguments}");
    }
    shop.load("- {type: result, combination: 'sequence(sso, cart, invoice)', property: deadlock-free, status: failed}")
        .exits(0);
    shop.run("check initech/shop").exits(1);
    assert_eq!(shop.revision(), 2);
}

#[test]
fn a_bare_name_that_is_not_known_is_an_error() {
    let shop = Sandbox::with_shop();
    for command in ["check acme/shp", "status acme/shp", "why acme/shp builds"] {
        shop.run(command)
            .exits(2)
            .says("`acme/shp` is neither an application nor a known component; did you mean `acme/shop`?");
    }
    shop.run("check ''").exits(2);
    assert_eq!(shop.cell("login", "builds"), "passed/derived");
}

#[test]
fn requires_replaces_the_default_gate_and_an_empty_gate_is_an_error() {
    let base = Sandbox::new();
    base.load(
        "- {type: property, name: optional, required: false}
- {type: application, name: default, combination: a}
- {type: application, name: asks, combination: a, requires: [optional]}
- {type: application, name: asks-nothing, combination: a, requires: []}
- {type: result, combination: a, property: optional, status: passed}",
    )
    .exits(0);
    base.run("check default").exits(2).says("nothing to check");
    base.load("- {type: property, name: needed}").exits(0);
    base.run("check default").exits(3);
    base.run("check asks").exits(0);
    base.run("check asks-nothing").exits(2).says("nothing to check");
}

#[test]
fn expect_refuses_an_application_that_has_changed() {
    let shop = Sandbox::with_shop();
    shop.run("check acme/shop --expect 'sequence(login,cart,parallel(pay,db@1),ship)'").exits(0);
    shop.run("check acme/shop --expect 'sequence(login, cart)'")
        .exits(2)
        .says("`acme/shop` is now sequence(login, cart, parallel");
}

#[test]
fn a_derived_pass_around_a_failure_of_another_pattern_closes_the_gate() {
    let records = |attributes: &str| {
        format!(
            "- {{type: property, name: safe, attributes: {attributes}}}
- {{type: application, name: app, combination: 'sequence(a, loop(b))'}}
- {{type: result, combination: a, property: safe, status: passed}}
- {{type: result, combination: b, property: safe, status: passed}}
- {{type: result, combination: 'choice(a, c)', property: safe, status: failed, source: other}}
- {{type: result, combination: 'parallel(a, b)', property: safe, status: failed, source: other}}"
        )
    };
    let base = Sandbox::new();
    base.load(&records("{sequence: [cover], loop: [cover]}")).exits(0);
    let gate = base.run("check app --format json").exits(3).says("warning: ").says("parallel(a, b) failed it").json();
    assert_eq!(gate["warnings"].as_array().unwrap().len(), 1);

    base.load(&records("{sequence: [any-pass]}")).exits(0);
    assert_eq!(base.run("check app").exits(0).err, "");
}

#[test]
fn a_waiver_is_listed_and_removed() {
    let shop = Sandbox::with_shop();
    shop.run("waive globex/shop builds --for 1d --reason off").exits(0);
    assert_eq!(shop.run("waiver list globex/shop --at 2").exits(0).prints("off"), shop.run("waiver list"));
    shop.run("check globex/shop --property builds").exits(0);
    shop.run("waiver remove globex/shop builds").exits(0).prints("is removed");
    shop.run("check globex/shop --property builds").exits(1);
    shop.run("waiver remove globex/shop builds").exits(2);
    shop.run("waive globex/shop builds --for 1d").exits(2).says("--reason");
}
