//! Turns each entry's fields into an event, whatever kind of log they are from.
//!
//! Loading a log twice must add nothing, but most logs give their events no id. So an event's id is a digest of its
//! case, name, time and attributes. Two entries can be equal in all of those and still be two events: the second then
//! gets the digest with `-2` after it, the third with `-3`. Times are parsed last, because only all of them together show
//! whether `01/02/2024` has the day or the month first.

use std::sync::Arc;

use corollary_model::{Event, EventAttributes, Name, Record, Time, limits, quoted, suggestion};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::Log;
use super::dates::Dates;
use crate::intent::Intent;
use crate::located::{Fault, InputError, Located, Place};

pub(super) type Fields = Vec<(Name, Arc<str>)>;

/// The fields that a kind of log has, unless the user names others.
pub(super) struct DefaultFields {
    /// The first that an entry has counts.
    pub case: &'static [&'static str],
    pub event: &'static str,
    pub time: &'static str,
    pub id: Option<&'static str>,
    /// Whether an entry without a time happens at its arrival.
    pub may_lack_time: bool,
    /// Whether one without the field that the user names is in its usual case.
    pub may_lack_case: bool,
}

struct Entry {
    line: Option<usize>,
    id: Option<Name>,
    case: Name,
    name: Name,
    time: Option<Arc<str>>,
    attributes: Fields,
}

pub(super) struct Reading<'a> {
    log: &'a Log,
    defaults: DefaultFields,
    file: Arc<str>,
    /// A log says the same few things again and again.
    names: FxHashSet<Name>,
    values: FxHashSet<Arc<str>>,
    entries: Vec<Entry>,
    /// Those of later pieces of the file, which are not worth copying.
    later: Vec<Vec<Entry>>,
    /// Each with its first line.
    cases: FxHashMap<Name, Option<usize>>,
    faults: Vec<Fault>,
    pub notices: Vec<Fault>,
}

impl<'a> Reading<'a> {
    pub fn new(log: &'a Log, file: &str, defaults: DefaultFields) -> Self {
        let (names, values, entries, later, cases, faults, notices) = Default::default();
        Reading { log, defaults, file: file.into(), names, values, entries, later, cases, faults, notices }
    }

    pub fn followed_by(mut self, later: Self) -> Self {
        self.later.push(later.entries);
        self.faults.extend(later.faults.into_iter().take(limits::PROBLEMS - self.faults.len()));
        later.cases.into_iter().for_each(|(case, line)| _ = self.cases.entry(case).or_insert(line));
        self
    }

