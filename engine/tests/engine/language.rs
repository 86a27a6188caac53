//! What random programs over small numbers do not reach.

use std::sync::Arc;

use corollary_engine::{Changes, Engine, EngineError, Program, Snapshot, Source, Value};

fn start(text: &str) -> Engine {
    let program = Program::compile(&[Source { name: "test.dl", text }]).unwrap_or_else(|error| panic!("{error}"));
    Engine::start(Arc::new(program), 2.try_into().unwrap()).unwrap()
}

fn set(engine: &mut Engine, name: &str, rows: impl IntoIterator<Item = Vec<Value>>, present: bool) -> Snapshot {
    let mut changes = Changes::new(engine.program());
    for row in rows {
        changes.set(engine.program().relation(name).unwrap(), &row, present).unwrap();
    }
    engine.commit(changes).unwrap()
}

fn rows(engine: &Engine, name: &str) -> Vec<Vec<Value>> {
    let mut rows = engine.snapshot().rows(engine.program().relation(name).unwrap(), &[]);
    rows.sort();
    rows
}

fn numbers<const N: usize>(row: [i64; N]) -> Vec<Value> {
    row.map(Value::from).into()
}

#[test]
fn a_number_wraps_at_32_bits_and_a_long_does_not() {
    let engine = start(
        ".decl r(a: number, b: long, c: number, d: number, e: number, f: number)
         r(x + 1, as(x, long) + 1, -7 / 2, -7 % 2, max(2, 3) * -min(4, 5), 0x10 + 0b11) :- x = 2147483647.",
    );
    assert_eq!(rows(&engine, "r"), [numbers([-2147483648, 2147483648, -3, -1, -12, 19])]);
}

#[test]
fn binomial_saturates() {
    let engine =
        start(".decl r(a: number, b: number, c: number) r(binomial(10, 2), binomial(2, 3), binomial(500, 250)).");
    assert_eq!(rows(&engine, "r"), [numbers([45, 0, i32::MAX.into()])]);
}

