//! The maximal intervals of fluents, and what holds at a time.

use std::num::NonZeroUsize;

use corollary_engine::Value;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::deviations::time;
use super::timeline::view_of_events;
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::cursor;
use crate::error::Error;
use crate::events::theory::{FOREVER, layers, long, relation, text};
use crate::name::{Name, quoted, suggestion};
use crate::question::Question;
use crate::records::Time;
use crate::scope::Scope;

/// Asks for the intervals in which fluents have one value.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[non_exhaustive]
pub struct Fluents {
    /// Only this fluent: a name, or a name with its arguments, as in `available(veh2)`.
    pub fluent: Option<String>,
    /// Only the intervals that have this time in them: RFC 3339, or an integer.
    pub time: Option<String>,
    /// Answer as of this revision.
    pub at: Option<u64>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most rows on a page.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroUsize>,
}

/// A maximal interval. Outside all of its intervals, a fluent is unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Interval {
    /// The fluent's name.
    pub fluent: String,
    /// Its arguments, with commas between them.
    pub subject: String,
    /// Null where it is known not to hold.
    pub value: Option<String>,
    /// The interval starts just after this. Null is from the start.
    pub from: Option<Time>,
    /// The last time in it. Null if it has not ended.
    pub to: Option<Time>,
    /// The rule set that gives it effects of its own.
    pub rules: Option<Name>,
}

/// Intervals in order of their fluent, subject, rule set and time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct FluentList {
    /// The revision that the rows reflect.
    pub revision: u64,
    /// The rows.
    pub items: Vec<Interval>,
    /// The cursor of the next page, or null on the last.
    pub next: Option<String>,
}

/// A fluent's name and subject, a rule set, and the changes of its value in order of time.
type History = ((String, String, Option<Name>), Vec<(i64, String)>);

fn histories(view: &View, name: Option<&str>, subject: Option<&str>) -> Vec<History> {
    let (mut all, pattern) = (Vec::new(), [subject, name].map(|given| given.map(Value::from)));
    for (rules, snapshot) in view.monitored.snapshots() {
        for layer in layers(snapshot.program()) {
            let rows = snapshot.matching(relation(snapshot.program(), &format!("{layer}.change")), &pattern);
            all.extend(rows.chunk_by(|one, other| one[..2] == other[..2]).map(|rows| {
                let changes = rows.iter().map(|row| (long(&row[2]), text(&row[3]).to_string())).sorted_unstable();
                ((text(&rows[0][1]).to_string(), text(&rows[0][0]).to_string(), rules.cloned()), changes.collect_vec())
            }));
        }
    }
    // Each monitor repeats what the records say, unless it adds to that.
    let recorded = FxHashMap::from_iter(all.iter().filter(|(key, _)| key.2.is_none()).cloned());
    all.retain(|((name, subject, rules), own)| {
        rules.is_none() || recorded.get(&(name.clone(), subject.clone(), None)) != Some(own)
    });
    all.sort_unstable();
    all
}

/// A fluent's rows do not say which kind their times are. Where there are both, a log's own integers are the smaller.
fn is_date(view: &View, ticks: i64) -> bool {
    let events = &view.catalog.events;
    events.latest_integer().is_none_or(|latest| ticks > latest && events.has_any_date())
}

impl Question for Fluents {
    type Answer = FluentList;

    fn ask_within(&self, base: &KnowledgeBase, scope: &Scope) -> Result<FluentList, Error> {
        let asked: Option<Time> = self.time.as_deref().map(str::parse).transpose().map_err(Error::Invalid)?;
        let (view, last) = (view_of_events(base, scope, self.at)?, cursor::decode(self.cursor.as_deref())?);
        if let Some((rules, why)) = view.monitored.stopped().next() {
            return Err(Error::Stopped(format!("the rule set {} is stopped: {why}", quoted(rules))));
        }
        let term = self.fluent.as_deref().and_then(|term| term.strip_suffix(')')?.split_once('('));
        let name = term.map(|(name, _)| name).or(self.fluent.as_deref());
        let found = histories(&view, name, term.map(|(_, subject)| subject));
        if let Some(name) = name.filter(|_| found.is_empty()) {
            check_name(&view, name)?;
        }

        let (mut list, mut listed) = (FluentList { revision: view.revision, items: Vec::new(), next: None }, None);
        for (key @ (fluent, subject, rules), changes) in &found {
            let ends = changes.iter().skip(1).map(|change| change.0).chain([FOREVER]);
            for ((from, value), to) in changes.iter().zip(ends) {
                let is_new = last.as_ref().is_none_or(|(last, time): &(_, i64)| (key, from) > (last, time));
                if !is_new || asked.is_some_and(|asked| asked.ticks <= *from || asked.ticks > to) {
                    continue;
                } else if self.limit.is_some_and(|limit| list.items.len() == limit.get()) {
                    list.next = listed.as_ref().map(cursor::encode);
                    base.keep(&view);
                    return Ok(list);
                }
                listed = Some((key, from));
                let [from, to] = [*from, to].map(|ticks| time(ticks, is_date(&view, ticks)));
                let (fluent, subject, value) =
                    (fluent.clone(), subject.clone(), Some(value.clone()).filter(|value| !value.is_empty()));
                list.items.push(Interval { fluent, subject, value, from, to, rules: rules.clone() });
            }
        }
        Ok(list)
    }
}

fn check_name(view: &View, name: &str) -> Result<(), Error> {
    let (effects, set) = (view.catalog.events.effects.values(), histories(view, None, None));
    let declared = effects.filter_map(|effect| effect.initiates.as_deref().or(effect.terminates.as_deref()));
    let known = declared.chain(set.iter().map(|(key, _)| &*key.0)).dedup().collect_vec();
    if known.contains(&name) {
        return Ok(());
    }
    Err(Error::NotFound(format!("unknown fluent {}{}", quoted(name), suggestion(name, known))))
}
