//! Folding, dead code and scopes. The device crate checks what recorded operations compute.

use std::hash::{BuildHasher, RandomState};

use super::ir::{Op, Statement};
use super::*;
use crate::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

fn record(body: impl FnOnce(Gpu)) -> Kernel {
    Kernel::record("test", 32, 1, body)
}

/// The operations left between a parameter and the store of `function` of it.
fn operations<T: Parameter>(function: impl FnOnce(Val<T>) -> Val<T>) -> Vec<Op> {
    let kernel = record(|gpu| gpu.buffer().store(0, [function(gpu.parameter())]));
    let computed = kernel.routine.body.iter().filter_map(|statement| match statement {
        Statement::Compute { op, .. } => Some(*op),
        _ => None,
    });
    computed.collect()
}

#[test]
fn constants_fold_without_a_recording() {
    assert_eq!(((Gpu.u32(u32::MAX) + 8) * 6 / 4 % 7).constant(), Some(3));
    assert_eq!(Gpu.u32(u32::MAX).mul_wide_signed(5.into()).constant(), Some(-5));
    assert_eq!(Gpu.i64(-8).shift_right(1.into()).less(0.into()).constant(), Some(true));
    assert_eq!(Gpu.f64(0.1).mul_add(10.0.into(), (-1.0).into()).constant(), Some(2f64.powi(-54)));
}

#[test]
fn integer_identities_leave_nothing() {
    assert_eq!(operations::<u32>(|x| ((((x + 0) * 1 / 1) << 0) >> 0) & u32::MAX), []);
    assert_eq!(operations::<u32>(|x| Gpu.u32(0) * (x + 1) + x % Gpu.u32(1)), []);
    assert_eq!(operations::<i64>(|x| x.times(1.into()).shift_left(0.into()) & (-1).into()), []);
}

#[test]
fn powers_of_two_become_shifts_and_masks() {
    assert_eq!(operations::<u32>(|x| x * 8 / 4 % 16), [Op::ShiftLeft, Op::ShiftRight, Op::And]);
    assert_eq!(operations::<u32>(|x| x * 6 / 5 % 3), [Op::Mul, Op::Div, Op::Rem]);
}

#[test]
fn floats_fold_only_where_no_bit_changes() {
    assert_eq!(operations::<f64>(|x| x.times(1.0.into()).minus(0.0.into())), []);
    assert_eq!(operations::<f64>(|x| x.mul_add((-1.0).into(), x)), [Op::Sub]);
    assert_eq!(operations::<f64>(|x| x.plus(0.0.into()).times(0.0.into())), [Op::Add, Op::Mul]);
}

#[test]
fn a_constant_condition_records_one_side_in_line() {
    let direct = record(|gpu| gpu.barrier());
    assert_eq!(
        record(|gpu| gpu.either(true.into(), || gpu.barrier(), || gpu.warp_barrier())),
        direct
    );
    assert_eq!(
        record(|gpu| gpu.either(false.into(), || gpu.warp_barrier(), || gpu.barrier())),
        direct
    );
}

#[test]
fn dead_code_goes_and_parameters_stay() {
    let kernel = record(|gpu| {
        let [x, _] = gpu.input::<f64>().offset(gpu.thread()).load(0);
        let unread = gpu.variable(x);
        gpu.when(gpu.parameter::<u32>().less(3.into()), || unread.set(x.times(x)));
    });
    assert_eq!(kernel.routine.body, []);
    assert_eq!(kernel.parameters(), [ParameterKind::Buffer, ParameterKind::U32]);
    assert!(!kernel.uses_f64());
}

#[test]
fn effects_stay_when_their_results_are_dead() {
    let kernel = record(|gpu| {
        let flags = gpu.buffer::<i64>();
        flags.peek(0);
        flags.peek(0);
        flags.cast::<u32>().atomic_add(1.into());
    });
    use Statement::{Atomic, Peek};
    assert!(matches!(
        kernel.routine.body[..],
        [Peek { .. }, Peek { .. }, Atomic { result: None, .. }]
    ));
}

#[test]
fn a_variable_read_only_by_the_next_round_stays() {
    let kernel = record(|gpu| {
        let (out, last) = (gpu.buffer::<i64>(), gpu.variable(gpu.i64(0)));
        gpu.repeat(0.into(), 4.into(), 1, |_| {
            out.store(0, [last.get()]);
            last.set(out.cast::<f64>().load::<1>(1)[0].bits());
        });
    });
    assert!(kernel.uses_f64());
}

#[test]
fn shared_arrays_are_aligned() {
    let kernel = record(|gpu| {
        gpu.shared::<u32>(5);
        gpu.shared::<f64>(2);
    });
    assert_eq!(kernel.shared_bytes(), 32 + 16);
}

#[test]
fn the_hash_follows_the_recording() {
    let kernel = |n| record(|gpu| gpu.buffer().store(0, [gpu.thread() + n]));
    let state = RandomState::new();
    assert_eq!(state.hash_one(kernel(1)), state.hash_one(kernel(1)));
    assert_ne!(state.hash_one(kernel(1)), state.hash_one(kernel(2)));
}

#[test]
#[should_panic(expected = "outside the branch, loop or kernel that made it")]
fn a_value_cannot_leave_its_branch() {
    record(|gpu| {
        let mut escaped = gpu.thread();
        gpu.when(escaped.less(1.into()), || escaped = gpu.block());
        gpu.buffer().store(0, [escaped]);
    });
}

#[test]
#[should_panic(expected = "outside the branch, loop or kernel that made it")]
fn a_value_cannot_leave_its_kernel() {
    let mut escaped = Gpu.u32(0);
    record(|gpu| escaped = gpu.thread());
    record(|gpu| gpu.buffer().store(0, [escaped]));
}

#[test]
#[should_panic(expected = "outside the branch, loop or kernel that made it")]
fn a_snippet_cannot_capture_a_value() {
    record(|gpu| {
        let thread = gpu.thread();
        Snippet::record(Dialect::Cuda, |snippet| snippet.output("x".into(), thread + 1));
    });
}

#[test]
#[should_panic(expected = "outside Kernel::record")]
fn a_failed_recording_is_over() {
    assert!(std::panic::catch_unwind(|| record(|gpu| _ = gpu.thread() / 0)).is_err());
    Gpu.thread();
}

#[test]
#[should_panic(expected = "read-only")]
fn an_input_cannot_be_written() {
    record(|gpu| gpu.input().store(0, [gpu.thread()]));
}

#[test]
#[should_panic(expected = "cannot name GPU code")]
fn a_name_must_be_an_identifier() {
    Kernel::record("two words", 32, 1, |_| {});
}