#[test]
fn wide_rows_join_and_aggregate() {
    let mut engine = start(
        ".decl event(case: symbol, name: symbol, by: symbol, time: long)
         .input event
         .decl span(case: symbol, first: long, length: long, total: long)
         span(c, f, l - f, s) :- event(c, \"start\", _, _),
             f = min t : event(c, _, _, t), l = max t : event(c, _, _, t), s = sum t : event(c, _, _, t).",
    );
    let event = |name: &str, time: i64| vec!["a".into(), name.into(), "me".into(), time.into()];
    set(&mut engine, "event", [event("start", -5), event("pay", 1 << 40), event("end", 3 << 40)], true);
    assert_eq!(rows(&engine, "span"), [["a".into(), (-5).into(), ((3 << 40) + 5).into(), ((4 << 40) - 5).into()]]);
    set(&mut engine, "event", [event("end", 3 << 40)], false);
    assert_eq!(rows(&engine, "span"), [["a".into(), (-5).into(), ((1 << 40) + 5).into(), ((1 << 40) - 5).into()]]);
}

#[test]
fn each_instance_of_a_component_has_its_own_relations() {
    let engine = start(
        ".type Colour = Red {} | Green {}
         .decl next(a: Colour, b: Colour)
         next($Red, $Green).
         .comp Reach { .decl at(c: Colour)  at(b) :- at(a), next(a, b). }
         .init one = Reach
         .init two = Reach
         one.at($Red). two.at($Green()).",
    );
    let colour = |name| vec![Value::from(engine.program().variant(name).unwrap())];
    assert_eq!(rows(&engine, "one.at"), [colour("Red"), colour("Green")]);
    assert_eq!(rows(&engine, "two.at"), [colour("Green")]);
}

#[test]
fn a_division_by_zero_is_reported_until_its_fact_is_retracted() {
    let mut engine = start(
        ".decl n(x: number) .input n
         .decl guarded(x: number)  guarded(y) :- y = 12 / x, n(x), x != 0.
         .decl share(x: number)  @[name = \"careless\"] share(12 / x) :- n(x).",
    );
    assert_eq!(
        set(&mut engine, "n", [numbers([0]), numbers([4])], true).faults(),
        ["the rule `careless` divides by zero"]
    );
    assert_eq!(set(&mut engine, "n", [numbers([6])], true).faults(), ["the rule `careless` divides by zero"]);
    assert_eq!(rows(&engine, "share"), [numbers([2]), numbers([3])]);
    assert!(set(&mut engine, "n", [numbers([0])], false).faults().is_empty());
}

#[test]
fn an_input_can_have_rules_and_be_an_equivalence() {
    let mut engine = start(".decl same(a: number, b: number) eqrel .input same  same(1, 2).");
    assert_eq!(set(&mut engine, "same", [numbers([3, 2])], true).count(engine.program().relation("same").unwrap()), 9);
    set(&mut engine, "same", [numbers([3, 2]), numbers([1, 2])], false);
    assert_eq!(rows(&engine, "same"), [[1, 1], [1, 2], [2, 1], [2, 2]].map(numbers));
}

/// Enough rows for an index to be made.
#[test]
fn a_snapshot_finds_rows_by_any_column_after_retractions() {
    let mut engine = start(".decl n(a: number, b: number, c: number) .input n");
    let row = |n: i64| numbers([n % 2, n, n % 50]);
    set(&mut engine, "n", (0..5000).map(row), true);
    for step in 2..5 {
        let snapshot = set(&mut engine, "n", (0..5000).step_by(step * step).map(row), false);
        let mut expected = rows(&engine, "n");
        expected.retain(|row| row[2] == 8.into());
        for first in [None, Some(0.into())] {
            let pattern = [first, None, Some(8.into())];
            assert_eq!(snapshot.matching(engine.program().relation("n").unwrap(), &pattern), expected);
        }
    }
}

#[test]
fn a_snapshot_outlives_later_commits_and_the_engine() {
    let mut engine = start(".decl name(x: symbol) .input name");
    let name = engine.program().relation("name").unwrap();
    let early = set(&mut engine, "name", [vec!["first".into()]], true);
    set(&mut engine, "name", [vec!["first".into()]], false);
    drop(engine);
    assert_eq!(early.rows(name, &[]), [["first".into()]]);
}

#[test]
fn a_symbol_that_nothing_uses_is_freed() {
    let mut engine = start(".decl name(x: symbol) .input name");
    set(&mut engine, "name", [vec!["kept".into()]], true);
    for round in 0..100 {
        let names = || (0..200).map(|n| vec![Value::from(&*format!("{round}-{n}"))]);
        set(&mut engine, "name", names(), true);
        set(&mut engine, "name", names(), false);
    }
    assert!(engine.snapshot().symbol_count() < 2000);
    assert_eq!(rows(&engine, "name"), [["kept".into()]]);
}

#[test]
fn the_history_of_a_recursion_is_merged_away() {
    let mut engine = start(
        ".decl edge(a: number, b: number) .input edge .decl path(a: number, b: number)
         path(a, b) :- edge(a, b). path(a, c) :- path(a, b), edge(b, c).",
    );
    for round in 0..300 {
        let chain = || (0..5).map(|n| numbers([10 * round + n, 10 * round + n + 1]));
        set(&mut engine, "edge", chain(), true);
        set(&mut engine, "edge", chain(), false);
    }
    assert!(engine.snapshot().update_count() < 1000, "{}", engine.snapshot().update_count());
}

#[test]
fn under_churn_large_relations_hold_few_updates_that_cancel() {
    let (size, step) = (200_000, 400);
    let mut engine = start(".decl a(x: number) .input a .decl b(x: number, y: number) b(x, 1) :- a(x).");
    set(&mut engine, "a", (0..size).map(|n| numbers([n])), true);
    let (fresh, mut most) = (engine.snapshot().update_count(), 0);
    for first in (0..size / 2).step_by(step as usize) {
        set(&mut engine, "a", (first..first + step).map(|n| numbers([n])), false);
        set(&mut engine, "a", (first..first + step).map(|n| numbers([size + n])), true);
        most = most.max(engine.snapshot().update_count());
    }
    assert!(most < fresh + fresh / 4, "{most} updates, against {fresh} at first");
    assert_eq!(rows(&engine, "b").len(), size as usize);
}

#[test]
fn a_deep_count_has_a_proof_of_its_depth() {
    let engine = start(".decl n(x: number) n(0). n(1 + x) :- n(x), x < 5000.");
    let proof = crate::explain(engine.snapshot(), engine.program().relation("n").unwrap(), &numbers([5000])).unwrap();
    assert!(proof.steps.iter().map(|step| &step.row).eq(&Vec::from_iter((0..=5000).rev().map(|x| numbers([x])))));
}

#[test]
fn a_row_of_the_wrong_shape_is_refused() {
    let engine = start(".decl n(x: number) .input n .decl m(x: number)");
    let [n, m] = ["n", "m"].map(|name| engine.program().relation(name).unwrap());
    let mut changes = Changes::new(engine.program());
    for row in [vec![], vec!["text".into()], numbers([1 << 31]), numbers([1, 2])] {
        assert!(matches!(changes.insert(n, &row), Err(EngineError::BadRow { .. })), "{row:?}");
    }
    assert!(matches!(changes.insert(m, &numbers([1])), Err(EngineError::NotAnInput(_))));
}

#[test]
fn too_many_derivations_stop_the_engine_and_give_no_answer() {
    let mut engine = start(
        ".decl n(k: number, x: number) .input n
         .decl pairs(c: number)  pairs(c) :- c = count : { n(0, a), n(1, b) }.",
    );
    let mut changes = Changes::new(engine.program());
    for x in 0..1 << 17 {
        changes.insert(engine.program().relation("n").unwrap(), &numbers([x % 2, x])).unwrap();
    }
    assert!(matches!(engine.commit(changes), Err(EngineError::Stopped(_))));
}

/// Enough sets for the trie to branch, arriving before and after their wholes.
#[test]
fn containment_finds_every_subset_among_many() {
    let mut engine = start(
        ".decl member(whole: number, kind: number, rank: number, member: number) .input member
         .decl within(sub: number, whole: number, kind: number) containment of member
         .decl pair(sub: number, whole: number)  pair(s, w) :- within(s, w, _), s > 0.",
    );
    let mut rng = fastrand::Rng::with_seed(1);
    let mut live = std::collections::BTreeSet::new();
    for _ in 0..8 {
        let (old, new): (Vec<i64>, Vec<i64>) =
            rng.choose_multiple(1..1024, 300).iter().partition(|set| live.contains(*set));
        let members = |sets: &[i64]| {
            let bits = itertools::iproduct!(sets.iter().copied(), 0..10).filter(|(set, bit)| set >> bit & 1 == 1);
            bits.map(|(set, bit)| numbers([set, 0, 0, -1 - bit])).collect::<Vec<_>>()
        };
        set(&mut engine, "member", members(&new), true);
        set(&mut engine, "member", members(&old), false);
        live.extend(new);
        live.retain(|set| !old.contains(set));
        let expected = itertools::iproduct!(&live, &live).filter(|&(sub, whole)| sub != whole && sub & whole == *sub);
        assert_eq!(rows(&engine, "pair"), expected.map(|(&sub, &whole)| numbers([sub, whole])).collect::<Vec<_>>());
    }
}
