//! Holds rules over sets that lie densely within each other against a comparison of every pair.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use corollary_engine::{Changes, Engine, Program, Snapshot, Source};
use fastrand::Rng;

use crate::random::{numbers, values};

const RULES: &str = "
    .decl member(whole: number, kind: number, rank: number, member: number)
    .decl seed(node: number, level: number)
    .input member, seed
    .decl within(sub: number, whole: number, kind: number) containment of member
    .decl spans(s: number, w: number, kind: number, size: number, width: number, m: number) containment of member
    .decl up(node: number, level: number)
    up(x, l) :- seed(x, l).
    up(w, l + 1) :- up(s, l), within(s, w, _), l < 3.
    .decl down(node: number, level: number)
    down(x, l) :- seed(x, l).
    down(s, l + 1) :- down(w, l), within(s, w, _), l < 3.
    .decl many(whole: number)
    many(w) :- count s : { seed(s, 0), spans(s, w, _, n, _, _) } >= n.
    .decl covered(node: number, level: number)
    covered(x, l) :- seed(x, l).
    covered(w, l) :- count m : { covered(s, l), spans(s, w, _, n, _, m) } >= n.
    covered(w, l + 1) :- covered(w, l), l < 2, w % 3 = 0.
    .decl spanned(whole: number, member: number)
    spanned(w, m) :- seed(s, 2), spans(s, w, _, _, 2, m).
";

/// With these many sets of up to eleven out of twelve options, each of three workers has a dense graph.
const SETS: i64 = 1200;
const OPTIONS: i64 = 12;

type Rows = BTreeSet<Vec<i64>>;

struct Set {
    kind: i64,
    /// Each with its rank.
    members: BTreeMap<i64, i64>,
}

/// The options have the ids of sets, so some sets are members too. A few sets are of another kind. Most of the ordered
/// ones agree on one order, which is not that of the ids.
fn random_set(rng: &mut Rng, has_rare_members: bool, ordered_of_20: u8) -> Set {
    let (size, is_huge) = (rng.usize(1..OPTIONS as usize), rng.u16(..300) == 0);
    let (is_ordered, has_ties, most_off) = (rng.u8(..20) < ordered_of_20, rng.u8(..4) == 0, [0, 0, 2][rng.usize(..3)]);
    let mut ids = rng.choose_multiple(0..OPTIONS, size);
    ids.extend((has_rare_members && rng.u8(..4) == 0).then(|| rng.i64(100..200)));
    // A set this large may take so many steps to find its subs that its edges are listed even in a dense graph.
    ids.extend((0..OPTIONS).chain(200..1000).filter(|_| has_rare_members && is_huge));
    let mut rank = |id: i64| (id * 5 % OPTIONS + rng.i64(0..=most_off)) / if has_ties { 4 } else { 1 } - 2;
    let members = ids.into_iter().map(|id| (id, if is_ordered { rank(id) } else { 0 })).collect();
    Set { kind: i64::from(rng.u8(..20) == 0), members }
}

fn lies_within(sub: &Set, whole: &Set) -> bool {
    let keeps_order = |((a, a_rank), (b, b_rank))| a_rank >= b_rank || whole.members[a] < whole.members[b];
    sub.kind == whole.kind
        && sub.members.len() < whole.members.len()
        && sub.members.keys().all(|id| whole.members.contains_key(id))
        && itertools::iproduct!(&sub.members, &sub.members).all(keeps_order)
}

fn inputs(sets: &BTreeMap<i64, Set>) -> Rows {
    sets.iter()
        .flat_map(|(&id, set)| set.members.iter().map(move |(&own, &rank)| vec![id, set.kind, rank, own]))
        .collect()
}

fn expected(sets: &BTreeMap<i64, Set>, seeds: &Rows) -> [Rows; 5] {
    let mut edges = Vec::new();
    for (&id, whole) in sets {
        edges.extend(whole.members.keys().map(|&member| (member, id, None)));
        let subsets = sets.iter().filter(|(sub, set)| lies_within(set, whole) && !whole.members.contains_key(sub));
        edges.extend(subsets.map(|(&sub, set)| (sub, id, Some(set))));
    }
    let mut seeded = vec![[false; 4]; SETS as usize];
    seeds.iter().for_each(|row| seeded[row[0] as usize][row[1] as usize] = true);
    let [up, down] = [true, false].map(|is_up| {
        let mut has = seeded.clone();
        for (level, &(sub, whole, _)) in itertools::iproduct!(0..3, &edges) {
            let (from, to) = if is_up { (sub, whole) } else { (whole, sub) };
            has[to as usize][level + 1] |= has[from as usize][level];
        }
        let all = itertools::iproduct!(0..SETS, 0..4).filter(|&(node, level)| has[node as usize][level as usize]);
        all.map(|(node, level)| vec![node, level]).collect()
    });
    let many = edges
        .chunk_by(|a, b| a.1 == b.1)
        .filter(|subs| subs.iter().filter(|edge| seeded[edge.0 as usize][0]).count() >= sets[&subs[0].1].members.len());
    let pairs = edges.iter().filter(|edge| seeded[edge.0 as usize][2]).filter_map(|edge| Some((edge.1, edge.2?)));
    let pairs = pairs.filter(|(_, set)| set.members.len() == 2);
    let spanned = pairs.flat_map(|(whole, set)| set.members.keys().map(move |&member| vec![whole, member]));
    [up, down, many.map(|subs| vec![subs[0].1]).collect(), covered(sets, &edges, seeded.clone()), spanned.collect()]
}

