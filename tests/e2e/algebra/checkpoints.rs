//! Whatever the checkpoints of a base are like, its answers are those of the naive model.

use std::path::{Path, PathBuf};

use corollary_base::{KnowledgeBase, Question};
use corollary_model::{Compact, Statuses};
use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;

use super::naive::{Model, Tree};
use super::random::{PROPERTIES, combination, property, record};
use super::{Cells, all_cells, cells_of, options, proofs, transaction};
use crate::support::Sandbox;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Fresh,
    Stale,
    CutShort,
    WithAWrongByte,
    OfAnotherBuild,
    OfAnotherHistory,
    Absent,
}

const STATES: [State; 7] = {
    use State::*;
    [Fresh, Stale, CutShort, WithAWrongByte, OfAnotherBuild, OfAnotherHistory, Absent]
};

fn checkpoints(folder: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with("checkpoint-")).collect()
}

fn copy(folder: &Path) -> KnowledgeBase {
    KnowledgeBase::copy_of(folder, &options(1)).unwrap().unwrap()
}

fn cells_at(base: &KnowledgeBase, revision: u64) -> Cells {
    let question = Statuses { all: true, at: Some(revision), ..Statuses::default() };
    cells_of(&serde_json::to_value(question.ask(base).unwrap().items).unwrap())
}

/// The base has a sound checkpoint of its latest revision, and of the one before if it is to be stale.
fn spoil(sandbox: &Sandbox, revision: u64, state: State, rng: &mut Rng) {
    let (folder, other) = (sandbox.path(".corollary"), sandbox.path("other"));
    let newest = folder.join(format!("checkpoint-{revision}"));
    let mut bytes = std::fs::read(&newest).unwrap();
    let at = rng.usize(..bytes.len());
    match state {
        State::Fresh => return,
        State::Stale => return std::fs::remove_file(newest).unwrap(),
        _ => checkpoints(&folder).iter().for_each(|path| std::fs::remove_file(path).unwrap()),
    }
    match state {
        State::CutShort => bytes.truncate(at),
        State::WithAWrongByte => bytes[at] ^= rng.u8(1..),
        // The binary is another build than these tests.
        State::OfAnotherBuild => {
            sandbox.run("status").exits(0);
            bytes = std::fs::read(&newest).unwrap();
        }
        State::OfAnotherHistory => {
            let base = KnowledgeBase::open(&other, &options(1)).unwrap();
            let records = [json!({"type": "property", "name": "p"})];
            (0..revision).for_each(|_| _ = base.commit(transaction(&records)).unwrap());
            base.save_checkpoint().unwrap();
            bytes = std::fs::read(other.join(newest.file_name().unwrap())).unwrap();
        }
        _ => return,
    }
    std::fs::write(newest, bytes).unwrap();
}

fn check(seed: u64) {
    let (rng, sandbox, mut model) = (&mut Rng::with_seed(seed), Sandbox::new(), Model::default());
    let (folder, mut history) = (sandbox.path(".corollary"), vec![Cells::new()]);
    let mut states = STATES;
    rng.shuffle(&mut states);
    for state in states {
        // Each write starts from what the last one has left, however that was spoiled.
        for _ in 0..2 {
            let declared =
                PROPERTIES.iter().filter(|_| history.len() == 1).map(|name| property(rng, name)).collect_vec();
            let others = (0..rng.usize(1..7)).map(|_| record(rng, &model, [1, 2, 5, 9][seed as usize % 4]));
            let records = declared.into_iter().chain(others).collect_vec();
            model.apply(&records);
            history.push(model.cells());
            let base = KnowledgeBase::open(&folder, &options(rng.usize(1..4))).unwrap();
            if rng.bool() {
                let pinned = base.latest().unwrap();
                base.warm_up().unwrap();
                let earlier = Statuses { all: true, ..Statuses::default() }.answer(&pinned).unwrap().items;
                let both = [all_cells(&base), cells_of(&serde_json::to_value(earlier).unwrap())];
                assert!(both.iter().all(|cells| *cells == history[history.len() - 2]), "seed {seed}, warmed up");
            }
            base.commit(transaction(&records)).unwrap();
            base.save_checkpoint().unwrap();
        }
        let (revision, context) = (history.len() as u64 - 1, format!("seed {seed}, {state:?}"));
        spoil(&sandbox, revision, state, rng);

        let (base, cells) = (copy(&folder), model.cells());
        match state {
            State::Fresh => assert_eq!(base.resumed_from(), Some(revision), "{context}"),
            State::Stale => assert!(base.resumed_from().is_some_and(|own| own < revision), "{context}"),
            _ => assert_eq!(base.resumed_from(), None, "{context}"),
        }
        // The proofs come first, while they still have to read the checkpoint page by page.
        proofs::check_all(&base, &model, &cells, |_| true);
        assert_eq!(all_cells(&base), cells, "{context}");

        let other = Tree::new("set", vec![combination(rng, 0), Tree::component("a"), Tree::component("b")]);
        let mut supposing = model.clone();
        supposing.apply(&[json!({"type": "application", "name": "supposed", "combination": other.text()})]);
        proofs::check_all(&base, &supposing, &supposing.cells(), |combination| combination == other.text());
        for earlier in [(); 3].map(|()| rng.u64(..revision)) {
            assert_eq!(cells_at(&base, earlier), history[earlier as usize], "{context}, at {earlier}");
        }
        assert!(checkpoints(&folder).len() <= 3, "{context}");
    }
}

