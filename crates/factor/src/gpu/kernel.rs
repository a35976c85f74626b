//! The kernel that sieves a segment in shared memory, and tests what is left.
//!
//! Sieving waits on memory and testing on arithmetic, so blocks at different stages fill each
//! other's gaps, and the sieve never leaves the chip.

use residuum_lanes::record::{Global, Gpu, Kernel, Val, ValueType};
use residuum_lanes::{Lanes, Number, U32Lanes};

use super::BlockShape;
use super::sieve::{Segment, TEAM, Tables};
use crate::Method;
use crate::backend::{Findings, Probe};
use crate::method::{Arithmetic, Candidate, Ladder, with_arithmetic};

/// The words of the output: a count of reports, the window, the reports, and each segment's counts.
pub(super) const REPORT_COUNT: u32 = 0;
pub(super) const WINDOW: u32 = 1;
pub(super) const REPORTS: u32 = 2;
pub(super) const COUNTS: u32 = REPORTS + 2 * Findings::MAX_REPORTS as u32;

/// All that a kernel's code depends on.
pub(crate) struct KernelSpec<'a> {
    pub method: Method,
    pub ladder: Ladder,
    /// Whether the ladder is unrolled. Otherwise it is read from the arguments, and one compiled
    /// kernel serves every exponent.
    pub is_straight: bool,
    pub shape: BlockShape,
    pub patterned: &'a [u32],
}

impl KernelSpec<'_> {
    pub fn record(&self) -> Kernel {
        let BlockShape { threads, blocks_per_unit, .. } = self.shape;
        Kernel::record(&format!("sift_{}", self.method), threads, blocks_per_unit, |gpu| {
            sift(gpu, self);
        })
    }
}

fn sift(gpu: Gpu, spec: &KernelSpec) {
    let tables = Tables::declare(gpu);
    let output = gpu.buffer::<u32>();
    let [segment_words, batch_length, mask, window] = [(); 4].map(|()| gpu.parameter::<u32>());
    let targets = [(); 2].map(|()| gpu.parameter::<u32>());
    let first = Candidate::<Gpu> { low: gpu.parameter(), high: gpu.parameter() };
    let step = gpu.parameter::<i64>();
    let exponentiate =
        with_arithmetic!(spec.method, spec.ladder.bits, Gpu, declare_ladder(gpu, spec));

    let start = gpu.block() * segment_words * 32;
    let length = (batch_length - start).min(segment_words * 32);
    let segment = Segment {
        gpu,
        threads: spec.shape.threads,
        struck: gpu.shared(spec.shape.segment_words + TEAM),
        start,
        length,
        words: (length + 31) / 32,
    };
    let next_word = gpu.shared::<u32>(1);
    gpu.when(gpu.thread().less(TEAM.into()), || {
        segment.struck.offset(segment.words + gpu.thread()).store(0, [0.into()]);
    });
    gpu.when(gpu.thread().equals(0.into()), || next_word.store(0, [0.into()]));
    segment.sieve(tables, spec.patterned);

    let counts = output.offset(gpu.block() * 2 + COUNTS);
    counts.atomic_add(count_survivors(segment));
    gpu.when(gpu.thread().equals(0.into()) & (window - start).less(length), || {
        output.store(WINDOW, segment.struck.offset((window - start) / 32).load::<1>(0));
    });

    // A thread that runs out of survivors takes the next word, so a warp stays full to the end with
    // no list and no barrier. The rare empty word costs it an idle round: a loop to skip that would
    // let the warp fall apart.
    let [word, left, tested] = [(); 3].map(|()| gpu.variable(gpu.u32(0)));
    let has_work = || {
        gpu.when(left.get().equals(0.into()), || {
            word.set(next_word.atomic_add(1.into()).min(segment.words));
            left.set(segment.struck.offset(word.get()).load::<1>(0)[0] ^ u32::MAX);
        });
        word.get().less(segment.words)
    };
    gpu.repeat_while(has_work, || {
        let is_idle = left.get().equals(0.into());
        let bit = gpu.u32(31) - (left.get() | 1).leading_zeros();
        left.set(left.get() & ((gpu.u32(1) << bit) ^ u32::MAX));
        let index = start + word.get() * 32 + bit;
        let found = exponentiate(first.after(index, step));
        let is_wanted = Probe::matches(gpu, found, targets, mask) & !is_idle;
        gpu.when(is_wanted, || report(gpu, output, index, found));
        tested.set(tested.get().when(is_idle, tested.get() + 1));
    });
    counts.offset(1.into()).atomic_add(tested.get());
}

