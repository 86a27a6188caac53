//! The interval rules against the paper's axioms, which are evaluated here point by point.

use std::collections::BTreeSet;

use corollary_model::{Fluents, Query};
use itertools::{Itertools, iproduct};
use serde_json::{Value, json};

use super::{ask, commit, empty_base, event, listed, seeds, shake};
use crate::support::{Sandbox, project};

const END: i64 = 12;
const SUBJECTS: [&str; 2] = ["p", "q"];
const VALUES: [&str; 3] = ["a", "b", "c"];

/// One value of one fluent, which is what the axioms speak of.
struct Pair<'a> {
    events: Vec<&'a Value>,
    value: &'a str,
    /// The value that the fluent starts with, or false, or null.
    initially: &'a Value,
}

impl Pair<'_> {
    fn happens(&self, t: i64, fits: impl Fn(&str, bool) -> bool) -> bool {
        let is_it = |event: &&Value| fits(event["name"].as_str().unwrap(), event["attributes"]["value"] == self.value);
        self.events.iter().any(|event| event["time"] == t && is_it(event))
    }

    fn initiates(&self, t: i64) -> bool {
        self.happens(t, |name, is_own| name == "set" && is_own)
    }

    fn terminates(&self, t: i64) -> bool {
        self.happens(t, |name, is_own| name == "clear" || (name == "unset" && is_own) || (name == "set" && !is_own))
    }

    fn clipped(&self, t1: i64, t2: i64) -> bool {
        (t1..t2).any(|t| self.terminates(t))
    }

    fn declipped(&self, t1: i64, t2: i64) -> bool {
        (t1..t2).any(|t| self.initiates(t))
    }

    fn holds_at(&self, t2: i64) -> bool {
        (-END..t2).any(|t1| self.initiates(t1) && !self.clipped(t1, t2))
            || (self.initially == self.value && !self.clipped(-END, t2))
    }

    /// A termination wins over an initiation of its own time, where the paper's axioms conclude nothing.
    fn holds_not_at(&self, t2: i64) -> bool {
        (-END..t2).any(|t1| self.terminates(t1) && !self.declipped(t1 + 1, t2))
            || (!self.initially.is_null() && self.initially != self.value && !self.declipped(-END, t2))
    }
}

