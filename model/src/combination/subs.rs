//! Makes combinations out of others.

use itertools::Itertools;

use super::Combination;
use super::canonical::{choices, parts_of, pattern_of};
use crate::status::Pattern;

impl Combination {
    /// About how many components it has. A repeat, or a name with a comma, counts again.
    pub fn size(&self) -> usize {
        memchr::memchr_iter(b',', self.as_str().as_bytes()).count() + 1
    }

    /// Itself and its parts at every depth, but for the components.
    pub fn wholes(&self) -> Vec<(Pattern, &str)> {
        let (mut wholes, mut opened) = (Vec::from_iter(self.pattern().map(|pattern| (pattern, self.as_str()))), 0);
        while let Some(&(_, whole)) = wholes.get(opened) {
            wholes.extend(parts_of(whole).filter_map(|part| Some((pattern_of(part)?, part))));
            opened += 1;
        }
        wholes
    }

    /// Each choice of two to `most` parts of one of its wholes.
    pub fn small_subs(&self, most: usize) -> Vec<Combination> {
        let mut subs = Vec::new();
        for (pattern, whole) in self.wholes() {
            let parts = parts_of(whole).collect_vec();
            let choices = (2..=most.min(parts.len())).flat_map(|size| parts.iter().copied().combinations(size));
            subs.extend(choices.map(|choice| Combination::of_parts(pattern, &choice)));
        }
        subs
    }

    /// How many [`Combination::small_subs`] would give, without making them.
    pub fn count_small_subs(&self, most: usize) -> f64 {
        let counts =
            if most < 2 { Vec::new() } else { self.wholes() }.into_iter().map(|(_, whole)| parts_of(whole).count());
        counts.flat_map(|parts| (2..=most.min(parts).min(64)).map(move |size| choices(parts, size))).sum()
    }

    /// Cuts its parts into that many shares, and leaves out each in turn. A loop gives its one part.
    pub fn without_each_share(&self, shares: usize) -> Vec<Combination> {
        let (Some(pattern), parts @ [_, _, ..]) = (self.pattern(), &parts_of(self.as_str()).collect_vec()[..]) else {
            return self.parts();
        };
        let cuts = (0..=shares).map(|share| share * parts.len() / shares).dedup().collect_vec();
        cuts.windows(2)
            .map(|cut| Combination::of_parts(pattern, &[&parts[..cut[0]], &parts[cut[1]..]].concat()))
            .collect()
    }

    /// With one component in place of another, at every depth.
    pub fn replacing(&self, old: &Combination, new: &Combination) -> Result<Combination, String> {
        fn text(of: &str, [old, new]: [&str; 2]) -> String {
            match pattern_of(of) {
                Some(pattern) => format!("{pattern}({})", parts_of(of).map(|part| text(part, [old, new])).format(", ")),
                None => if of == old { new } else { of }.into(),
            }
        }
        text(self.as_str(), [old.as_str(), new.as_str()]).parse()
    }
}
