//! The part of a term that one stretch of its sieve holds.

use serde::{Deserialize, Serialize};

/// Each leaf needs a count from 0, but a stretch knows only its own numbers. So it also tells how
/// many it has, and the total weight of its leaves: joining two stretches then supplies what the
/// second lacked. Threads, launches, checkpoints and shares all join this way.
///
/// The sieve of D has a count and a weight for each stage, and the others have one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The weighted sum of the leaves' counts, each from the start of the stretch.
    #[serde(with = "decimal")]
    pub sum: i128,
    /// The numbers left in the stretch, and the weight of its leaves. A stage that has no leaves
    /// further on is counted no further.
    stages: Vec<(u64, i64)>,
}

impl Tally {
    pub fn single(sum: i128, count: u64, weight: i64) -> Self {
        Self { sum, stages: vec![(count, weight)] }
    }

    pub fn zeros(stages: usize) -> Self {
        Self { sum: 0, stages: vec![(0, 0); stages] }
    }

    /// Extends one stage by the stretch that follows.
    #[inline(always)]
    pub fn add(&mut self, stage: usize, sum: i64, count: u64, weight: i64) {
        let (count_before, weight_before) = &mut self.stages[stage];
        self.sum += i128::from(sum) + i128::from(*count_before) * i128::from(weight);
        *count_before += count;
        *weight_before += weight;
    }

    /// Extends the tally by the stretch that follows.
    pub fn append(&mut self, next: &Self) {
        self.stages.resize(self.stages.len().max(next.stages.len()), (0, 0));
        self.sum += next.sum;
        for (stage, &(count, weight)) in next.stages.iter().enumerate() {
            self.add(stage, 0, count, weight);
        }
    }

    /// Whether two tallies of one stretch match. The counts past the first `needed` stages depend on
    /// how the stretch was cut.
    pub fn agrees_with(&self, other: &Self, needed: usize) -> bool {
        let mut stages = self.stages.iter().zip(&other.stages).enumerate();
        (self.sum, self.stages.len()) == (other.sum, other.stages.len())
            && stages.all(|(stage, (a, b))| a.1 == b.1 && (a.0 == b.0 || stage >= needed))
    }

    /// Every number in the tally.
    pub fn figures(&self) -> impl Iterator<Item = u128> {
        let stages = self.stages.iter().flat_map(|&(count, weight)| [count.into(), weight as u128]);
        [self.sum as u128].into_iter().chain(stages)
    }

    /// The whole term, if the stretch is the whole sieve and every count starts at `head_start`.
    pub fn value(&self, head_start: u64) -> i128 {
        let weight: i128 = self.stages.iter().map(|&(_, weight)| i128::from(weight)).sum();
        self.sum + weight * i128::from(head_start)
    }
}

/// Stores a 128-bit number as text, which every format and reader keeps exact.
pub mod decimal {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(number: &impl Display, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(number)
    }

    pub fn deserialize<'de, D, T>(from: D) -> Result<T, D::Error>
    where
        D: Deserializer<'de>,
        T: FromStr<Err: Display>,
    {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}
