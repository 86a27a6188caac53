//! Who stored what, and when.

use std::sync::Arc;

use corollary_model::{Action, History, HistoryPage, HistoryRow, Key, Name, Pin, Record, RunResult, Within};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::Question;
use super::application_changes::add_changes;
use super::gate_influences::GateInfluences;
use crate::error::Error;
use crate::log::Logged;
use crate::reader::Reader;
use crate::target::Target;
use crate::visibility::Visibility;

/// The first row of the next page.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cursor {
    entry: u64,
    at: usize,
    horizon: u64,
}

impl Cursor {
    /// A compaction replaces the entries up to its horizon.
    fn is_gone(self, horizon: u64) -> bool {
        self.horizon != horizon && self.entry <= horizon
    }
}

impl Question for History {
    fn answer(&self, reader: &Reader) -> Result<HistoryPage, Error> {
        let scope = &reader.scope;
        if self.gate && self.target.is_none() {
            return Err(Error::Invalid("`gate` needs the `target` whose gate it is".into()));
        }
        let entries = reader.entries()?;
        self.since.into_iter().chain([reader.revision()]).try_for_each(|revision| entries.check_known(revision))?;
        let resume: Option<Cursor> = reader.place_of(self.cursor.as_deref())?;
        if resume.is_some_and(|cursor| cursor.is_gone(entries.horizon())) {
            return Err(Error::Gone { horizon: entries.horizon() });
        }
        let start = resume.map_or((self.since.map_or(0, |since| since + 1), 0), |cursor| (cursor.entry, cursor.at));

        // What lies within an application, or is a tenant's, depends on the revision.
        let view = if self.target.is_some() || !scope.is_all() { reader.view()? } else { &reader.latest };
        // An application that has been retracted still has a history.
        let target = self.target.as_deref().map(|text| Target::resolve(view, text, scope));
        let applications = target.iter().flatten().filter_map(|target| target.application.as_ref());
        let deployed =
            applications.flat_map(|own| view.catalog.deployments_of(&own.name)).map(|live| &live.record.combination);
        let within = target.iter().flatten().map(|target| &target.combination).chain(deployed).collect();
        let gated = self.target.as_deref().zip(target.iter().flatten().next()).filter(|_| self.gate);
        let influences = gated.map(|(text, target)| GateInfluences::new(reader, text, target)).transpose()?;
        let mut filter = HistoryFilter {
            question: self,
            within,
            visibility: Visibility::new(scope, &view.catalog),
            own: FxHashSet::default(),
        };
        let (last, horizon) = (reader.revision(), entries.horizon());
        let (mut page, mut places) =
            (HistoryPage { revision: last, horizon, items: Vec::new(), next: None }, Vec::new());
        // Only earlier records tell whose application a retraction or a waiver is about.
        let first = if scope.is_all() { start.0 } else { 0 }.max(*entries.revisions().start());
        'page: for revision in first..=last {
            reader.cancellation.check()?;
            let entry = entries.read(revision)?;
            let branch = &entry.header.branch;
            if branch.is_some() && *branch != reader.branch {
                continue;
            }
            // In a baseline, a waiver can come before its application.
            if revision == horizon {
                entry.records.iter().for_each(|record| drop(filter.visible(record, false)));
            }
            let influential = influences.as_ref().map(|own| own.among(&entry)).unwrap_or_default();
            for (at, logged) in entry.records().enumerate() {
                let unlisted = influential.get(&at).copied();
                let Some(row) = filter.row(logged, (revision, at) >= start, unlisted.is_some()) else { continue };
                if self.limit.is_some_and(|limit| page.items.len() == limit.get()) {
                    page.next = Some(reader.cursor_at(&Cursor { entry: revision, at, horizon }));
                    break 'page;
                }
                page.items.push(HistoryRow {
                    unlisted: unlisted.filter(|&more| more > 0),
                    branch: branch.clone(),
                    ..row
                });
                places.push((revision, at));
            }
        }
        add_changes(&mut page.items, &places, &entries, &reader.cancellation)?;
        // A name that is neither live nor in the history is a typo.
        if page.items.is_empty() && resume.is_none() {
            target.transpose()?;
            self.property.iter().try_for_each(|name| view.property(name).map(drop))?;
        }
        Ok(page)
    }
}