    pub fn time_field(&self) -> &'a str {
        self.log.time.as_deref().unwrap_or(self.defaults.time)
    }

    pub fn fault(&self, line: Option<usize>, message: impl Into<String>) -> Fault {
        Fault { place: Place { file: self.file.clone(), line }, message: message.into() }
    }

    pub fn refuse(&mut self, line: Option<usize>, message: String) {
        if self.faults.len() < limits::PROBLEMS {
            self.faults.push(self.fault(line, message));
        }
    }

    /// Any other white space becomes a space, because a name stays on one line, and must be easy to type.
    pub fn name(&mut self, text: &str) -> Result<Name, String> {
        if let Some(known) = self.names.get(text) {
            return Ok(known.clone());
        }
        let name: Name = text
            .split(|c: char| c.is_control() || (c.is_whitespace() && c != ' '))
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .join(" ")
            .parse()?;
        self.names.insert(name.clone());
        Ok(name)
    }

    /// An empty value is as good as none.
    pub fn push(&mut self, fields: &mut Fields, key: &str, value: &str) -> Result<(), String> {
        let value = value.trim();
        if value.is_empty() {
            return Ok(());
        }
        let shared = if key == self.time_field() { Some(value.into()) } else { self.values.get(value).cloned() };
        let value = shared.unwrap_or_else(|| {
            let new: Arc<str> = value.into();
            self.values.insert(new.clone());
            new
        });
        fields.push((self.name(key)?, value));
        Ok(())
    }

    pub fn case(&mut self, line: Option<usize>, fields: &Fields) -> Result<Name, String> {
        let named = self.log.case.as_deref();
        let keys = if named.is_some() { named.as_slice() } else { self.defaults.case };
        let fallbacks = if self.defaults.may_lack_case { self.defaults.case } else { &[] };
        let found = keys.iter().chain(fallbacks).find_map(|key| fields.iter().find(|field| *field.0 == **key));
        let case = match found {
            Some((_, case)) => self.name(case)?,
            None if keys.is_empty() => self.name("default")?,
            None => return Err(missing_field("case", keys[0], fields)),
        };
        self.cases.entry(case.clone()).or_insert(line);
        Ok(case)
    }

    pub fn add(&mut self, line: Option<usize>, fields: Result<Fields, String>) {
        match fields.and_then(|fields| self.entry(line, fields)) {
            Ok(entry) => self.entries.push(entry),
            Err(message) => self.refuse(line, message),
        }
    }

    fn entry(&mut self, line: Option<usize>, mut fields: Fields) -> Result<Entry, String> {
        let (log, case) = (self.log, self.case(line, &fields)?);
        // A field of the user's own stays, for `same` and `arguments`.
        let is_just_the_case = |key: &str| [super::CASE, "case"].contains(&key) && self.defaults.case.contains(&key);
        fields.retain(|(key, _)| !is_just_the_case(key) || log.case.as_ref().is_some_and(|own| **own != **key));
        let mut take = |what: &str, key: &str| match fields.iter().position(|field| *field.0 == *key) {
            Some(at) => Ok(fields.swap_remove(at).1),
            None => Err(missing_field(what, key, &fields)),
        };
        let name = match &log.event[..] {
            [] => take("name", self.defaults.event)?,
            keys => keys.iter().map(|key| take("name", key)).collect::<Result<Vec<_>, _>>()?.join("+").into(),
        };
        let time = match take("time", self.time_field()) {
            Err(_) if self.defaults.may_lack_time && log.time.is_none() => None,
            time => Some(time?),
        };
        let id = log.id.as_deref().or(self.defaults.id).map(|key| take("id", key)?.parse()).transpose()?;
        Ok(Entry { line, id, case, name: self.name(&name)?, time, attributes: fields })
    }

    pub fn finish(mut self, intent: Intent) -> Result<Located, InputError> {
        if !self.faults.is_empty() {
            return Err(InputError(self.faults));
        }
        let pieces =
            Vec::from_iter([std::mem::take(&mut self.entries)].into_iter().chain(std::mem::take(&mut self.later)));
        let stamps = pieces.iter().flatten().filter_map(|entry| Some((entry.line, &**entry.time.as_ref()?)));
        let dates = Dates::new(self.log, stamps).map_err(|(line, why)| InputError(vec![self.fault(line, why)]))?;
        if let Some(entry) = pieces.iter().flatten().find(|entry| entry.time.is_none()) {
            self.notices.push(self.fault(entry.line, "this event has no time, so it happens at its arrival"));
        }
        let read = |entry: Entry| {
            let time = entry.time.as_deref().map(|text| dates.read(text)).transpose();
            (entry.line, time.and_then(|time| event(entry, time)))
        };
        let events: Vec<Vec<_>> =
            pieces.into_par_iter().map(|piece| piece.into_par_iter().with_min_len(2048).map(read).collect()).collect();
        // Few events are alike, and a sort finds them sooner than a map of all does.
        let mut digests =
            Vec::from_iter(events.iter().flatten().filter_map(|(_, read)| Some(upper_half(read.as_ref().ok()?.1))));
        digests.par_sort_unstable();
        let mut seen =
            FxHashMap::from_iter(digests.windows(2).filter(|two| two[0] == two[1]).map(|two| (two[0], 0u32)));
        let (mut given, place) = (FxHashMap::default(), |line| Place { file: self.file.clone(), line });
        let records = events.into_iter().flatten().map(|(line, read)| {
            let record = read.and_then(|(mut event, digest, has_id)| {
                let copies = seen.get_mut(&upper_half(digest)).map_or(1, |copies| {
                    *copies += 1;
                    *copies
                });
                if !has_id && copies > 1 {
                    Arc::make_mut(&mut event).id = format!("{}-{copies}", event.id).parse()?;
                } else if self.log.id.is_some() && *given.entry(event.id.clone()).or_insert(digest) != digest {
                    return Err(format!("another event has the id {} too, and would be lost", quoted(&event.id)));
                }
                Ok(intent.applied(Record::Event(event)))
            });
            (place(line), record)
        });
        let cases = self.cases.iter().filter(|_| !self.log.open).sorted_unstable_by_key(|&(case, line)| (line, case));
        let ends = cases.map(|(case, &line)| (place(line), Ok(intent.applied(Record::Close(case.clone().into())))));
        Ok(Located { notices: self.notices, ..Located::gather(records.chain(ends))? })
    }
}

fn upper_half(digest: u128) -> u64 {
    (digest >> 64) as u64
}

fn missing_field(what: &str, key: &str, fields: &Fields) -> String {
    let hint = suggestion(key, fields.iter().map(|field| &*field.0));
    format!("this event has no {}, which is to be its {what}{hint}", quoted(key))
}

/// With a digest of all but its case's attributes, which a later export of the log may have changed.
fn event(entry: Entry, time: Option<Time>) -> Result<(Arc<Event>, u128, bool), String> {
    let attributes = EventAttributes::new(entry.attributes)?;
    let own = attributes.iter().filter(|(key, _)| !key.starts_with("case:")).flat_map(|(key, value)| [&**key, value]);
    let mut content = Vec::with_capacity(256);
    content.extend(time.map_or(0, |time| time.ticks).to_le_bytes());
    for part in [&*entry.case, &entry.name].into_iter().chain(own) {
        content.extend((part.len() as u32).to_le_bytes());
        content.extend(part.as_bytes());
    }
    let (digest, has_id) = (xxh3_128(&content), entry.id.is_some());
    let id = entry.id.map_or_else(|| format!("{:020x}", digest >> 48).parse(), Ok)?;
    let mut event = Event::new(id, entry.case, entry.name, time);
    event.attributes = attributes;
    Ok((Arc::new(event), digest, has_id))
}
