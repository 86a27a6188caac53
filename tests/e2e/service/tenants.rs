//! A tenant's token gains from others' evidence, and sees nothing of theirs.

use serde_json::{Value, json};

use super::harness::{Http, Server, column, token};
use crate::support::Sandbox;

/// Everything that is not acme's has `rival` in it.
const RECORDS: [&str; 2] = [
    "
- {type: property, name: builds, attributes: [any-fail], contrapositive: true}
- {type: property, name: safe, attributes: {set: [any-fail]}, contrapositive: true}
- {type: application, name: acme/shop, tenant: acme, combination: [cart, pay]}
- {type: application, name: acme/eu/shop, tenant: acme/eu, combination: [cart, pay, vat]}
- {type: application, name: acme/shop-rival, tenant: acme-rival, combination: [cart, pay, rival-theme]}
- {type: application, name: shop-rival, combination: [cart, rival-db]}
- {type: application, name: moved, tenant: rival, combination: [rival-db, rival-theme]}
- {type: application, name: old-rival, tenant: rival, combination: [rival-db, cart]}
- {type: component, name: cart-rival}
- {type: infeasible, components: [rival-db, rival-theme]}
- {type: result, combination: [cart, pay, rival-theme], property: builds, status: passed, source: rival-ci, url: 'https://ci.example/rival'}
- {type: result, combination: [cart, pay, rival-theme], property: safe, status: passed, source: rival-ci}
- {type: result, combination: 'sequence(pay, cart)', property: safe, status: failed, source: rival-ci}
- {type: result, combination: vat, property: builds, status: failed, source: rival-ci, url: 'https://ci.example/rival'}
- {type: result, combination: vat, property: builds, status: failed, source: acme/ci, url: 'https://ci.example/acme'}
- {type: result, combination: [cart, rival-db], property: builds, status: failed, source: rival-ci}
- {type: result, combination: [cart, rival-db], property: builds, status: passed, source: rival-qa}
- {type: waiver, application: shop-rival, property: safe, reason: rival, expires: '2999-01-01T00:00:00Z'}
- {type: waiver, application: acme/eu/shop, property: builds, reason: ours, expires: '2999-01-01T00:00:00Z'}
",
    "
- {type: application, name: moved, retract: true}
- {type: application, name: moved, tenant: acme, combination: cart}
- {type: application, name: old-rival, retract: true}
- {type: result, combination: cart, property: safe, source: rival-ci, retract: true}
",
];

fn shared_base() -> (Sandbox, Server, String) {
    let sandbox = Sandbox::new();
    let (root, acme) =
        (token(&sandbox, "rival-admin --role admin"), token(&sandbox, "acme --role reader --tenant acme"));
    let server = Server::start(&sandbox);
    RECORDS.iter().for_each(|records| drop(sandbox.pipe(&format!("load - --token {root}"), records).exits(0)));
    (sandbox, server, acme)
}

#[test]
fn no_answer_names_anything_of_another_tenant() {
    let (_sandbox, server, secret) = shared_base();
    let mut paths = vec!["/v1/changes?since=0&follow=false".to_string()];
    let questions = ["plan", "plan?shrink=true&sub_combinations=3", "conflicts", "plan?target=acme/shop-riva"];
    paths.extend(questions.map(|question| format!("/v1/{question}")));
    for (question, property) in itertools::iproduct!(["suspects", "backtest"], ["builds", "safe"]) {
        paths.push(format!("/v1/{question}?property={property}"));
    }
    for at in ["", "&at=1"] {
        paths.extend(
            ["status?", "status?all=true", "summary?", "history?", "waivers?"].map(|route| format!("/v1/{route}{at}")),
        );
        let lists = ["applications?totals=true", "applications?name=acme/shop-riva", "components?", "tenants?"];
        paths.extend(lists.map(|route| format!("/v1/{route}{at}")));
        for target in [
            "acme/shop",
            "acme/eu/shop",
            "moved",
            "cart",
            "set(cart, vat)",
            "acme/shop-riva",
            "riva-db",
            "cart-riva",
            "set(cart, riva",
        ] {
            let routes = [
                "status?all=true",
                "summary?",
                "check?",
                "check?expect=x",
                "why?property=builds",
                "why?property=safe",
                "history?",
                "waivers?",
            ];
            paths.extend(routes.map(|route| format!("/v1/{route}&target={target}{at}")));
        }
    }
    for path in paths {
        let answer = server.bearing(&secret).get(&path);
        assert!([200, 400, 404, 409].contains(&answer.status), "{path}: {answer:?}");
        assert!(!answer.text.contains("rival") && !answer.text.contains("sequence"), "{path}: {}", answer.text);
    }
}

