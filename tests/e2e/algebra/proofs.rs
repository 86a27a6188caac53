//! Checks what `why` says, step by step, against the naive model.

use std::collections::BTreeSet;

use corollary_base::{KnowledgeBase, Question};
use corollary_model::{Explanation, Inference, Status, Why};
use itertools::Itertools;
use serde_json::json;

use super::Cells;
use super::naive::{Fact, Facts, Model, Tree, word};

fn fact(step: &Inference) -> Fact {
    (Tree::of(&json!(step.combination)), step.property.to_string(), step.status.to_string())
}

/// Returns the rules that the proofs used.
pub fn check_all(base: &KnowledgeBase, model: &Model, cells: &Cells, asked: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let mut rules = BTreeSet::new();
    for (combination, property, status, basis) in cells.iter().filter(|cell| asked(&cell.0)) {
        let why = Why { target: combination.clone(), property: property.clone(), ..Why::default() };
        let explanation = why.ask(base).unwrap();
        assert_eq!(
            json!([explanation.cell.status, explanation.cell.basis]),
            json!([status, basis]),
            "{explanation:#?}"
        );
        check_conclusions(&explanation);
        check_is_well_founded(&explanation);
        for step in &explanation.steps {
            check_step(step, &explanation, model, cells);
            rules.insert(format!(
                "{}{}",
                step.rule,
                if step.premises.len() > 1 && step.declaration.is_some() { " of several" } else { "" }
            ));
        }
    }
    rules
}

fn check_conclusions(explanation: &Explanation) {
    let Explanation { cell, proofs, steps, lacks, .. } = explanation;
    assert!(
        proofs
            .iter()
            .all(|&at| (steps[at].combination.as_ref(), &steps[at].property)
                == (Some(&cell.combination), &cell.property))
    );
    let concluded = proofs.iter().map(|&at| steps[at].status).dedup().collect_vec();
    let leans_on_conflict = steps.iter().any(|step| step.in_conflict);
    match cell.status {
        Status::Conflict => assert_eq!(concluded, [Status::Passed, Status::Failed]),
        Status::Unknown => {
            assert!(!lacks.is_empty() && (concluded.is_empty() || leans_on_conflict), "{explanation:#?}")
        }
        Status::Infeasible => assert_eq!(concluded, [cell.status]),
        _ => assert!(concluded == [cell.status] && !leans_on_conflict, "{explanation:#?}"),
    }
}

fn check_is_well_founded(Explanation { steps, .. }: &Explanation) {
    let mut founded = BTreeSet::new();
    while founded.len() < steps.len() {
        let next = (0..steps.len())
            .find(|at| !founded.contains(at) && steps[*at].premises.iter().all(|p| founded.contains(p)));
        founded.insert(next.unwrap_or_else(|| panic!("a proof rests on itself: {steps:#?}")));
    }
}

fn check_step(step: &Inference, explanation: &Explanation, model: &Model, cells: &Cells) {
    let concluded = fact(step);
    let cell = cells
        .iter()
        .find(|cell| (&*cell.0, &*cell.1) == (step.combination.as_ref().unwrap().as_str(), &*step.property))
        .unwrap();
    assert_eq!(step.in_conflict, cell.2 == "conflict");
    assert_eq!(step.rule == "infeasible", cell.2 == "infeasible", "an infeasible cell gave evidence: {explanation:#?}");
    let follows = match step.rule.as_str() {
        "infeasible" => model.broken_by(&concluded.0).iter().any(|set| Some(set.text()) == step.declaration),
        "result" => {
            let agree = |r: &&serde_json::Value| {
                (Tree::of(&r["combination"]), word(&r["property"]), word(&r["status"])) == concluded
            };
            let sources = model.of_type("result").filter(agree).map(|result| word(&result["source"])).collect_vec();
            !sources.is_empty() && sources == step.results.iter().map(|result| result.source.to_string()).collect_vec()
        }
        rule => {
            let premises: Facts = step.premises.iter().map(|&at| fact(&explanation.steps[at])).collect();
            let about = premises.iter().chain([&concluded]).map(|fact| fact.0.clone()).collect();
            let rule = [rule].into_iter().chain(step.declaration.as_deref()).join(" ");
            model.consequences(&premises, &about).contains(&(concluded, rule))
        }
    };
    assert!(follows, "{step:#?} does not follow, in {explanation:#?}");
}
