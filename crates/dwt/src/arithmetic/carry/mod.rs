//! The carry step between two products: remove the weights from each channel, recover the integer
//! coefficient, carry along the row, and apply the weights to the digits again.
//!
//! A row is cut into runs of adjacent digits. [`Carrier::carry_out`] takes a run through the carry
//! as if none came in, and the carry out goes to the next run. [`Carrier::carry_in`] then ripples
//! that one in; the run's last digit keeps what is left of it, which the plan makes small.

mod crt;
mod fft;
mod floats;
mod hybrid;
pub mod hybrid32;
mod integers;
mod ntt;
mod paired;
mod radix;
mod singles;

pub use fft::Fft;
pub use floats::MAX_RUN_BITS;
pub use hybrid::Hybrid;
pub use ntt::Ntt;
pub use paired::FftDs;
pub use radix::InRadix;
use residuum_lanes::{Lanes, Number, U32Lanes};

use self::floats::Rounder;
use crate::arithmetic::channel::prime::Factor;
use crate::arithmetic::constants::Constants;
use crate::arithmetic::encoding::{Encoding, MAX_PRIMES};
use crate::arithmetic::engine::{Engine, Precision};

/// One word in every channel. Channels that the engine lacks hold zeros, which nothing reads.
#[derive(Clone, Copy)]
pub struct Values<L: Lanes> {
    /// As the bits of the engine's format.
    pub float: L::I64,
    pub residues: [L::U32; MAX_PRIMES],
}

impl<L: Lanes> Values<L> {
    #[inline(always)]
    pub fn zero(lanes: L) -> Self {
        Self { float: lanes.i64(0), residues: [lanes.u32(0); MAX_PRIMES] }
    }
}

/// A row's or a column's factor of a word's weight, or of its inverse, as
/// [`crate::arithmetic::weights`] makes them.
#[derive(Clone, Copy)]
pub struct Weight<L: Lanes> {
    /// As the bits of the engine's format.
    pub float: L::I64,
    pub primes: [Factor<L>; MAX_PRIMES],
}

/// Where a word starts in its run, which is where the word before it ends.
///
/// If the phases of its row and column pass the length, it starts *early*: a bit before the first
/// row's word of that column. Its weight is then half the product of their factors. In another
/// radix its digits take the place of bits.
#[derive(Clone, Copy)]
pub struct BitOffset<L: Lanes> {
    /// Where it would start if it were early. Both bits may be −1.
    early_bit: L::U32,
    bit: L::U32,
    /// 0 if it is early, and otherwise 1.
    delay: L::U32,
    /// To multiples of the word's lowest bit, for engines with FP64.
    rounder: Rounder<L>,
}

impl<L: Lanes> BitOffset<L> {
    /// From its row's phase, and what
    /// [`Weights::bit_offset`](crate::arithmetic::weights::Weights::bit_offset) gives for its
    /// column.
    #[inline(always)]
    pub fn new(lanes: L, phase: L::U32, [early_bit, room]: [L::U32; 2]) -> Self {
        let delay = phase.minus(room).shift_right(lanes.u32(31));
        let bit = early_bit.plus(delay);
        Self { early_bit, bit, delay, rounder: Rounder::at(lanes, bit) }
    }

    /// The start of a run's first word, if that is not early.
    #[inline(always)]
    fn zero(lanes: L) -> Self {
        let (early_bit, bit, delay) = (lanes.u32(u32::MAX), lanes.u32(0), lanes.u32(1));
        Self { early_bit, bit, delay, rounder: Rounder::at(lanes, bit) }
    }

    /// A column's entry for [`under`](Self::under).
    pub fn ceiling(lanes: L, [early_bit, room]: [L::U32; 2]) -> L::I64 {
        Rounder::at(lanes, early_bit.plus(lanes.u32(1))).ceiling(room)
    }

    /// [`new`](Self::new) for lanes of 64 bits, where this rounder takes two operations and not six.
    #[inline(always)]
    pub fn under(lanes: L, phase: L::U32, column: [L::U32; 2], ceiling: L::I64) -> Self {
        Self { rounder: Rounder::below(lanes, ceiling, phase), ..Self::new(lanes, phase, column) }
    }
}