#[test]
fn anothers_name_or_combination_is_refused_just_as_one_that_does_not_exist() {
    let (_sandbox, server, secret) = shared_base();
    for route in ["status?", "summary?", "check?", "why?property=builds", "history?", "waivers?", "plan?"] {
        for target in
            ["shop-rival", "old-rival", "rival-db", "cart-rival", "set(cart, rival-db)", "set(cart, pay, rival-theme)"]
        {
            let ask = |word| {
                let answer =
                    server.bearing(&secret).get(&format!("/v1/{route}&target={}", target.replace("rival", word)));
                answer.fails(404, "").to_string().replace(word, "…")
            };
            assert_eq!(ask("rival"), ask("zzzzz"), "{route} {target}");
        }
    }
}

#[test]
fn a_tenant_cannot_count_or_search_what_is_anothers() {
    let (_sandbox, server, secret) = shared_base();
    let acme = server.bearing(&secret);
    for filter in ["search=rival", "tenant=rival", "tenant=acme-rival", "component=rival-theme"] {
        let page = acme.get(&format!("/v1/applications?totals=true&{filter}")).ok();
        assert_eq!([&page["items"], &page["totals"]["applications"]], [&json!([]), &json!(0)], "{filter}");
    }
    let ask = |word: &str| acme.get(&format!("/v1/applications?name=shop-{word}")).fails(404, "").to_string();
    assert_eq!(ask("rival").replace("rival", "zzzzz"), ask("zzzzz"));
    let components = acme.all("/v1/components?limit=2");
    assert_eq!(column(&components, "component"), ["cart", "pay", "vat"]);
    assert_eq!(column(&components, "applications"), [3, 2, 1]);
    assert_eq!(column(&acme.all("/v1/tenants?limit=1"), "tenant"), ["acme", "acme/eu"]);
    let own = acme.get("/v1/whoami");
    assert!(!own.text.contains(&secret));
    assert_eq!(own.ok()["token"]["tenant"], "acme");
}

#[test]
fn a_tenant_sees_its_own_and_its_sub_tenants_with_shared_evidence() {
    let (sandbox, server, secret) = shared_base();
    let acme: Http = server.bearing(&secret);
    let rows = acme.all("/v1/status?property=builds&limit=1");
    assert_eq!(column(&rows, "application"), ["acme/eu/shop", "acme/shop", "moved"]);
    assert_eq!(column(&rows, "status"), ["failed", "passed", "passed"]);
    let counts = acme.get("/v1/summary?property=builds").ok()["items"][0].take();
    assert_eq!(["passed", "failed", "unknown"].map(|status| counts[status].clone()), [2, 1, 0]);
    assert_eq!(column(&acme.all("/v1/waivers?"), "reason"), ["ours"]);
    assert_eq!(acme.get("/v1/check?target=acme/shop").ok()["warnings"][0]["combination"], Value::Null);
    assert_eq!(acme.all("/v1/history?source=rival-ci").len() + acme.all("/v1/history?author=rival-admin").len(), 0);
    assert_eq!(column(&acme.all("/v1/history?target=moved&type=application"), "revision"), [2]);
    let streamed =
        acme.events("since=1&follow=false", &[]).find_map(|(_, data)| data["items"].get(0).cloned()).unwrap();
    assert_eq!([&streamed["application"], &streamed["from"]], [&json!("moved"), &json!("unknown")]);

    let why = |target: &str| sandbox.run(&format!("why {target} builds --token {secret}")).exits(0);
    why("acme/shop").prints("└─ a combination outside this tenant: builds passed");
    why("acme/eu/shop").prints("reported by (hidden)").prints("see https://ci.example/acme");
}
