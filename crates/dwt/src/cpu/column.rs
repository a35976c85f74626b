//! Moves a channel's values between memory and registers.

use std::marker::PhantomData;

use residuum_lanes::simd::{Line, Simd};

use super::tables::{Tables, Value};
use super::tiling::Unit;
use crate::arithmetic::channel::odd::Pairs;

/// One column of some units.
pub(super) struct Column<'a, S: Simd, T> {
    simd: S,
    units: Line<'a, Unit<S>>,
    column: usize,
    tables: PhantomData<T>,
}

impl<'a, S: Simd, T> Column<'a, S, T> {
    #[inline(always)]
    pub fn new(simd: S, units: &'a mut Line<Unit<S>>, column: usize) -> Self {
        Self { simd, units: units.reborrow(), column, tables: PhantomData }
    }
}

impl<S: Simd, T: Tables<S>> Pairs<Value<S, T>> for Column<'_, S, T> {
    #[inline(always)]
    fn get(&mut self, pair: usize, part: usize) -> Value<S, T> {
        T::load(self.simd, &self.units.item(pair)[self.column][part])
    }

    #[inline(always)]
    fn set(&mut self, pair: usize, part: usize, value: Value<S, T>) {
        self.units.item(pair)[self.column][part] = T::stored(self.simd, value);
    }
}
