//! Moves a channel's pairs between units and registers.

use std::marker::PhantomData;

use residuum_lanes::simd::{Line, Simd};

use super::layout::Unit;
use super::tables::{Tables, Value};
use crate::arithmetic::channel::Pair;
use crate::arithmetic::channel::odd::Pairs;

#[inline(always)]
pub(super) fn load<S: Simd, T: Tables<S>>(simd: S, pair: &Pair<S::Slots>) -> Pair<Value<S, T>> {
    [T::value(simd, simd.load(&pair[0])), T::value(simd, simd.load(&pair[1]))]
}

#[inline(always)]
pub(super) fn stored<S: Simd, T: Tables<S>>(simd: S, pair: Pair<Value<S, T>>) -> Pair<S::Slots> {
    [simd.slots(T::bits(simd, pair[0])), simd.slots(T::bits(simd, pair[1]))]
}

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
        T::value(self.simd, self.simd.load(&self.units.item(pair)[self.column][part]))
    }

    #[inline(always)]
    fn set(&mut self, pair: usize, part: usize, value: Value<S, T>) {
        self.units.item(pair)[self.column][part] = self.simd.slots(T::bits(self.simd, value));
    }
}
