//! `run`.

use itertools::Itertools;

use crate::support::Sandbox;

const PATHS: &str = "
.decl edge(from: symbol, to: symbol, length: number)
.decl path(from: symbol, to: symbol)
.input edge
.output path
.printsize path
path(a, b) :- edge(a, b, length), length > 0.
path(a, c) :- path(a, b), edge(b, c, _).
";

fn lines(sandbox: &Sandbox, file: &str) -> String {
    std::fs::read_to_string(sandbox.path(file)).unwrap().lines().sorted().join("|")
}

#[test]
fn a_batch_reads_and_writes_the_files_of_souffle_however_they_were_saved() {
    let sandbox = Sandbox::new();
    for facts in ["a\tb c\t1\nb c\té\t2\n", "\u{feff}a\tb c\t1.0\r\n\r\nb c\té\t2.00"] {
        sandbox.write("paths.dl", PATHS).write("edge.facts", facts);
        assert_eq!(sandbox.run("run paths.dl -F . -D out/put -j 2").exits(0).out, "path\t3\n");
        assert_eq!(lines(&sandbox, "out/put/path.csv"), "a\tb c|a\té|b c\té");
    }
    sandbox
        .run("run paths.dl -D- --explain")
        .exits(0)
        .prints("path\nfrom\tto\n===============\n")
        .says("join edge(b, c, _) on b");
}

#[test]
fn a_bad_fact_is_refused_with_its_place_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    sandbox.write("paths.dl", PATHS).run("run paths.dl").exits(2).says("paths.dl:4: cannot read ./edge.facts");
    for (row, cause) in [
        ("a\tb\tfar", "column `length`: `far` is not a `number`"),
        ("a\tb\t3000000000", "column `length`: `3000000000` is not a `number`"),
        ("a,b,1", "`edge` has 3 column(s), but this gives 1"),
    ] {
        sandbox
            .write("edge.facts", format!("a\tb\t1\n{row}\n"))
            .run("run paths.dl")
            .exits(2)
            .says(&format!("edge.facts:2: {cause}"));
    }
    assert!(!sandbox.path("path.csv").exists());
}

#[test]
fn what_souffle_reads_in_silence_is_read_the_same_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("names.dl", ".decl name(x: symbol) .input name .printsize name");
    sandbox
        .write("name.facts", "a\n\n")
        .run("run names.dl")
        .exits(0)
        .prints("name\t2")
        .says("name.facts:2: an empty line");
    sandbox
        .write("name.facts", "a\na\tb\n")
        .run("run names.dl")
        .exits(0)
        .prints("name\t1")
        .says("name.facts:2: cells beyond");
}

#[test]
fn the_options_of_files_includes_and_macros_take_effect() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("lib")).unwrap();
    sandbox.write("lib/types.dl", ".once\n.type Pair = [a: number, b: symbol]\n");
    sandbox.write("people.csv", "id,name\n1,\"Doe, \"\"J\"\"\"\n2,Roe\n").write("pair.facts", "[1, x],7\n");
    sandbox.write(
        "main.dl",
        r#"#include "types.dl"
        .include "types.dl"
        .decl person(name: symbol, id: number)
        .input person(filename = "people.csv", rfc4180 = true, headers = true, columns = "1:0")
        .decl pair(p: Pair, n: number)
        .input pair(delimiter = ",")
        .decl first(name: symbol, n: number)
        .output first(filename = "first.txt", rfc4180 = true, delimiter = ";", headers = true)
        first(name, n * FACTOR) :- person(name, id), pair([id, _], n)."#,
    );
    sandbox.run("run main.dl -M FACTOR=6").exits(2).says("there is no such file");
    sandbox.run("run main.dl -I lib -M FACTOR=6").exits(0);
    assert_eq!(lines(&sandbox, "first.txt"), "\"Doe, \"\"J\"\"\";42|name;n");
}

#[test]
fn a_batch_that_faults_or_overruns_gives_no_answer() {
    let sandbox = Sandbox::new();
    let run = |rules: &str, flags: &str| {
        sandbox.pipe(&format!("run - {flags}"), &format!(".decl n(x: number) .output n {rules}"))
    };
    run("n(0). n(1 / x) :- n(x).", "").exits(2).says("the rule `stdin:1` divides by zero");
    run("n(to_number(\"x\")).", "").exits(2).says("converts a symbol that is not a number");
    run("n(to_number(30000000000.0)).", "").exits(2).says("too large for an integer");
    run("n(0). n(x + 1) :- n(x).", "--max-rows 1000").exits(2).says("it held over 1000 rows while deriving `n`");
    assert!(!sandbox.path("n.csv").exists());
}

/// Enough rows for the work to be shared out, sorted in pieces and merged.
#[test]
fn a_large_closure_is_the_same_on_any_number_of_threads() {
    let (sandbox, nodes) = (Sandbox::new(), 700);
    let edges = (0..nodes).cartesian_product([1, 2, 7]).filter(|(from, step)| from + step < nodes);
    sandbox.write("edge.facts", edges.map(|(from, step)| format!("n{from}\tn{}\t1\n", from + step)).join(""));
    for threads in [1, 3] {
        let run = sandbox.write("paths.dl", PATHS).run(&format!("run paths.dl -j {threads}")).exits(0);
        assert_eq!(run.out, format!("path\t{}\n", nodes * (nodes - 1) / 2));
    }
}
