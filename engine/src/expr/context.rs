//! What one thread needs to evaluate expressions.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use regex_lite::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::budget::Meter;
use crate::value::{Collision, Dictionary};

/// The rows of work between two checks of the meter.
const STRIDE: usize = 1024;
const PATTERNS: usize = 256;
/// The size limits with which a pattern is compiled, in turn. The first that it fits gives an estimate of its states.
const PATTERN_BYTES: [usize; 4] = [1 << 11, 1 << 13, 1 << 15, 1 << 17];
const STATE_BYTES: usize = 32;
/// A match cannot be interrupted. So under a budget, the text's bytes times the pattern's states may not exceed this.
const MATCH_STEPS: usize = 1 << 26;

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Fault {
    /// Not an error: the literal is false, or the meter has stopped the work.
    NoMatch,
    DivisionByZero,
    NotANumber,
    NotANumeral,
    SplitCharacter,
    BadPattern,
    UnsupportedPattern,
    LongMatch,
    OutOfRange,
}

impl Fault {
    /// Continues a sentence about a rule.
    pub fn describe(self) -> &'static str {
        match self {
            Fault::NoMatch => "has no match",
            Fault::DivisionByZero => "divides by zero",
            Fault::NotANumber => "makes a float that is not a number",
            Fault::NotANumeral => "converts a symbol that is not a number of that type",
            Fault::SplitCharacter => "takes a `substr` that splits a character",
            Fault::LongMatch => "matches a text that is too long for so large a pattern",
            Fault::OutOfRange => "converts a float that is too large for an integer",
            Fault::BadPattern => "matches against a pattern that is not a regular expression",
            Fault::UnsupportedPattern => {
                "matches against a pattern that is too large, or has a look-around or a back-reference"
            }
        }
    }
}

/// A compiled regular expression, with an estimate of its states.
type Pattern = Result<(Regex, usize), Fault>;

pub(crate) struct Context {
    pub dictionary: RefCell<Dictionary>,
    pub meter: Arc<Meter>,
    counter: Arc<AtomicI32>,
    /// The rows of work that remain until the next check. It stays zero once the meter has stopped the work.
    allowance: Cell<usize>,
    patterns: RefCell<FxHashMap<i64, Pattern>>,
}

impl Context {
    pub fn new(dictionary: Dictionary, meter: Arc<Meter>) -> Self {
        let (counter, patterns) = Default::default();
        Context { dictionary: dictionary.into(), meter, counter, allowance: STRIDE.into(), patterns }
    }

    /// A context for another thread of the same work.
    pub fn sibling(&self) -> Context {
        Context { counter: self.counter.clone(), ..Context::new(self.dictionary.borrow().clone(), self.meter.clone()) }
    }

    /// Accounts for some work, and says whether more may be done.
    #[inline]
    pub fn spend(&self, rows: usize) -> bool {
        self.allowance.set(self.allowance.get().saturating_sub(rows));
        !self.is_stopped() || self.check()
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.allowance.get() == 0
    }

    #[cold]
    pub fn check(&self) -> bool {
        let may_go_on = self.meter.check(self.dictionary.borrow().bytes());
        self.allowance.set(if may_go_on { STRIDE } else { 0 });
        may_go_on
    }

    pub(super) fn admit(&self, bytes: usize) -> Result<(), Fault> {
        (self.meter.admits_value(bytes) || self.check()).then_some(()).ok_or(Fault::NoMatch)
    }

    pub(super) fn text(&self, code: i64) -> Result<Arc<str>, Fault> {
        let text = self.dictionary.borrow().text(code);
        text.filter(|text| self.spend(text.len() / 64)).ok_or(Fault::NoMatch)
    }

    pub(super) fn symbol(&self, text: &str) -> Result<i64, Fault> {
        self.added(self.dictionary.borrow().add_text(text))
    }

    pub(super) fn compound(&self, tag: i64, fields: &[i64]) -> Result<i64, Fault> {
        let parts: SmallVec<[i64; 8]> = [tag].into_iter().chain(fields.iter().copied()).collect();
        let dictionary = self.dictionary.borrow();
        let code = self.added(dictionary.add_compound(&parts))?;
        if self.meter.has_bounds() {
            self.admit(dictionary.weight(code) as usize)?;
        }
        Ok(code)
    }

    pub fn added<T>(&self, outcome: Result<T, Collision>) -> Result<T, Fault> {
        outcome.map_err(|Collision(one, other)| {
            self.meter.stop(format!("it made {one} and {other}, which have the same hash"));
            self.check();
            Fault::NoMatch
        })
    }

    pub(super) fn count(&self) -> i64 {
        self.counter.fetch_add(1, Relaxed).into()
    }

    /// Whether the pattern matches the whole text.
    pub(super) fn matches(&self, pattern: i64, text: &str) -> Result<bool, Fault> {
        let mut patterns = self.patterns.borrow_mut();
        if !patterns.contains_key(&pattern) {
            if patterns.len() == PATTERNS {
                patterns.clear();
            }
            let source = self.text(pattern)?;
            patterns.insert(pattern, Context::compile(&source));
            self.spend(STRIDE / 16);
        }
        let (regex, states) = patterns[&pattern].as_ref().map_err(|fault| *fault)?;
        let steps = text.len().saturating_mul(*states);
        if steps > MATCH_STEPS && self.meter.has_bounds() {
            return Err(Fault::LongMatch);
        }
        self.spend(steps / 64).then(|| regex.is_match(text)).ok_or(Fault::NoMatch)
    }

    pub fn compile(pattern: &str) -> Pattern {
        let build = |pattern: &str, bytes| RegexBuilder::new(pattern).size_limit(bytes).build();
        // Compile it alone first, because `a)(b` is not a pattern, although it is one within parentheses.
        build(pattern, PATTERN_BYTES[3]).map_err(|error| {
            let is_ours = ["not supported", "size limit", "too"].iter().any(|words| error.to_string().contains(words));
            if is_ours { Fault::UnsupportedPattern } else { Fault::BadPattern }
        })?;
        let whole = |bytes| Some((build(&format!("^(?:{pattern})$"), bytes).ok()?, bytes / STATE_BYTES));
        PATTERN_BYTES.into_iter().find_map(whole).ok_or(Fault::UnsupportedPattern)
    }
}
