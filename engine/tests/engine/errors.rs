//! Each `errors/NAME.dl` must be refused with the text of `errors/NAME.txt`. `SNAPSHOTS=overwrite` rewrites those.

use corollary_engine::{Program, Source};

fn refusal(name: &str, text: &str) -> Option<String> {
    Program::compile(&[Source { name, text }]).err().map(|error| format!("{error}\n"))
}

#[test]
fn bad_programs_are_refused_at_the_right_place() {
    for (path, name, text) in crate::files("errors") {
        let found = refusal(&name, &text);
        snapbox::assert_data_eq!(found.unwrap(), snapbox::Data::read_from(&path.with_extension("txt"), None).raw());
    }
}

#[test]
fn deep_nesting_is_refused_before_it_can_overflow_the_stack() {
    for expression in ["(".repeat(50_000), "-".repeat(50_000), "1+".repeat(50_000), "count:{x=".repeat(50_000)] {
        let found = refusal("deep.dl", &format!(".decl r(x: number)\nr(\n{expression}1).")).unwrap();
        assert!(found.contains("nested more than 100 deep"), "{found}");
    }
}
