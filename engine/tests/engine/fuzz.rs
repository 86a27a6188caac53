//! Mangles programs. None may cause a panic, and what is accepted must give one answer in a batch and live.

use std::sync::Arc;
use std::time::{Duration, Instant};

use corollary_engine::{Batch, Budget, Engine, EngineError, Program, Query, Source};
use fastrand::Rng;
use itertools::Itertools;

use crate::programs::{for_batch, outputs};
use crate::{files, generate};

const ODD: [&str; 16] = [
    "\"",
    "\\",
    "é",
    "\u{202e}",
    "\0",
    "\r",
    "\n#",
    "/*",
    "2147483648",
    "-0.0",
    "4294967296u",
    "nil",
    "_",
    "$",
    "..",
    "\t",
];

fn pieces(text: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
        let piece;
        (piece, rest) = rest.split_at(word.max(first.len_utf8()));
        pieces.push(piece);
    }
    pieces
}

fn mangle(rng: &mut Rng, corpus: &[Vec<&str>]) -> String {
    let mut text = rng.choice(corpus).unwrap().clone();
    for _ in 0..[1, 1, 1, 2, 3, 8][rng.usize(..6)] {
        let donor = if rng.bool() { text.clone() } else { rng.choice(corpus).unwrap().clone() };
        let (at, from, length) =
            (rng.usize(..=text.len()), rng.usize(..=donor.len()), [1, 1, 2, 5, 30][rng.usize(..5)]);
        let (end, taken) = (text.len().min(at + length), &donor[from..donor.len().min(from + length)]);
        let is_word = |piece: &&str| piece.starts_with(char::is_alphanumeric);
        match rng.u8(..8) {
            0 => drop(text.drain(at..end)),
            1 => drop(text.splice(at..at, taken.iter().copied())),
            2 => drop(text.splice(at..end, taken.iter().copied())),
            3 => text.insert(at, ODD[rng.usize(..ODD.len())]),
            // A word for a word mostly keeps the syntax, and so reaches the checker.
            _ => text[at..].iter_mut().find(|piece| is_word(piece)).into_iter().for_each(|word| {
                *word = donor[from..].iter().copied().find(is_word).unwrap_or("1");
            }),
        }
    }
    text.concat()
}

/// Returns whether it is accepted.
fn attempt(text: &str, about: &Program) -> bool {
    let (source, mut budget) = (Source { name: "mangled.dl", text }, Budget::default());
    (budget.time, budget.rows, budget.bytes) = (Some(Duration::from_millis(200)), Some(20_000), Some(1 << 24));
    _ = Query::compile(about, source).map(|query| query.pattern()).map_err(|errors| errors.to_string());
    let live = Program::compile(&[source]).map(Arc::new).map_err(|errors| errors.to_string());
    let Some(program) = for_batch("mangled.dl", text) else { return live.is_ok() };
    let outcome = Batch::new(&program).run(1.try_into().unwrap(), budget, &Default::default());
    if let (Ok(outcome), Ok(live)) = (outcome, live) {
        match Engine::start_within(live.clone(), 1.try_into().unwrap(), budget) {
            Ok(engine) => {
                let found = outputs(&live, |relation| engine.snapshot().rows(relation, &[]));
                assert_eq!(found, outputs(&program, |relation| outcome.rows(relation)));
            }
            Err(error) => assert!(matches!(error, EngineError::OverBudget(_)), "{error}"),
        }
    }
    true
}

/// `COROLLARY_TEST_SECONDS` asks for a long run, and `COROLLARY_TEST_PROGRAMS` names a folder of more to start from.
#[test]
fn mangled_programs_cause_no_panic_and_have_one_answer() {
    let seconds = std::env::var("COROLLARY_TEST_SECONDS").ok().map(|seconds| seconds.parse::<u64>().unwrap());
    let mut rng = Rng::with_seed(7 + seconds.unwrap_or(0));
    let folders = ["programs".into(), "errors".into()].into_iter().chain(std::env::var("COROLLARY_TEST_PROGRAMS"));
    let mut texts = folders.flat_map(|folder: String| files(&folder)).map(|(.., text)| text).collect_vec();
    texts.extend((0..20).map(|number| generate::program(&mut rng, number < 5).text));
    let corpus = texts.iter().map(|text| pieces(text)).collect_vec();

    let (about, started) = (Program::compile(&[]).unwrap(), Instant::now());
    let (mut tried, mut accepted) = (0, 0);
    while seconds.map_or(tried < 2000, |seconds| started.elapsed().as_secs() < seconds) {
        let text = mangle(&mut rng, &corpus);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| attempt(&text, &about)));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("on this program:\n{text}")));
        tried += 1;
    }
    println!("{tried} programs, of which {accepted} were accepted");
    assert!((tried / 50..tried / 2).contains(&accepted), "{accepted} of {tried}");
}
