//! Each pattern against a naive check, as events, requirements and the ends of cases come and go.

use std::collections::BTreeSet;

use corollary_model::{ChangeFilter, Deviations, RequirementPattern, Scope};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{ask, commit, empty_base, event, retracted, rows, seeds, shake};

const CASES: [&str; 2] = ["one", "two"];

pub fn random_event(random: &mut fastrand::Rng, id: u32, time: i64) -> Value {
    let mut new = event(&id.to_string(), random.choice(CASES).unwrap(), random.choice(["a", "b", "c"]).unwrap(), time);
    new["attributes"] = json!({"by": random.choice([json!(1), json!(2), json!(null)]), "on": random.choice([json!("x"), json!("x"), json!("y"), json!(null)])});
    new
}

pub fn random_requirement(random: &mut fastrand::Rng) -> Value {
    let pattern = random.choice(RequirementPattern::ALL).unwrap().word();
    let mut new = json!({"type": "requirement", "name": format!("r{}", random.u8(..10)), "pattern": pattern});
    new["target"] = random.choice(if pattern == "between" { &["b"][..] } else { &["a", "b", "b"] }).copied().into();
    if !["existence", "absence"].contains(&pattern) {
        (new["when"], new["same"]) = ("a".into(), random.choice([json!(null), json!(["on"])]).unwrap());
    }
    new["within"] =
        (["response", "precedence", "no-response"].contains(&pattern) && random.bool()).then(|| random.u8(..5)).into();
    new["attribute"] = (pattern == "separation").then_some("by").into();
    new["where"] = (random.u8(..5) == 0).then(|| json!({"by": 1})).into();
    new
}

/// Each offending time, with whether it is violated.
fn naive(requirement: &Value, case: &[&Value], is_closed: bool, now: i64) -> Vec<(Option<i64>, bool)> {
    let time = |event: &Value| event["time"].as_i64().unwrap();
    let seen = case
        .iter()
        .copied()
        .filter(|event| requirement["where"].is_null() || event["attributes"]["by"] == 1)
        .collect_vec();
    let named = |role: &'static str| seen.iter().copied().filter(move |event| event["name"] == requirement[role]);
    let share = |one: &Value, other: &Value, key: &str| {
        !one["attributes"][key].is_null() && one["attributes"][key] == other["attributes"][key]
    };
    let agree = |one: &Value, other: &Value| {
        one["id"] != other["id"] && (requirement["same"].is_null() || share(one, other, "on"))
    };
    let has_target = |when: &Value, from: i64, to: i64| {
        named("target").any(|other| agree(when, other) && (from..=to).contains(&time(other)))
    };
    let within = requirement["within"].as_i64().unwrap_or(1000);
    let violated = |event| (Some(time(event)), true);
    match requirement["pattern"].as_str().unwrap() {
        "response" => {
            let unmet = named("when").filter(|when| !has_target(when, time(when), time(when) + within));
            unmet.map(|when| (Some(time(when)), is_closed || now > time(when) + within)).collect()
        }
        "precedence" => {
            named("when").filter(|when| !has_target(when, time(when) - within, time(when))).map(violated).collect()
        }
        "no-response" => {
            named("when").filter(|when| has_target(when, time(when), time(when) + within)).map(violated).collect()
        }
        "absence" => named("target").map(violated).collect(),
        "existence" => {
            let exists = !seen.is_empty() || (is_closed && requirement["where"].is_null());
            Vec::from_iter(
                (exists && named("target").count() == 0)
                    .then(|| (seen.iter().map(|event| time(event)).min(), is_closed)),
            )
        }
        "separation" => named("when")
            .filter(|when| named("target").any(|other| agree(when, other) && share(when, other, "by")))
            .map(violated)
            .collect(),
        _ => {
            let whens = named("when").sorted_by_key(|when| time(when)).collect_vec();
            let follows_at_once = |&(at, when): &(usize, &&Value)| {
                whens[..at]
                    .iter()
                    .rfind(|other| agree(when, other))
                    .is_some_and(|last| !has_target(when, time(last), time(when)))
            };
            whens.iter().enumerate().filter(follows_at_once).map(|(_, when)| violated(when)).collect()
        }
    }
}

