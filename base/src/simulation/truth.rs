//! The hidden truth of a simulation. It obeys the property's attribute, and is a function of the seed alone.

use corollary_model::canonical::leaves_of;
use corollary_model::{Attribute, Combination};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{LARGEST_SUB, components};

#[derive(Clone)]
pub(super) struct Truth {
    attribute: Option<Attribute>,
    seed: u64,
    /// The chance that a set is drawn as a fault.
    rate: f64,
    /// The hashes of the components that fail by themselves.
    broken: Vec<u64>,
}

impl Truth {
    pub fn new(attribute: Option<Attribute>, seed: u64, rate: f64) -> Truth {
        let mut truth = Truth { attribute, seed, rate, broken: Vec::new() };
        let all = components().iter().flat_map(|(names, _)| names).map(|name| truth.hash(name)).sorted().collect_vec();
        truth.broken = match attribute {
            // A pair cannot fail if one of its components passes.
            Some(Attribute::AnyPass) => all
                .iter()
                .array_combinations()
                .filter(|&[a, b]| truth.is_fault(a.wrapping_add(*b)))
                .flatten()
                .copied()
                .collect(),
            Some(Attribute::Cover) => all[..(rate * all.len() as f64).ceil() as usize].to_vec(),
            _ => Vec::new(),
        };
        truth
    }

    /// Fails in fewer places, and nowhere that this one passes.
    pub fn weaker(&self) -> Truth {
        Truth::new(self.attribute, self.seed, self.rate / 2.0)
    }

    fn hash(&self, component: &str) -> u64 {
        xxh3_64_with_seed(component.as_bytes(), self.seed)
    }

    /// A set is known by the sum of its components' hashes.
    fn is_fault(&self, set: u64) -> bool {
        (xxh3_64_with_seed(&set.to_le_bytes(), self.seed) as f64) < self.rate * u64::MAX as f64
    }

    fn holds_a_fault(&self, rest: &[u64], (chosen, size): (u64, usize), largest: usize) -> bool {
        let with = |at: usize| self.holds_a_fault(&rest[at + 1..], (chosen.wrapping_add(rest[at]), size + 1), largest);
        (size >= 2 && self.is_fault(chosen)) || (size < largest && (0..rest.len()).any(with))
    }

    pub fn fails(&self, combination: &Combination) -> bool {
        let hashes = leaves_of(combination.as_str()).into_iter().map(|name| self.hash(name)).collect_vec();
        let is_broken = |hash| self.broken.contains(hash);
        match self.attribute {
            None => self.is_fault(hashes.iter().copied().fold(0, u64::wrapping_add)),
            Some(Attribute::AnyPass) => {
                hashes.iter().all(is_broken)
                    && hashes.iter().array_combinations().all(|[a, b]| self.is_fault(a.wrapping_add(*b)))
            }
            Some(Attribute::AnyFail) => self.holds_a_fault(&hashes, (0, 0), LARGEST_SUB),
            Some(Attribute::AllAgree) => self.holds_a_fault(&hashes, (0, 0), 2),
            Some(Attribute::Cover) => hashes.iter().any(is_broken),
        }
    }
}
