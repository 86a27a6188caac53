//! Writers and readers that keep a cluster busy, and the one machine that their answers are then held against.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use super::eventually;
use crate::service::harness::{Http, JSON, Server, application, result};
use crate::support::Sandbox;

const APPLICATIONS: usize = 12;
const POLICY: &str = r#"
    .decl deny(application: symbol, reason: symbol)
    deny(app, cat("like ", other)) :- status(other, "builds", $Failed, _), uses(other, "c0"), uses(app, "c0").
"#;

pub struct Load {
    http: Http,
    is_over: AtomicBool,
    acknowledged: AtomicU64,
    answered: AtomicU64,
    pub refused: AtomicU64,
    transactions: Mutex<BTreeMap<u64, (Value, Value)>>,
    /// By the revision that each names.
    answers: Mutex<BTreeMap<u64, Vec<(String, Value)>>>,
}

fn combination(random: &mut Rng, most: usize) -> String {
    format!("set({})", (0..random.usize(1..=most)).map(|_| format!("c{}", random.u8(..7))).join(", "))
}

fn first_records() -> Value {
    let records = [
        json!({"type": "property", "name": "builds", "attributes": ["any-fail", "all-agree"]}),
        json!({"type": "property", "name": "prompt", "required": false}),
        json!({"type": "rules", "name": "policy", "text": POLICY}),
    ];
    let applications =
        (0..APPLICATIONS).map(|n| application(&format!("a{n}"), &format!("set(c{}, c{})", n % 7, n % 5)));
    let promise = json!({"type": "requirement", "name": "ship", "pattern": "response", "when": "pay", "target": "ship",
        "within": 30, "application": "a0", "property": "prompt"});
    records.into_iter().chain(applications).chain([promise]).collect()
}

fn record(random: &mut Rng) -> Value {
    match random.u8(..4) {
        0 => application(&format!("a{}", random.usize(..APPLICATIONS)), &combination(random, 4)),
        1 => json!({"type": "event", "id": format!("e{}", random.u8(..20)), "case": format!("case-{}", random.u8(..4)),
            "name": random.choice(["pay", "ship"]), "time": random.u8(..100)}),
        _ => result(&combination(random, 2), "builds", ["passed", "passed", "unknown", "failed"][random.usize(..4)]),
    }
}

fn question(random: &mut Rng) -> String {
    let target = format!("target=a{}", random.usize(..APPLICATIONS));
    match random.u8(..6) {
        0 => "/v1/status?all=true".into(),
        1 => format!("/v1/check?{target}"),
        2 => format!("/v1/why?{target}&property=builds"),
        3 => format!("/v1/status?target={}", combination(random, 5)),
        4 => "/v1/query?query=deny".into(),
        _ => "/v1/deviations".into(),
    }
}

/// Arrival times are the only difference that is allowed.
fn timeless(answer: Value) -> Value {
    match answer {
        Value::Object(fields) => fields.into_iter().map(|(name, value)| (name, timeless(value))).collect(),
        Value::Array(items) => items.into_iter().map(timeless).collect(),
        Value::String(text) => text.split(' ').filter(|word| word.parse::<jiff::Timestamp>().is_err()).join(" ").into(),
        other => other,
    }
}

impl Load {
    /// Runs `faults` under load, and then checks every receipt and every answer. What `faults` gives lives until then.
    pub fn endure<T>(http: &Http, faults: impl FnOnce(&Load) -> T) {
        let (is_over, acknowledged, answered, refused, transactions, answers) = Default::default();
        let load = &Load { http: http.clone(), is_over, acknowledged, answered, refused, transactions, answers };
        load.write("first", first_records());
        let _kept = std::thread::scope(|scope| {
            for seed in 0..5 {
                scope.spawn(move || {
                    let mut random = Rng::with_seed(seed);
                    while !load.is_over.load(SeqCst) {
                        match seed {
                            ..2 => {
                                load.write(&random.u64(..).to_string(), (0..3).map(|_| record(&mut random)).collect())
                            }
                            _ => load.read(question(&mut random)),
                        }
                        std::thread::sleep(Duration::from_millis(random.u64(..60)));
                    }
                });
            }
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| faults(load)));
            load.is_over.store(true, SeqCst);
            outcome.unwrap()
        });
        load.check();
    }

    /// Waits until more has been written and read.
    pub fn goes_on(&self) {
        let counts = || [&self.acknowledged, &self.answered].map(|count| count.load(SeqCst));
        let before = counts();
        eventually("progress", || counts().iter().zip(before).all(|(now, then)| *now > then + 8).then_some(()));
    }

    /// `None` if the server is away, or says to come back.
    fn attempt(&self, route: &str, headers: &[(&str, &str)], body: &str) -> Option<Value> {
        let answer = self.http.attempt(route, headers, body).ok()?;
        if answer.status == 503 && answer.headers.contains_key("retry-after") {
            self.refused.fetch_add(1, SeqCst);
            return None;
        }
        Some(answer.ok())
    }

    fn write(&self, key: &str, records: Value) {
        let send = || self.attempt("POST /v1/transactions", &[JSON, ("idempotency-key", key)], &records.to_string());
        let receipt = eventually("a receipt", send);
        let revision = receipt["revision"].as_u64().unwrap();
        let twin = self.transactions.lock().unwrap().insert(revision, (records, receipt));
        assert_eq!(twin, None, "revision {revision} was given out twice");
        self.acknowledged.fetch_max(revision, SeqCst);
    }

    fn read(&self, path: String) {
        let acknowledged = self.acknowledged.load(SeqCst);
        let Some(answer) = self.attempt(&format!("GET {path}"), &[], "") else { return };
        let revision = answer["revision"].as_u64().unwrap();
        assert!(revision >= acknowledged, "{path} was answered at {revision}, after {acknowledged} was acknowledged");
        self.answers.lock().unwrap().entry(revision).or_default().push((path, timeless(answer)));
        self.answered.fetch_add(1, SeqCst);
    }

    fn check(&self) {
        let (sandbox, mut answers) = (Sandbox::new(), self.answers.lock().unwrap());
        let (alone, mut decisions) = (Server::start(&sandbox), Vec::new());
        for (revision, (records, receipt)) in &*self.transactions.lock().unwrap() {
            assert_eq!(alone.commit(records.clone()).ok(), *receipt);
            for (path, answer) in answers.remove(revision).unwrap_or_default() {
                assert_eq!(answer, timeless(alone.get(&path).ok()), "{path} at {revision}");
                decisions.extend(answer["decision"].as_str().map(String::from));
            }
        }
        assert!(answers.is_empty(), "there are answers at revisions that nobody wrote");
        assert!(!decisions.iter().all_equal(), "the load decides too little");
        let all = |http: &Http| {
            eventually("an answer", || {
                http.attempt("GET /v1/status?all=true", &[], "").ok().filter(|own| own.status == 200)
            })
        };
        assert_eq!(all(&self.http).text, all(&alone).text);
    }
}