struct HistoryFilter<'a> {
    question: &'a History,
    /// What lies within the target.
    within: Within,
    visibility: Visibility<'a>,
    /// The names that are the tenant's applications at this point of the history.
    own: FxHashSet<Name>,
}

impl HistoryFilter<'_> {
    fn row(
        &mut self,
        Logged { record, origin, took_effect }: Logged,
        is_due: bool,
        bears_on_gate: bool,
    ) -> Option<HistoryRow> {
        let scope = self.visibility.scope;
        let record = self.visible(record, is_due)?;
        let author = origin.author.filter(|author| scope.owns(author));
        // A transaction can be about many tenants, and so can its reason.
        let reason = origin.reason.filter(|_| scope.is_all() || author.is_some());
        let action = match record {
            _ if !took_effect => Action::Held,
            Record::Retraction(_) => Action::Retracted,
            _ => Action::Stored,
        };
        let is_by_author = self.question.author.is_none() || self.question.author.as_deref() == author.as_deref();
        (is_by_author && self.matches(&record.key(), bears_on_gate)).then_some(HistoryRow {
            revision: origin.revision,
            time: origin.time,
            author,
            reason,
            action,
            record,
            change: None,
            unlisted: None,
            branch: None,
        })
    }

    /// The record as the scope may see it.
    fn visible(&mut self, record: &Record, is_due: bool) -> Option<Record> {
        let scope = self.visibility.scope;
        let is_visible = match (record, record.key()) {
            _ if scope.is_all() => true,
            (Record::Application(application), Key::Application { name }) if scope.sees(application) => {
                self.own.insert(name);
                true
            }
            (Record::Retraction(_), Key::Application { name }) => self.own.remove(&name),
            (
                _,
                Key::Application { name }
                | Key::Waiver { application: name, .. }
                | Key::Deployment { application: name, .. }
                | Key::Pin(Pin { application: name, .. }),
            ) => self.own.contains(&name),
            (_, Key::Result { combination, .. }) => is_due && self.visibility.may_name(&combination),
            (_, Key::Property { .. } | Key::Relation { .. }) => true,
            _ => false,
        };
        let source = Name::hidden;
        Some(match record {
            _ if !is_visible || !is_due => return None,
            Record::Result(result) if !scope.owns(&result.source) => Record::Result(Arc::new(RunResult {
                source: source(),
                url: None,
                details: None,
                ..RunResult::clone(result)
            })),
            Record::Retraction(Key::Result { combination, property, source: by }) if !scope.owns(by) => {
                let (combination, property) = (combination.clone(), property.clone());
                Record::Retraction(Key::Result { combination, property, source: source() })
            }
            record => record.clone(),
        })
    }

    fn matches(&self, key: &Key, bears_on_gate: bool) -> bool {
        let History { target, property: properties, of_type, source, .. } = self.question;
        let is_about_target = target.as_deref().is_none_or(|target| match key {
            Key::Application { name }
            | Key::Waiver { application: name, .. }
            | Key::Deployment { application: name, .. }
            | Key::Pin(Pin { application: name, .. })
            | Key::Reservation { application: name, .. } => **name == *target,
            Key::Result { combination, .. } => self.within.contains(combination),
            _ => false,
        });
        let is_about_property = match key {
            _ if properties.is_empty() => true,
            Key::Property { name }
            | Key::Result { property: name, .. }
            | Key::Waiver { property: name, .. }
            | Key::Sample { property: name, .. } => properties.iter().any(|each| **each == **name),
            _ => false,
        };
        let is_from_source =
            source.as_deref().is_none_or(|wanted| matches!(key, Key::Result { source, .. } if **source == *wanted));
        (is_about_target || bears_on_gate)
            && is_about_property
            && is_from_source
            && (of_type.is_empty() || of_type.contains(&key.of_type()))
    }
}
