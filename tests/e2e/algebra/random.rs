//! Random histories, against the naive model.

use std::collections::{BTreeMap, BTreeSet};

use corollary_base::KnowledgeBase;
use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::naive::{Model, Tree, word};
use super::{all_cells, options, proofs, transaction};

pub const PROPERTIES: [&str; 3] = ["p", "q", "r"];
const COMPONENTS: [&str; 5] = ["a", "b", "c", "d", "e (2)"];

fn pick<T: Clone>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())].clone()
}

pub fn combination(rng: &mut Rng, depth: usize) -> Tree {
    let count = pick(rng, &[1, 2, 2, 2, 3, 3, 4]);
    let mut parts = rng.choose_multiple(COMPONENTS, count).into_iter().map(Tree::component).collect_vec();
    if rng.u8(..5) == 0 {
        rng.shuffle(&mut parts);
    }
    if depth < 2 && rng.u8(..6) == 0 {
        parts[0] = combination(rng, depth + 1);
    }
    match pick(rng, &["set", "set", "set", "set", "set", "sequence", "sequence", "parallel", "loop"]) {
        "loop" => Tree::new("loop", vec![Tree::new("set", parts)]),
        pattern => Tree::new(pattern, parts),
    }
}

pub fn property(rng: &mut Rng, name: &str) -> Value {
    let mut list = || {
        let count = pick(rng, &[0, 1, 1, 1, 2]);
        rng.choose_multiple(["any-pass", "any-fail", "all-agree", "cover"], count)
    };
    let (all, by_pattern) = (json!(list()), json!({"sequence": list(), "*": list()}));
    let attributes = pick(rng, &[all, by_pattern]);
    let contrapositive = pick(rng, &[Some(true), Some(true), Some(true), Some(false), None]);
    json!({"type": "property", "name": name, "attributes": attributes, "strength": rng.u8(1..3), "contrapositive": contrapositive})
}

/// With few failures, passes get far before a conflict stops them.
pub fn record(rng: &mut Rng, model: &Model, failures: u8) -> Value {
    let verdict = |rng: &mut Rng| if rng.u8(..10) < failures { "failed" } else { "passed" };
    let verdicts = |rng: &mut Rng| -> Map<String, Value> {
        let count = rng.usize(1..3);
        rng.choose_multiple(PROPERTIES, count).into_iter().map(|name| (name.into(), verdict(rng).into())).collect()
    };
    let live = model.records.values().filter(|record| record["type"] != "property").collect_vec();
    match rng.u8(..40) {
        0..=9 if !live.is_empty() => {
            let mut record = pick(rng, &live).clone();
            record["retract"] = true.into();
            record
        }
        10..=15 => {
            json!({"type": "application", "name": format!("app{}", rng.u8(..6)), "combination": combination(rng, 0).text()})
        }
        16..=19 => {
            json!({"type": "relation", "name": format!("rel{}", rng.u8(..3)), "if": verdicts(rng), "then": verdicts(rng), "contrapositive": rng.u8(..4) > 0})
        }
        20 if rng.bool() => json!({"type": "infeasible", "components": rng.choose_multiple(COMPONENTS, 3)}),
        21 => {
            let name = pick(rng, &PROPERTIES);
            property(rng, name)
        }
        _ => {
            let status = if rng.u8(..10) == 0 { pick(rng, &["irrelevant", "unknown"]) } else { verdict(rng) };
            let (property, source) = (pick(rng, &PROPERTIES), pick(rng, &["ci", "nightly"]));
            json!({"type": "result", "combination": combination(rng, 0).text(), "property": property, "status": status, "source": source})
        }
    }
}

/// The statuses of applications that are not unknown.
fn application_statuses(model: &Model) -> BTreeMap<(String, String), String> {
    let cells = model.cells();
    let rows = itertools::iproduct!(model.of_type("application"), &cells);
    let rows = rows.filter(|(application, cell)| application["combination"] == cell.0 && cell.2 != "unknown");
    rows.map(|(application, cell)| ((word(&application["name"]), cell.1.clone()), cell.2.clone())).collect()
}

