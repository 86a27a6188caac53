//! Keeps a ranking in the base, so that it can go on, grow, and be asked about.

mod documents;
mod origin;

use std::collections::BTreeSet;

use corollary_rules::{Document, Documents, Error, Key, Name, Record, quoted, suggestion};
use itertools::Itertools;

use self::documents::{Batch, FORMAT, Head, KIND, Run, grouped, json, parse, records};
pub use self::origin::{Origin, RankingName};
use crate::ranking::Ranking;
use crate::reply::digest;
use crate::runs::Pair;
use crate::search::Search;
use crate::setup::{Setup, Versions};

/// For how many earlier commands the runs are kept.
const ASIDE: usize = 3;

/// What a base holds of one ranking. Another source's ranking of the same name is another ranking.
pub struct Stored {
    pub(crate) name: RankingName,
    pub(crate) source: Name,
    documents: Vec<Document>,
}

/// Which of the stored runs are to be made again.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reuse {
    /// All of them.
    pub fresh: bool,
    /// Those that ended in an error.
    pub retry_errors: bool,
    /// Those of these services.
    pub rerun: BTreeSet<Name>,
}

/// A ranking that is ready to go on.
#[non_exhaustive]
pub struct Resumed {
    /// With the stored runs that still count.
    pub ranking: Ranking,
    /// For the runs to come.
    pub journal: Journal,
    /// To be stored first, as one transaction.
    pub records: Vec<Record>,
    /// Whether the ranking of this name was last made of another origin, whose runs do not count.
    pub is_displacing: bool,
    /// How many stored runs do not count, because their service or test has another version.
    pub outdated: usize,
}

/// Turns new runs into records.
pub struct Journal {
    prefix: String,
    source: Name,
    batches: usize,
}

impl Journal {
    /// The runs since the last call. They are one transaction.
    pub fn records(&mut self, search: &mut Search) -> Vec<Record> {
        let Ranking { setup, runs, unsaved, .. } = search.ranking_mut();
        let new = unsaved.drain(..);
        let new = new.map(|(pair, id)| (&setup.services[pair.service], &setup.tests[pair.test], runs.reply(id)));
        self.batch(&Batch::of(new, &setup.versions))
    }

    fn batch(&mut self, batch: &Batch) -> Vec<Record> {
        if batch.runs.is_empty() {
            return Vec::new();
        }
        // With its digest in the name, a batch cannot replace that of another process.
        let text = json(batch);
        self.batches += 1;
        records(&format!("{}{:09}-{:.16}", self.prefix, self.batches, digest([text.as_bytes()])), &self.source, &text)
    }
}

fn retraction(Document { kind, name, source, .. }: &Document) -> Record {
    Record::Retraction(Key::Document { kind: kind.clone(), name: name.clone(), source: source.clone() })
}

impl Stored {
    /// Asks for the documents of a ranking, or of all.
    pub fn question(name: Option<&RankingName>) -> Documents {
        let mut question = Documents::default();
        (question.kind, question.prefix) = (KIND.into(), name.map(|name| format!("{name}/")));
        question
    }

    /// Takes its own from the answer. There need be none.
    pub fn new(name: RankingName, source: Name, mut documents: Vec<Document>) -> Stored {
        let prefix = format!("{name}/");
        documents.retain(|document| document.source == source && document.name.starts_with(&prefix));
        Stored { name, source, documents }
    }

    /// The names and sources of the rankings among some documents.
    pub(crate) fn list(documents: &[Document]) -> Vec<(RankingName, Name)> {
        let named = |own: &Document| Some((own.name.strip_suffix("/setup#000000")?.parse().ok()?, own.source.clone()));
        documents.iter().filter_map(named).collect()
    }

