//! Between a residue's limbs and a residue at rest, so that only limbs cross the bus.
//!
//! These kernels take the whole plan as data, and so are compiled once for all plans. Their
//! parameters are the limbs, the slot, the [`Numbers`], and the number of the launch's first block.

use residuum_device::Arg;
use residuum_lanes::record::{Gpu, Kernel, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::Geometry;
use crate::carry::Widths;
use crate::digits::{Packer, close, digit, ripple, spill};
use crate::encoding::Encoding;

const THREADS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LimbPass {
    /// From the limb before the first and the `count` after it, to digits. Leaves the carries be.
    Unpack,
    /// To the whole limbs, and after `count` of them the last limb and the carry of each stretch.
    Pack,
}

impl LimbPass {
    /// The words that a thread takes. Longer stretches leave fewer spills for the host to add.
    const fn stretch(self) -> u32 {
        match self {
            Self::Unpack => 4,
            Self::Pack => 64,
        }
    }

    pub fn blocks(self, geometry: &Geometry) -> u32 {
        (geometry.words() / self.stretch()).div_ceil(THREADS)
    }

    pub fn kernel(self) -> Kernel {
        match self {
            Self::Unpack => Kernel::record("limbs_unpack", THREADS, 1, |_| record_unpack()),
            Self::Pack => Kernel::record("limbs_pack", THREADS, 1, |_| record_pack()),
        }
    }

    /// What [`Numbers::declare`] takes.
    pub fn numbers(self, encoding: &Encoding, geometry: &Geometry, count: usize) -> [Arg; 8] {
        let [bits, long_words] = encoding.widths();
        let shift = (encoding.words / encoding.odd / self.stretch()).ilog2();
        let (columns, width) = (geometry.columns, geometry.width());
        [encoding.words, bits, long_words, encoding.odd, shift, columns, width, count as u32]
            .map(Arg::from)
    }
}

struct Numbers {
    widths: Widths<Gpu>,
    columns: Val<u32>,
    width: Val<u32>,
    count: Val<u32>,
    /// This thread's stretch, with the first of its words and the start and phase of that.
    stretch: Val<u32>,
    word: Val<u32>,
    start: Val<i64>,
    phase: Val<u32>,
}

impl Numbers {
    fn declare(pass: LimbPass) -> Self {
        let [words, bits, long_words, odd, shift, columns, width, count, first_block] =
            std::array::from_fn(|_| Gpu.parameter::<u32>());
        let stretch = (Gpu.block() + first_block) * THREADS + Gpu.thread();
        let word = stretch * pass.stretch();
        // ⌈stretch·long_words / (odd·2^shift)⌉, with no division wider than 32 bits.
        let rest = (stretch * (long_words % odd) + odd - 1) / odd + (Gpu.u32(1) << shift) - 1;
        let extra = stretch.mul_wide(long_words / odd).plus(rest.widen()).shift_right(shift).low();
        Self {
            widths: Widths { words, bits, long_words },
            columns,
            width,
            count,
            stretch,
            word,
            start: word.mul_wide(bits).plus(extra.widen()),
            phase: extra * words - word * long_words,
        }
    }
}

/// The limb that holds `bit`, and the bit's place in it.
fn locate(bit: Val<i64>) -> [Val<u32>; 2] {
    [bit.shift_right(Gpu.u32(6)).low(), bit.low() & 63]
}

fn record_unpack() {
    let (limbs, slot) = (Gpu.input::<i64>(), Gpu.buffer::<i64>());
    let Numbers { widths, count, word, start, mut phase, .. } = Numbers::declare(LimbPass::Unpack);
    let limb = |index: Val<u32>| {
        let [limb] = limbs.offset(U32Lanes::min(index, count)).load(0);
        Gpu.i64(0).when(count.less(index), limb)
    };
    Gpu.when(word.less(widths.words), || {
        let mut bit = start.plus(Gpu.i64(63));
        let digits: [_; LimbPass::Unpack.stretch() as usize] = std::array::from_fn(|_| {
            let ([index, place], width) = (locate(bit), widths.advance(Gpu, &mut phase));
            let above = limb(index + 1).shift_left(Gpu.u32(1)).shift_left(place ^ 63);
            bit = bit.plus(width.widen());
            digit(Gpu, limb(index).shift_right_unsigned(place) | above, width)
        });
        slot.offset(word).store(0, digits);
    });
}

fn record_pack() {
    let (limbs, slot) = (Gpu.buffer::<i64>(), Gpu.input::<i64>());
    let Numbers { widths, columns, width, count, stretch, word, start, phase } =
        Numbers::declare(LimbPass::Pack);
    Gpu.when(word.less(widths.words), || {
        let (rows, row) = (widths.words / columns, word / columns);
        let [index, filled] = locate(start).map(|value| Gpu.variable(value));
        let ([limb, carry], phase) =
            ([0; 2].map(|zero| Gpu.variable(Gpu.i64(zero))), Gpu.variable(phase));
        let first_tile = word % columns / width;
        Gpu.repeat(Gpu.u32(0), Gpu.u32(LimbPass::Pack.stretch()) / width, 1, |run| {
            Gpu.repeat(Gpu.u32(0), width, 2, |column| {
                let mut packer = Packer::<Gpu> {
                    index: index.get(),
                    limb: limb.get(),
                    filled: filled.get(),
                    carry: carry.get(),
                };
                let mut next_phase = phase.get();
                for digit in slot.offset(word + run * width + column).load::<2>(0) {
                    let at = packer.index;
                    let whole = packer.push(Gpu, digit, widths.advance(Gpu, &mut next_phase));
                    Gpu.when(at.less(packer.index), || limbs.offset(at).store(0, [whole]));
                }
                index.set(packer.index);
                limb.set(packer.limb);
                filled.set(packer.filled);
                carry.set(packer.carry);
                phase.set(next_phase);
            });
            let [out] = slot.offset(widths.words + (first_tile + run) * rows + row).load(0);
            carry.set(carry.get().plus(out));
        });
        let spills = limbs.offset(count + stretch * 2);
        spills.store(0, [limb.get()]);
        spills.store(1, [carry.get()]);
    });
}

/// The whole limbs of a residue, and the length of all that [`LimbPass::Pack`] writes.
pub(super) fn packed_lengths(encoding: &Encoding) -> [usize; 2] {
    let whole = (encoding.exponent / 64) as usize;
    [whole, whole + 2 * (encoding.words / LimbPass::Pack.stretch()) as usize]
}

/// Turns what [`LimbPass::Pack`] wrote into the residue.
pub(super) fn settle(encoding: &Encoding, packed: &mut Vec<u64>) {
    let [whole, _] = packed_lengths(encoding);
    let (limbs, spills) = packed.split_at_mut(whole);
    let (mut start, mut carry) = (0, 0);
    for (stretch, last) in (1..).zip(spills.chunks_exact(2)) {
        let end = encoding.start(stretch * LimbPass::Pack.stretch());
        carry = ripple(&mut limbs[start..(end / 64) as usize], carry)
            + spill(last[0].cast_signed(), end as u32 % 64, last[1].cast_signed());
        start = (end / 64) as usize;
    }
    packed.truncate(whole);
    close(packed, encoding.exponent, carry);
}
