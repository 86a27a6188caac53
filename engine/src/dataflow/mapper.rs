//! Runs a plan's [`Mapper`] on rows.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use super::thread_state::Gauge;
use super::time::Time;
use super::updates::Updates;
use crate::expr::{Context, Fault, ScalarOp};
use crate::plan::{Mapper, Slot};
use crate::value;

/// Operators hand on their output in pieces of about this many updates.
pub(crate) const PIECE: usize = 1 << 14;

/// The changes to the number of faults, by rule, kind and epoch. A retraction takes its fault back.
pub(crate) type Faults = Rc<RefCell<BTreeMap<(usize, Fault, u64), i64>>>;

/// Takes the rows of a scan or a join, runs the mapper on each, and collects the output.
#[derive(Clone)]
pub(crate) struct Sink {
    mapper: Rc<Mapper>,
    faults: Faults,
    pub context: Rc<Context>,
    pub gauge: Rc<Gauge>,
    /// A dataflow that is rendered late reads history that is compacted unevenly. Earlier times are moved up to this
    /// one.
    floor: Time,
    row: Vec<u32>,
    pub output: Updates,
}

impl Sink {
    pub fn new(mapper: &Mapper, faults: &Faults, context: &Rc<Context>, floor: Time) -> Self {
        let (mapper, faults, context) = (Rc::new(mapper.clone()), faults.clone(), context.clone());
        Sink { mapper, faults, context, gauge: Rc::default(), floor, row: Vec::new(), output: Updates::default() }
    }

    /// Takes the row `left` followed by `right`.
    #[inline]
    pub fn give(&mut self, left: &[u32], right: &[u32], time: Time, diff: i32) {
        let time = time.join(self.floor);
        let diff = if self.mapper.negated { diff.wrapping_neg() } else { diff };
        if self.mapper.steps.is_empty() {
            let word = |&at: &usize| left.get(at).copied().unwrap_or_else(|| right[at - left.len()]);
            return self.output.push_words(self.mapper.output.iter().map(word), time, diff);
        }
        self.row.clear();
        self.row.extend(left.iter().chain(right));
        self.map(0, time, diff);
    }

    #[inline]
    fn map(&mut self, first: usize, time: Time, diff: i32) {
        match self.steps(first, time, diff) {
            Ok(()) => self.output.push_words(self.mapper.output.iter().map(|&at| self.row[at]), time, diff),
            Err(Fault::NoMatch) => {}
            Err(fault) => {
                let rule = self.mapper.rule.expect("a mapper that can fail names its rule");
                *self.faults.borrow_mut().entry((rule, fault, time.epoch())).or_default() += i64::from(diff);
            }
        }
    }

    /// Runs the mapper's steps from `first` on. `Ok` means that the row is to be emitted.
    #[inline]
    fn steps(&mut self, first: usize, time: Time, diff: i32) -> Result<(), Fault> {
        for (at, step) in self.mapper.steps.iter().enumerate().skip(first) {
            let (read, context) = (|slot| value::read(&self.row[Slot(slot).range()]), &*self.context);
            match step {
                ScalarOp::Test(comparison, left, right) => {
                    if !comparison.holds(left.eval(&read, context)?, right.eval(&read, context)?) {
                        return Err(Fault::NoMatch);
                    }
                }
                ScalarOp::Bind(slot, expr) => {
                    value::write(expr.eval(&read, context)?, Slot(*slot).words(), &mut self.row)
                }
                ScalarOp::Each(slot, range) => {
                    self.each(range.range(&read, context)?, Slot(*slot), at + 1, time, diff);
                    return Err(Fault::NoMatch);
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn each(&mut self, values: crate::expr::Range, slot: Slot, next: usize, time: Time, diff: i32) {
        for code in values {
            self.output.charge();
            if !self.context.spend(1) {
                return;
            }
            self.row.truncate(slot.range().start);
            value::write(code, slot.words(), &mut self.row);
            self.map(next, time, diff);
        }
    }

    pub fn take(&mut self) -> Option<Updates> {
        let mut output = Some(std::mem::take(&mut self.output)).filter(|output| !output.is_empty())?;
        output.charge();
        self.gauge.rows.update(|rows| rows + output.iter().map(|update| i64::from(update.diff)).sum::<i64>());
        Some(output)
    }

    pub fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.gauge.time.update(|time| time + start.elapsed());
        result
    }
}
