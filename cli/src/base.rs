//! Reaches the base that the global options name.

use anyhow::{Result, anyhow, bail};
use corollary_formats::{InputError, Intent, Located};
use corollary_rules::{Error, KnowledgeBase, Question, Receipt};

use crate::arguments::{Globals, Location};
use crate::input;
use crate::output::{self, Progress};

/// Never dropped: the process is about to end, and freeing a large base row by row takes longer than answering from it.
fn until_exit(base: KnowledgeBase) -> &'static KnowledgeBase {
    Box::leak(Box::new(base))
}

pub fn ask<Q: Question>(globals: &Globals, question: &Q) -> Result<Q::Answer> {
    let progress = Progress::spinner("deriving");
    let base = until_exit(match &globals.location {
        Location::Folder(path) => KnowledgeBase::copy_of(path, &globals.options)?.ok_or_else(|| {
            anyhow!(
                "there is no base at {}; `corollary load` creates one, and `--from` answers from files",
                path.display()
            )
        })?,
        Location::Files(paths) => {
            let base = KnowledgeBase::in_memory(&globals.options)?;
            commit_to(&base, input::read(&input::record_files(paths)?, None, Intent::Load, &progress)?, &progress)?;
            base
        }
    });
    Ok(question.ask(base)?)
}

pub fn commit(globals: &Globals, records: Located, intent: Intent, progress: &Progress) -> Result<Receipt> {
    let Location::Folder(path) = &globals.location else {
        bail!("`--from` makes a throwaway base, so nothing can be stored in it")
    };
    progress.step("opening the base");
    let base = until_exit(KnowledgeBase::open(path, &globals.options)?);
    if intent == Intent::Retract && base.revision() == 0 {
        bail!("there is no base at {} to retract from", path.display());
    }
    commit_to(base, records, progress)
}

fn commit_to(base: &KnowledgeBase, located: Located, progress: &Progress) -> Result<Receipt> {
    progress.step("deriving");
    let receipt = base.commit(located.records.into()).map_err(|error| match error {
        Error::Refused(problems) => InputError::of_refusal(&problems, &located.places).into(),
        other => anyhow::Error::from(other),
    })?;
    for notice in &receipt.notices {
        let place = located.places.get(notice.record).map(|place| format!("{place}: ")).unwrap_or_default();
        let more = if notice.count > 1 { format!(" (and {} more like it)", notice.count - 1) } else { String::new() };
        progress.suspend(|| output::notice(&format!("{place}{}{more}", notice.message)));
    }
    Ok(receipt)
}
