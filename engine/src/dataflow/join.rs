//! The kernel of a join: a merge join of each new run with each run of the other side.
//!
//! A new run is usually tiny and the other side large. So the merge gallops past keys that do not match, and its cost
//! follows the smaller side.

use differential_dataflow::operators::join::{Fresh, JoinTactic};

use super::batch::{HasRun, SortedRun, runs};
use super::mapper::{PIECE, Sink};
use super::updates::{Updates, checked, compare};

pub(crate) struct MergeJoin {
    pub key_words: usize,
    pub sink: Sink,
}

impl<T, Left: HasRun, Right: HasRun> JoinTactic<T, Left, Right, Updates> for MergeJoin {
    fn prep(&mut self, left: Vec<Left>, right: Vec<Right>, _: Fresh, _: T) -> Box<dyn Iterator<Item = Updates>> {
        let pairs = itertools::iproduct!(runs(&left), runs(&right)).collect();
        let (mut matches, mut sink) =
            (Matches { pairs, positions: (0, 0), key_words: self.key_words }, self.sink.clone());
        Box::new(std::iter::from_fn(move || sink.timed(|sink| matches.next_piece(sink))))
    }
}

/// Lazy, so that differential can let later operators drain a large join as it goes.
struct Matches {
    pairs: Vec<(SortedRun, SortedRun)>,
    /// In the last pair: the next left update, and the start of its group on the right.
    positions: (usize, usize),
    key_words: usize,
}

impl Matches {
    fn next_piece(&mut self, sink: &mut Sink) -> Option<Updates> {
        while let Some((left, right)) = self.pairs.last() {
            let (at_left, at_right) = &mut self.positions;
            while *at_left < left.len() && *at_right < right.len() {
                if sink.output.len() >= PIECE {
                    return sink.take();
                }
                let first = left.get(*at_left);
                let (key, other_key) = (&first.row[..self.key_words], &right.get(*at_right).row[..self.key_words]);
                match compare(key, other_key) {
                    std::cmp::Ordering::Less => *at_left = left.seek(*at_left + 1, other_key),
                    std::cmp::Ordering::Greater => *at_right = right.seek(*at_right + 1, key),
                    std::cmp::Ordering::Equal => {
                        for second in right.group(*at_right, key) {
                            sink.context.spend(1).then_some(())?;
                            let diff = checked(first.diff.checked_mul(second.diff));
                            sink.give(first.row, second.row, first.time.join(second.time), diff);
                        }
                        *at_left += 1;
                    }
                }
            }
            self.pairs.pop();
            self.positions = (0, 0);
        }
        sink.take()
    }
}
