//! The chains' operands, and their last results by big integers.

use dashu_int::UBig;
use dashu_int::ops::DivRem;
use residuum_word::tile::{TILE, gather, scatter};

use super::cases::{Case, Work};
use crate::{Result, require_right};

/// More than a warp, so that no two of its threads have the same problem.
const DISTINCT: usize = 37;

pub struct Problems {
    /// The operands of one tile.
    pub tile: Vec<u32>,
    /// The limbs of each problem's results.
    expected: Vec<Vec<u32>>,
    label: String,
}

impl Problems {
    pub fn new(case: &Case, steps: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(case.bits.into());
        let mut tile = vec![0; case.recipe.limbs[0] * TILE];
        let expected = (0..DISTINCT).map(|problem| {
            // Odd, of the full width or up to three bits less, and with room to grow.
            let top = 1_u128 << (case.bits - 1 - problem as u32 % 4);
            let n = (top + random.u128(..top - (1 << 17))) | 1;
            let numbers = [random.u128(1..n), random.u128(1..n), n];
            let limbs = (case.prepare)(numbers);
            (problem..TILE)
                .step_by(DISTINCT)
                .for_each(|element| scatter(&limbs, &mut tile, element));
            last_results(case, numbers, steps)
        });
        Self { expected: expected.collect(), tile, label: format!("the {case},") }
    }

    /// Checks these elements of the tiles of results.
    pub fn check(&self, results: &[u32], elements: impl Iterator<Item = usize>) -> Result {
        let mut found = self.expected[0].clone();
        for element in elements {
            gather(&mut found, results, element);
            require_right(found == self.expected[element % TILE % DISTINCT], &self.label)?;
        }
        Ok(())
    }
}

fn last_results(case: &Case, numbers: [u128; 3], steps: u32) -> Vec<u32> {
    let [mut x, mut y, mut n] = numbers.map(UBig::from);
    for _ in 0..steps {
        if case.work == Work::Product {
            x = x * &y % &n;
        } else {
            (x, y) = ((y << case.bits as usize) + x).div_rem(&n);
            n += u8::from(case.method != "prepared");
        }
    }
    let limb_bits = if case.method.ends_with("24") { 24 } else { 32 };
    let limbs = [x, y, n].into_iter().flat_map(|number| {
        let places = (0..case.bits as usize).step_by(limb_bits);
        places.map(move |place| (&number >> place) & (u32::MAX >> (32 - limb_bits)))
    });
    limbs.take(case.recipe.limbs[1]).collect()
}

#[cfg(test)]
mod tests {
    use residuum_lanes::simd::Level;

    use super::super::cases;
    use super::super::cpu::Schedule;
    use super::*;

    #[test]
    fn a_chain_that_skips_a_step_is_caught() {
        for case in cases::all() {
            let problems = Problems::new(&case, 3);
            for steps in [2, 3] {
                let mut results = vec![0; case.recipe.limbs[1] * TILE];
                let schedule = Schedule::interleaved(steps);
                let ran = (case.on_cpu)(Level::widest(), schedule, &problems.tile, &mut results);
                assert_eq!(problems.check(&results, 0..ran).is_ok(), steps == 3, "{case}");
            }
        }
    }
}
