//! Each `errors/NAME.dl` must be refused with the text of `errors/NAME.txt`. `SNAPSHOTS=overwrite` rewrites those.

use std::path::Path;

use corollary_engine::{Program, Source};

fn refusal(name: &str, text: &str) -> Option<String> {
    Program::compile(&[Source { name, text }]).err().map(|error| format!("{error}\n"))
}

#[test]
fn bad_programs_are_refused_at_the_right_place() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine/errors");
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let programs: Vec<_> = files.filter(|path| path.extension().unwrap() == "dl").collect();
    assert!(!programs.is_empty());
    for path in programs {
        let found = refusal(path.file_name().unwrap().to_str().unwrap(), &std::fs::read_to_string(&path).unwrap());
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

#[test]
fn mangled_programs_are_refused_or_accepted_without_a_panic() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut text: Vec<char> = crate::generate::program(&mut rng, true).text.chars().collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..text.len());
            text[at] = rng.choice("().,:!_$\"{}é\\/*-0x \n".chars().collect::<Vec<_>>()).unwrap();
        }
        text.truncate(if rng.u8(..10) == 0 { rng.usize(..text.len()) } else { text.len() });
        refused += usize::from(refusal("mangled.dl", &String::from_iter(text)).is_some());
    }
    assert!((1000..2000).contains(&refused), "{refused}");
}
