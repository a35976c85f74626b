//! Shifts by a count that may differ from lane to lane. Constant counts fold to a funnel a limb.

use residuum_lanes::{Lanes, Number, U32Lanes};

use crate::Wide;

/// A count below 32·`N`, taken apart: whole limbs move by selects, and the rest by funnels.
#[derive(Clone, Copy)]
pub(crate) struct Shift<L: Lanes, const N: usize> {
    /// For each k below [`LEVELS`](Self::LEVELS), whether no move of 2^k limbs is needed.
    stays: [L::Mask; N],
    bits: L::U32,
    lanes: L,
}

impl<L: Lanes, const N: usize> Shift<L, N> {
    const LEVELS: usize = N.next_power_of_two().ilog2() as usize;

    /// A count of 32·`N` or more gives some other shift.
    #[inline(always)]
    pub fn by(lanes: L, count: L::U32) -> Self {
        let mut stays = [count.equals(count); N];
        for level in 0..Self::LEVELS {
            stays[level] = (count & lanes.u32(32 << level)).equals(lanes.u32(0));
        }
        Self { stays, bits: count & lanes.u32(31), lanes }
    }

    /// The shift that sets the top bit of `word`, unless that is zero.
    #[inline(always)]
    pub fn normalising(Wide { mut limbs, lanes }: Wide<L, N>) -> Self {
        let mut shift = Self::by(lanes, lanes.u32(0));
        for level in (0..Self::LEVELS).rev() {
            let top = Wide::<L, N>::from_limbs(lanes, &limbs[N - (1 << level)..]);
            shift.stays[level] = !top.is_zero();
            shift.move_up(&mut limbs, level);
        }
        Self { bits: limbs[N - 1].leading_zeros() & lanes.u32(31), ..shift }
    }

    #[inline(always)]
    fn move_up(self, limbs: &mut [L::U32], level: usize) {
        let step = 1 << level;
        for place in (0..limbs.len()).rev() {
            let moved = if place < step { self.lanes.u32(0) } else { limbs[place - step] };
            limbs[place] = limbs[place].when(self.stays[level], moved);
        }
    }

    #[inline(always)]
    fn limbs_left(self, limbs: &mut [L::U32]) {
        for level in (0..Self::LEVELS).rev() {
            self.move_up(limbs, level);
        }
        for place in (0..limbs.len()).rev() {
            let below = if place > 0 { limbs[place - 1] } else { self.lanes.u32(0) };
            limbs[place] = limbs[place].funnel_left(below, self.bits);
        }
    }

    #[inline(always)]
    pub fn left(self, mut word: Wide<L, N>) -> Wide<L, N> {
        self.limbs_left(&mut word.limbs);
        word
    }

    /// Shifts `[low, high]` as one number.
    #[inline(always)]
    pub fn both_left(self, [low, high]: [Wide<L, N>; 2]) -> [Wide<L, N>; 2] {
        let mut limbs = [low.limbs, high.limbs];
        self.limbs_left(limbs.as_flattened_mut());
        low.pair(limbs)
    }

    #[inline(always)]
    pub fn right(self, Wide { mut limbs, lanes }: Wide<L, N>) -> Wide<L, N> {
        for level in 0..Self::LEVELS {
            let step = 1 << level;
            for place in 0..N {
                let moved = if place + step < N { limbs[place + step] } else { lanes.u32(0) };
                limbs[place] = limbs[place].when(self.stays[level], moved);
            }
        }
        Wide { limbs, lanes }.funnel_right(lanes.u32(0), self.bits)
    }
}

impl<L: Lanes, const N: usize> Wide<L, N> {
    /// `self` · 2^`count` mod R, for any count.
    #[inline(always)]
    pub fn shift_left(self, count: L::U32) -> Self {
        let is_within = count.less(self.lanes.u32(Self::BITS));
        Shift::by(self.lanes, count).left(self).when(is_within, self.like(0))
    }

    /// ⌊`self` / 2^`count`⌋, for any count.
    #[inline(always)]
    pub fn shift_right(self, count: L::U32) -> Self {
        let is_within = count.less(self.lanes.u32(Self::BITS));
        Shift::by(self.lanes, count).right(self).when(is_within, self.like(0))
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