fn expected(requirements: &[Value], events: &[Value], closed: &[Value], now: i64) -> Vec<String> {
    let rows = requirements.iter().cartesian_product(CASES).flat_map(|(requirement, case)| {
        let own = events.iter().filter(|event| event["case"] == case).collect_vec();
        naive(requirement, &own, closed.iter().any(|close| close["case"] == case), now).into_iter().map(
            move |(time, is_violated)| {
                format!(
                    "{} {case} {} {}",
                    requirement["name"].as_str().unwrap(),
                    json!(time),
                    if is_violated { "violated" } else { "pending" }
                )
            },
        )
    });
    rows.sorted().collect()
}

#[test]
fn each_pattern_agrees_with_a_naive_check_and_so_does_the_stream() {
    let mut seen = BTreeSet::new();
    for seed in seeds(24) {
        let (mut random, base) = (fastrand::Rng::with_seed(seed), empty_base(1 + seed as usize % 3));
        let (mut requirements, mut events, mut closed, mut streamed) =
            (Vec::new(), Vec::new(), Vec::<Value>::new(), BTreeSet::new());
        for revision in 0..16 {
            let mut records = shake(&mut random, &mut events, "id", |random| {
                let (id, time) = (random.u32(..40), random.i64(-3..12));
                random_event(random, id, time)
            });
            if revision < 2 || random.u8(..4) == 0 {
                records.extend(shake(&mut random, &mut requirements, "name", random_requirement));
            }
            match closed.pop_if(|_| random.u8(..3) == 0) {
                Some(close) => records.push(retracted(&close)),
                None if closed.is_empty() && random.bool() => {
                    records.push(closed.push_mut(json!({"type": "close", "case": random.choice(CASES)})).clone())
                }
                None => {}
            }
            // A dry run leaves no trace.
            base.latest()
                .unwrap()
                .preview(
                    serde_json::from_value::<Vec<_>>(events.iter().step_by(2).map(retracted).collect()).unwrap().into(),
                )
                .unwrap();
            commit(&base, &records);

            let (clock, other) =
                (events.iter().filter_map(|event| event["time"].as_i64()).max().unwrap_or(0), random.i64(0..20));
            let page = ask::<Deviations>(&base, json!({"why": true}));
            assert_eq!(
                rows(&page).into_iter().sorted().collect_vec(),
                expected(&requirements, &events, &closed, clock),
                "seed {seed}, revision {revision}"
            );
            let later = rows(&ask::<Deviations>(&base, json!({"now": other.to_string()})));
            assert_eq!(
                later.into_iter().sorted().collect_vec(),
                expected(&requirements, &events, &closed, other),
                "seed {seed}"
            );

            let key = |row: &Value, state: &str| {
                json!([row["requirement"], row["case"], row["time"], row["event"], row[state]]).to_string()
            };
            for change in base.changes_after(revision).unwrap()[0]
                .deviations(&ChangeFilter::default(), &Scope::ALL)
                .map(|change| json!(change))
            {
                assert_eq!(streamed.remove(&key(&change, "from")), !change["from"].is_null());
                streamed.extend((!change["to"].is_null()).then(|| key(&change, "to")));
            }
            let items = page["items"].as_array().unwrap();
            assert_eq!(streamed, items.iter().map(|row| key(row, "state")).collect());
            for row in items {
                let pattern = &requirements.iter().find(|each| each["name"] == row["requirement"]).unwrap()["pattern"];
                let least = if ["no-response", "separation", "between"].iter().any(|own| pattern == own) {
                    2
                } else {
                    usize::from(!row["time"].is_null())
                };
                assert!(row["events"].as_array().map_or(0, Vec::len) >= least, "seed {seed}: {row}");
                seen.insert(format!("{pattern} {}", row["state"]));
            }
        }
    }
    assert_eq!(seen.len(), 9, "{seen:?}");
}
