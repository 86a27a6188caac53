//! An aggregate with a bound has an operator of its own, which is held here against a search.

use std::collections::BTreeSet;
use std::sync::Arc;

use corollary_engine::{Budget, Changes, Engine, Program, Source, Value};

const FORMS: [(&str, &str); 4] = [("min", "x >= t"), ("min", "t < x"), ("max", "x <= t"), ("max", "x < t")];

#[test]
fn the_nearest_value_follows_each_change() {
    for (seed, (of, extremes)) in
        (0..6).zip([("long", [i64::MIN, i64::MAX]), ("number", [i32::MIN.into(), i32::MAX.into()])].into_iter().cycle())
    {
        let mut text = format!(".decl ask(k: number, t: {of}) .decl mark(k: number, x: {of}) .input ask, mark\n");
        for (at, (aggregator, bound)) in FORMS.iter().enumerate() {
            text += &format!(
                ".decl near{at}(k: number, t: {of}, u: {of})
                near{at}(k, t, u) :- ask(k, t), u = {aggregator} x : {{ mark(k, x), {bound} }}.
                near{at}(9, t, u) :- ask(_, t), u = {aggregator} x : {{ mark(_, x), {bound} }}.\n"
            );
        }
        let program = Arc::new(Program::compile(&[Source { name: "nearest.dl", text: &text }]).unwrap());
        let mut engine = Engine::start(program.clone(), (1 + seed as usize % 3).try_into().unwrap()).unwrap();
        let (mut random, mut live) = (fastrand::Rng::with_seed(seed), [BTreeSet::new(), BTreeSet::new()]);
        for _ in 0..40 {
            let (commits, states): (Vec<_>, Vec<_>) = (0..random.usize(1..4))
                .map(|_| {
                    let mut changes = Changes::new(&program);
                    for _ in 0..random.usize(1..6) {
                        let (side, key, present) = (random.usize(..2), random.i64(0..2), random.bool());
                        let value = if random.u8(..8) == 0 { extremes[random.usize(..2)] } else { random.i64(-8..8) };
                        changes
                            .set(program.relation(["ask", "mark"][side]).unwrap(), &[key.into(), value.into()], present)
                            .unwrap();
                        if present {
                            live[side].insert((key, value))
                        } else {
                            live[side].remove(&(key, value))
                        };
                    }
                    (changes, live.clone())
                })
                .unzip();
            for (snapshot, [asks, marks]) in engine.commit_all(commits).unwrap().iter().zip(states) {
                for at in 0..FORMS.len() {
                    let expected = asks.iter().flat_map(|&(key, t)| [(key, t), (9, t)]).filter_map(|(key, t)| {
                        let own = marks.iter().filter(|mark| key == 9 || mark.0 == key).map(|mark| mark.1);
                        let beyond = own.filter(|&x| [x >= t, x > t, x <= t, x < t][at]);
                        Some([key, t, if at < 2 { beyond.min() } else { beyond.max() }?].map(Value::from).to_vec())
                    });
                    let found = snapshot.rows(program.relation(&format!("near{at}")).unwrap(), &[]);
                    assert_eq!(BTreeSet::from_iter(found), expected.collect(), "seed {seed}, {:?}", FORMS[at]);
                }
            }
        }
    }
}

#[test]
fn a_long_history_is_not_joined_with_itself() {
    let text = ".decl state(k: number, t: number, v: number) .input state .decl repeats(t: number)
        repeats(t) :- state(k, t, v), u = max x : { state(k, x, _), x < t }, state(k, u, v).";
    let (program, mut budget) =
        (Arc::new(Program::compile(&[Source { name: "long.dl", text }]).unwrap()), Budget::default());
    budget.rows = Some(200_000);
    let (mut engine, mut changes) =
        (Engine::start_within(program.clone(), 1.try_into().unwrap(), budget).unwrap(), Changes::new(&program));
    for time in 0..3000 {
        changes.insert(program.relation("state").unwrap(), &[0, time, time / 2 % 2].map(Value::from)).unwrap();
    }
    assert_eq!(engine.commit(changes).unwrap().count(program.relation("repeats").unwrap()), 1500);
}