/// The survivors in this thread's words of the segment.
fn count_survivors(segment: Segment) -> Val<u32> {
    let gpu = segment.gpu;
    let count = gpu.variable(gpu.u32(0));
    gpu.repeat(gpu.thread(), segment.words, segment.threads, |word| {
        let [struck] = segment.struck.offset(word).load(0);
        count.set(count.get() + (struck ^ u32::MAX).count_ones());
    });
    count.get()
}

fn report(gpu: Gpu, output: Global<u32>, index: Val<u32>, word: Val<u32>) {
    let slot = output.offset(REPORT_COUNT.into()).atomic_add(1.into());
    gpu.when(slot.less(gpu.u32(Findings::MAX_REPORTS as u32)), || {
        output.offset(slot * 2).store(REPORTS, [index, word]);
    });
}

/// Declares a ladder's parameters, and gives the function from a candidate to its word.
fn declare_ladder<A: Arithmetic<Gpu, Residue: Carried> + 'static>(
    gpu: Gpu,
    spec: &KernelSpec,
) -> Box<dyn Fn(Candidate<Gpu>) -> Val<u32>> {
    let KernelSpec { ladder, is_straight, .. } = *spec;
    let [bits, start, steps, doublings] = ladder_arguments(&ladder).map(|known| {
        let parameter = gpu.parameter();
        if is_straight { known.into() } else { parameter }
    });
    let arithmetic = A::new(gpu, bits);
    let start = arithmetic.start(start);
    Box::new(move |q| {
        let q = arithmetic.modulus(q);
        let square = |x, doubles| record_square(arithmetic, &q, x, doubles);
        if is_straight {
            return arithmetic.word(&q, ladder.doubles().fold(start, square));
        }
        let (get, set) = start.variables(gpu);
        gpu.repeat(0.into(), steps, 1, |step| {
            let doubles = (doublings >> step & 1).equals(1.into());
            gpu.either(doubles, || set(square(get(), true)), || set(square(get(), false)));
        });
        arithmetic.word(&q, get())
    })
}

/// The code that records a squaring is long and never hot, so it is compiled once.
#[inline(never)]
fn record_square<A: Arithmetic<Gpu>>(
    arithmetic: A,
    q: &A::Modulus,
    x: A::Residue,
    doubles: bool,
) -> A::Residue {
    arithmetic.square(q, x, doubles)
}

pub(super) fn ladder_arguments(ladder: &Ladder) -> [u32; 4] {
    [ladder.bits, ladder.start, ladder.steps, ladder.doublings]
}

/// Values that a loop can carry round.
trait Carried: Copy {
    /// The way to read, and the way to write, new variables that start as `self`.
    fn variables(self, gpu: Gpu) -> (impl Fn() -> Self, impl Fn(Self));
}

impl<T: ValueType> Carried for Val<T> {
    fn variables(self, gpu: Gpu) -> (impl Fn() -> Self, impl Fn(Self)) {
        let variable = gpu.variable(self);
        (move || variable.get(), move |value| variable.set(value))
    }
}

impl<A: Carried, B: Carried> Carried for (A, B) {
    fn variables(self, gpu: Gpu) -> (impl Fn() -> Self, impl Fn(Self)) {
        let ((get_a, set_a), (get_b, set_b)) = (self.0.variables(gpu), self.1.variables(gpu));
        let set = move |(a, b)| {
            set_a(a);
            set_b(b);
        };
        (move || (get_a(), get_b()), set)
    }
}

impl<T: ValueType, const N: usize> Carried for [Val<T>; N] {
    fn variables(self, gpu: Gpu) -> (impl Fn() -> Self, impl Fn(Self)) {
        let variables = self.map(|value| gpu.variable(value));
        let set = move |values: Self| variables.iter().zip(values).for_each(|(it, x)| it.set(x));
        (move || variables.map(|variable| variable.get()), set)
    }
}
