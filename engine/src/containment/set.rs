//! A set's members, and what it means for one set to lie within another.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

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

    #[inline]
    pub fn has(&self, id: u32) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    /// Its members by ascending rank, or nothing if it has no ranks.
    pub fn in_order(&self) -> Vec<Member> {
        let mut members = self.ranked.as_deref().unwrap_or_default().to_vec();
        members.dedup_by_key(|member| member.0);
        members.sort_unstable_by_key(|member| member.1);
        members
    }

    pub fn has_ranks(&self) -> bool {
        self.ranked.is_some()
    }

    /// Whether each two members that this set orders have the same order in `whole`, which has them all.
    #[inline]
    pub fn keeps_order_in(&self, whole: &Members) -> bool {
        self.ranked.is_none() || self.ranks_agree_with(whole)
    }

    fn ranks_agree_with(&self, whole: &Members) -> bool {
        // Both lists ascend by member, and a member's first row has its lowest rank.
        let [own, mut around] = [self, whole].map(|set| set.ranked.as_deref().unwrap_or_default().iter());
        let firsts = own.dedup_by(|one, other| one.0 == other.0);
        let ranks = firsts.map(|&(id, rank)| (rank, around.find(|other| other.0 == id).map_or(0, |other| other.1)));
        let mut ranks = SmallVec::<[(i32, i32); 32]>::from_iter(ranks);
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

/// Whether `large` has every element of `small`. Both lists ascend.
pub(super) fn is_subset(small: &[u32], mut large: &[u32]) -> bool {
    small.iter().all(|id| large.binary_search(id).map(|at| large = &large[at + 1..]).is_ok())
}

#[cfg(test)]
mod tests {
    use super::Set;

    /// Each row is a kind, a rank and a member.
    fn set(rows: &[[i32; 3]]) -> Set {
        let rows =
            Vec::from_iter(rows.iter().map(|&[kind, rank, member]| [0, kind as u32, rank as u32, member as u32]));
        Set::of_rows(rows.iter().map(|row| &row[..])).unwrap()
    }

    #[test]
    fn the_least_kind_and_the_least_rank_count() {
        let mixed = set(&[[1, 0, 7], [-1, 5, 9], [-1, 2, 9], [-1, 3, 8]]);
        assert_eq!((mixed.kind as i32, mixed.members()), (-1, &[8, 9][..]));
        assert!(mixed.lies_within(&set(&[[-1, 0, 9], [-1, 1, 8], [-1, 2, 1]])));
        assert!(!mixed.lies_within(&set(&[[-1, 0, 8], [-1, 1, 9], [-1, 2, 1]])));
    }

    #[test]
    fn a_set_lies_within_a_larger_one_that_keeps_the_order_of_each_pair() {
        // Every way to leave out or rank each of four members.
        let choices = itertools::iproduct!(-1..3, -1..3, -1..3, -1..3).map(<[i32; 4]>::from).skip(1);
        let rows = |ranks: [i32; 4]| Vec::from_iter((0..4).map(|m| [0, ranks[m], m as i32]).filter(|row| row[1] >= 0));
        let sets = Vec::from_iter(choices.map(|ranks| (ranks, rows(ranks), set(&rows(ranks)))));
        for ((_, sub_rows, sub), (ranks, whole_rows, whole)) in itertools::iproduct!(&sets, &sets) {
            let rank = |row: &[i32; 3]| ranks[row[2] as usize];
            let expected = sub_rows.len() < whole_rows.len()
                && sub_rows.iter().all(|row| rank(row) >= 0)
                && itertools::iproduct!(sub_rows, sub_rows).all(|(a, b)| a[1] >= b[1] || rank(a) < rank(b));
            assert_eq!(sub.lies_within(whole), expected, "{sub_rows:?} within {whole_rows:?}");
        }
    }
}
