//! Reads containments from a snapshot.
//!
//! A containment's rows are never stored, because there are so many: 100,000 sets of ten members make 5,500,000
//! rows with just their members and pairs. So a snapshot works out the few rows that are asked for, from its
//! own rows of members. A commit pays nothing for that. [`Signatures`](crate::containment::Signatures) tells how the
//! search is made quick.

use super::{Engine, EngineError, Snapshot};
use crate::containment::{self, Edge, Set, SetSearch};
use crate::program::{Origin, Relation};
use crate::value::{self, Value};
use crate::workers::worker::{Command, Reply};

/// What a set that is not in a snapshot would be related to, if it were added. Both lists ascend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Neighbours {
    /// Its members, and the sets that lie within it.
    pub subs: Vec<i32>,
    /// The sets that it lies within.
    pub wholes: Vec<i32>,
}

impl Snapshot {
    /// The subs and the wholes that a set would have in a containment, if it were added under a new id.
    ///
    /// `members` are pairs of a rank and a member, which need not be known to the snapshot. It is an error if the
    /// relation is no containment, or `kind` is not of the type of its kinds.
    pub fn neighbours(
        &self,
        containment: Relation,
        kind: &Value,
        members: &[(i32, i32)],
    ) -> Result<Neighbours, EngineError> {
        let program = self.program();
        let Origin::Containment(number) = program.declared(containment).origin else {
            return Err(EngineError::NotAContainment(program.name(containment).into()));
        };
        let (of, mut words) = (program.containments[number].members, Vec::new());
        for &(rank, member) in members {
            let row = [0.into(), kind.clone(), i64::from(rank).into(), i64::from(member).into()];
            program.encode_whole(of, &row, self.dictionary(), &mut words)?;
        }
        let Some(set) = Set::of_rows(words.chunks(4)) else { return Ok(Neighbours::default()) };
        let mut subs = Vec::from_iter(self.subs_of(of, &set).into_iter().map(|(sub, _)| sub as i32));
        let mut wholes =
            Vec::from_iter(self.search_sets(of, SetSearch::Supersets(set)).iter().map(|u| u.row[0] as i32));
        subs.sort_unstable();
        wholes.sort_unstable();
        Ok(Neighbours { subs, wholes })
    }

    /// The rows that have the given codes, sorted. `members` holds the sets, and the containment has this many columns.
    pub(super) fn containment_rows(&self, members: Relation, columns: usize, pattern: &[Option<i64>]) -> Vec<Vec<i64>> {
        let given = |column: usize| pattern.get(column).copied().flatten().map(|id| id as u32);
        let mut rows = Vec::new();
        let mut add = |edge: Edge| {
            let has_member_column = columns > edge.columns.len();
            for &member in if has_member_column { edge.members } else { &edge.members[..1] } {
                let codes = edge.columns.into_iter().chain([member]).take(columns).map(|word| value::read(&[word]));
                if codes.clone().zip(pattern).all(|(code, wanted)| wanted.is_none_or(|wanted| wanted == code)) {
                    rows.push(codes.collect());
                }
            }
        };
        match (given(0), given(1)) {
            (_, Some(whole)) => self.edges_to_subs(members, whole, &mut add),
            (Some(sub), None) => self.edges_to_wholes(members, sub, &mut add),
            (None, None) => self.select(members, &[Vec::new()], None, |rows, _| containment::all_edges(rows, &mut add)),
        }
        rows.sort_unstable();
        rows
    }

    fn set(&self, members: Relation, id: u32) -> Option<Set> {
        self.select(members, &[vec![id]], None, |rows, _| Set::of_rows(rows.iter().copied()))
    }

    /// Each sub of a set, with the members that it spans.
    fn subs_of(&self, members: Relation, whole: &Set) -> Vec<(u32, Vec<u32>)> {
        let found = self.search_sets(members, SetSearch::Subsets(whole.clone()));
        let rows = Vec::from_iter(found.iter().map(|update| update.row));
        let subsets = rows.chunk_by(|one, other| one[0] == other[0]);
        let subsets = subsets.map(|rows| (rows[0][0], Vec::from_iter(rows.iter().map(|row| row[1]))));
        // A set that is also a member of the whole is its sub once, as a member.
        let subsets = subsets.filter(|&(id, _)| !whole.has(id));
        whole.members().iter().map(|&member| (member, vec![member])).chain(subsets).collect()
    }

    fn edges_to_subs(&self, members: Relation, id: u32, visit: &mut dyn FnMut(Edge)) {
        let Some(whole) = self.set(members, id) else { return };
        for (sub, spanned) in self.subs_of(members, &whole) {
            visit(Edge::new(sub, [id, whole.kind, whole.members().len() as u32], &spanned));
        }
    }

    fn edges_to_wholes(&self, members: Relation, id: u32, visit: &mut dyn FnMut(Edge)) {
        let wholes = |search| {
            let found = self.search_sets(members, search);
            Vec::from_iter(found.iter().map(|update| [update.row[0], update.row[1], update.row[2]]))
        };
        let with_member = wholes(SetSearch::WithMember(id));
        with_member.iter().for_each(|&whole| visit(Edge::new(id, whole, &[id])));
        let Some(set) = self.set(members, id) else { return };
        for whole in wholes(SetSearch::Supersets(set.clone())) {
            if with_member.binary_search(&whole).is_err() {
                visit(Edge::new(id, whole, set.members()));
            }
        }
    }
}

impl Engine {
    /// The subs of each whole in a containment, as of the last commit, in no order. Any other relation has none.
    pub fn subs(&self, containment: Relation, wholes: &[i32]) -> Result<Vec<Vec<i32>>, EngineError> {
        let mut all = vec![Vec::new(); wholes.len()];
        let Origin::Containment(number) = self.program().declared(containment).origin else { return Ok(all) };
        let whole_routes = self.program().containments[number].whole_routes;
        for reply in self.workers.ask(Command::Subs { whole_routes, wholes: wholes.into() })? {
            let Reply::Subs(owned) = reply else { continue };
            all.iter_mut().zip(owned).filter(|(_, owned)| !owned.is_empty()).for_each(|(subs, owned)| *subs = owned);
        }
        Ok(all)
    }
}
