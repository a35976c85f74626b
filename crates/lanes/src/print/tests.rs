//! The printed text, put through NVIDIA's assembler and clang where they are installed.

use crate::record::*;
use crate::testing::{assemble, clang, compile_for_amd, run};
use crate::{F32Lanes, F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

const HOPPER: PtxTarget = PtxTarget { sm: 90, version: (7, 8) };
const PORTABLE: OpenClTarget = OpenClTarget { nvidia: false };

fn numbers<T: Element>(a: Val<T>, b: Val<T>) -> Val<T> {
    a.plus(b).when((a.less(b) | a.equals(b)) & !b.less(a), a.minus(b).times(b))
}

/// Every operation and construct; `f64` only if `double`.
fn everything(double: bool) -> Kernel {
    Kernel::record("everything", 128, 2, |gpu| {
        let (input, output) = (gpu.input::<u32>(), gpu.buffer::<u32>().offset(gpu.block()));
        let shared = gpu.shared::<u32>(512).offset(gpu.thread() * 4);
        let (a, wide) = (gpu.parameter::<u32>(), gpu.parameter::<i64>());
        gpu.await_predecessor();
        gpu.release_successor();
        let hints = [Cache::Normal, Cache::SkipL1];
        for (cache, at) in hints.into_iter().zip((0..).step_by(32)) {
            output.hinted(cache).store(at, input.hinted(cache).load::<8>(at));
            output.hinted(cache).store(at + 8, output.hinted(cache).load::<2>(at + 16));
        }
        shared.store(0, [a, 1.into(), gpu.thread(), a]);
        gpu.barrier();
        let [b] = shared.load(1);
        let c = (numbers(a, b) / a % b).mul_high(a).min(b).max(a) << a >> b;
        let d = numbers(a.mul_wide(c ^ b), (b | c).mul_wide_signed(a & b)) ^ (wide | c.widen());
        let d = d.shift_left(a).shift_right(b).shift_right_unsigned(c) & (-3).into();
        output.store(1 << 29, [d.low(), d.high()]);

        let mut limbs = [a.leading_zeros(), a.funnel_left(b, c), a.funnel_right(b, c), 0.into()];
        gpu.iterate(&mut limbs, |limbs| {
            gpu.add_limb_product(limbs, &[a, 7.into(), b], &[c, a.mul24(b)]);
            gpu.subtract_limbs(limbs, &[a.mul24_wide(b).high(), 1.into()]);
            limbs[0].less(limbs[3])
        });
        output.store(204, limbs);

        let single = numbers(a.as_float_bits(), 1.5.into());
        output.store(200, [(-single).mul_add(single, single).bits()]);
        if double {
            let x = numbers(d.as_float_bits(), gpu.parameter());
            output.cast().store(102, [(-x).mul_add(x, f64::INFINITY.into()), 0.1.into()]);
            output.cast().store(104, [x.times(x).bits()]);
        }

        let sum = shared.atomic_add(a) + shared.atomic_max(a);
        shared.atomic_or(output.atomic_or(sum));
        output.atomic_and(1.into());
        let (messages, waiting) = (output.cast::<i64>(), gpu.variable(Val::from(true)));
        gpu.either(a.less(b), || messages.publish(0, 1.into()), || waiting.set(a.equals(b)));
        gpu.repeat_while(|| waiting.get(), || waiting.set(messages.peek(1).equals(gpu.i64(0))));
        gpu.repeat(a, b, 3, |index| output.offset(index).store(0, [index]));
    })
}

#[test]
fn ptx_assembles() {
    // Assemblers drop old chips but still read their PTX, so the first is assembled for sm_75.
    for (sm, version) in [(52, (4, 1)), (75, (6, 3)), (80, (7, 4)), (90, (7, 8)), (120, (8, 7))] {
        let Some(_) =
            assemble(everything(true).to_ptx(PtxTarget { sm, version }), Ord::max(sm, 75))
        else {
            return;
        };
    }
}

#[test]
fn opencl_compiles_for_amd() {
    for chip in ["gfx906", "gfx1100"] {
        compile_for_amd(&everything(true).to_opencl(PORTABLE), chip);
    }
}

#[test]
fn opencl_without_f64_needs_no_extension() {
    let source = everything(false).to_opencl(PORTABLE);
    assert!(!source.contains("fp64") && !source.contains("double"), "{source}");
    clang(&source, "-target spir64 -emit-llvm -Xclang -cl-ext=-cl_khr_fp64");
}

#[test]
fn nvidias_opencl_skips_l1_if_it_is_told_that_it_can() {
    let kernel = Kernel::record("copy", 32, 1, |gpu| {
        let words = gpu.buffer::<u32>().hinted(Cache::SkipL1);
        words.store(4, words.load::<4>(0));
        gpu.warp_barrier();
        words.cast::<i64>().store(8, [words.cast::<i64>().load::<1>(6)[0], 5.into()]);
    });
    let source = kernel.to_opencl(OpenClTarget { nvidia: true });
    for (option, hints) in [("-w", 0), (OpenClTarget::L1_HINTS, 4)] {
        let target = "-target nvptx64-nvidia-cuda -march=sm_75 -Xclang -target-feature -Xclang";
        let Some(ptx) = clang(&source, &format!("{target} +ptx74 {option}")) else { return };
        assert_eq!(String::from_utf8_lossy(&ptx).matches("no_allocate").count(), hints);
        assemble(ptx, 75);
    }
}

#[test]
fn inline_ptx_for_nvidia_assembles() {
    let kernel = Kernel::record("relay", 32, 1, |gpu| {
        let messages = gpu.buffer::<i64>();
        messages.publish(0, 1.into());
        messages.publish(1, messages.peek(2));
    });
    let source = kernel.to_opencl(OpenClTarget { nvidia: true });
    let Some(ptx) = clang(&source, "-target nvptx64-nvidia-cuda -march=sm_75") else { return };
    assert_eq!(String::from_utf8_lossy(&ptx).matches("volatile.global.b64").count(), 3);
    assemble(ptx, 75);
}

/// The arithmetic instructions in the machine code for `function` of three loaded values.
fn instructions<T: Element, R: Element>(
    function: impl FnOnce([Val<T>; 3]) -> Val<R>,
) -> Option<Vec<String>> {
    let kernel = Kernel::record("probe", 32, 1, |gpu| {
        let data = gpu.buffer::<T>();
        data.cast().store(0, [function([0, 1, 2].map(|at| data.load::<1>(at)[0]))]);
    });
    let listing = run(&["nvdisasm"], "-c", assemble(kernel.to_ptx(HOPPER), HOPPER.sm)?)?;
    let listing = String::from_utf8(listing).unwrap();
    let lines = listing.lines().filter(|line| line.trim_start().starts_with("/*"));
    let names = lines.filter_map(|line| line.split([' ', ';']).filter(|w| !w.is_empty()).nth(1));
    let plumbing = ["LD", "ULDC", "ST", "EXIT", "BRA", "NOP"];
    Some(
        names
            .filter(|name| !plumbing.iter().any(|p| name.starts_with(p)))
            .map(Into::into)
            .collect(),
    )
}

#[test]
fn common_pairs_become_one_instruction_and_roundings_stay_apart() {
    let expect = |found: Option<Vec<String>>, expected: &[&str]| {
        found.inspect(|found| assert_eq!(found, expected));
    };
    expect(instructions::<u32, _>(|[a, b, c]| a * b + c), &["IMAD"]);
    expect(instructions::<u32, _>(|[x, ..]| x.min(x - 851_443_711)), &["VIADDMNMX.U32"]);
    expect(
        instructions::<i64, _>(|[a, b, c]| a.low().mul_wide(b.high()).plus(c)),
        &["IMAD.WIDE.U32"],
    );
    expect(instructions::<f64, _>(|[a, b, c]| (-a).mul_add(b, -c)), &["DFMA"]);
    expect(instructions::<f64, _>(|[a, b, c]| a.times(b).plus(c)), &["DMUL", "DADD"]);
}