#[test]
fn statuses_and_proofs_are_right_with_a_checkpoint_that_is_fresh_stale_damaged_foreign_or_absent() {
    super::seeds(6).for_each(check);
}

/// Revision 1 has applications for many pages, of which every seventh fails. Each later one fails one more.
fn large_base(folder: &Path, revisions: u64) -> KnowledgeBase {
    let failure = |on: String| json!({"type": "result", "combination": on, "property": "p", "status": "failed"});
    let application = |at: u32| {
        let parts = [format!("own{at}"), format!("shared{}", at % 7)];
        json!({"type": "application", "name": format!("app{at}"), "combination": parts})
    };
    let declared = [json!({"type": "property", "name": "p", "attributes": ["any-fail"]}), failure("shared0".into())];
    let base = KnowledgeBase::open(folder, &options(2)).unwrap();
    base.commit(transaction(&(0..1500).map(application).chain(declared).collect_vec())).unwrap();
    for revision in 2..=revisions {
        base.save_checkpoint().unwrap();
        base.commit(transaction(&[failure(format!("own{revision}"))])).unwrap();
    }
    base.save_checkpoint().unwrap();
    base
}

#[test]
fn each_application_is_found_on_its_page() {
    let sandbox = Sandbox::new();
    drop(large_base(&sandbox.path("base"), 2));
    let base = copy(&sandbox.path("base"));
    assert_eq!(base.resumed_from(), Some(2));
    for at in 0..1500 {
        let row =
            Statuses { target: Some(format!("app{at}")), ..Statuses::default() }.ask(&base).unwrap().items.remove(0);
        assert_eq!(row.combination.as_str(), format!("set(own{at}, shared{})", at % 7));
        assert_eq!(row.status.word(), if at % 7 == 0 || at == 2 { "failed" } else { "unknown" }, "app{at}");
    }
}

#[test]
fn an_earlier_revision_starts_from_the_nearest_checkpoint_and_a_compaction_starts_anew() {
    let sandbox = Sandbox::new();
    let base = large_base(&sandbox.path("base"), 6);
    std::fs::remove_file(sandbox.path("base/checkpoint-5")).ok();
    let failed = cells_at(&base, 5).into_iter().filter(|cell| cell.0.starts_with("own") && cell.2 == "failed");
    assert_eq!(failed.map(|cell| cell.0).collect_vec(), ["own2", "own3", "own4", "own5"]);
    assert_eq!(base.replayed_records(), 1);

    base.compact(&Compact { horizon: Some(6), before: None }).unwrap();
    assert_eq!(checkpoints(&sandbox.path("base")), Vec::<PathBuf>::new());
    let statuses = cells_at(&base, 6);
    base.save_checkpoint().unwrap();
    drop(base);
    let base = copy(&sandbox.path("base"));
    assert_eq!((base.resumed_from(), cells_at(&base, 6)), (Some(6), statuses));
}

#[test]
fn a_command_leaves_a_checkpoint_and_the_next_one_keeps_it() {
    use std::os::unix::fs::MetadataExt;
    let sandbox = Sandbox::with_shop();
    let file = || std::fs::metadata(sandbox.path(".corollary/checkpoint-1")).unwrap();
    let (written, answer) = (file(), sandbox.run("status --format csv").exits(0).out);
    assert_eq!((file().ino(), written.mode() & 0o077), (written.ino(), 0));

    std::fs::write(sandbox.path(".corollary/checkpoint-1"), "damaged").unwrap();
    assert_eq!(sandbox.run("status --format csv").exits(0).out, answer);
    assert_ne!(file().ino(), written.ino());
}
