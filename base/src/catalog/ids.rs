//! Hands out small numbers, and takes them back, so that a long-running base never runs out.

use corollary_rules::values::Id;

#[derive(Clone, Default)]
pub(super) struct Ids {
    next: Id,
    free: imbl::Vector<Id>,
    released: Vec<Id>,
}

super::stored::stored_fields!(Ids { next, free, released });

impl Ids {
    pub fn take(&mut self) -> Id {
        self.free.pop_back().unwrap_or_else(|| {
            self.next += 1;
            self.next - 1
        })
    }

    pub fn release(&mut self, id: Id) {
        self.released.push(id);
    }

    /// Only now can released ids be taken again, so that an id means one thing on both sides of a transaction.
    pub fn end_transaction(&mut self) {
        self.free.extend(std::mem::take(&mut self.released));
    }
}