/// An engine's way between its channels and digits.
pub trait Carrier<L: Lanes>: Copy {
    const ENGINE: Engine;
    /// A digit or a carry.
    type Digit: Number<L>;

    fn new(constants: &mut Constants<L>, encoding: &Encoding) -> Self;

    /// Zero. For floats it is −0, which a compiler need not add.
    fn no_carry(self) -> Self::Digit;

    /// Adds `carry` to a word's coefficient and returns its balanced digit, leaving the carry out.
    /// `roundoff` grows to the word's, for [`decode_roundoff`]. The weights are the inverse ones.
    fn carry_out(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        offsets: [BitOffset<L>; 2],
        carry: &mut Self::Digit,
        roundoff: &mut L::U32,
    ) -> Self::Digit;

    /// Adds `carry` to a digit, balances it again and leaves the carry out.
    fn carry_in(
        self,
        digit: Self::Digit,
        offsets: [BitOffset<L>; 2],
        carry: &mut Self::Digit,
    ) -> Self::Digit;

    /// A digit or a carry times a small `multiplier`, exactly.
    fn times(self, digit: Self::Digit, multiplier: L::U32) -> Self::Digit;

    /// The digit in every channel, weighted. The weights are the row's, then the column's.
    fn apply_weights(
        self,
        digit: Self::Digit,
        weights: [&Weight<L>; 2],
        start: BitOffset<L>,
    ) -> Values<L>;

    /// The digit of the word at `start`, or the carry into it.
    fn integer_of(self, digit: Self::Digit, start: BitOffset<L>) -> L::I64;
    fn digit_of(self, integer: L::I64, start: BitOffset<L>) -> Self::Digit;
}

/// Runs `$body` with `$carrier` naming the [`Carrier`] type of `$encoding`. Without the word `any`
/// the engine must be one that runs on a CPU, and the others are not compiled.
#[macro_export]
macro_rules! with_carrier {
    (any $encoding:expr, $carrier:ident => $body:expr) => {
        if $encoding.engine.needs_gpu() {
            type $carrier<L> = $crate::arithmetic::carry::hybrid32::Hybrid32<L>;
            $body
        } else {
            $crate::with_carrier!($encoding, $carrier => $body)
        }
    };
    ($encoding:expr, $carrier:ident => $body:expr) => {{
        use $crate::arithmetic::carry::{Fft, FftDs, Hybrid, InRadix, Ntt};
        use $crate::arithmetic::engine::Engine;
        macro_rules! with {
            ($chosen:ty) => {{
                type $carrier<L> = $chosen;
                $body
            }};
        }
        match ($encoding.engine, $encoding.modulus.radix) {
            (Engine::Fft, 2) => with!(Fft<L>),
            (Engine::Ntt, 2) => with!(Ntt<L>),
            (Engine::Hybrid, 2) => with!(Hybrid<L>),
            (Engine::FftDs, _) => with!(FftDs<L>),
            (Engine::Fft, _) => with!(InRadix<L, Fft<L>>),
            (Engine::Ntt, _) => with!(InRadix<L, Ntt<L>>),
            (Engine::Hybrid, _) => with!(InRadix<L, Hybrid<L>>),
            (engine, _) => unreachable!("{engine} has no plan on a CPU"),
        }
    }};
}
pub use with_carrier;

/// The round-off in a word that [`Carrier::carry_out`] left. A word is wrong past one half. It is
/// the rounding error of a float, or a coefficient over the product of the primes.
pub fn decode_roundoff(engine: Engine, roundoff: u32) -> f64 {
    let fraction = match engine.precision() {
        Some(Precision::Double) => floats::decode(roundoff),
        Some(Precision::Paired | Precision::Single) => f32::from_bits(roundoff).into(),
        None => f64::from(roundoff) / f64::from(1 << ntt::FRACTION_BITS),
    };
    if fraction.is_nan() { f64::INFINITY } else { fraction }
}

/// The inverse of [`decode_roundoff`].
pub fn encode_roundoff(engine: Engine, fraction: f64) -> u32 {
    match engine.precision() {
        Some(Precision::Double) => floats::encode(fraction),
        Some(Precision::Paired | Precision::Single) => (fraction as f32).to_bits(),
        None => (fraction * f64::from(1 << ntt::FRACTION_BITS)) as u32,
    }
}
