//! How combinations are written.

use corollary_model::{Combination, limits};
use itertools::Itertools;

#[test]
fn each_spelling_has_one_canonical_text() {
    for (written, canonical) in [
        (" db@2.1 ", "db@2.1"),
        ("set(b,a , b)", "set(a, b)"),
        ("sequence(b, a)", "sequence(b, a)"),
        ("sequence(c, sequence(b, a))", "sequence(c, b, a)"),
        ("sequence(c, set(sequence(b, a)))", "sequence(c, b, a)"),
        ("choice(a)", "a"),
        ("loop(loop(a))", "loop(loop(a))"),
        ("sync (b, Z, merge(y, x))", "sync(Z, b, merge(x, y))"),
        ("parallel(\"plain\", \"a, (b)\", \" c\", \"d\\\"\\\\\")", r#"parallel(" c", "a, (b)", "d\"\\", plain)"#),
        ("set(set, Task 1)", "set(Task 1, set)"),
    ] {
        let combination: Combination = written.parse().unwrap();
        assert_eq!(combination.as_str(), canonical);
        assert_eq!(canonical.parse(), Ok(combination));
    }
}

#[test]
fn any_name_survives_being_written_and_read() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..2000 {
        let mut name =
            || (0..rng.usize(..5)).map(|_| rng.choice("(),\" \\é=".chars().collect_vec()).unwrap()).join("x") + "y";
        let names = [name(), name(), name()];
        let set = Combination::set(&names).unwrap();
        let nested: Combination = format!("loop({set})").parse().unwrap();
        assert_eq!(nested.parts(), [set]);
        assert_eq!(nested.components().iter().sorted().collect_vec(), names.iter().sorted().dedup().collect_vec());
    }
}

#[test]
fn a_bad_combination_is_refused_with_its_cause() {
    let many = format!("set({})", (0..=limits::COMPONENTS).join(","));
    for (written, cause) in [
        ("", "ends early"),
        ("set()", "expected a component at character 5"),
        ("set(a,,b)", "expected a component at character 7"),
        ("set(a, b", "ends early: expected `,` or `)`"),
        ("a, b", "expected its end at character 2"),
        ("set(a))", "expected its end at character 7"),
        ("set(\"a)", "a whole JSON string"),
        ("sequnce(a, b)", "did you mean `sequence`?"),
        ("sequence(pay, sequence(ship, pay))", "`pay` is in this sequence twice"),
        ("loop(a, b)", "a loop has one part"),
        ("set(a\u{1b}[2J, b)", "control character"),
        (&"loop(".repeat(100_000), "nest at most 100 deep"),
        (&many, "at most 100000 components"),
        (&"x".repeat(limits::NAME_BYTES + 1), "longer than 4096 bytes"),
        (&"x".repeat(limits::COMBINATION_BYTES + 1), "at most 4194304 bytes"),
    ] {
        let refusal = written.parse::<Combination>().unwrap_err();
        assert!(refusal.contains(cause) && refusal.len() < 400, "{refusal}");
    }
}
