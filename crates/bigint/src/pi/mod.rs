//! Digits of π, by the Chudnovskys' series and binary splitting:
//!
//! ```text
//! 426880·√10005 / π = Σ (−1)^k · a(k) · p(1)···p(k) / (q(1)···q(k))
//! a(k) = 13591409 + 545140134·k    p(k) = (6k − 5)(2k − 1)(6k − 1)    q(k) = k³·640320³/24
//! ```

mod batches;
mod series;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

pub(crate) use self::batches::least_batched_bits;
use self::series::{Sum, series};
use crate::divide::ratio;
use crate::natural::Owned;
use crate::radix::{self, fraction_limbs};
use crate::root::reciprocal_root;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// Decimals beyond the last, which show whether an error could have reached it.
const GUARD_DIGITS: usize = 4;

/// `3.` and `decimals` more, cut and not rounded.
pub(crate) fn text(worker: &mut Worker, decimals: usize) -> Result<String> {
    let mut guard = GUARD_DIGITS + decimals.max(1).ilog10() as usize;
    loop {
        let fraction = fraction(worker, fraction_limbs(decimals + guard) * LIMB_BITS)?;
        let mut text = vec![0; 2 + decimals + guard];
        text[..2].copy_from_slice(b"3.");
        radix::write_fraction(worker, fraction, &mut text[2..])?;
        // The last guard digit is off by 1 at most, which only 00…0 or 99…9 would pass on.
        let beyond = text.split_off(2 + decimals);
        if !b"09".iter().any(|digit| beyond.iter().all(|other| other == digit)) {
            return Ok(radix::text(text));
        }
        guard *= 2;
    }
}

/// `3.` and `digits` more in hex, cut and not rounded.
pub(crate) fn hex(worker: &mut Worker, digits: usize) -> Result<String> {
    let mut guard = LIMB_BITS;
    loop {
        let (beyond, mut kept) =
            fraction(worker, 4 * digits + guard)?.into_ubig()?.split_bits(guard);
        if beyond > 2u8.into() && (beyond + 2u8).bit_len() <= guard {
            kept += UBig::from(3u8) << (4 * digits);
            let mut text = radix::hex(&kept);
            text.insert(1, '.');
            return Ok(text);
        }
        guard *= 2;
    }
}

/// (π − 3)·2^`bits`, to within 2.
fn fraction(worker: &mut Worker, bits: usize) -> Result<Owned> {
    let precision = bits + LIMB_BITS;
    let Sum { q, twos, t, .. } = series(worker, precision)?.cut(precision)?;
    let ratio = ratio(worker, &q, twos + precision + LIMB_BITS, &t)?;
    drop((q, t));
    // 426880·√10005 is 1/√10005 times a word. The root has 7 bits.
    let root = reciprocal_root(worker, &UBig::from(10_005u16).into(), precision)?;
    let root = worker.mul(&root, &UBig::from(426_880u64 * 10_005).into())?;
    let point = 2 * precision + LIMB_BITS + 7;
    worker.mul(&ratio, &root)?.into_bits(point - bits..point)
}
