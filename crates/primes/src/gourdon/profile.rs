//! Where a term's work lies along its sieve: for cutting pieces and shares, and for the time left.
//!
//! The model is all in integers, so that every machine cuts the same shares.

use std::ops::Range;

use super::{Leaves, Term, b};

/// The runs or stages whose leaves are counted, to stand for all.
const SAMPLES: usize = 96;

/// The work before some word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub leaves: u64,
    /// The time of the leaves and the sieving, in units of one easy leaf.
    pub cost: u128,
}

pub struct Profile {
    /// Words a sixteenth apart, and the work before each. Work grows linearly in between.
    points: Vec<(u64, Work)>,
}

impl Profile {
    pub fn new(leaves: &Leaves, term: Term) -> Self {
        let mut points = vec![(0, Work::default())];
        let (mut start, mut before, end) = (0, Work::default(), leaves.end(term));
        while start < end {
            let words = start..end.min(start + 16.max(start / 16));
            let count = leaves_in(leaves, term, &words);
            let (per_leaf, per_word) = match term {
                Term::A | Term::C => (1, 32),
                Term::B => (16, 32),
                Term::D => (4, 80 + leaves.stages_from(start).len() as u128 / 32),
            };
            before.leaves += count;
            before.cost += per_leaf * u128::from(count) + per_word * u128::from(words.end - start);
            start = words.end;
            points.push((start, before));
        }
        Self { points }
    }

    /// The work in `words`.
    pub fn of(&self, words: &Range<u64>) -> Work {
        let (start, end) = (self.before(words.start), self.before(words.end));
        Work { leaves: end.leaves - start.leaves, cost: end.cost - start.cost }
    }

    fn before(&self, word: u64) -> Work {
        let next = self.points.partition_point(|point| point.0 < word).max(1);
        let [(start, low), (end, high)] = [self.points[next - 1], self.points[next]];
        let part = |rise: u128| rise * u128::from(word - start) / u128::from(end - start);
        Work {
            leaves: low.leaves + part((high.leaves - low.leaves).into()) as u64,
            cost: low.cost + part(high.cost - low.cost),
        }
    }

    /// The end of the longest start of `words` whose work `fits`.
    pub fn reach(&self, words: Range<u64>, fits: impl Fn(Work) -> bool) -> u64 {
        let (mut good, mut bad) = (words.start, words.end + 1);
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            *(if fits(self.of(&(words.start..middle))) { &mut good } else { &mut bad }) = middle;
        }
        good
    }

    /// Share number `index` of `count`, all of about the same cost.
    pub fn share(&self, index: u32, count: u32) -> Range<u64> {
        let (end, whole) = self.points[self.points.len() - 1];
        let edge = |index: u32| {
            self.reach(0..end, |it| it.cost * u128::from(count) <= whole.cost * u128::from(index))
        };
        edge(index)..edge(index + 1)
    }
}

fn leaves_in(leaves: &Leaves, term: Term, words: &Range<u64>) -> u64 {
    let Leaves { primes, composites, parameters, .. } = leaves;
    match term {
        Term::A | Term::C => sampled(leaves.runs_from(term, words.start), |run| {
            run.within(primes, words).iter().map(|(places, _)| places.len()).sum()
        }),
        Term::B => {
            let range = b::primes_for(parameters, words);
            (range.end() + 1).saturating_sub(*range.start()) / u64::from(parameters.x().ilog2() / 3)
        }
        Term::D => sampled(leaves.stages_from(words.start), |stage| {
            let (primes, composites) = stage.within(primes, composites, words);
            primes.len() + composites.len()
        }),
    }
}

/// Estimates a sum over `families`. The first families have the most leaves, so they are sampled
/// closest.
fn sampled<T>(families: &[T], leaves: impl Fn(&T) -> usize) -> u64 {
    let edge = |sample: usize| {
        (families.len() as u64 * (sample * sample) as u64) / (SAMPLES * SAMPLES) as u64
    };
    let groups = (0..SAMPLES).map(|sample| edge(sample)..edge(sample + 1));
    let estimate = |group: Range<u64>| {
        (group.end - group.start)
            * leaves(&families[(group.start.midpoint(group.end)) as usize]) as u64
    };
    groups.filter(|group| !group.is_empty()).map(estimate).sum()
}
