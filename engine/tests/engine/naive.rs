//! An evaluator that shares nothing with the engine: its own rule trees, nested loops, and no indexes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use itertools::Itertools;

pub type Database = BTreeMap<String, BTreeSet<Vec<i64>>>;
type Bindings = BTreeMap<String, i64>;

#[derive(Clone)]
pub enum Term {
    Var(String),
    Constant(i64),
    Wildcard,
    /// Kept small by a remainder, so that recursion ends.
    Arithmetic(Box<Term>, char, Box<Term>),
}

#[derive(Clone)]
pub struct Atom(pub String, pub Vec<Term>);

/// Literals are evaluated as listed, so each comes after those that bind what it needs.
#[derive(Clone)]
pub enum Literal {
    Positive(Atom),
    Negative(Atom),
    Compare(Term, &'static str, Term),
    Aggregate { result: String, name: &'static str, target: String, body: Vec<Literal> },
    Threshold { counted: String, group: Vec<String>, body: Vec<Literal>, bound: Term },
}

pub struct Rule {
    pub head: Atom,
    pub body: Vec<Literal>,
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Term::Var(name) => write!(f, "{name}"),
            Term::Constant(value) => write!(f, "{value}"),
            Term::Wildcard => write!(f, "_"),
            Term::Arithmetic(left, sign, right) => write!(f, "({left} {sign} {right}) % 5"),
        }
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}({})", self.0, self.1.iter().join(", "))
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Literal::Positive(atom) => write!(f, "{atom}"),
            Literal::Negative(atom) => write!(f, "!{atom}"),
            Literal::Compare(left, sign, right) => write!(f, "{left} {sign} {right}"),
            Literal::Aggregate { result, name, target, body } => {
                let target = if *name == "count" { "" } else { target };
                write!(f, "{result} = {name} {target} : {{ {} }}", body.iter().join(", "))
            }
            Literal::Threshold { counted, body, bound, .. } => {
                write!(f, "count {counted} : {{ {} }} >= {bound}", body.iter().join(", "))
            }
        }
    }
}

fn value(term: &Term, bindings: &Bindings) -> Option<i64> {
    match term {
        Term::Var(name) => bindings.get(name).copied(),
        Term::Constant(value) => Some(*value),
        Term::Wildcard => None,
        Term::Arithmetic(left, sign, right) => {
            let (left, right) = (value(left, bindings)?, value(right, bindings)?);
            Some(
                match sign {
                    '+' => left + right,
                    '-' => left - right,
                    _ => left * right,
                } % 5,
            )
        }
    }
}

fn unify(terms: &[Term], row: &[i64], bindings: &Bindings) -> Option<Bindings> {
    if terms.iter().zip(row).any(|(term, &actual)| value(term, bindings).is_some_and(|wanted| wanted != actual)) {
        return None;
    }
    let mut bindings = bindings.clone();
    for (term, &actual) in terms.iter().zip(row) {
        if let Term::Var(name) = term
            && *bindings.entry(name.clone()).or_insert(actual) != actual
        {
            return None;
        }
    }
    Some(bindings)
}

fn matches(Atom(relation, terms): &Atom, bindings: &Bindings, facts: &Database) -> Vec<Bindings> {
    facts.get(relation).into_iter().flatten().filter_map(|row| unify(terms, row, bindings)).collect()
}

/// Only then does Soufflé count each value of a `_`.
fn is_one_plain_atom(body: &[Literal]) -> bool {
    let atoms = body.iter().filter_map(|literal| if let Literal::Positive(atom) = literal { Some(atom) } else { None });
    atoms
        .exactly_one()
        .is_ok_and(|atom| atom.1.iter().filter(|term| matches!(term, Term::Var(_))).map(Term::to_string).all_unique())
}