/// An edge is a sub, its whole, and the sub's set unless it is a member. `has` starts with the seeds.
fn covered(sets: &BTreeMap<i64, Set>, edges: &[(i64, i64, Option<&Set>)], mut has: Vec<[bool; 4]>) -> Rows {
    for level in 0..3 {
        loop {
            let spans_all = |subs: &&[(i64, i64, Option<&Set>)]| {
                let held = subs.iter().filter(|edge| has[edge.0 as usize][level]);
                let (members, subsets): (Vec<&(_, _, _)>, Vec<_>) = held.partition(|edge| edge.2.is_none());
                sets[&subs[0].1].members.keys().all(|id| {
                    members.iter().any(|edge| edge.0 == *id)
                        || subsets.iter().flat_map(|edge| edge.2).any(|set| set.members.contains_key(id))
                })
            };
            let open = edges.chunk_by(|a, b| a.1 == b.1).filter(|subs| !has[subs[0].1 as usize][level]);
            let new = Vec::from_iter(open.filter(spans_all).map(|subs| subs[0].1));
            if new.is_empty() {
                break;
            }
            new.into_iter().for_each(|whole| has[whole as usize][level] = true);
        }
        has.iter_mut().step_by(3).for_each(|own| own[level + 1] |= own[level] && level < 2);
    }
    let all = itertools::iproduct!(0..SETS, 0..3).filter(|&(node, level)| has[node as usize][level as usize]);
    all.map(|(node, level)| vec![node, level]).collect()
}

fn derived(snapshot: &Snapshot) -> [Rows; 5] {
    let rows = |name| snapshot.rows(snapshot.program().relation(name).unwrap(), &[]);
    ["up", "down", "many", "covered", "spanned"].map(|name| rows(name).iter().map(|row| numbers(row)).collect())
}

fn check(seed: u64) {
    let (rng, program) = (&mut Rng::with_seed(seed), Program::compile(&[Source { name: "dense.dl", text: RULES }]));
    let program = Arc::new(program.unwrap());
    let mut engine = Engine::start(program.clone(), (1 + seed as usize % 3).try_into().unwrap()).unwrap();
    let (mut sets, mut seeds, mut given) = (BTreeMap::new(), Rows::new(), [Rows::new(), Rows::new()]);
    for turn in 0..5 {
        let (mut commits, mut states) = (Vec::new(), Vec::new());
        for _ in 0..rng.usize(1..4) {
            for _ in 0..if turn == 1 { 2 * SETS } else { [0, 1, 20, 600][rng.usize(..4)] } {
                match (rng.i64(0..SETS), rng.u8(..5)) {
                    (id, 0) => _ = sets.remove(&id),
                    (id, _) => _ = sets.insert(id, random_set(rng, seed % 2 == 1, [1, 19, 10][seed as usize / 2 % 3])),
                }
            }
            // A few seeds reach nearly everything, so they come and go by the size of their sets.
            let (level, size, share) = (rng.i64(0..3), rng.usize(1..12), [1, 3, 200][rng.usize(..3)]);
            seeds.retain(|row| row[1] != level);
            let fitting = sets.iter().filter(|(_, set)| set.members.len().abs_diff(size) <= 1 && rng.u8(..share) == 0);
            seeds.extend(fitting.map(|(&id, _)| vec![id, level]));
            let mut changes = Changes::new(&program);
            for ((name, old), new) in ["member", "seed"].into_iter().zip(&mut given).zip([inputs(&sets), seeds.clone()])
            {
                for row in old.symmetric_difference(&new) {
                    changes.set(program.relation(name).unwrap(), &values(row), new.contains(row)).unwrap();
                }
                *old = new;
            }
            commits.push(changes);
            states.push(expected(&sets, &seeds));
        }
        for (snapshot, state) in engine.commit_all(commits).unwrap().iter().zip(states) {
            for (at, (own, wanted)) in derived(snapshot).iter().zip(&state).enumerate() {
                let wrong = own.symmetric_difference(wanted).next();
                assert_eq!(wrong, None, "seed {seed}, turn {turn}, relation {at}");
            }
        }
    }
}

#[test]
fn rules_over_dense_sets_agree_with_a_comparison_of_every_pair() {
    (0..crate::random::seeds().end / 20).for_each(check);
}