fn check(seed: u64) -> BTreeSet<String> {
    let rng = &mut Rng::with_seed(seed);
    let (base, mut model) = (KnowledgeBase::in_memory(&options(1 + seed as usize % 3)).unwrap(), Model::default());
    let declarations = PROPERTIES.map(|name| property(rng, name));
    model.apply(&declarations);
    base.commit(transaction(&declarations)).unwrap();

    let (mut rules, mut statuses) = (BTreeSet::new(), BTreeMap::new());
    for _ in 0..6 {
        let (mut transactions, mut changes) = (Vec::new(), Vec::new());
        for _ in 0..rng.usize(1..4) {
            let records =
                (0..rng.usize(1..7)).map(|_| record(rng, &model, [1, 2, 5, 9][seed as usize % 4])).collect_vec();
            model.apply(&records);
            transactions.push(transaction(&records));
            let before = std::mem::replace(&mut statuses, application_statuses(&model));
            changes.push(
                before
                    .keys()
                    .chain(statuses.keys())
                    .unique()
                    .filter(|key| before.get(key) != statuses.get(key))
                    .count(),
            );
        }
        let receipts = base.commit_all(transactions).unwrap();
        assert_eq!(receipts.into_iter().map(|receipt| receipt.unwrap().changed).collect_vec(), changes, "seed {seed}");

        // A question about a combination that is not known sees it as known, and leaves no trace.
        let around = Tree::new("set", vec![combination(rng, 0), Tree::component("a"), Tree::component("b")]);
        for other in [around, combination(rng, 0), combination(rng, 0)].iter().filter(|other| !other.parts.is_empty()) {
            let mut supposing = model.clone();
            supposing.apply(&[json!({"type": "application", "name": "supposed", "combination": other.text()})]);
            proofs::check_all(&base, &supposing, &supposing.cells(), |combination| combination == other.text());
        }

        let cells = model.cells();
        assert_eq!(all_cells(&base), cells, "seed {seed}: {:#?}", model.records);
        rules.append(&mut proofs::check_all(&base, &model, &cells, |_| true));
    }
    rules
}

#[test]
fn random_histories_agree_with_the_naive_model() {
    let rules: BTreeSet<String> = super::seeds(48).flat_map(check).collect();
    let every_rule = [
        "all-agree",
        "any-fail",
        "any-fail contrapositive",
        "any-pass",
        "any-pass contrapositive",
        "cover",
        "infeasible",
        "irrelevant",
        "relation",
        "relation contrapositive",
        "relation contrapositive of several",
        "relation of several",
        "result",
    ];
    assert_eq!(Vec::from_iter(rules), every_rule);
}

#[test]
fn support_that_runs_in_a_cycle_goes_when_its_result_is_withdrawn() {
    let result = json!({"type": "result", "combination": "a", "property": "p", "status": "passed", "source": "ci"});
    let records = [
        json!({"type": "property", "name": "p", "attributes": ["any-pass", "any-fail", "cover", "all-agree"], "strength": 1, "contrapositive": true}),
        json!({"type": "property", "name": "q"}),
        json!({"type": "relation", "name": "forth", "if": {"p": "passed"}, "then": {"q": "passed"}}),
        json!({"type": "relation", "name": "back", "if": {"q": "passed"}, "then": {"p": "passed"}}),
        json!({"type": "application", "name": "one", "combination": "set(a, b)"}),
        json!({"type": "application", "name": "two", "combination": "sequence(b, loop(c))"}),
    ];
    let mut withdrawal = result.clone();
    withdrawal["retract"] = true.into();
    for workers in [1, 2, 4] {
        let base = KnowledgeBase::in_memory(&options(workers)).unwrap();
        base.commit(transaction(&records)).unwrap();
        for (record, expected) in [(&result, "passed"), (&withdrawal, "unknown")].repeat(2) {
            base.commit(transaction(std::slice::from_ref(record))).unwrap();
            assert_eq!(all_cells(&base).into_iter().map(|cell| cell.2).collect_vec(), [expected; 12]);
        }
    }
}

#[test]
fn a_supposed_combination_that_puts_known_ones_in_conflict_gets_nothing_from_them() {
    let result = |on, property, status| json!({"type": "result", "combination": on, "property": property, "status": status, "source": "ci"});
    let records = [
        json!({"type": "property", "name": "p", "attributes": ["any-pass", "any-fail"], "contrapositive": true}),
        json!({"type": "property", "name": "q", "attributes": ["any-pass"]}),
        json!({"type": "property", "name": "s"}),
        json!({"type": "relation", "name": "r", "if": {"p": "passed", "s": "passed"}, "then": {"q": "passed"}}),
        result("a", "p", "passed"),
        result("a", "s", "passed"),
        result("b", "p", "failed"),
    ];
    let (base, mut supposing) = (KnowledgeBase::in_memory(&options(1)).unwrap(), Model::default());
    base.commit(transaction(&records)).unwrap();
    supposing.apply(&records);
    supposing.apply(&[json!({"type": "application", "name": "supposed", "combination": "set(a, b)"})]);
    assert!(supposing.cells().contains(&("set(a, b)".into(), "q".into(), "unknown".into(), None)));
    proofs::check_all(&base, &supposing, &supposing.cells(), |combination| combination == "set(a, b)");
}
