//! The numbers in a carry step that depend on the modulus.
//!
//! A GPU takes them as parameters, so that one compiled kernel serves a whole file of candidates.
//! The code that asks for them runs twice, in the same order: once to declare the parameters, and
//! once to list their values.

use residuum_lanes::{I64Lanes, Lanes, Scalar};

use super::carry::{Carrier, with_carrier};
use super::encoding::Encoding;
use super::wrap::Wrap;

/// Puts numbers into lanes.
pub struct Constants<'a, L: Lanes> {
    pub lanes: L,
    source: &'a mut dyn FnMut(i64) -> L::I64,
}

impl<L: Lanes> Constants<'_, L> {
    pub fn i64(&mut self, value: i64) -> L::I64 {
        (self.source)(value)
    }

    pub fn u32(&mut self, value: u32) -> L::U32 {
        self.i64(value.into()).low()
    }

    /// The bits of a float.
    pub fn float(&mut self, value: f64) -> L::I64 {
        self.i64(value.to_bits().cast_signed())
    }
}

/// The carrier and the wrap of an encoding, with each of their numbers from `source`.
pub fn carry_step<L: Lanes, C: Carrier<L>>(
    lanes: L,
    encoding: &Encoding,
    source: &mut dyn FnMut(i64) -> L::I64,
) -> (C, Option<Wrap<L>>) {
    let mut constants = Constants { lanes, source };
    (C::new(&mut constants, encoding), Wrap::new(&mut constants, encoding))
}

/// The numbers that [`carry_step`] asks for, and the wrap that the host uses. A Mersenne number has
/// neither.
pub fn on_host(encoding: &Encoding) -> (Vec<i64>, Option<Wrap<Scalar>>) {
    let mut values = Vec::new();
    let mut list = |value| {
        values.push(value);
        value
    };
    let wrap =
        with_carrier!(any encoding, C => carry_step::<_, C<Scalar>>(Scalar, encoding, &mut list).1);
    (values, wrap)
}