/// Positive atoms read `positive`; negations and aggregates read `complete`.
fn solve(body: &[Literal], start: &Bindings, positive: &Database, complete: &Database) -> Vec<Bindings> {
    let step = |literal: &Literal, bindings: Bindings| -> Vec<Bindings> {
        let keep_if = |holds: bool| if holds { vec![bindings.clone()] } else { vec![] };
        let set = |name: &String, to: Option<i64>| {
            Vec::from_iter(unify(&[Term::Var(name.clone())], &[to?], &bindings)).into()
        };
        match literal {
            Literal::Positive(atom) => matches(atom, &bindings, positive),
            Literal::Negative(atom) => keep_if(matches(atom, &bindings, complete).is_empty()),
            Literal::Compare(Term::Var(name), "=", right) => {
                Option::unwrap_or_default(set(name, value(right, &bindings)))
            }
            Literal::Compare(left, sign, right) => {
                let (left, right) = (value(left, &bindings).unwrap(), value(right, &bindings).unwrap());
                keep_if(match *sign {
                    "=" => left == right,
                    "!=" => left != right,
                    "<" => left < right,
                    _ => left >= right,
                })
            }
            Literal::Aggregate { result, name, target, body } => {
                let mut all = solve(body, &bindings, complete, complete);
                if !is_one_plain_atom(body) {
                    all = all.into_iter().unique().collect();
                }
                let values = all.iter().map(|one| one[target]);
                Option::unwrap_or_default(set(
                    result,
                    match *name {
                        "count" => Some(all.len() as i64),
                        "sum" => Some(values.sum()),
                        "min" => values.min(),
                        _ => values.max(),
                    },
                ))
            }
            Literal::Threshold { counted, group, body, bound } => {
                let mut groups: BTreeMap<Bindings, BTreeSet<i64>> = BTreeMap::new();
                for one in solve(body, &bindings, positive, complete) {
                    let mut outer = bindings.clone();
                    outer.extend(group.iter().map(|name| (name.clone(), one[name])));
                    groups.entry(outer).or_default().insert(one[counted]);
                }
                groups.retain(|outer, values| values.len() as i64 >= value(bound, outer).unwrap());
                groups.into_keys().collect()
            }
        }
    };
    body.iter().fold(vec![start.clone()], |all, literal| all.into_iter().flat_map(|one| step(literal, one)).collect())
}

impl Rule {
    pub fn derive(&self, positive: &Database, complete: &Database) -> BTreeSet<Vec<i64>> {
        let solutions = solve(&self.body, &Bindings::new(), positive, complete);
        solutions.iter().map(|one| self.head.1.iter().map(|term| value(term, one).unwrap()).collect()).collect()
    }
}

/// `(sub, whole, kind, size, width, member)`, from `(whole, kind, rank, member)`, by comparing every pair of sets.
pub fn containment(members: &BTreeSet<Vec<i64>>) -> BTreeSet<Vec<i64>> {
    let mut sets: BTreeMap<(i64, i64), BTreeMap<i64, i64>> = BTreeMap::new();
    for row in members.iter().filter(|row| !members.iter().any(|other| other[0] == row[0] && other[1] < row[1])) {
        sets.entry((row[0], row[1])).or_default().entry(row[3]).or_insert(row[2]);
    }
    let mut rows = BTreeSet::new();
    for (&(whole, kind), ranks) in &sets {
        let size = ranks.len() as i64;
        rows.extend(ranks.keys().map(|&member| vec![member, whole, kind, size, 1, member]));
        for (&(sub, sub_kind), sub_ranks) in &sets {
            let is_within = sub_kind == kind
                && sub_ranks.len() < ranks.len()
                && !ranks.contains_key(&sub)
                && sub_ranks.keys().all(|member| ranks.contains_key(member))
                && itertools::iproduct!(sub_ranks, sub_ranks).all(|((a, x), (b, y))| x >= y || ranks[a] < ranks[b]);
            let spanned = sub_ranks.keys().filter(|_| is_within);
            rows.extend(spanned.map(|&member| vec![sub, whole, kind, size, sub_ranks.len() as i64, member]));
        }
    }
    rows
}

pub fn evaluate(strata: &[Vec<Rule>], inputs: &Database) -> Database {
    let mut facts = inputs.clone();
    let spans = containment(inputs.get("member").unwrap_or(&BTreeSet::new()));
    facts.insert("within".into(), spans.iter().map(|row| row[..3].to_vec()).collect());
    facts.insert("spans".into(), spans);
    for rules in strata {
        let mut before = Database::new();
        while before != facts {
            before = facts.clone();
            for rule in rules {
                facts.entry(rule.head.0.clone()).or_default().extend(rule.derive(&before, &before));
            }
        }
    }
    facts
}
