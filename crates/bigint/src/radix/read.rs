//! From digits to a number.

use dashu_int::{IBig, UBig};

use super::{LIMB_DIGITS, Level, Numeral, leaf_digits, levels, multiply_add};
use crate::natural::Owned;
use crate::product::Factor;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

pub(crate) fn value(worker: &mut Worker, numeral: &Numeral) -> Result<IBig> {
    let digits = &numeral.digits;
    let size = if numeral.is_hex() { from_hex(digits) } else { from_decimal(worker, digits)? };
    Ok(IBig::from_parts(numeral.sign, size))
}

fn from_hex(digits: &[u8]) -> UBig {
    // Letters of either case have bit 6 set, and count from 1.
    let push = |limb, digit: &u8| limb << 4 | u64::from((digit & 15) + 9 * (digit >> 6));
    let limbs = digits.rchunks(LIMB_BITS / 4).map(|digits| digits.iter().fold(0, push));
    UBig::from_words(&limbs.collect::<Vec<_>>())
}

fn from_decimal(worker: &mut Worker, digits: &[u8]) -> Result<UBig> {
    let leaf = leaf_digits(worker, digits.len());
    let leaves = digits.rchunks(leaf).collect();
    let mut parts = worker.map(leaves, 4 * leaf, |_, digits| Ok(Owned::from(from_leaf(digits))))?;
    for Level { digits, power } in levels(worker, digits.len())? {
        let part_bits = power.most_bits() + digits;
        let mut lowest_first = parts.into_iter();
        let pairs = std::iter::from_fn(|| Some((lowest_first.next()?, lowest_first.next())));
        let prepare = |worker: &mut Worker| worker.exact_factor(&power, part_bits);
        let join = |worker: &mut Worker, power: &Factor, (low, high): (Owned, Option<Owned>)| {
            let Some(high) = high else { return Ok(low) };
            worker.times(&high, power)?.shl(digits)?.add(&low)
        };
        parts = worker.map_init(pairs.collect(), part_bits + power.most_bits(), prepare, join)?;
    }
    parts.pop().unwrap_or_default().into_ubig()
}

fn from_leaf(digits: &[u8]) -> UBig {
    let mut limbs = Vec::with_capacity(digits.len().div_ceil(LIMB_DIGITS));
    for group in digits.chunks(LIMB_DIGITS) {
        let value = group.iter().fold(0, |sum, digit| 10 * sum + u64::from(digit - b'0'));
        let top = multiply_add(&mut limbs, 10u64.pow(group.len() as u32), value);
        limbs.push(top);
    }
    UBig::from_words(&limbs)
}
