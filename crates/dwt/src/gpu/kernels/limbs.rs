//! Conversions between a residue's limbs and a slot's digits, so that only limbs cross the bus.
//!
//! These kernels take the whole plan as data, and so are compiled once for all plans. Their
//! parameters are the limbs, the slot, those that the [`LimbPass`] names, the [`Numbers`], and the
//! number of the launch's first block.
//! For a column slab they work on its [segments](crate::gpu::multi::assembly).

use residuum_device::Arg;
use residuum_lanes::record::{Gpu, Kernel, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use crate::arithmetic::digits::{Packer, Widths, digit, ripple, spill};
use crate::arithmetic::encoding::Encoding;
use crate::gpu::layout::matrix::GpuLayout;

pub const THREADS: u32 = 64;

/// A column slab has a multiple of this many columns, so that no stretch leaves its segment.
pub const LEAST_COLUMNS: u32 = LimbPass::Pack.stretch();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimbPass {
    /// From `count` limbs to digits, with no carries. It takes where the residue starts and ends in
    /// the slot, the limbs to skip, and 0 if the limb before the first comes next or else 1.
    Unpack,
    /// To the whole limbs, and after `count` of them the last limb and the carry of each stretch. It
    /// takes where the residue starts in the slot.
    Pack,
}

impl LimbPass {
    /// The words that a thread takes. Longer stretches leave fewer spills for the host to add.
    pub const fn stretch(self) -> u32 {
        match self {
            Self::Unpack => 4,
            Self::Pack => 64,
        }
    }

    pub fn blocks(self, layout: &GpuLayout) -> u32 {
        (layout.held_words() / self.stretch()).div_ceil(THREADS)
    }

    pub fn kernel(self) -> Kernel {
        match self {
            Self::Unpack => Kernel::record("limbs_unpack", THREADS, 1, |_| record_unpack()),
            Self::Pack => Kernel::record("limbs_pack", THREADS, 1, |_| record_pack()),
        }
    }

    /// What [`Numbers::declare`] takes for one residue.
    pub fn numbers(
        self,
        encoding: &Encoding,
        layout: &GpuLayout,
        first_column: u32,
        count: usize,
    ) -> Vec<Arg> {
        self.batch_numbers(encoding, layout, first_column, count, [1, 0])
    }

    /// What [`Numbers::declare`] takes for so many members of a batch, whose limbs are a pitch apart.
    pub fn batch_numbers(
        self,
        encoding: &Encoding,
        layout: &GpuLayout,
        first_column: u32,
        count: usize,
        [members, limb_pitch]: [u32; 2],
    ) -> Vec<Arg> {
        let [bits, long_words] = encoding.widths();
        let shift = (encoding.words / encoding.odd / self.stretch()).ilog2();
        let pitch = if layout.is_split() { segment_pitch(encoding, layout) } else { 0 };
        let plan =
            [encoding.words, bits, long_words, encoding.odd, shift, layout.columns, layout.width()];
        let slab = [layout.held.columns, first_column, pitch as u32, count as u32];
        let batch = [members, limb_pitch, layout.slot_len() as u32];
        plan.into_iter().chain(slab).chain(batch).map(Arg::from).collect()
    }
}

pub struct Numbers {
    pub widths: Widths<Gpu>,
    /// The slot's rows of words, and the words in each.
    rows: Val<u32>,
    columns: Val<u32>,
    width: Val<u32>,
    pub count: Val<u32>,
    /// Whether this thread has a member of the batch, and where its limbs and its slot start.
    pub has_work: Val<bool>,
    pub member_limbs: Val<u32>,
    member_slot: Val<u32>,
    /// This thread's stretch, with the first of its words in the slot, the bit at which that starts
    /// among the limbs, and its phase.
    pub stretch: Val<u32>,
    word: Val<u32>,
    pub start: Val<i64>,
    phase: Val<u32>,
    /// The bit at which the next stretch starts, unless the matrix is split.
    pub end: Val<i64>,
}

impl Numbers {
    pub fn declare(pass: LimbPass) -> Self {
        let [words, bits, long_words, odd, shift, all_columns, width] =
            std::array::from_fn(|_| Gpu.parameter::<u32>());
        let [columns, first_column, pitch, count, members, limb_pitch, slot_pitch, first_block] =
            std::array::from_fn(|_| Gpu.parameter::<u32>());
        let start_and_phase = |word: Val<u32>| {
            // ⌈stretch·long_words / (odd·2^shift)⌉, with no division wider than 32 bits.
            let stretch = word / pass.stretch();
            let rest = (stretch * (long_words % odd) + odd - 1) / odd + (Gpu.u32(1) << shift) - 1;
            let extra =
                stretch.mul_wide(long_words / odd).plus(rest.widen()).shift_right(shift).low();
            (word.mul_wide(bits).plus(extra.widen()), extra * words - word * long_words)
        };
        let (rows, thread) =
            (words / all_columns, (Gpu.block() + first_block) * THREADS + Gpu.thread());
        let stretches = rows * columns / pass.stretch();
        let member = thread / stretches;
        let stretch = thread - member * stretches;
        let word = stretch * pass.stretch();
        let row = word / columns;
        let segment = row * all_columns + first_column;
        let (start, phase) = start_and_phase(segment + (word - row * columns));
        let [origin, _] = locate(start_and_phase(segment).0);
        let in_segment =
            start.plus((row * pitch).mul_wide(Gpu.u32(64))).minus(origin.mul_wide(Gpu.u32(64)));
        Self {
            widths: Widths { words, bits, long_words },
            rows,
            columns,
            width,
            count,
            has_work: member.less(members),
            member_limbs: member * limb_pitch,
            member_slot: member * slot_pitch,
            stretch,
            word,
            start: start.when(columns.equals(all_columns), in_segment),
            phase,
            end: start_and_phase(word + pass.stretch()).0,
        }
    }
}

/// The limb that holds `bit`, and the bit's place in it.
pub fn locate(bit: Val<i64>) -> [Val<u32>; 2] {
    [bit.shift_right(Gpu.u32(6)).low(), bit.low() & 63]
}

fn record_unpack() {
    let (limbs, slot) = (Gpu.input::<i64>(), Gpu.buffer::<i64>());
    let [origin, end, skipped, lacks] = [(); 4].map(|()| Gpu.parameter::<u32>());
    let numbers = Numbers::declare(LimbPass::Unpack);
    let Numbers { widths, rows, columns, count, word, start, mut phase, .. } = numbers;
    let (limbs, slot) = (limbs.offset(numbers.member_limbs), slot.offset(numbers.member_slot));
    let limb = |index: Val<u32>| {
        // Without a limb before the first, index 0 wraps round to past the last.
        let (index, last) = (index - lacks, count - lacks);
        let [limb] = limbs.offset(U32Lanes::min(index, last) + skipped).load(0);
        Gpu.i64(0).when(last.less(index), limb)
    };
    Gpu.when(numbers.has_work, || {
        let mut bit = start.plus(Gpu.i64(63));
        let digits: [_; LimbPass::Unpack.stretch() as usize] = std::array::from_fn(|_| {
            let ([index, place], width) = (locate(bit), widths.advance(Gpu, &mut phase));
            let above = limb(index + 1).shift_left(Gpu.u32(1)).shift_left(place ^ 63);
            bit = bit.plus(width.widen());
            digit(Gpu, limb(index).shift_right_unsigned(place) | above, width)
        });
        slot.offset(origin + word).store(0, digits);
        // A slot has no more carries than digits.
        for carry in [0, 2].map(|at| origin + rows * columns + word + at) {
            Gpu.when(carry.less(end), || slot.offset(carry).store(0, [Gpu.i64(0); 2]));
        }
    });
}

fn record_pack() {
    let (limbs, slot) = (Gpu.buffer::<i64>(), Gpu.input::<i64>().offset(Gpu.parameter()));
    let numbers = Numbers::declare(LimbPass::Pack);
    let Numbers { widths, rows, columns, width, count, stretch, word, start, phase, .. } = numbers;
    let (limbs, slot) = (limbs.offset(numbers.member_limbs), slot.offset(numbers.member_slot));
    Gpu.when(numbers.has_work, || {
        let row = word / columns;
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
            let [out] = slot.offset((columns + first_tile + run) * rows + row).load(0);
            carry.set(carry.get().plus(out));
        });
        let spills = limbs.offset(count + stretch * 2);
        spills.store(0, [limb.get()]);
        spills.store(1, [carry.get()]);
    });
}

