//! Shifts by a count that may differ from lane to lane. Constant counts fold to a funnel a limb.

use residuum_lanes::{Lanes, Number, U32Lanes};

use crate::Wide;

/// Shifts `limbs` left by `count` < 32·`N`, and by some amount for a larger count.
#[inline(always)]
pub(crate) fn left<L: Lanes, const N: usize>(lanes: L, limbs: &mut [L::U32], count: L::U32) {
    for level in 0..N.next_power_of_two().ilog2() {
        let (step, stays) = (1 << level, (count & lanes.u32(32 << level)).equals(lanes.u32(0)));
        for place in (0..limbs.len()).rev() {
            let moved = if place < step { lanes.u32(0) } else { limbs[place - step] };
            limbs[place] = limbs[place].when(stays, moved);
        }
    }
    let bits = count & lanes.u32(31);
    for place in (1..limbs.len()).rev() {
        limbs[place] = limbs[place].funnel_left(limbs[place - 1], bits);
    }
    limbs[0] = limbs[0].shift_left(bits);
}

impl<L: Lanes, const N: usize> Wide<L, N> {
    /// `self` · 2^`count` mod R, for any count.
    #[inline(always)]
    pub fn shift_left(self, count: L::U32) -> Self {
        self.shift_left_within(count).when(count.less(self.lanes.u32(Self::BITS)), self.like(0))
    }

    /// ⌊`self` / 2^`count`⌋, for any count.
    #[inline(always)]
    pub fn shift_right(self, count: L::U32) -> Self {
        self.shift_right_within(count).when(count.less(self.lanes.u32(Self::BITS)), self.like(0))
    }

    /// Right only for counts below the width.
    #[inline(always)]
    pub(crate) fn shift_left_within(mut self, count: L::U32) -> Self {
        left::<L, N>(self.lanes, &mut self.limbs, count);
        self
    }

    /// Right only for counts below the width.
    #[inline(always)]
    pub(crate) fn shift_right_within(self, count: L::U32) -> Self {
        let Self { mut limbs, lanes } = self;
        for level in 0..N.next_power_of_two().ilog2() {
            let (step, stays) = (1 << level, (count & lanes.u32(32 << level)).equals(lanes.u32(0)));
            for place in 0..N {
                let moved = if place + step < N { limbs[place + step] } else { lanes.u32(0) };
                limbs[place] = limbs[place].when(stays, moved);
            }
        }
        Self { limbs, lanes }.funnel_right(lanes.u32(0), count & lanes.u32(31))
    }

    /// `self >> count`, filled from the limb `above`, for `count` < 32.
    #[inline(always)]
    pub(crate) fn funnel_right(mut self, above: L::U32, count: L::U32) -> Self {
        for place in 0..N {
            let next = if place + 1 < N { self.limbs[place + 1] } else { above };
            self.limbs[place] = self.limbs[place].funnel_right(next, count);
        }
        self
    }

    /// ⌊`self` / 2⌋.
    #[inline(always)]
    pub(crate) fn halved(self) -> Self {
        self.funnel_right(self.lanes.u32(0), self.lanes.u32(1))
    }
}
