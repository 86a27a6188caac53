//! The built-in relations, kept up to date change by change, are those of a base that starts from the same records.

use corollary_base::{KnowledgeBase, Options, Question};
use corollary_model::{Query, Record, RuleSets, Status, Statuses};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{retracted, rules};

fn random_record(rng: &mut Rng) -> Value {
    let mut pick = |words: &str| rng.choice(Vec::from_iter(words.split(' '))).unwrap().to_string();
    let (name, property, combination) =
        (pick("a b c d"), pick("p q r"), pick("x y set(x,y) set(x,z) set(x,y,z) sequence(y,x)"));
    let record = match &*pick("property application application result result component waiver") {
        "property" => {
            json!({"type": "property", "name": property, "attributes": [pick("any-fail cover")], "required": pick("y n") == "y"})
        }
        "application" => {
            let requires = (pick("y n n") == "y").then_some([property]);
            json!({"type": "application", "name": name, "combination": combination, "tenant": pick("s s t"), "requires": requires})
        }
        "result" => {
            json!({"type": "result", "combination": combination, "property": property, "status": pick("passed failed unknown")})
        }
        "component" => json!({"type": "component", "name": pick("x y"), "kind": pick("ui data")}),
        _ => {
            json!({"type": "waiver", "application": name, "property": property, "reason": "r", "expires": "2999-01-01T00:00:00Z"})
        }
    };
    if rng.u8(..4) == 0 { retracted(record) } else { record }
}

fn rows(base: &KnowledgeBase, text: &str, at: Option<u64>) -> Value {
    let query = Query { query: text.into(), at, ..Query::default() };
    json!(query.ask(base).unwrap().rows)
}

#[test]
fn each_built_in_relation_follows_random_transactions() {
    let options = Options { workers: 1.try_into().unwrap(), ..Options::default() };
    let mut statuses = 0;
    for seed in 0..8 {
        let (mut rng, base) = (Rng::with_seed(seed), KnowledgeBase::in_memory(&options).unwrap());
        let commit = |records: Value| base.commit(serde_json::from_value::<Vec<Record>>(records).unwrap().into());
        commit(json!([rules("own", ".decl passes(a: symbol, p: symbol) passes(a, p) :- status(a, p, $Passed, _).")]))
            .unwrap();
        let built_in = RuleSets::default().ask(&base).unwrap().built_in;
        let (names, mut seen) = (Vec::from_iter(built_in.iter().map(|own| &*own.name).chain(["passes"])), Vec::new());
        for step in 0..80 {
            // Many are refused, as for an unknown property.
            let is_stored = commit((0..rng.usize(1..3)).map(|_| random_record(&mut rng)).collect()).is_ok();
            if is_stored && rng.u8(..3) > 0 {
                let answers = Vec::from_iter(names.iter().map(|name| rows(&base, name, None)));
                let cells = Statuses::default().ask(&base).unwrap().items;
                let passed = cells.iter().filter(|cell| cell.status == Status::Passed);
                assert_eq!(
                    answers[names.len() - 1],
                    passed.map(|cell| json!([cell.application, cell.property])).collect::<Value>()
                );
                statuses += cells.len();
                seen.extend((step % 8 == 0).then_some((base.revision(), answers)));
            }
        }
        commit(json!([])).unwrap();
        for (revision, answers) in seen {
            let fresh = Vec::from_iter(names.iter().map(|name| rows(&base, name, Some(revision))));
            assert_eq!(answers, fresh, "seed {seed}, revision {revision}");
        }
    }
    assert!(statuses > 500, "{statuses}");
}
