//! The value of a long polynomial at one point, by sums that share nothing with a transform.

use std::iter;

use crate::Value;
use crate::field::Field;

/// A point with its first powers, so that a block of terms is summed before any is reduced.
pub(crate) struct Evaluator<T> {
    field: Field,
    powers: Vec<T>,
    /// The next power, which leads from one block to the next.
    stride: u128,
}

impl<T: Value> Evaluator<T> {
    /// For polynomials of about `length` terms.
    pub fn new(field: Field, point: u128, length: usize) -> Self {
        let block = length.isqrt() + 1;
        let powers = iter::successors(Some(1), |&power| Some(field.mul(power, point)));
        let powers = powers.take(block).map(T::truncated).collect();
        Self { field, powers, stride: field.pow(point, block as u128) }
    }

    pub fn evaluate(&self, coefficients: &[T]) -> u128 {
        let (field, radix) = (self.field, (1 << 64) % self.field.q);
        let horner = |sum, factor, term| field.add(field.mul(sum, factor), term % field.q);
        coefficients.chunks(self.powers.len()).rfold(0, |sum, block| {
            let columns = dot_product(block, &self.powers).into_iter();
            horner(sum, self.stride, columns.rfold(0, |sum, column| horner(sum, radix, column)))
        })
    }
}

/// The exact sum of products, as columns that are 64 bits apart and not yet carried.
fn dot_product<T: Value>(left: &[T], right: &[T]) -> [u128; 4] {
    let (limbs, mut columns) = (size_of::<T>().div_ceil(8), [0; 4]);
    let limb = |value: T, index: usize| u128::from((value.into() >> (64 * index)) as u64);
    for (&a, &b) in left.iter().zip(right) {
        for i in 0..limbs {
            for j in 0..limbs {
                let product = limb(a, i) * limb(b, j);
                columns[i + j] += u128::from(product as u64);
                columns[i + j + 1] += product >> 64;
            }
        }
    }
    columns
}
