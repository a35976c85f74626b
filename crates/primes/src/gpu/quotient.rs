//! The divisions of the kernels.

use residuum_device::{Fp64, GpuInfo};
use residuum_lanes::record::{Gpu, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};
use residuum_word::Wide;

use crate::divide::{Dividend, QUOTIENT_LIMIT};
use crate::wheel::SPAN;

/// A number below 2^96, lowest limb first.
pub type Limbs = [Val<u32>; 3];

fn wide(gpu: Gpu, [low, middle, high]: Limbs) -> [Wide<Gpu, 2>; 2] {
    [Wide::new(gpu, [low, middle]), Wide::new(gpu, [high, gpu.u32(0)])]
}

/// The low 32 bits of `n` over `divisor`, for a quotient below 2^64.
pub fn low_quotient(gpu: Gpu, n: Limbs, divisor: Val<i64>) -> Val<u32> {
    Wide::divide_fitting(wide(gpu, n), Wide::from_i64(gpu, divisor)).quotient.limbs[0]
}

/// `n` over `divisor`, or the greatest `u32` if that is less or the divisor is zero.
pub fn saturating(gpu: Gpu, n: Limbs, divisor: Val<i64>) -> Val<u32> {
    let [low, high] = Wide::divide(wide(gpu, n), Wide::from_i64(gpu, divisor)).quotient.limbs;
    low.when(high.equals(gpu.u32(0)), gpu.u32(u32::MAX))
}

/// `n` modulo a `divisor` that is not zero.
pub fn remainder(gpu: Gpu, n: Val<i64>, divisor: Val<u32>) -> Val<u32> {
    let divisor = Wide::<_, 1>::new(gpu, [divisor]);
    let dividend = [Wide::new(gpu, [n.low()]), Wide::new(gpu, [n.high() % divisor.limbs[0]])];
    Wide::divide_fitting(dividend, divisor).remainder.limbs[0]
}

/// How each leaf is divided.
#[derive(Clone, Copy, Debug)]
pub enum Divider {
    Float,
    Wide,
}

impl Divider {
    /// For leaves that fall before word `end`.
    pub fn choose(gpu: &GpuInfo, end: u64) -> Self {
        if gpu.fp64 == Fp64::Fast && end <= QUOTIENT_LIMIT / SPAN {
            Self::Float
        } else {
            Self::Wide
        }
    }

    /// Gives the low 32 bits of `n` over each divisor.
    pub fn of(self, gpu: Gpu, n: Limbs) -> impl Fn(Val<u32>) -> Val<u32> {
        let float = matches!(self, Self::Float).then(|| Dividend::new(gpu, n));
        move |divisor| match float {
            Some(dividend) => dividend.over(divisor),
            None => low_quotient(gpu, n, divisor.widen()),
        }
    }
}