    /// The one ranking that fits, among the documents of all.
    pub fn find(documents: Vec<Document>, name: Option<&str>, source: Option<&str>) -> Result<Stored, Error> {
        let all = Stored::list(&documents);
        let fits = |(own_name, own_source): &&(RankingName, Name)| {
            name.is_none_or(|name| own_name.to_string() == name) && source.is_none_or(|source| **own_source == *source)
        };
        let names = all.iter().map(|(name, _)| name.to_string()).dedup().collect_vec();
        match all.iter().filter(fits).collect_vec()[..] {
            [(name, source)] => Ok(Stored::new(name.clone(), source.clone(), documents)),
            [] => {
                let named = name.map(|name| format!(" {}", quoted(name))).unwrap_or_default();
                let from = source.map(|source| format!(" from the source {}", quoted(source))).unwrap_or_default();
                let others = names.iter().map(String::as_str).filter(|&other| Some(other) != name);
                let hint = name.map(|name| suggestion(name, others)).unwrap_or_default();
                Err(Error::NotFound(format!("there is no ranking{named}{from}{hint}")))
            }
            ref several => {
                let shown = several.iter().take(10).map(|(name, source)| format!("`{name}` from {}", quoted(source)));
                let shown = shown.format(", ");
                Err(Error::Invalid(format!("there are several rankings ({shown}); give its name, or its source too")))
            }
        }
    }

    fn damaged(&self, cause: String) -> Error {
        Error::Mismatch(format!("the ranking `{}` cannot be read ({cause}); `rank --fresh` makes it anew", self.name))
    }

    fn runs_prefix(&self, origin: &str) -> String {
        format!("{}/runs/{origin}/", self.name)
    }

    pub(crate) fn head(&self) -> Result<Option<Head>, Error> {
        let read = |parts: &Vec<&str>| {
            let head: Head = parse(parts)?;
            if head.format != FORMAT || head.arrivals.len() != head.setup.services.len() {
                return Err(format!("it is not in format {FORMAT}"));
            }
            head.setup.check().map(|()| head)
        };
        let head = grouped(&self.documents).get(&*format!("{}/setup", self.name)).map(read);
        head.transpose().map_err(|cause| self.damaged(cause))
    }

    fn batches(&self, origin: &str) -> Result<Vec<Batch>, Error> {
        let (prefix, texts) = (self.runs_prefix(origin), grouped(&self.documents));
        let read =
            |parts: &[&str]| Some(parse(parts)?).filter(Batch::is_whole).ok_or("a run is of nothing".to_string());
        let own = texts.iter().filter(|(name, _)| name.starts_with(&prefix));
        own.map(|(_, parts)| read(parts).map_err(|cause| self.damaged(cause))).collect()
    }

    /// As it was left.
    pub fn ranking(&self) -> Result<Ranking, Error> {
        let head = self.head()?.ok_or_else(|| Error::NotFound(format!("there is no ranking `{}`", self.name)))?;
        let mut batches = self.batches(&head.origin)?;
        // Another process may have stored some since.
        batches.iter_mut().for_each(|batch| _ = batch.drop_outdated(&head.setup));
        filled(head.setup, head.arrivals, &batches)
    }

    /// Retracts it and all its runs.
    pub fn retractions(&self) -> Vec<Record> {
        self.documents.iter().map(retraction).collect()
    }

    /// The properties on which it has given verdicts.
    pub fn recorded(&self) -> Vec<Name> {
        self.head().ok().flatten().map(|head| head.recorded).unwrap_or_default()
    }

