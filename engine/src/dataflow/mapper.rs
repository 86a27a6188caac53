//! Runs a plan's [`Mapper`] on rows.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::time::Time;
use super::updates::Updates;
use crate::expr::Step;
use crate::plan::{Mapper, Slot};
use crate::value;

/// Operators hand on their output in pieces of about this many updates.
pub(crate) const PIECE: usize = 1 << 14;

/// The changes to the number of divisions by zero, by rule and epoch. A retraction takes its fault back.
pub(crate) type Faults = Rc<RefCell<BTreeMap<(usize, u64), i64>>>;

#[derive(Clone)]
pub(crate) struct Sink {
    mapper: Rc<Mapper>,
    faults: Faults,
    /// A dataflow that starts late reads history that is compacted unevenly. It is right only from this time on.
    floor: Time,
    row: Vec<u32>,
    pub output: Updates,
}

impl Sink {
    pub fn new(mapper: &Mapper, faults: &Faults, floor: Time) -> Self {
        Sink {
            mapper: Rc::new(mapper.clone()),
            faults: faults.clone(),
            floor,
            row: Vec::new(),
            output: Updates::default(),
        }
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
        match run(&self.mapper.steps, &mut self.row) {
            Some(true) => self.output.push_words(self.mapper.output.iter().map(|&at| self.row[at]), time, diff),
            Some(false) => {}
            None => {
                let rule = self.mapper.rule.expect("a mapper that can fail names its rule");
                *self.faults.borrow_mut().entry((rule, time.epoch())).or_default() += i64::from(diff);
            }
        }
    }

    pub fn take(&mut self) -> Option<Updates> {
        Some(std::mem::take(&mut self.output)).filter(|output| !output.is_empty())
    }
}

/// Whether the row passes, or `None` on a division by zero.
#[inline]
fn run(steps: &[Step], row: &mut Vec<u32>) -> Option<bool> {
    for step in steps {
        let read = |slot| value::read(&row[Slot(slot).range()]);
        match step {
            Step::Test(comparison, left, right) => {
                if !comparison.holds(left.eval(&read)?, right.eval(&read)?) {
                    return Some(false);
                }
            }
            Step::Bind(slot, expr) => value::write(expr.eval(&read)?, Slot(*slot).range().len(), row),
        }
    }
    Some(true)
}
