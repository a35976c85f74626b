//! Modular powers by sliding windows.

use std::borrow::Cow;

use dashu_int::UBig;
use dashu_int::monty::{Montgomery, MontgomeryRepr};
use dashu_int::ops::BitTest;

use crate::Result;
use crate::divide::{Divisor, div_rem};
use crate::product::Factor;
use crate::worker::Worker;

/// Residues modulo one number.
trait Ring {
    type Residue: Clone;
    /// A residue that is ready for many products.
    type Ready;
    /// The most bits of the exponent to take at once. Each more doubles the table of powers.
    const WIDEST_WINDOW: usize;

    fn ready(&mut self, x: Self::Residue) -> Result<Self::Ready>;
    fn square(&mut self, x: &Self::Residue) -> Result<Self::Residue>;
    fn multiply(&mut self, x: &Self::Residue, by: &Self::Ready) -> Result<Self::Residue>;
}

/// `base`^`exponent` modulo `modulus`, which is not zero.
pub(crate) fn pow_mod(
    worker: &mut Worker,
    base: &UBig,
    exponent: &UBig,
    modulus: &UBig,
) -> Result<UBig> {
    if exponent.is_zero() || modulus.is_one() {
        return Ok(UBig::ONE % modulus);
    }
    let (bits, (_, base)) = (modulus.bit_len(), div_rem(worker, base, modulus)?);
    if modulus.bit(0) && bits / 2 < worker.crossovers.reused_transform {
        let ring = MontgomeryRepr::new(modulus.clone());
        let base = ring.reduce(base);
        return Ok(power(&mut Small { worker, bits }, base, exponent)?.residue());
    }
    let divisor = Divisor::new(worker, modulus, bits)?;
    power(&mut Large { worker, divisor, bits }, base, exponent)
}

fn power<R: Ring>(ring: &mut R, base: R::Residue, exponent: &UBig) -> Result<R::Residue> {
    let products = |width: &usize| (1 << (width - 1)) + exponent.bit_len() / (width + 1);
    let width = (1..=R::WIDEST_WINDOW).min_by_key(products).unwrap_or(1);
    let mut odd_powers = vec![base];
    if width > 1 {
        let square = ring.square(&odd_powers[0])?;
        let square = ring.ready(square)?;
        for last in 0..(1 << (width - 1)) - 1 {
            odd_powers.push(ring.multiply(&odd_powers[last], &square)?);
        }
    }

    // The odd value and the lowest place of the window that begins below `top`.
    let window = |top: usize| {
        let places = top.saturating_sub(width)..top;
        let low = places.into_iter().find(|&place| exponent.bit(place)).unwrap_or(0);
        ((low..top).rev().fold(0, |sum, place| 2 * sum + usize::from(exponent.bit(place))), low)
    };
    let (value, mut left) = window(exponent.bit_len());
    let mut x = odd_powers[value / 2].clone();
    let table =
        odd_powers.into_iter().map(|power| ring.ready(power)).collect::<Result<Vec<_>>>()?;
    while left > 0 {
        let (value, low) = if exponent.bit(left - 1) { window(left) } else { (0, left - 1) };
        for _ in low..left {
            x = ring.square(&x)?;
        }
        if value > 0 {
            x = ring.multiply(&x, &table[value / 2])?;
        }
        left = low;
    }
    Ok(x)
}

/// Barrett's reduction, with the modulus, its reciprocal and the table kept transformed.
struct Large<'w, 'a, 'o> {
    worker: &'w mut Worker<'a, 'o>,
    divisor: Divisor<'w>,
    bits: usize,
}

impl Ring for Large<'_, '_, '_> {
    type Residue = UBig;
    type Ready = Factor<'static>;
    const WIDEST_WINDOW: usize = 4;

    fn ready(&mut self, x: UBig) -> Result<Self::Ready> {
        self.worker.exact_factor(Cow::Owned(x), self.bits)
    }

    fn square(&mut self, x: &UBig) -> Result<UBig> {
        let square = self.worker.square(x)?;
        Ok(self.divisor.div_rem(self.worker, square)?.1)
    }

    fn multiply(&mut self, x: &UBig, by: &Self::Ready) -> Result<UBig> {
        let product = self.worker.times(x, by)?;
        Ok(self.divisor.div_rem(self.worker, product)?.1)
    }
}

/// dashu's Montgomery products. Its own power could not be stopped.
struct Small<'w, 'a, 'o> {
    worker: &'w mut Worker<'a, 'o>,
    bits: usize,
}

impl<'w> Ring for Small<'w, '_, '_> {
    type Residue = Montgomery<'w>;
    type Ready = Montgomery<'w>;
    const WIDEST_WINDOW: usize = 7;

    fn ready(&mut self, x: Self::Residue) -> Result<Self::Ready> {
        Ok(x)
    }

    fn square(&mut self, x: &Self::Residue) -> Result<Self::Residue> {
        // The three products that `Large` would count.
        self.worker.count(6 * self.bits)?;
        Ok(x.sqr())
    }

    fn multiply(&mut self, x: &Self::Residue, by: &Self::Ready) -> Result<Self::Residue> {
        self.worker.count(6 * self.bits)?;
        Ok(x * by)
    }
}
