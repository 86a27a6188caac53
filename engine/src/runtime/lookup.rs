//! Reads rows by any columns, from containments too.

use super::worker::{Command, Reply};
use super::{Engine, EngineError};
use crate::plan::Direction;
use crate::program::{Origin, Relation};
use crate::value::{self, Value};

impl Engine {
    /// The rows, as of the last commit, that have the given values in the given columns.
    pub fn matching(&self, relation: Relation, pattern: &[Option<Value>]) -> Result<Vec<Vec<Value>>, EngineError> {
        let (program, dictionary) = (self.program(), self.snapshot().dictionary());
        let Some(codes) = program.encode_pattern(relation, pattern, None) else { return Ok(Vec::new()) };
        let fits = |row: &Vec<i64>| codes.iter().zip(row).all(|(wanted, code)| wanted.is_none_or(|w| w == *code));
        let rows = self.candidates(relation, &codes)?.into_iter().filter(fits);
        Ok(rows.map(|row| program.values(relation, row, dictionary)).collect())
    }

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

    /// Rows among which are all that match, in an order that does not depend on the number of workers.
    pub(super) fn candidates(&self, relation: Relation, pattern: &[Option<i64>]) -> Result<Vec<Vec<i64>>, EngineError> {
        let columns = &self.program().declared(relation).columns;
        let Origin::Containment(number) = self.program().declared(relation).origin else {
            return Ok(self.snapshot().candidates(relation, pattern));
        };
        let end = |at: usize, direction| Some(((*pattern.get(at)?)? as u32, direction));
        let from = end(1, Direction::ToSubs).or(end(0, Direction::ToWholes));
        let whole_routes = self.program().containments[number].whole_routes;
        let mut rows = Vec::new();
        for reply in self.workers.ask(Command::Edges { whole_routes, from })? {
            let Reply::Edges(edges) = reply else { continue };
            for edge in edges {
                let has_member_column = columns.len() > edge.columns.len();
                for &member in &edge.members[..if has_member_column { edge.members.len() } else { 1 }] {
                    let row = edge.columns.into_iter().chain([member]).take(columns.len());
                    rows.push(row.map(|word| value::read(&[word])).collect());
                }
            }
        }
        rows.sort_unstable();
        Ok(rows)
    }
}
