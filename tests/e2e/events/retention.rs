//! Dropping old events changes no deviation, now or later.

use corollary_model::{Deviations, Fluents};
use serde_json::json;

use super::patterns::{random_event, random_requirement};
use super::{ask, commit, empty_base, event, listed, rows, seeds};
use crate::support::{Sandbox, project};

#[test]
fn a_base_that_drops_old_events_finds_what_one_that_keeps_them_does() {
    let mut dropped = 0;
    for seed in seeds(12) {
        let (mut random, [keeping, dropping]) = (fastrand::Rng::with_seed(seed), [1, 1].map(empty_base));
        let mut records = Vec::from_iter((0..2).map(|_| random_requirement(&mut random)));
        records.push(json!({"type": "effect", "name": "e", "when": "c", "initiates": "f", "arguments": ["on"], "value_of": "by"}));
        for round in 0..8 {
            records.extend((round * 20..round * 20 + 20).map(|time| random_event(&mut random, time, time.into())));
            [&keeping, &dropping].into_iter().for_each(|base| commit(base, &records));
            records.clear();
            dropped += dropping.expire(&"15".parse::<corollary_model::Period>().unwrap().into()).unwrap().dropped;
            let [all, rest] = [&keeping, &dropping].map(|base| {
                let now = ask::<Fluents>(base, json!({"time": (round * 20 + 10).to_string()}));
                let values =
                    now["items"].as_array().unwrap().iter().map(|each| json!([each["subject"], each["value"]]));
                (rows(&ask::<Deviations>(base, json!({}))), Vec::from_iter(values))
            });
            assert_eq!(all, rest, "seed {seed}, round {round}");
        }
    }
    assert!(dropped > 60 * seeds(12).count(), "{dropped}");
}

#[test]
fn cases_that_are_over_go_whole_unless_a_violation_rests_on_them() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("load '{}'", project("datasets/car-rental"))).exits(0);
    let with_car = |id: &str, case: &str, name: &str, time: i64| {
        let mut new = event(id, case, name, time);
        new["attributes"] = json!({"vehicle": "veh9"});
        new
    };
    let records = json!([
        with_car("1", "lent", "rec:UIS.RelKey", 70),
        with_car("2", "offered", "rec:CIS.FindAvailable", 71),
        with_car("3", "back", "inv:UIS.RetKey", 72),
        event("4", "quiet", "rec:UIS.CarRequest", 73),
        {"type": "close", "case": "quiet"},
        event("5", "new", "rec:UIS.CarRequest", 500),
    ]);
    sandbox.load(&records.to_string()).exits(0);
    let before = listed(sandbox.run("deviations --format json"));
    assert_eq!(before.len(), 3);
    sandbox.run("expire --keep 1d").exits(0).prints("0 old events are dropped");
    sandbox.run("expire --keep 100").exits(0).prints("1 old event is dropped, and 14 still needed");
    sandbox.run("compact --horizon 3").exits(0);
    assert_eq!(listed(sandbox.run("deviations --format json")), before);
    sandbox.run("timeline quiet").exits(2);
    sandbox.run("check broker").exits(1);
}

#[test]
fn an_open_window_stays_and_so_does_a_fluent_that_is_named_like_a_case() {
    let (base, mut ban) = (empty_base(1), event("1", "admin", "ban", 1));
    ban["attributes"] = json!({"user": 42});
    let records = json!([
        {"type": "effect", "name": "e", "when": "ban", "initiates": "banned", "arguments": ["user"]},
        {"type": "requirement", "name": "r", "pattern": "no-response", "when": "cancel", "target": "ship", "within": 90},
        ban,
        event("2", "42", "browse", 2),
        event("3", "order", "cancel", 150),
        event("4", "new", "browse", 200),
    ]);
    commit(&base, records.as_array().unwrap());
    assert_eq!(base.expire(&"30".parse::<corollary_model::Period>().unwrap().into()).unwrap().dropped, 1);
    commit(&base, &[event("5", "order", "ship", 201)]);
    assert_eq!(rows(&ask::<Deviations>(&base, json!({}))), ["r order 150 violated"]);
    assert_eq!(ask::<Fluents>(&base, json!({"fluent": "banned(42)", "time": "201"}))["items"][0]["value"], "true");
}