/// The limbs that a column slab has for each segment: its own, and those before and after them.
pub fn segment_pitch(encoding: &Encoding, layout: &GpuLayout) -> usize {
    (layout.held.columns / 64 * (encoding.widths()[0] + 1) + 3) as usize
}

/// The length of the spills that [`LimbPass::Pack`] writes for so many words.
pub fn packed_spills(words: u32) -> usize {
    2 * (words / LimbPass::Pack.stretch()) as usize
}

/// The whole limbs of a residue, and the length of all that [`LimbPass::Pack`] writes.
pub fn packed_lengths(encoding: &Encoding) -> [usize; 2] {
    let whole = (encoding.modulus.bits() / 64) as usize;
    [whole, whole + packed_spills(encoding.words)]
}

/// Turns what [`LimbPass::Pack`] wrote into the residue.
pub fn add_spills(encoding: &Encoding, packed: &mut Vec<u64>) {
    let [whole, _] = packed_lengths(encoding);
    let (limbs, spills) = packed.split_at_mut(whole);
    let carry = add_spills_from(encoding, 0, limbs, spills);
    packed.truncate(whole);
    encoding.modulus.wrap_top(packed, carry);
}

/// Adds each spill to the limbs of the stretches from `word` on, and gives the carry out.
pub fn add_spills_from(encoding: &Encoding, word: u32, limbs: &mut [u64], spills: &[u64]) -> i128 {
    let (origin, mut start, mut carry) = (encoding.start(word) / 64, 0, 0);
    for (stretch, last) in (1..).zip(spills.chunks_exact(2)) {
        let bit = encoding.start(word + stretch * LimbPass::Pack.stretch());
        let end = (bit / 64 - origin) as usize;
        carry = ripple(&mut limbs[start..end], carry)
            + spill(last[0].cast_signed(), bit as u32 % 64, last[1].cast_signed());
        start = end;
    }
    carry
}
