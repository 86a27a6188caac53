//! Filters the rows that one thread derives down to those that are new.

use super::rows::{Layers, Rows};
use super::table::Table;
use crate::budget::Charge;
use crate::expr::Context;

const SEEN_ROWS: usize = 1 << 15;

/// What a thread has derived for one relation in this round.
pub(super) struct Output {
    pub piece: Rows,
    pub new: Layers,
    /// A small cache with the latest row for each hash. Most duplicates follow soon, and are dropped here before
    /// sorting.
    seen: Vec<u32>,
    charge: Charge,
}

impl Output {
    pub fn new(width: usize) -> Output {
        Output {
            piece: Rows::new(width, Vec::new()),
            new: Layers::default(),
            seen: Vec::new(),
            charge: Charge::default(),
        }
    }

    pub fn flush(&mut self, table: &Table, is_removing: bool, context: &Context) {
        let piece = Rows::new(self.piece.width, self.piece.words.clone());
        self.piece.words.clear();
        let mut rows = if is_removing { piece.sorted() } else { table.unknown(piece) };
        self.new.0.iter().for_each(|run| rows.subtract(run));
        self.new.push(rows);
        self.charge.set(&context.meter, self.new.len(), 4 * self.new.len() * table.width());
    }

    /// Removes the row that was added last, if the cache shows that it is a duplicate.
    #[inline]
    pub fn filter(&mut self) {
        let (width, words) = (self.piece.width, &mut self.piece.words);
        let row = &words[words.len() - width..];
        if self.seen.is_empty() {
            if words.len() >= SEEN_ROWS {
                self.seen = row.repeat(SEEN_ROWS);
            }
            return;
        }
        let hash = row
            .iter()
            .fold(0_u64, |hash, &word| (hash ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26));
        let seen = &mut self.seen[hash as usize % SEEN_ROWS * width..][..width];
        let is_new = seen
            .iter_mut()
            .zip(row)
            .fold(false, |is_new, (seen, &word)| is_new | (std::mem::replace(seen, word) != word));
        if !is_new {
            words.truncate(words.len() - width);
        }
    }
}
