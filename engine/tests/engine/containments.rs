//! Holds what snapshots say about containments against the naive evaluator, which compares every pair of sets.

use std::collections::BTreeSet;
use std::sync::Arc;

use corollary_engine::{
    Budget, Changes, Engine, EngineError, Interrupt, Neighbours, Placement, Program, Snapshot, Source,
};
use fastrand::Rng;

use crate::random::{numbers, values};
use crate::{explain, naive};

type Rows = BTreeSet<Vec<i64>>;

/// Ids of sets and of members overlap, so that sets are members too. Some are negative.
const IDS: std::ops::Range<i64> = -3..20;
const NEW_ID: i64 = 1000;

/// With `is_derived`, the members come out of a rule and not straight from an input.
fn program(is_derived: bool) -> Arc<Program> {
    let text = format!(
        ".decl given(whole: number, kind: number, rank: number, member: number) .input given
         .decl member(whole: number, kind: number, rank: number, member: number)
         member(w, k, r, m) :- given(w, k, r, m){}.
         .decl within(sub: number, whole: number, kind: number) containment of member
         .decl spans(s: number, w: number, kind: number, size: number, width: number, m: number) containment of member
         .decl inner(sub: number) inner(s) :- within(s, _, _).",
        if is_derived { ", r < 9" } else { "" }
    );
    Arc::new(Program::compile(&[Source { name: "sets.dl", text: &text }]).unwrap())
}

/// Sets of kind 1 are ranked. Those of kind -1 are rare, and outrank the other rows of their id.
fn random_set(rng: &mut Rng, id: i64) -> Vec<Vec<i64>> {
    let kind = [-1, 0, 0, 0, 0, 1, 1, 1][rng.usize(..8)];
    (0..rng.usize(1..6)).map(|_| vec![id, kind, rng.i64(0..3) * i64::from(kind == 1), rng.i64(-1..5)]).collect()
}

/// Sets come, go, gain rows and lose some, so that one set's rows end up in several runs.
fn random_changes(rng: &mut Rng, program: &Arc<Program>, members: &mut Rows) -> Changes {
    let before = members.clone();
    for _ in 0..[1, 2, 12][rng.usize(..3)] {
        let id = rng.i64(IDS);
        match rng.u8(..5) {
            0 => members.retain(|row| row[0] != id),
            1 | 2 => members.retain(|row| row[0] != id || rng.bool()),
            _ => members.extend(random_set(rng, id)),
        }
    }
    let mut changes = Changes::new(program);
    for row in before.symmetric_difference(members) {
        changes.set(program.relation("given").unwrap(), &values(row), members.contains(row)).unwrap();
    }
    changes
}

fn compare(snapshot: &Snapshot, members: &Rows, rng: &mut Rng, context: &str) {
    let relation = |name| snapshot.program().relation(name).unwrap();
    let spans = naive::containment(members);
    let within = Rows::from_iter(spans.iter().map(|row| row[..3].to_vec()));
    let by_one_end = IDS.flat_map(|id| [vec![Some(id)], vec![None, Some(id)]]);
    for pattern in by_one_end.chain([vec![], vec![None, None, Some(1)], vec![Some(2), Some(7)]]) {
        let fits = |row: &&Vec<i64>| row.iter().zip(&pattern).all(|(own, wanted)| wanted.is_none_or(|id| id == *own));
        for (name, all) in [("within", &within), ("spans", &spans)] {
            let found = snapshot.matching(relation(name), &Vec::from_iter(pattern.iter().map(|id| id.map(Into::into))));
            let found = Vec::from_iter(found.iter().map(|row| numbers(row)));
            assert_eq!(found, Vec::from_iter(all.iter().filter(fits).cloned()), "{name}{pattern:?}, {context}");
        }
    }

    if let Some(first) = within.first() {
        let proof = explain(snapshot, relation("inner"), &values(&first[..1])).expect(context);
        assert_eq!(&numbers(&proof.steps[1].row), first, "{context}");
    }

    for _ in 0..3 {
        let mut new = random_set(rng, NEW_ID);
        // No set has this member yet.
        new.extend((rng.u8(..4) == 0).then(|| vec![NEW_ID, new[0][1], 0, 500]));
        let edges = naive::containment(&members.iter().chain(&new).cloned().collect());
        let far_ends = |near: usize| {
            let ends = edges.iter().filter(|row| row[near] == NEW_ID).map(|row| row[1 - near] as i32);
            Vec::from_iter(BTreeSet::from_iter(ends))
        };
        let ranked = Vec::from_iter(new.iter().map(|row| (row[2] as i32, row[3] as i32)));
        let found = snapshot.neighbours(relation("within"), &new[0][1].into(), &ranked).unwrap();
        assert_eq!(found, Neighbours { subs: far_ends(1), wholes: far_ends(0) }, "{new:?}, {context}");
    }
}

/// Half of the snapshots are read at once. All are read after the later commits, when the engine is gone.
pub fn check(seed: u64, placement: &Placement) {
    let (mut rng, program) = (Rng::with_seed(seed), program(seed % 2 == 1));
    let mut engine = Engine::start_on(program.clone(), placement, Budget::default(), Interrupt::default()).unwrap();
    let mut members = Rows::new();
    let mut history = vec![(engine.snapshot().clone(), members.clone())];
    for _ in 0..10 {
        let count = rng.usize(1..4);
        let commit = |_| (random_changes(&mut rng, &program, &mut members), members.clone());
        let (commits, states): (Vec<_>, Vec<_>) = (0..count).map(commit).unzip();
        history.extend(engine.commit_all(commits).unwrap().into_iter().zip(states));
        if rng.bool() {
            compare(engine.snapshot(), &members, &mut rng, &format!("seed {seed}, latest of {}", history.len()));
        }
    }
    drop(engine);
    // A run's signatures are made for the first snapshot that reads it, and must serve the others.
    rng.shuffle(&mut history);
    for (snapshot, members) in &history {
        compare(snapshot, members, &mut rng, &format!("seed {seed}, {members:?}"));
    }
}

#[test]
fn old_snapshots_give_the_rows_the_proofs_and_the_neighbours_of_the_naive_evaluator() {
    for seed in 0..crate::random::seeds().end / 10 {
        check(seed, &Placement::Threads((1 + seed as usize % 3).try_into().unwrap()));
    }
}

#[test]
fn neighbours_are_refused_for_another_relation_and_for_a_kind_of_another_type() {
    let program = program(false);
    let snapshot = Engine::start(program.clone(), 1.try_into().unwrap()).unwrap().snapshot().clone();
    let ask = |name, kind| snapshot.neighbours(program.relation(name).unwrap(), &kind, &[(0, 1)]);
    assert!(matches!(ask("member", 0.into()), Err(EngineError::NotAContainment(_))));
    assert!(matches!(ask("within", "set".into()), Err(EngineError::BadRow { .. })));
}
