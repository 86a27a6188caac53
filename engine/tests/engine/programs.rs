//! Each `programs/NAME.dl` must give the outputs in `programs/NAME.txt`: in a batch and, unless it is `batch-…`, live.

use std::sync::Arc;

use corollary_engine::{
    Action, Batch, Budget, Engine, Mode, Placement, Program, Relation, Settings, Source, Spelling, Value,
};
use itertools::Itertools;

use crate::{explain, files};

pub fn for_batch(name: &str, text: &str) -> Option<Arc<Program>> {
    let settings = Settings { mode: Mode::Batch, ..Settings::default() };
    Program::compile_with(&[Source { name, text }], &settings).ok().map(Arc::new)
}

pub fn outputs(program: &Program, mut rows: impl FnMut(Relation) -> Vec<Vec<Value>>) -> String {
    let mut lines = Vec::new();
    for relation in program.directives().iter().filter(|each| each.action != Action::Input).map(|each| each.relation) {
        for row in rows(relation) {
            let cells =
                row.iter().enumerate().map(|(at, value)| program.spell(relation, at, value, Spelling::File).unwrap());
            lines.push(format!("{}({})\n", program.name(relation), cells.format(" | ")));
        }
    }
    lines.into_iter().sorted().collect()
}

#[test]
fn each_feature_gives_its_answer_in_a_batch_and_live() {
    for (path, name, text) in files("programs") {
        let program = for_batch(&name, &text).unwrap_or_else(|| panic!("{name} is refused"));
        let outcome =
            Batch::new(&program).run(2.try_into().unwrap(), Budget::default(), &Default::default()).expect(&name);
        let expected = outputs(&program, |relation| outcome.rows(relation));
        snapbox::assert_data_eq!(&expected, snapbox::Data::read_from(&path.with_extension("txt"), None).raw());

        let live = Program::compile(&[Source { name: &name, text: &text }]).map(Arc::new);
        assert_eq!(live.is_err(), name.starts_with("batch-"), "{name}");
        let Ok(program) = live else { continue };
        assert_eq!(live_outputs(&program, &Placement::Threads(2.try_into().unwrap())), expected, "{name}");
    }
}

/// Each row must have a proof too.
pub fn live_outputs(program: &Arc<Program>, placement: &Placement) -> String {
    let engine = Engine::start_on(program.clone(), placement, Budget::default(), Default::default()).unwrap();
    outputs(program, |relation| {
        let rows = engine.snapshot().rows(relation, &[]);
        rows.iter().for_each(|row| assert_eq!(explain(engine.snapshot(), relation, row).unwrap().steps[0].row, *row));
        rows
    })
}