    /// Gives it a setup, which may be a new one. `record` is the property on which it is to give verdicts.
    pub fn resume(&self, setup: Setup, origin: Origin, reuse: &Reuse, record: Option<&Name>) -> Result<Resumed, Error> {
        let (digest, old) = (origin.digest(setup.tolerance), if reuse.fresh { None } else { self.head()? });
        let mut batches = if reuse.fresh { Vec::new() } else { self.batches(&digest)? };
        let mut goes_on = old.as_ref().is_some_and(|old| old.origin == digest);
        let outdated: usize = batches.iter_mut().map(|batch| batch.drop_outdated(&setup)).sum();
        let mut rewrites = outdated > 0 || reuse.fresh || reuse.retry_errors || !reuse.rerun.is_empty();
        if let (Some(old), Origin::Table(table)) = (&old, origin)
            && !goes_on
            && old.is_table
            && old.setup.tolerance == setup.tolerance
        {
            // A table that has only grown is the same table.
            let earlier = self.batches(&old.origin)?;
            let runs = || earlier.iter().flat_map(Batch::runs);
            goes_on = runs().all(|(service, test, reply)| table.get(service, test) == Some(reply));
            if goes_on {
                (batches, rewrites) = (earlier, true);
            }
        }

        // The runs of earlier commands were dear, and a typo must not lose them. Those of a changed service must go.
        let earlier = old.iter().flat_map(|old| (!old.is_table).then_some(&old.origin).into_iter().chain(&old.aside));
        let aside =
            earlier.filter(|&origin| *origin != digest && reuse.rerun.is_empty()).take(ASIDE).cloned().collect_vec();
        let kept = aside.iter().chain((!rewrites).then_some(&digest));
        let kept = kept.map(|origin| self.runs_prefix(origin)).collect_vec();
        let is_stale = |document: &&Document| !kept.iter().any(|prefix| document.name.starts_with(prefix));
        let mut changes = self.documents.iter().filter(is_stale).map(retraction).collect_vec();

        let (prefix, source) = (self.runs_prefix(&digest), self.source.clone());
        let mut journal = Journal { prefix, source, batches: if rewrites { 0 } else { batches.len() } };
        if rewrites {
            let stays =
                |(service, _, reply): &Run| !(reuse.retry_errors && reply.is_error() || reuse.rerun.contains(*service));
            // Runs of different versions cannot share a batch.
            let is_plain = batches.iter().all(|batch| batch.versions == Versions::default());
            let together = batches.chunks(if is_plain { batches.len().max(1) } else { 1 });
            batches = together
                .map(|some| Batch::of(some.iter().flat_map(Batch::runs).filter(stays), &some[0].versions))
                .collect_vec();
            changes.extend(batches.iter().flat_map(|batch| journal.batch(batch)));
        }

        let arrivals = arrivals(&setup, old.as_ref().filter(|old| goes_on && old.setup.seed == setup.seed));
        let recorded = self.recorded().into_iter().chain(record.cloned()).unique().collect();
        let is_table = matches!(origin, Origin::Table(_));
        let head = Head { format: FORMAT, origin: digest, aside, is_table, setup, arrivals, recorded };
        changes.extend(records(&format!("{}/setup", self.name), &self.source, &json(&head)));
        let ranking = filled(head.setup, head.arrivals, &batches)?;
        Ok(Resumed { ranking, journal, records: changes, is_displacing: old.is_some() && !goes_on, outdated })
    }
}

fn arrivals(setup: &Setup, old: Option<&Head>) -> Vec<usize> {
    let Some(old) = old else { return vec![0; setup.services.len()] };
    let now = old.arrivals.iter().max().map_or(0, |latest| latest.saturating_add(1));
    setup
        .services
        .iter()
        .map(|name| old.setup.services.binary_search(name).map_or(now, |at| old.arrivals[at]))
        .collect()
}

fn filled(setup: Setup, arrivals: Vec<usize>, batches: &[Batch]) -> Result<Ranking, Error> {
    let mut ranking = Ranking::new(setup)?;
    ranking.arrivals = arrivals;
    let places = |own: &[Name], all: &[Name]| own.iter().map(|name| all.binary_search(name).ok()).collect_vec();
    for batch in batches {
        let services = places(&batch.services, &ranking.setup.services);
        let tests = places(&batch.tests, &ranking.setup.tests);
        let ids = batch.replies.iter().map(|reply| ranking.runs.id(reply)).collect_vec();
        for &[service, test, reply] in &batch.runs {
            if let (Some(service), Some(test)) = (services[service as usize], tests[test as usize]) {
                ranking.runs.add(Pair { service, test }, ids[reply as usize]);
            }
        }
    }
    Ok(ranking)
}
