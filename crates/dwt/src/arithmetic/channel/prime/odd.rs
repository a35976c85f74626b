//! The [odd-radix stage](crate::arithmetic::channel::odd) of a prime.
//!
//! With U(n) = sin nθ / sin θ, the power z^n is U(n + 1) − U(n)/z modulo z + 1/z = 2·cos θ. So both
//! halves of a node's pair are sums of U(n) times a difference of two values, mirrored about the
//! value 0 for one half and about the value −1 for the other. U(`odd` − n) is ±U(n) and U(1) is 1,
//! which leaves (`odd` − 3)/2 products a value.
//!
//! The nodes k and `odd` − k have the same U(n) but for the sign (−1)^(n+1). The table is that of
//! the odd k, and the even ones take the sign with their differences.

use residuum_lanes::{Lanes, Number};

use super::{Factor, Prime};
use crate::arithmetic::channel::odd::{HALF, MAX_ODD, OddStage, Pairs};
use crate::arithmetic::channel::{Channel, Pair, unrolled};
use crate::arithmetic::tree::Tree;

/// The most entries in the table of a cyclic tree.
pub const MAX_ODD_CONSTANTS: usize = HALF * (HALF - 1);

/// The angle, in units of π/(2·`odd`), and the n of each U(n) in the table.
pub fn odd_constant_angles(Tree { odd, is_cyclic }: Tree) -> impl Iterator<Item = [u32; 2]> {
    let (units, last) = if is_cyclic { (2, odd / 2) } else { (1, odd) };
    (1..odd).step_by(2).flat_map(move |k| (2..=last).map(move |n| [units * k, n]))
}

/// A U(n). Where `odd` is composite, some need no product.
enum Ratio<L: Lanes> {
    Zero,
    One,
    MinusOne,
    Other(Factor<L>),
}

impl<L: Lanes> Ratio<L> {
    #[inline(always)]
    fn of(constants: &[Factor<L>], odd: usize, k: usize, n: usize) -> Self {
        let m = k * n % odd;
        if m == 0 {
            Self::Zero
        } else if m != k && m != odd - k {
            Self::Other(constants[k / 2 * (odd / 2 - 1) + n - 2])
        } else if (k * n / odd).is_multiple_of(2) {
            Self::One
        } else {
            Self::MinusOne
        }
    }
}

/// The two values whose difference U(`n`) multiplies, in this half of a pair.
#[inline(always)]
fn mirrored(odd: usize, half: usize, n: usize) -> [usize; 2] {
    if half == 0 { [2 * odd - n, n] } else { [n - 1, 2 * odd - n - 1] }
}

impl<L: Lanes> Prime<L> {
    /// `sum` + `ratio`·`x`, for `x` in [0, 4q) if it is `wide`.
    #[inline(always)]
    fn add_term(self, sum: L::U32, x: L::U32, wide: bool, ratio: Ratio<L>) -> L::U32 {
        let narrow = if wide { self.lowered(x) } else { x };
        match ratio {
            Ratio::Zero => sum,
            Ratio::One => self.add(sum, narrow),
            Ratio::MinusOne => self.sub(sum, narrow),
            Ratio::Other(factor) => self.lowered(self.mul_add(x, factor, sum)),
        }
    }
}

impl<L: Lanes> OddStage for Prime<L> {
    type Constant = Factor<L>;

    #[inline(always)]
    fn odd_stage<const FORWARD: bool, const CYCLIC: bool, const ODD: usize>(
        self,
        pairs: &mut impl Pairs<L::U32>,
        constants: &[Factor<L>],
    ) {
        let mut held = pairs.get_all::<ODD>();
        if const { !CYCLIC } {
            self.negacyclic_stage::<FORWARD>(&mut held, constants);
        } else if FORWARD {
            self.forward_odd::<ODD>(&mut held, constants);
        } else {
            self.inverse_odd::<ODD>(&mut held, constants);
        }
        pairs.set_all(&held);
    }
}

impl<L: Lanes> Prime<L> {
    #[inline(always)]
    pub(crate) fn forward_odd<const MOST: usize>(
        self,
        pairs: &mut [Pair<L::U32>],
        constants: &[Factor<L>],
    ) {
        let odd = pairs.len();
        let mut values = [pairs[0][0]; 2 * MAX_ODD];
        for at in 0..odd {
            [values[at], values[odd + at]] = pairs[at];
        }
        pairs[0] = [values[0], values[1]];
        for at in 2..2 * odd {
            pairs[0][at % 2] = self.add(pairs[0][at % 2], values[at]);
        }
        unrolled::<L, 2, 1>(
            0..2,
            #[inline(always)]
            |half| {
                // For the odd and the even nodes, by n. These are left in [0, 4q).
                let mut folded = [pairs[0]; HALF + 1];
                for (n, folded) in folded[..=odd / 2].iter_mut().enumerate().skip(1) {
                    let ([a, b], [c, d]) = (mirrored(odd, half, n), mirrored(odd, half, odd - n));
                    let (near, far) =
                        (self.sub(values[a], values[b]), self.sub(values[c], values[d]));
                    let even = if n % 2 == 1 { near.minus(far) } else { far.minus(near) };
                    *folded = [near.plus(far), even.plus(self.twice)];
                }
                unrolled::<L, MOST, 1>(
                    0..odd - 1,
                    #[inline(always)]
                    |turn| {
                        let (k, parity) = (turn | 1, turn % 2);
                        let mut sum = self.lowered(folded[1][parity]);
                        for (n, folded) in folded[..=odd / 2].iter().enumerate().skip(2) {
                            let ratio = Ratio::of(constants, odd, k, n);
                            sum = self.add_term(sum, folded[parity], true, ratio);
                        }
                        pairs[[k, odd - k][parity]][half] = sum;
                    },
                );
            },
        );
    }

    #[inline(always)]
    pub(crate) fn inverse_odd<const MOST: usize>(
        self,
        pairs: &mut [Pair<L::U32>],
        constants: &[Factor<L>],
    ) {
        let odd = pairs.len();
        let mut values = [pairs[0][0]; 2 * MAX_ODD];
        for at in 0..odd {
            [values[2 * at], values[2 * at + 1]] = pairs[0];
        }
        unrolled::<L, MOST, 1>(
            0..odd - 1,
            #[inline(always)]
            |turn| {
                let (n, half) = (turn / 2 + 1, turn % 2);
                let mut sums = [pairs[1][half], pairs[odd - 1][half]];
                // No U(n) of the first node is 0, and only U(1) is ±1.
                if let Ratio::Other(factor) = Ratio::of(constants, odd, 1, n) {
                    sums = [self.scale(sums[0], factor), self.scale(sums[1], factor)];
                }
                for later in 1..odd / 2 {
                    let k = 2 * later + 1;
                    for (sum, node) in sums.iter_mut().zip([k, odd - k]) {
                        let ratio = Ratio::of(constants, odd, k, n);
                        *sum = self.add_term(*sum, pairs[node][half], false, ratio);
                    }
                }
                let folded = [self.add(sums[0], sums[1]), self.sub(sums[0], sums[1])];
                for (n, difference) in [(n, folded[1 - n % 2]), (odd - n, folded[n % 2])] {
                    let [a, b] = mirrored(odd, half, n);
                    values[a] = self.add(values[a], difference);
                    values[b] = self.sub(values[b], difference);
                }
            },
        );
        for at in 0..odd {
            pairs[at] = [values[at], values[odd + at]];
        }
    }
}
