//! A replay gives each revision's statuses again, although a monitor's budget is a time.

use std::time::Instant;

use corollary_base::{KnowledgeBase, Options};
use corollary_model::{Check, Compact};
use serde_json::{Value, json};

use super::{ask, commit, event, retracted};
use crate::support::with_enough_seconds;

const EVENTS: usize = 10;
const STEPS: i64 = 400_000;

/// Each event costs as many steps as its time says, and offends.
fn monitor(seconds: f64) -> Value {
    let text = r#"#include "events.dl"
        obligation("counted", c, t, e, "it ended", t) :- happens(e, c, _, t), x = range(0, t), x + 1 >= t."#;
    json!({"type": "rules", "name": "slow", "text": text, "max_seconds": seconds})
}

fn work(number: usize) -> Value {
    event(&number.to_string(), "case", "work", STEPS + number as i64)
}

/// The status, and how many monitors are stopped.
fn gate(base: &KnowledgeBase, at: Option<u64>) -> (Value, usize) {
    let gate = ask::<Check>(base, json!({"target": "shop", "at": at}));
    (gate["items"][0]["status"].clone(), gate["objections"].as_array().unwrap().len())
}

#[test]
fn a_monitor_near_its_budget_is_stopped_at_the_same_revisions_in_a_replay() {
    // The budget is enough for one event, but not for all at once. A busy machine needs more.
    let (folder, live) = with_enough_seconds(|slack| {
        let folder = tempfile::tempdir().unwrap();
        let base = KnowledgeBase::open(folder.path(), &Options::default()).unwrap();
        let mut live = Vec::new();
        let mut step = |records: &[Value]| {
            let started = Instant::now();
            commit(&base, records);
            live.push(gate(&base, None));
            started.elapsed().as_secs_f64()
        };
        step(&[
            json!({"type": "property", "name": "works"}),
            json!({"type": "application", "name": "shop", "combination": "cart"}),
            json!({"type": "requirement", "name": "link", "rules": "slow", "application": "shop", "property": "works"}),
            monitor(3600.0),
        ]);
        let one_event = step(&[work(0)]);
        step(&[monitor(3.0 * one_event * slack as f64)]);
        (1..EVENTS).for_each(|number| _ = step(&[work(number)]));
        let endless = event("endless", "case", "work", 1_i64 << 52);
        step(std::slice::from_ref(&endless));
        step(&[retracted(&endless)]);
        (live[EVENTS + 1].1 == 0).then_some((folder, live))
    });
    assert_eq!(live[EVENTS + 1..EVENTS + 3], [(json!("failed"), 0), (json!("unknown"), 1)]);

    let reopened = || KnowledgeBase::open(folder.path(), &Options::default()).unwrap();
    let base = reopened();
    assert_eq!(Vec::from_iter((1..=base.revision()).map(|at| gate(&base, Some(at)))), live);
    // A baseline has all the events in one entry.
    let horizon = EVENTS as u64 + 2;
    base.compact(&Compact { horizon: Some(horizon), before: None }).unwrap();
    drop(base);
    assert_eq!(gate(&reopened(), Some(horizon)), live[EVENTS + 1]);
}
