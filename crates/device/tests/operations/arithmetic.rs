//! Each lane operation against [`Scalar`], on edge values, both loaded and as constants.

use residuum_device::Fp64;
use residuum_lanes::record::{Gpu, Val};
use residuum_lanes::{F32Lanes, F64Lanes, I64Lanes, Lanes, Number, Scalar, U32Lanes};

use crate::{THREADS, download, kernel, position, queues, run};

/// Named results. Operands and results of every type travel as 64 bits.
type Results<L> = Vec<(&'static str, <L as Lanes>::I64)>;

/// What the recorder offers beyond [`Lanes`].
trait Extras: Lanes {
    fn quotient_and_remainder(a: Self::U32, b: Self::U32) -> [Self::U32; 2];
    fn count_ones(a: Self::U32) -> Self::U32;
}

impl Extras for Scalar {
    fn quotient_and_remainder(a: u32, b: u32) -> [u32; 2] {
        [a / b, a % b]
    }
    fn count_ones(a: u32) -> u32 {
        a.count_ones()
    }
}

impl Extras for Gpu {
    fn quotient_and_remainder(a: Val<u32>, b: Val<u32>) -> [Val<u32>; 2] {
        [a / b, a % b]
    }
    fn count_ones(a: Val<u32>) -> Val<u32> {
        a.count_ones()
    }
}

/// The operations of [`Number`] and of masks.
fn numbers<L: Lanes, T: Number<L>>(
    lanes: L,
    [a, b, c]: [T; 3],
    bits: impl Fn(T) -> L::I64,
) -> Results<L> {
    let (less, equal, other) = (a.less(b), a.equals(b), b.less(c));
    let masks = [less, equal, less & other, less | other, !equal].into_iter().zip([1, 2, 4, 8, 16]);
    let flags = masks.map(|(mask, bit)| lanes.i64(bit).when(mask, lanes.i64(0)));
    vec![
        ("plus", bits(a.plus(b))),
        ("minus", bits(a.minus(b))),
        ("times", bits(a.times(b))),
        ("times, then plus", bits(a.times(b).plus(c))),
        ("when", bits(a.when(other, c))),
        ("comparisons", flags.fold(lanes.i64(0), |all, flag| all | flag)),
    ]
}

#[derive(Clone, Copy, Debug)]
enum Family {
    U32,
    I64,
    F32,
    F64,
}

impl Family {
    fn edges(self) -> [i64; 8] {
        match self {
            Family::U32 => [0, 1, 2, 31, 851_443_711, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff],
            Family::I64 => [0, 1, -1, 63, 1 << 32, -0x1234_5678_9abc_def1, i64::MAX, i64::MIN],
            // No subnormal results, which OpenCL may flush.
            Family::F32 => {
                [0.0, -0.0, 1.0, -1.0, 0.1, 10.0, f32::MAX, f32::NAN].map(|x| x.to_bits().into())
            }
            // 0.1 · 10 − 1 shows a contraction.
            Family::F64 => {
                [0.0, -0.0, 1.0, -1.0, 0.1, 10.0, 5e-324, f64::INFINITY].map(|x: f64| x.bits())
            }
        }
    }

    fn triples(self) -> Vec<[i64; 3]> {
        let edges = self.edges();
        edges.map(|a| edges.map(|b| edges.map(|c| [a, b, c]))).as_flattened().as_flattened().into()
    }

    fn apply<L: Extras>(self, lanes: L, operands: [L::I64; 3]) -> Results<L> {
        match self {
            Family::U32 => {
                let operands @ [a, b, c] = operands.map(|x| x.low());
                let [a24, b24] = [a, b].map(|x| x & lanes.u32(0xff_ffff));
                let [quotient, remainder] = L::quotient_and_remainder(a, b.max(lanes.u32(1)));
                let count = b & lanes.u32(31);
                let narrow = [
                    ("mul_high", a.mul_high(b)),
                    ("min", a.min(b)),
                    ("max", a.max(b)),
                    ("and", a & b),
                    ("or", a | b),
                    ("xor", a ^ b),
                    ("shift_left", a.shift_left(count)),
                    ("shift_right", a.shift_right(count)),
                    ("funnel_left", a.funnel_left(c, count)),
                    ("funnel_right", a.funnel_right(c, count)),
                    ("leading_zeros", a.leading_zeros()),
                    ("mul24", a24.mul24(b24)),
                    ("quotient", quotient),
                    ("remainder", remainder),
                    ("count_ones", L::count_ones(a)),
                ];
                let mut results = numbers(lanes, operands, |x| x.widen());
                results.extend(narrow.map(|(name, x)| (name, x.widen())));
                let (mut sum, mut difference) = ([a, b, lanes.u32(0)], [a, b, lanes.u32(0)]);
                let mut product = [c, b, lanes.u32(0), a, lanes.u32(0)];
                lanes.add_limbs(&mut sum, &[b, c]);
                lanes.subtract_limbs(&mut difference, &[b, c]);
                lanes.add_limb_product(&mut product, &[a, b, c], &[b, a]);
                results.extend(sum.map(|x| ("add_limbs", x.widen())));
                results.extend(difference.map(|x| ("subtract_limbs", x.widen())));
                results.extend(product.map(|x| ("add_limb_product", x.widen())));
                results.push(("mul24_wide", a24.mul24_wide(b24)));
                results.extend([("mul_wide", a.mul_wide(b)), ("signed", a.mul_wide_signed(b))]);
                results
            }
            Family::I64 => {
                let [a, b, _] = operands;
                let count = b.low() & lanes.u32(63);
                let mut results = numbers(lanes, operands, |x| x);
                results.extend([
                    ("and", a & b),
                    ("or", a | b),
                    ("xor", a ^ b),
                    ("shift_left", a.shift_left(count)),
                    ("shift_right", a.shift_right(count)),
                    ("shift_right_unsigned", a.shift_right_unsigned(count)),
                    ("low", a.low().widen()),
                    ("high", a.high().widen()),
                ]);
                results
            }
            Family::F32 => {
                let operands @ [a, b, c] = operands.map(|x| x.low().as_float_bits());
                let bits = |x: L::F32| x.bits().widen().when(x.equals(x), lanes.i64(-1));
                // Adding +0 clears the sign of a zero, which this choice leaves unspecified.
                let lesser = a.when(a.less(b), b).plus(lanes.f32(0.0));
                let mut results = numbers(lanes, operands, bits);
                results.extend([("mul_add", bits((-a).mul_add(b, c))), ("lesser", bits(lesser))]);
                results
            }
            Family::F64 => {
                let operands @ [a, b, c] = operands.map(|x| x.as_float_bits());
                // Devices differ in the NaN that they make.
                let bits = |x: L::F64| x.bits().when(x.equals(x), lanes.i64(-1));
                let mut results = numbers(lanes, operands, bits);
                results.extend([("mul_add", bits(a.mul_add(b, c))), ("neg", bits(-a))]);
                results.push(("over", bits(a.over(b))));
                results
            }
        }
    }

    /// The results on the operands as given, then with each edge as a constant first or second.
    fn apply_with_constants<L: Extras>(self, lanes: L, [a, b, c]: [L::I64; 3]) -> Results<L> {
        let constants = self.edges().map(|edge| lanes.i64(edge));
        let variants = constants.into_iter().flat_map(|k| [[k, b, c], [a, k, c]]);
        [[a, b, c]].into_iter().chain(variants).flat_map(|x| self.apply(lanes, x)).collect()
    }

    fn check_folding(self) {
        for operands in self.triples() {
            let folded = self.apply(Gpu, operands.map(Val::from));
            for ((name, found), (_, expected)) in folded.iter().zip(self.apply(Scalar, operands)) {
                assert_eq!(found.constant(), Some(expected), "{self:?} {name} of {operands:x?}");
            }
        }
    }

    fn check(self) {
        self.check_folding();
        let triples = self.triples();
        let width = self.apply_with_constants(Scalar, triples[0]).len();
        let kernel = kernel("operations", |gpu| {
            let input = gpu.input::<i64>().offset(position(gpu) * 3);
            let output = gpu.buffer::<i64>().offset(position(gpu) * width as u32);
            let operands = [0, 1, 2].map(|at| input.load::<1>(at)[0]);
            for (at, (_, result)) in (0..).zip(self.apply_with_constants(gpu, operands)) {
                output.store(at, [result]);
            }
        });
        for queue in queues().filter(|q| !kernel.uses_f64() || q.info().fp64 != Fp64::Absent) {
            let input = queue.upload(triples.as_flattened()).unwrap();
            let output = queue.allocate::<i64>(triples.len() * width).unwrap();
            run(
                &queue,
                &kernel,
                triples.len() as u32 / THREADS,
                &[(&input).into(), (&output).into()],
            );
            let device = queue.info().label();
            for (&operands, row) in triples.iter().zip(download(&queue, &output).chunks(width)) {
                let expected = self.apply_with_constants(Scalar, operands);
                for (at, (&found, (name, expected))) in row.iter().zip(expected).enumerate() {
                    assert_eq!(
                        found, expected,
                        "{name} (result {at}) of {operands:x?} on {device}"
                    );
                }
            }
        }
    }
}

#[test]
fn u32_operations() {
    Family::U32.check();
}

#[test]
fn i64_operations() {
    Family::I64.check();
}

#[test]
fn f32_operations() {
    Family::F32.check();
}

#[test]
fn f64_operations() {
    Family::F64.check();
}