fn setup(initial: &[Value; 2]) -> Vec<Value> {
    let text = format!(
        "#include \"events.dl\"
        .decl at(t: long) at(t) :- t = range(to_long(-{END}), to_long({END})).
        .decl fluent(s: symbol, v: symbol) {}
        ec.asks(s, \"f\", t) :- fluent(s, _), at(t).
        ec.asks_intervals(\"f\").
        ec.asks_between(s, \"f\", t1, t2, v) :- fluent(s, v), at(t1), at(t2), t1 < t2.",
        iproduct!(SUBJECTS, VALUES).map(|(subject, value)| format!("fluent(\"{subject}\", \"{value}\").")).join(" ")
    );
    let fluents = SUBJECTS.iter().zip(initial).filter(|(_, value)| !value.is_null()).map(|(subject, value)| {
        json!({"type": "fluent", "name": "f", "arguments": [subject], "initially": value.is_string(), "value": value.as_str()})
    });
    let effects = [
        json!({"type": "effect", "name": "1", "when": "set", "initiates": "f", "arguments": ["of"], "value_of": "value"}),
        json!({"type": "effect", "name": "2", "when": "unset", "terminates": "f", "arguments": ["of"], "value_of": "value"}),
        json!({"type": "effect", "name": "3", "when": "clear", "terminates": "f", "arguments": ["of"]}),
    ];
    fluents
        .chain(effects)
        .chain([json!({"type": "rules", "name": "probe", "text": text, "max_seconds": 600})])
        .collect()
}

#[test]
fn intervals_agree_with_the_axioms_at_each_point() {
    let mut seen = BTreeSet::new();
    for seed in seeds(8) {
        let (mut random, mut live) = (fastrand::Rng::with_seed(seed), Vec::new());
        let initial = [(); 2].map(|()| random.choice([json!(null), json!(false), json!("a")]).unwrap());
        let base = empty_base(1 + seed as usize % 2);
        commit(&base, &setup(&initial));
        for _ in 0..8 {
            let records = shake(&mut random, &mut live, "id", |random| {
                let name = random.choice(["set", "set", "set", "unset", "clear"]).unwrap();
                let mut new = event(&random.u8(..40).to_string(), "case", name, random.i64(-6..6));
                new["attributes"] = json!({"of": random.choice(SUBJECTS), "value": random.choice(VALUES)});
                new
            });
            commit(&base, &records);
            let relation = |name: &str| {
                let answer = ask::<Query>(&base, json!({"query": name, "rules": "probe"}));
                BTreeSet::from_iter(answer["rows"].as_array().unwrap().iter().map(Value::to_string))
            };
            let [holds, clipped, declipped] = ["ec.holds_at", "ec.clipped", "ec.declipped"].map(relation);
            let intervals = ask::<Fluents>(&base, json!({}))["items"].as_array().unwrap().clone();
            assert!(
                intervals
                    .iter()
                    .tuple_windows()
                    .all(|(one, next)| one["subject"] != next["subject"] || one["value"] != next["value"])
            );
            assert_eq!(
                relation("ec.holds_for").len(),
                intervals.iter().filter(|each| !each["value"].is_null()).count()
            );

            for ((subject, initially), value, t) in iproduct!(SUBJECTS.iter().zip(&initial), VALUES, -END..END) {
                let events = live.iter().filter(|event| event["attributes"]["of"] == *subject).collect();
                let (pair, context) =
                    (Pair { events, value, initially }, format!("seed {seed}: f({subject}) = {value} at {t}"));
                let is_within = |each: &&Value| {
                    each["subject"] == *subject
                        && each["from"].as_i64().is_none_or(|from| from < t)
                        && each["to"].as_i64().is_none_or(|to| t <= to)
                };
                let ours = intervals.iter().filter(is_within).at_most_one().unwrap().map(|each| each["value"] == value);
                let has_only_unset =
                    pair.events.iter().all(|event| event["name"] == "unset" || event["time"].as_i64() >= Some(t));
                let expected = (pair.holds_at(t) || pair.holds_not_at(t)).then(|| pair.holds_at(t));
                // That one value is terminated does not tell what a fluent is.
                assert_eq!(ours, expected.filter(|_| !initially.is_null() || !has_only_unset), "{context}");
                assert_eq!(holds.contains(&json!([subject, "f", t, value]).to_string()), pair.holds_at(t), "{context}");
                for later in t + 1..END {
                    let row = json!([subject, "f", t, later, value]).to_string();
                    let found = (clipped.contains(&row), declipped.contains(&row));
                    assert_eq!(found, (pair.clipped(t, later), pair.declipped(t, later)), "{context} to {later}");
                }
                seen.insert(ours);
            }
        }
    }
    assert_eq!(seen.len(), 3);
}

#[test]
fn the_car_rental_log_has_its_two_deviations() {
    let run = |command: &str| {
        Sandbox::new().run(&format!("{command} --format json --from '{}'", project("datasets/car-rental")))
    };
    assert_eq!(listed(run("deviations").exits(1)), ["R1 crs 27 violated", "R2 crs 51 violated"]);
    let page = run("deviations --why").json();
    let ids = |at: usize| {
        page["items"][at]["events"].as_array().unwrap().iter().map(|event| event["id"].as_str().unwrap()).join(" ")
    };
    assert_eq!([ids(0), ids(1)], ["L1 L4", "L8 L12"]);
    for (time, value) in [(29, json!(null)), (30, json!("no")), (54, json!("no")), (55, json!("yes"))] {
        assert_eq!(run(&format!("fluents 'available(veh2)' --time {time}")).json()["items"][0]["value"], value);
    }
    assert_eq!(run("timeline crs").json()["items"][3]["effects"], json!(["initiates available(veh2) = no"]));
    run("fluents availabel").exits(2).says("did you mean `available`");
    run("deviations R7").exits(2).says("unknown requirement");
    run("timeline crx").exits(2).says("did you mean `crs`");
}

#[test]
fn effects_rest_on_other_fluents_layer_by_layer() {
    let run = |command: &str| {
        Sandbox::new().run(&format!("{command} --format json --from '{}'", project("datasets/authorization")))
    };
    assert_eq!(
        listed(run("deviations authorized").exits(1)),
        ["authorized payment-2 2026-03-02T09:30:00Z violated", "authorized payment-4 2026-03-02T23:00:00Z violated"]
    );
    assert_eq!(run("fluents 'on-duty(user-1)'").json()["items"][0]["to"], "2026-03-02T17:00:00Z");
    assert_eq!(run("query 'happens(e, _, \"approve\", _)'").json()["count"], 4);
}
