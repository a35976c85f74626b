//! Numbers to text and back.
//!
//! Decimal goes through a tree whose parts have L·2^i digits. Only the factor 5^k of 10^k takes a
//! product, and since L is a multiple of 64, the factor 2^k moves whole limbs.

mod notation;
mod numeral;
mod print;
mod read;

use std::f64::consts::LOG10_2;

use dashu_int::UBig;

pub use self::notation::{NumberError, whole_number};
pub use self::numeral::{Numeral, TextError};
pub use self::print::hex;
pub(crate) use self::print::{decimal, fraction_limbs, text, write_fraction};
pub(crate) use self::read::value;
use crate::natural::Owned;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// The most decimal digits that a limb holds.
const LIMB_DIGITS: usize = 19;

/// A size of part, with 5 to that power.
struct Level {
    digits: usize,
    power: Owned,
}

/// The digits of a leaf in the tree for a number of `digits`, which halves about evenly.
fn leaf_digits(worker: &Worker, digits: usize) -> usize {
    let most = ((worker.crossovers.radix as f64 * LOG10_2) as usize).max(1);
    let leaves = digits.div_ceil(most).next_power_of_two();
    digits.div_ceil(leaves).max(1).next_multiple_of(LIMB_BITS)
}

/// The levels whose parts are shorter than `digits`, from the leaves up.
fn levels(worker: &mut Worker, digits: usize) -> Result<Vec<Level>> {
    let (mut levels, mut part) = (Vec::<Level>::new(), leaf_digits(worker, digits));
    while part < digits {
        let power = match levels.last() {
            Some(below) => worker.mul(&below.power, &below.power)?,
            None => UBig::from(5u8).pow(part).into(),
        };
        levels.push(Level { digits: part, power });
        part *= 2;
    }
    Ok(levels)
}

/// Sets `limbs` to `limbs`·`factor` + `carry`, and returns the limb above them.
fn multiply_add(limbs: &mut [u64], factor: u64, mut carry: u64) -> u64 {
    for limb in limbs {
        let sum = u128::from(*limb) * u128::from(factor) + u128::from(carry);
        (*limb, carry) = (sum as u64, (sum >> LIMB_BITS) as u64);
    }
    carry
}
