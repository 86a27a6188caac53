//! What a hostile program can take, and what rules that make values leave behind.

use std::sync::Arc;
use std::time::Duration;

use corollary_engine::{Batch, Budget, Changes, Engine, EngineError, Mode, Program, Settings, Source, Value};

fn compile(text: &str) -> Arc<Program> {
    Arc::new(Program::compile(&[Source { name: "test.dl", text }]).unwrap_or_else(|error| panic!("{error}")))
}

#[test]
fn each_kind_of_runaway_is_stopped_by_the_bound_that_it_passes() {
    let (mut by_time, mut by_size) = (Budget::default(), Budget::default());
    by_time.time = Some(Duration::from_millis(100));
    (by_size.rows, by_size.bytes) = (Some(50_000), Some(8 << 20));
    let numbers = ".decl n(x: number) n(x) :- x = range(0, 10000).";
    for (rules, budget, reason) in [
        (".decl r(x: long) r(0). r(x + 1) :- r(x).".into(), by_time, "it took over 100ms while deriving `r`"),
        (".decl r(x: long) r(x) :- x = range(0, 9000000000000), x < 0.".into(), by_time, "it took over"),
        (format!("{numbers} .decl r() r() :- n(a), n(b), n(c), a + b + c < 0."), by_time, "it took over"),
        (format!("{numbers} .decl r(a: number, b: number) r(a, b) :- n(a), n(b)."), by_size, "it held over 50000 rows"),
        (".decl r(x: long) r(x) :- x = range(0, 9000000000000).".into(), by_size, "it held over 50000 rows"),
        (".decl r(x: symbol) r(\"a\"). r(cat(x, x)) :- r(x).".into(), by_size, "a symbol or a record of over 1 MiB"),
        (".type T = [a: T, b: T] .decl r(x: T) r(nil). r([x, x]) :- r(x).".into(), by_size, "a symbol or a record"),
        (
            format!(".decl r(x: symbol) r(\"a\"). r(cat(x, \"{}\")) :- r(x).", "b".repeat(1000)),
            by_size,
            "it held over 8 MiB",
        ),
    ] {
        let (program, workers) = (compile(&format!("{rules} .output r")), 2.try_into().unwrap());
        let live = Engine::start_within(program.clone(), workers, budget).map(drop);
        for outcome in [live, Batch::new(&program).run(workers, budget).map(drop)] {
            assert!(
                matches!(&outcome, Err(EngineError::OverBudget(why)) if why.contains(reason)),
                "{rules}: {outcome:?}"
            );
        }
    }
}

#[test]
fn a_match_that_could_not_be_stopped_is_not_started() {
    let mut budget = Budget::default();
    budget.time = Some(Duration::from_secs(600));
    let program = compile(
        ".decl s(n: number, t: symbol) s(0, \"a\"). s(n + 1, cat(t, t)) :- s(n, t), n < 19.
         .decl r() r() :- s(19, t), match(\"(a*){900}b\", t).",
    );
    let engine = Engine::start_within(program, 1.try_into().unwrap(), budget).unwrap();
    assert_eq!(
        engine.snapshot().faults(),
        ["the rule `test.dl:2` matches a text that is too long for so large a pattern"]
    );
}

#[test]
fn a_confined_program_has_no_files_and_no_containment() {
    let mut settings = Settings::default();
    settings.mode = Mode::Confined;
    let members = ".decl m(w: number, k: number, r: number, m: number)";
    for (text, reason) in [
        (".decl r(x: symbol) .input r(filename = \"secret\")".into(), "only a batch has files"),
        (".include \"secret\"".into(), "only a batch can include"),
        (
            format!("{members} .decl c(s: number, w: number, k: number) containment of m"),
            "a containment is not supported",
        ),
        (format!(".decl r(x: number) {}", "r(1). ".repeat(5001)), "over 5000 literals"),
    ] {
        let refusal = Program::compile_with(&[Source { name: "test.dl", text: &text }], &settings).unwrap_err();
        assert!(refusal.to_string().contains(reason), "{refusal}");
    }
}

/// The made symbol is in no relation, but only in the index of a join, for as long as the other side is missing.
#[test]
fn a_sweep_frees_made_values_but_none_that_an_index_holds() {
    let program = compile(
        ".decl name(x: symbol, k: number) .decl key(k: number) .decl also(k: number) .input name, key, also
         .decl loud(x: symbol)  loud(y) :- name(x, k), y = cat(x, \"!\"), also(k), key(k + 1).",
    );
    let mut engine = Engine::start(program.clone(), 2.try_into().unwrap()).unwrap();
    let mut set = |name: &str, rows: &[Vec<Value>], present| {
        let mut changes = Changes::new(&program);
        rows.iter().for_each(|row| changes.set(program.relation(name).unwrap(), row, present).unwrap());
        engine.commit(changes).unwrap()
    };
    set("key", &[vec![0.into()]], true);
    set("also", &[vec![1.into()], vec![5.into()]], true);
    set("name", &[vec!["kept".into(), 1.into()]], true);
    for round in 0..100 {
        let names = Vec::from_iter((0..200).map(|n| vec![Value::from(&*format!("{round}-{n}")), 5.into()]));
        set("name", &names, true);
        set("name", &names, false);
    }
    let snapshot = set("key", &[vec![2.into()]], true);
    assert!(snapshot.symbol_count() < 10_000, "{}", snapshot.symbol_count());
    assert_eq!(snapshot.rows(program.relation("loud").unwrap(), &[]), [["kept!".into()]]);
}
