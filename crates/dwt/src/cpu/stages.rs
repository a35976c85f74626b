//! The butterflies of a stage whose radix is known at compile time.

use residuum_lanes::{Lanes, Number};

use crate::arithmetic::channel::{Channel, Pair};

/// A [stage](residuum_passes::stage) on the `RADIX` pairs that a lane holds.
///
/// If `CYCLIC`, its node is on the cyclic branch in the lanes of the mask `cyclic`. Both butterflies
/// are then computed and blended, and a constant mask leaves only the one that is wanted.
#[inline(always)]
pub(super) fn stage<
    L: Lanes,
    C: Channel<Value: Number<L>>,
    const FORWARD: bool,
    const CYCLIC: bool,
    const RADIX: usize,
>(
    channel: C,
    pairs: &mut [Pair<C::Value>; RADIX],
    twiddles: &[C::Twiddle; RADIX],
    cyclic: L::Mask,
) {
    macro_rules! levels {
        ($($level:literal)*) => {$(
            if const { 1 << $level < RADIX } {
                let nodes = if FORWARD { 1 << $level } else { RADIX >> ($level + 1) };
                let half = RADIX / 2 / nodes;
                for index in 0..RADIX / 2 {
                    let (node, first) = (index / half, index + index / half * half);
                    let (inputs, by) = ([pairs[first], pairs[first + half]], twiddles[nodes + node]);
                    let mut outputs = if FORWARD {
                        channel.butterfly(inputs, by)
                    } else {
                        channel.inverse_butterfly(inputs, by)
                    };
                    if CYCLIC && node == 0 {
                        let [u, v] = if FORWARD {
                            channel.cyclic_butterfly(inputs)
                        } else {
                            channel.inverse_cyclic_butterfly(inputs)
                        };
                        outputs = [blend::<L, _>(cyclic, u, outputs[0]), blend::<L, _>(cyclic, v, outputs[1])];
                    }
                    [pairs[first], pairs[first + half]] = outputs;
                }
            }
        )*};
    }
    levels!(0 1 2);
}

/// `chosen` in the lanes of `mask`, and `other` in the rest.
#[inline(always)]
pub(super) fn blend<L: Lanes, V: Number<L>>(
    mask: L::Mask,
    chosen: Pair<V>,
    other: Pair<V>,
) -> Pair<V> {
    [chosen[0].when(mask, other[0]), chosen[1].when(mask, other[1])]
}
