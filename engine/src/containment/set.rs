//! A set's members, and what it means for one set to lie within another.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A member and its rank. Members of equal rank are unordered.
pub(super) type Member = (u32, i32);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Members {
    /// Ascending and distinct.
    pub ids: Arc<[u32]>,
    /// Every row of the set, sorted, unless they all have rank zero. A repeated member has its lowest rank.
    ranked: Option<Arc<[Member]>>,
}

impl Members {
    pub fn new(mut rows: Vec<Member>) -> Self {
        rows.sort_unstable();
        let mut ids: Vec<u32> = rows.iter().map(|member| member.0).collect();
        ids.dedup();
        let ranked = rows.iter().any(|member| member.1 != 0).then(|| rows.into());
        Members { ids: ids.into(), ranked }
    }

    pub fn rows(&self) -> Vec<Member> {
        self.ranked.as_deref().map_or_else(|| self.ids.iter().map(|&id| (id, 0)).collect(), <[_]>::to_vec)
    }

    pub fn has(&self, id: u32) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    fn rank(&self, id: u32) -> i32 {
        let ranked = self.ranked.as_deref().unwrap_or_default();
        ranked.get(ranked.partition_point(|member| member.0 < id)).map_or(0, |member| member.1)
    }

    /// Whether each two members that this set orders have the same order in `whole`, which has them all.
    pub fn keeps_order_in(&self, whole: &Members) -> bool {
        if self.ranked.is_none() {
            return true;
        }
        let mut ranks: Vec<(i32, i32)> = self.ids.iter().map(|&id| (self.rank(id), whole.rank(id))).collect();
        ranks.sort_unstable();
        ranks.windows(2).all(|pair| pair[0].0 == pair[1].0 || pair[0].1 < pair[1].1)
    }
}

/// A set with its kind, as a reader of a snapshot sees it. It has at least one member.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Set {
    pub kind: u32,
    pub(super) members: Members,
}

impl Set {
    /// From the rows `(id, kind, rank, member)` of one id. If they disagree on the kind, those of the least count.
    pub fn of_rows<'a>(rows: impl Iterator<Item = &'a [u32]> + Clone) -> Option<Set> {
        let kind = rows.clone().map(|row| row[1]).min_by_key(|&kind| kind as i32)?;
        let mut members = Vec::with_capacity(rows.size_hint().0);
        members.extend(rows.filter(|row| row[1] == kind).map(|row| (row[3], row[2] as i32)));
        Some(Set { kind, members: Members::new(members) })
    }

    /// Ascending and distinct.
    pub fn members(&self) -> &[u32] {
        &self.members.ids
    }

    pub fn has(&self, member: u32) -> bool {
        self.members.has(member)
    }

    /// Whether it has the kind of `whole`, and some but not all of its members, in the same order.
    pub fn lies_within(&self, whole: &Set) -> bool {
        self.kind == whole.kind
            && self.members().len() < whole.members().len()
            && is_subset(self.members(), whole.members())
            && self.members.keeps_order_in(&whole.members)
    }
}

/// Both lists ascend.
pub(super) fn is_subset(small: &[u32], mut large: &[u32]) -> bool {
    small.iter().all(|id| large.binary_search(id).map(|at| large = &large[at + 1..]).is_ok())
}
