//! Carry chains for back ends with no carry flag: the upper half of a 64-bit lane holds it.

use crate::{I64Lanes, Lanes, Number, U32Lanes};

#[inline(always)]
pub(crate) fn add<L: Lanes>(lanes: L, sum: &mut [L::U32], addend: &[L::U32]) {
    let mut carry = lanes.i64(0);
    for (place, limb) in sum.iter_mut().enumerate() {
        let term = if place < addend.len() { addend[place] } else { lanes.u32(0) };
        let total = limb.widen().plus(term.widen()).plus(carry);
        (*limb, carry) = (total.low(), total.high().widen());
    }
}

#[inline(always)]
pub(crate) fn subtract<L: Lanes>(lanes: L, difference: &mut [L::U32], subtrahend: &[L::U32]) {
    let mut borrow = lanes.i64(0);
    for (place, limb) in difference.iter_mut().enumerate() {
        let term = if place < subtrahend.len() { subtrahend[place] } else { lanes.u32(0) };
        let total = limb.widen().minus(term.widen()).minus(borrow);
        (*limb, borrow) = (total.low(), total.shift_right_unsigned(lanes.u32(63)));
    }
}

#[inline(always)]
pub(crate) fn add_product<L: Lanes>(lanes: L, sum: &mut [L::U32], a: &[L::U32], b: &[L::U32]) {
    // What a row carries out of the limb past its end, where the next row ends.
    let mut overflow = lanes.u32(0);
    for (row, &factor) in b.iter().enumerate() {
        let mut carry = lanes.i64(0);
        for (column, term) in a.iter().enumerate() {
            if let Some(limb) = sum.get_mut(row + column) {
                // At most (2^32 − 1)² + 2·(2^32 − 1), which is 2^64 − 1.
                let total = term.mul_wide(factor).plus(limb.widen()).plus(carry);
                (*limb, carry) = (total.low(), total.high().widen());
            }
        }
        if let Some(limb) = sum.get_mut(row + a.len()) {
            let total = limb.widen().plus(overflow.widen()).plus(carry);
            (*limb, overflow) = (total.low(), total.high());
        }
    }
    if let Some(rest) = sum.get_mut(a.len() + b.len()..) {
        add(lanes, rest, &[overflow]);
    }
}
