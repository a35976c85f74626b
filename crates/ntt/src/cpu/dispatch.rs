//! Picks the codelets for a prime and an instruction set. This is the list of all that is compiled.

use residuum_lanes::Scalar;
use residuum_lanes::simd::{Simd, WithSimd};

use super::codelets::Loops;
use super::lines::{LineTransform, Lines};
use super::registers::Registers;
use super::tiling::Tiling;
use crate::Value;
use crate::arithmetic::{Exact, Halves, Lazy, Limbs, OnLimbs24, OnWords, Over, Slots};
use crate::method::Method;
use crate::problem::Problem;

/// Gives `None` if the transform is too short for the instruction set. One lane suits any.
#[derive(Clone, Copy)]
pub(super) struct Choose<'a>(pub &'a Problem, pub Tiling);

type Chosen = Option<Box<dyn Lines>>;

impl WithSimd for Choose<'_> {
    type Output = Chosen;

    fn with<S: Simd>(self, simd: S) -> Chosen {
        let (q, slots) = (self.0.modulus.field.q, Slots(simd));
        match (self.0.modulus.size, self.0.modulus.method) {
            (1, _) if const { S::WIDTH == 1 } => self.narrow(Limbs::<_, 1>(Scalar)),
            (1, _) if const { S::WIDTH > 1 } => self.narrow(Halves(simd)),
            (_, Method::Shoup { .. }) => self.light(slots, Lazy::<_, 2>::new(slots, q)),
            (_, Method::Limbs24(2)) => self.on_limbs::<_, 2>(slots),
            (_, Method::Limbs24(3)) => self.on_limbs::<_, 3>(Limbs::<_, 3>(simd)),
            (_, Method::Limbs24(_)) => self.on_limbs::<_, 4>(Limbs::<_, 3>(simd)),
            _ => self.heavy(slots, Exact::<_, OnWords<_>>::new(slots, q)),
        }
    }
}

impl Choose<'_> {
    fn narrow<R: Registers>(self, registers: R) -> Chosen {
        let q = self.0.modulus.field.q;
        match self.0.modulus.method {
            Method::Shoup { spare: 1 } => self.light(registers, Lazy::<_, 1>::new(registers, q)),
            Method::Shoup { .. } => self.light(registers, Lazy::<_, 2>::new(registers, q)),
            Method::Limbs24(_) => self.on_limbs::<_, 1>(registers),
            _ => self.heavy(registers, Exact::<_, OnWords<_>>::new(registers, q)),
        }
    }

    fn on_limbs<R: Registers, const N: usize>(self, registers: R) -> Chosen {
        self.heavy(registers, Exact::<_, OnLimbs24<_, N>>::new(registers, self.0.modulus.field.q))
    }

    /// Short butterflies take two levels at once, and fill half the registers: 32 in AVX-512.
    fn light<R: Registers, A: Over<R> + Send + Sync + 'static>(self, r: R, a: A) -> Chosen {
        if const { R::LANES == 1 } {
            self.instantiate::<R, A, 1, 1>(r, a)
        } else if const { size_of::<R::Vector>() == 64 } {
            self.instantiate::<R, A, 4, 4>(r, a)
        } else {
            self.instantiate::<R, A, 4, 2>(r, a)
        }
    }

    /// Long butterflies hide their loads and stores anyway, and their code is large.
    fn heavy<R: Registers, A: Over<R> + Send + Sync + 'static>(self, r: R, a: A) -> Chosen {
        if const { R::LANES == 1 } {
            self.instantiate::<R, A, 1, 1>(r, a)
        } else if const { R::SIZE == 4 } {
            self.instantiate::<R, A, 2, 1>(r, a)
        } else {
            self.instantiate::<R, A, 2, 2>(r, a)
        }
    }

    fn instantiate<R, A, const UNIT: usize, const WAYS: usize>(
        self,
        registers: R,
        arithmetic: A,
    ) -> Chosen
    where
        R: Registers,
        A: Over<R> + Send + Sync + 'static,
    {
        let loops = Loops { registers, arithmetic };
        Some(Box::new(LineTransform::<R, A, UNIT, WAYS>::new(loops, self.0, self.1)?))
    }
}

/// The greatest of the values, found with SIMD.
pub(crate) struct Greatest<'a, T>(pub &'a [T]);

impl<T: Value> WithSimd for Greatest<'_, T> {
    type Output = T;

    fn with<S: Simd>(self, simd: S) -> T {
        simd.vectorize(
            #[inline(always)]
            || self.0.iter().fold(T::zeroed(), |greatest, &value| greatest.max(value)),
        )
    }
}
