//! The composite m of the leaves: squarefree, up to z, and with no presieved factor.
//!
//! The stage of a prime p wants only those whose least factor is above p. So the list comes in
//! *tiers*, each ascending and a fraction of the one before, and a stage reads the shortest tier that
//! has all it wants.

use std::ops::Range;

use super::PRESIEVED;
use super::primes::PrimeTable;
use crate::host::{Host, parts};

/// A tier ends when it is this many times as long as a stage needs. That bounds a stage's wasted
/// work by the same factor, and all the tiers by 5/3 of the first.
const WASTE: (u64, u64) = (5, 2);
/// The numbers that one task sorts out.
const PART: u64 = 1 << 19;

pub struct Composites {
    /// The tiers, one after another.
    pub numbers: Vec<u32>,
    /// For each number, the place of its least factor among the primes, times −μ.
    pub keys: Vec<i16>,
    /// The least place that each tier holds, and where the tier lies.
    tiers: Vec<(usize, Range<usize>)>,
}

/// The sign of a composite's leaf at the prime in place `rank`, or 0 if it has none there.
#[inline(always)]
pub fn weight(key: i16, rank: i16) -> i16 {
    i16::from(key > rank) - i16::from(key < -rank)
}

/// A composite without its greatest factor.
struct Stem {
    product: u64,
    /// The place of the first prime that may follow.
    next: usize,
    key: i16,
}

impl Stem {
    /// The places of the primes that complete the stem to a number in `range`.
    fn ends(&self, primes: &PrimeTable, range: &Range<u64>) -> Range<usize> {
        let bound = |limit: u64| primes.pi((limit - 1) / self.product).max(self.next);
        bound(range.start)..bound(range.end)
    }

    fn rank(&self) -> usize {
        self.key.unsigned_abs().into()
    }

    /// Adds the stems that have `product` times one more prime, and all their own extensions.
    fn grow(stems: &mut Vec<Stem>, list: &[u32], z: u64, product: u64, from: usize, key: i16) {
        for next in from + 1..list.len() {
            let product = product * u64::from(list[next - 1]);
            if product * u64::from(list[next]) > z {
                break;
            }
            let key = if key == 0 { -((next - 1) as i16) } else { -key };
            stems.push(Stem { product, next, key });
            Self::grow(stems, list, z, product, next, key);
        }
    }
}

impl Composites {
    pub fn new(primes: &PrimeTable, z: u64, host: &Host) -> Self {
        let mut stems = Vec::new();
        Stem::grow(&mut stems, &primes.list, z, 1, PRESIEVED, 0);
        let tiers = plan_tiers(&stems, primes, z);
        let len = tiers.last().map_or(0, |(_, tier)| tier.end);
        // Kernels read keys in pairs.
        let (mut numbers, mut keys) = (vec![0; len], vec![0; len.next_multiple_of(2)]);

        let parts = parts(1..z + 1, PART);
        let measure = |part: Range<u64>| {
            let mut sizes = vec![0; tiers.len()];
            for stem in &stems {
                let count = stem.ends(primes, &part).len();
                let holding = sizes.iter_mut().zip(&tiers).filter(|(_, it)| it.0 <= stem.rank());
                holding.for_each(|(size, _)| *size += count);
            }
            sizes
        };
        let sizes = host.map(parts.clone(), measure);

        let mut all = Slots { numbers: &mut numbers, keys: &mut keys };
        let mut left: Vec<_> = tiers.iter().map(|(_, tier)| all.take(tier.len())).collect();
        let tasks = parts.zip(sizes).map(|(part, sizes)| {
            (part, left.iter_mut().zip(sizes).map(|(tier, size)| tier.take(size)).collect())
        });
        let fill = |(part, slots): (Range<u64>, Vec<Slots<'_>>)| {
            let mut found = sorted(&stems, primes, &part);
            for (slots, (least, _)) in slots.into_iter().zip(&tiers) {
                keep(&mut found, *least as u16);
                for (index, &(number, key)) in found.iter().enumerate() {
                    (slots.numbers[index], slots.keys[index]) = (number, key);
                }
            }
        };
        host.map(tasks, fill);
        Self { numbers, keys, tiers }
    }

    /// Where the shortest tier lies that has every number whose least factor is in place `rank` or
    /// later. That tier may be empty.
    pub fn tier(&self, rank: usize) -> Range<usize> {
        let tier = self.tiers.iter().rfind(|(least, _)| *least <= rank);
        tier.map_or(0..0, |(_, tier)| tier.clone())
    }

    /// The place in `tier` of the first number above `bound`.
    #[inline(always)]
    pub fn above(&self, tier: Range<usize>, bound: u64) -> usize {
        tier.start + self.numbers[tier].partition_point(|&number| u64::from(number) <= bound)
    }
}

fn plan_tiers(stems: &[Stem], primes: &PrimeTable, z: u64) -> Vec<(usize, Range<usize>)> {
    let mut with_rank = vec![0; stems.iter().map(Stem::rank).max().unwrap_or(0) + 2];
    stems.iter().for_each(|stem| with_rank[stem.rank()] += stem.ends(primes, &(1..z + 1)).len());
    let mut wanted: usize = with_rank.iter().sum();
    let mut tiers = vec![(PRESIEVED, 0..wanted)];
    for (rank, count) in with_rank.into_iter().enumerate().skip(PRESIEVED) {
        let last = tiers[tiers.len() - 1].1.clone();
        if wanted as u64 * WASTE.0 < last.len() as u64 * WASTE.1 {
            tiers.push((rank, last.end..last.end + wanted));
        }
        wanted -= count;
    }
    tiers
}

/// The composites in `part` and their keys, ascending, among entries whose key is 0.
fn sorted(stems: &[Stem], primes: &PrimeTable, part: &Range<u64>) -> Vec<(u32, i16)> {
    // Numbers that are prime to 30 stay apart when scaled by 4/15.
    let slot = |number: u64| (number * 4 / 15 - part.start * 4 / 15) as usize;
    let mut found = vec![(0, 0); slot(part.end) + 1];
    for stem in stems {
        for &prime in &primes.list[stem.ends(primes, part)] {
            let number = stem.product * u64::from(prime);
            found[slot(number)] = (number as u32, stem.key);
        }
    }
    found
}

/// As `retain`, but with no branch to mispredict.
fn keep(found: &mut Vec<(u32, i16)>, least: u16) {
    let mut kept = 0;
    for index in 0..found.len() {
        found[kept] = found[index];
        kept += usize::from(found[index].1.unsigned_abs() >= least);
    }
    found.truncate(kept);
}

struct Slots<'a> {
    numbers: &'a mut [u32],
    keys: &'a mut [i16],
}

impl Slots<'_> {
    fn take(&mut self, len: usize) -> Self {
        let numbers = self.numbers.split_off_mut(..len);
        let taken = numbers.zip(self.keys.split_off_mut(..len));
        taken.map(|(numbers, keys)| Self { numbers, keys }).expect("the tiers were measured")
    }
}
